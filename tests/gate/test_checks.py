"""Generated checks, against the kernel's own network namespaces and against a virtual device."""

import json
import subprocess

import pytest
import yaml

from labproof.lab import DeviceInfo
from labproof_gate.checks import check_of
from labproof_gate.checks.iproute import posix
from labproof_landscape.virtual import Interface, VirtualDevice, virtual_lab
from tests.gate.namespaces import Hub
from tests.gate.projects import Repository, change_between, interface, inventory, plan, server
from tests.gate.services import Services
from tests.support.cli import LABPROOF
from tests.support.sshd import write_lab

SPARE = {"name": "br9", "type": "bridge", "members": ["eth1"]}
TRUNK = {"mode": "trunk", "trunk_vlans": [10]}
VLAN = {"type": "vlan", "parent": "eth0", "vlan": {"mode": "access", "access_vlan": 10}}


def before(name, n):
    eth0 = interface("eth0", f"10.77.0.{n}/24", f"10.77.0.1{n}/24", gateway="10.77.0.254", mtu=1500)
    return server(name, eth0, interface("eth1"), SPARE)


def after(name, n):
    fields = {"mtu": 1400, "mac": f"02:00:00:00:AB:{n}", "gateway": Hub.GATEWAY}
    ipv6 = {"addresses": [f"fd00:77::{n}/64"], "gateway": Hub.GATEWAY6}
    eth0 = interface("eth0", f"10.77.0.{n}/24", f"10.77.0.2{n}/24", ipv6=ipv6, **fields)
    return server(name, eth0, interface("eth1", enabled=False))


def as_before(n):
    return f"""
        ip link set eth0 up
        ip addr add 10.77.0.{n}/24 dev eth0; ip addr add 10.77.0.1{n}/24 dev eth0
        ip route add default via 10.77.0.254
        ip link add eth1 type veth peer name eth2; ip link add br9 type bridge; ip link set eth1 up
    """


def deployment(n):
    return f"""
        ip link set eth0 mtu 1400 address 02:00:00:00:ab:{n}
        ip addr del 10.77.0.1{n}/24 dev eth0; ip addr add 10.77.0.2{n}/24 dev eth0
        ip addr add fd00:77::{n}/64 dev eth0 nodad; ip -6 route add default via {Hub.GATEWAY6}
        ip route replace default via {Hub.GATEWAY}
        ip link del br9; ip link set eth1 down
    """


def test_on_namespaces_an_applied_change_passes_and_another_fails_naming_each_field(tmp_path):
    hosts = {"applied": 11, "forgotten": 12, "stranded": 13}
    stranded = interface("eth0", "10.77.0.13/24", gateway="10.77.0.99", vlan=TRUNK)
    head = after("applied", 11), after("forgotten", 12)
    repository = Repository(
        tmp_path / "repository",
        inventory(*(before(name, n) for name, n in hosts.items())),
        inventory(
            *head, server("stranded", stranded, interface("eth0.10", **VLAN)), server("silent")
        ),
    )
    with Hub(tmp_path) as hub:
        devices = {name: hub.add(name, as_before(n)) for name, n in hosts.items()}
        devices["applied"][0].sh(deployment(11))
        devices["stranded"][0].sh(
            "ip route replace default via 10.77.0.99; ip link del br9;"
            "ip addr del 10.77.0.113/24 dev eth0"
        )
        entries = [entry for _, entry in devices.values()]
        write_lab(repository.folder, [*entries, entries[0] | {"name": "silent", "port": 2223}])
        command = [*hub.namespace.enter, *LABPROOF, "gate", "--from", "main", "--json"]
        done = subprocess.run(command, cwd=repository.folder, capture_output=True, text=True)

    assert done.returncode == 1, done.stderr
    checks = {check["name"]: check for check in json.loads(done.stdout)["plans"]}
    assert checks["applied"]["verdict"] == "PASS", checks["applied"]
    assert checks["silent"]["verdict"] == "INCONCLUSIVE"
    problems = checks["forgotten"]["problems"]
    assert problems[0] == "eth0 mtu should be 1400, found 1500"
    assert problems[-1] == "br9 (bridge) should be gone, but is not"
    assert [line.partition(", ")[0] for line in problems[1:]] == [
        "eth0 mac should be 02:00:00:00:ab:12",
        "eth0 should have the address 10.77.0.212/24",
        "eth0 should have the address fd00:77::12/64",
        "eth1 link state should be down",
        "the gateway fd00:77::1 should answer ping",
        "eth0 should have the default gateway 10.77.0.1",
        "eth0 should have the default gateway fd00:77::1",
        "the gateway 10.77.0.254 should be gone",
        "the address 10.77.0.112 should be gone",
        "br9 (bridge) should be gone",
    ]
    assert [line.partition(", ")[0] for line in checks["stranded"]["problems"]] == [
        "eth0.10 link state should be up",
        "eth0.10 should be vlan 10 on eth0",
        "the gateway 10.77.0.99 should answer ping",
    ]


@pytest.mark.parametrize(
    ("tag", "prefix", "problems"),
    [
        (10, 24, ()),
        (20, 24, ("eth0.10 should be vlan 10 on eth0, found 20",)),
        (10, 25, ("eth0.10 should have the address 10.0.10.5/24, found 25",)),
    ],
)
async def test_a_vlan_is_checked_for_its_tag_and_prefix(embedded, tmp_path, tag, prefix, problems):
    """On a virtual device, since many kernels that run tests are built without 802.1Q."""
    apply = plan(
        f"ip link add link eth0 name eth0.10 type vlan id {tag} && ip link set eth0.10 up && "
        f"ip addr add 10.0.10.5/{prefix} dev eth0.10",
        "web-1",
    )
    trunk = interface("eth0", vlan=TRUNK)
    head = server("web-1", trunk, interface("eth0.10", "10.0.10.5/24", **VLAN))
    async with virtual_lab(tmp_path, [VirtualDevice("web-1", [Interface("eth0", [])])]) as lab:
        services = await Services(embedded).start(lab)
        request = await services.request(inventory(server("web-1")), inventory(head), apply=apply)
        summary = await services.summary(await services.ask(request))
    assert summary.plans[1].problems == problems
    assert summary.verdict == ("FAIL" if problems else "PASS")


@pytest.mark.parametrize("through", ["ssh", "console"])
async def test_a_virtual_device_shows_what_came_and_what_went(embedded, tmp_path, through):
    old = interface("eth0", "10.0.0.2/24", "10.0.0.3/24", gateway="10.0.0.9")
    new = interface("eth0", "10.0.0.2/24", gateway="10.0.0.1", ipv6=["fd00::2/64"])
    devices = [
        VirtualDevice("web-1", [Interface("eth0", ["10.0.0.2/24", "10.0.0.3/24"])], "10.0.0.9"),
        VirtualDevice("gw-1", [Interface("eth0", ["10.0.0.1/24"])]),
    ]
    deploy = (
        "ip addr del 10.0.0.3/24 dev eth0 && ip addr add fd00::2/64 dev eth0 && "
        "ip route replace default via 10.0.0.1"
    )
    async with virtual_lab(tmp_path, devices) as lab:
        if through == "console":
            landscape = yaml.safe_load(lab.landscape.read_text())
            web = landscape["apod"]["devices"][0]
            del web["host"], web["port"], web["hostKey"]
            web |= {"deviceType": "serial/console", "platform": "linux"}
            lab.landscape.write_text(yaml.safe_dump(landscape))
        services, sides = await Services(embedded).start(lab), (old, new)
        base, head = (inventory(server("web-1", side)) for side in sides)
        forgotten, applied = [
            await services.summary(await services.ask(await services.request(base, head, **more)))
            for more in ({}, {"apply": plan(deploy, "web-1")})
        ]
    assert forgotten.plans[0].problems == (
        'eth0 should have the address fd00::2/64, found "10.0.0.2"',
        "eth0 should have the default gateway 10.0.0.1, found nothing",
        "the gateway 10.0.0.9 should be gone, but is not",
        "the address 10.0.0.3 should be gone, but is not",
    )
    assert applied.verdict == "PASS", applied.reason


def commands(base, head):
    [device] = change_between(base, head).devices
    check = check_of(device, DeviceInfo(name="web-1", device_type="any", extensions=["ssh"]))
    return [str(step.action) for step in check.file.plan.steps if step.phase == "step"]


def test_an_interface_is_looked_for_in_its_own_namespace_and_vrf():
    eth0 = interface("eth0", netns="blue", vrf="red", ipv6={"gateway": "fe80::1"})
    places = {"netns": [{"name": "blue"}], "vrfs": [{"name": "red", "rd": "65000:1"}]}
    assert set(commands([], [server("web-1", eth0, **places)])) == {
        "ip -n blue -j -d link",
        "ip -n blue -j -d -6 route show vrf red exact ::/0",
        posix('printf "[%s]" "$(ip -n blue -j -d -6 route show vrf red exact ::/0)"'),
        "ip netns exec blue ping -c 1 -w 5 -I eth0 fe80::1",
    }
