"""Generated checks against real FRR routers, whose login shell is vtysh."""

import json
import subprocess

import pytest

from labproof.lab import DeviceInfo
from labproof_gate.checks import check_of
from labproof_reviewer.evidence.operators import Text, on_text
from tests.gate.namespaces import Hub
from tests.gate.projects import Repository, cable, change_between, interface, inventory, server
from tests.gate.test_linux_checks import unmet
from tests.landscape.hardware import program, running
from tests.support.cli import LABPROOF
from tests.support.logins import as_user_with
from tests.support.sshd import write_lab
from tests.support.waiting import wait_until

CONFIGURATION = """
hostname r{n}
ip route 10.9.{n}.0/24 blackhole
ip route 10.8.0.0/16 10.77.0.9
interface eth0
 ip ospf area 0
 ip ospf network point-to-point
 ip ospf hello-interval 1
 ipv6 ospf6 area 0
 ipv6 ospf6 network point-to-point
 ipv6 ospf6 hello-interval 1
interface ghost
 description only in the configuration
router ospf
 ospf router-id 10.0.0.{n}
router ospf6
 ospf6 router-id 10.0.0.{n}
router bgp 6500{n}
 bgp router-id 10.0.0.{n}
 no bgp ebgp-requires-policy
 neighbor 10.77.0.1{peer} remote-as 6500{peer}
 neighbor 10.77.0.1{peer} timers connect 1
 neighbor 10.77.0.99 remote-as 65099
 neighbor 10.77.0.99 shutdown
 network 10.9.{n}.0/24
"""


class Router:
    def __init__(self, hub, folder, n):
        login = folder / "login"
        vtysh = [program("vtysh"), "--vty_socket", str(folder), "--config_dir", str(folder)]
        self.namespace, entry = hub.add(
            f"r{n}",
            f"ip addr add 10.77.0.1{n}/24 dev eth0; ip addr add fd00:77::1{n}/64 dev eth0 nodad;"
            "echo 0 > /proc/sys/net/ipv6/conf/eth0/accept_dad; ip link set eth0 up",
            as_user_with(folder, login),
        )
        self.entry = entry | {"platform": "frr"}
        login.write_text(f'#!/bin/sh\nexec {" ".join(vtysh)} "$@"\n')
        login.chmod(0o755)
        (folder / "vtysh.conf").touch()
        (folder / "root").write_text("root:x:0:0::/:/bin/sh\n")
        (folder / "roots").write_text("frrvty:x:0:root\n")
        accounts = [f"NSS_WRAPPER_PASSWD={folder}/root", f"NSS_WRAPPER_GROUP={folder}/roots"]
        as_root = [*self.namespace.enter, "env", "LD_PRELOAD=libnss_wrapper.so", *accounts]
        self._vtysh = [*as_root, *vtysh]
        for daemon in ("zebra", "staticd", "bgpd", "ospfd", "ospf6d"):
            files = ["-f", "/dev/null", "-i", folder / f"{daemon}.pid", "-z", folder / "zserv"]
            options = ["-u", "root", "-g", "frrvty", "-P", "0", "--vty_socket", folder, *files]
            command = [*as_root, f"/usr/lib/frr/{daemon}", *options]
            hub.enter_context(running(command, (folder / f"{daemon}.vty").exists))
        self.ask("configure" + CONFIGURATION.format(n=n, peer=3 - n))

    def ask(self, lines):
        command = [*self._vtysh, "-c", lines.strip()]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def has_converged(self):
        shown = self.ask("show ip ospf neighbor\nshow ipv6 ospf6 neighbor\nshow ip route bgp")
        return shown.count("Full") == 2 and "B>* 10.9.2.0/24" in shown


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("hub")) as hub:
        routers = [Router(hub, tmp_path_factory.mktemp("frr"), n) for n in (1, 2)]
        wait_until(routers[0].has_converged, timeout=60)
        yield hub, *routers


def router(n, *ports, neighbors=(), routes=(), eth0=None, area=0, **peer):
    session = {"address": f"10.77.0.1{3 - n}", "remote_asn": 65003 - n} | peer
    bgp = {"asn": 65000 + n, "router_id": f"10.0.0.{n}", "neighbors": [session, *neighbors]}
    document = server(
        f"r{n}",
        interface("eth0", f"10.77.0.1{n}/24", ipv6=[f"fd00:77::1{n}/64"]) | (eth0 or {}),
        *ports,
        kind="router",
        routes=[{"prefix": f"10.9.{n}.0/24", "blackhole": True}, *routes],
        routing={
            "ospf": {"router_id": f"10.0.0.{n}", "area": area, "interfaces": ["eth0"]},
            "bgp": bgp | {"networks": [f"10.9.{n}.0/24"]},
        },
    )
    return document | {"apiVersion": "labproof/v1"}


def network(r1):
    return [r1, router(2), cable("r1:eth0", "r2:eth0")]


def check_between(base, head, platform="frr"):
    change = change_between(network(base), network(head))
    touched, info = change.devices[0], DeviceInfo(name="r1", device_type="any", extensions=["ssh"])
    check = check_of(touched, info.model_copy(update={"platform": platform}), change)
    return check.file.plan, set(touched.fields) - set(check.fields)


def unmet_on_vtysh(plan, device):
    steps, outputs, found = {step.id: step for step in plan.steps}, {}, {}
    for assertion in plan.assertions:
        step = steps[assertion.step]
        command = step.action.command
        outputs[command] = outputs.get(command) or device.ask(command)
        if on_text(assertion, Text(outputs[command])).verdict != "PASS":
            found[step.description] = None
    return list(found)


ROUTE = {"prefix": "10.8.0.0/16", "via": "10.77.0.9"}
SHUT = {"address": "10.77.0.99", "remote_asn": 65099, "shutdown": True}
ABSENT = {"address": "10.77.0.98", "remote_asn": 65098}
MORE_ADDRESSES = {"ipv4": ["10.77.0.11/24", "10.6.0.1/24"]}
# The base, the head, and a word of each step that the router does not meet.
CASES = {
    "as it is": (
        router(1, eth0={"mtu": 1400}, neighbors=[SHUT]),
        router(1, eth0={"mtu": 1500}, routes=[ROUTE], neighbors=[SHUT]),
        [],
    ),
    "any external AS": (router(1), router(1, remote_asn="external"), []),
    "removed": (
        router(1, neighbors=[ABSENT], routes=[ROUTE | {"via": "10.77.0.8"}], eth0=MORE_ADDRESSES),
        *(router(1), []),
    ),
    "mtu": (router(1), router(1, eth0={"mtu": 1600}), ["mtu should be 1600"]),
    "address": (router(1), router(1, eth0=MORE_ADDRESSES), ["address 10.6.0.1/24"]),
    "no such port": (
        router(1),
        router(1, interface("ghost", enabled=False)),
        ["ghost link", "type"],
    ),
    "next hop": (router(1), router(1, routes=[ROUTE | {"via": "10.77.0.8"}]), ["via 10.77.0.8"]),
    "route stays": (router(1, routes=[ROUTE]), router(1), ["should be gone"]),
    "area": (router(1), router(1, area=1), ["IPv4 in area 0.0.0.1", "IPv6 in area 0.0.0.1"]),
    "peer's AS": (router(1), router(1, remote_asn=65007), ["(AS 65007) should be established"]),
    "not shut": (router(1), router(1, shutdown=True), ["should be shut down"]),
    "session stays": (router(1, neighbors=[SHUT]), router(1), ["10.77.0.99 should be gone"]),
}


@pytest.mark.parametrize(("base", "head", "expected"), CASES.values(), ids=CASES)
def test_each_expectation(lab, base, head, expected):
    plan, uncovered = check_between(base, head)
    found = unmet_on_vtysh(plan, lab[1])
    assert len(found) == len(expected), found
    assert all(words in step for words, step in zip(expected, found, strict=True)), found
    assert not uncovered


def test_a_session_that_is_up_covers_no_policy():
    _, uncovered = check_between(router(1), router(1, ipv4={"next_hop_self": False}))
    assert "spec.routing.bgp.neighbors[address=10.77.0.12].ipv4.next_hop_self" in uncovered


def test_the_gate_passes_and_then_fails_when_the_session_is_down(lab, tmp_path):
    hub, r1, r2 = lab
    head = router(1, eth0={"mtu": 1500})
    repository = Repository(tmp_path, inventory(*network(router(1))), inventory(*network(head)))
    write_lab(repository.folder, [r1.entry])
    on_linux, _ = check_between(router(1), head, "linux")
    route = "the route to 10.9.2.0/24 should be learned by BGP, via 10.77.0.12"

    def gate():
        command = [*hub.namespace.enter, *LABPROOF, "gate", "--from", "main", "--json"]
        done = subprocess.run(command, cwd=repository.folder, capture_output=True, text=True)
        assert done.stdout, done.stderr
        return done.returncode, list(json.loads(done.stdout)["plans"][0]["problems"])

    assert gate() == (0, [])
    assert unmet(on_linux, r1.namespace) == []
    r2.ask("configure\nrouter bgp 65002\nneighbor 10.77.0.11 shutdown")
    try:
        wait_until(lambda: not r1.has_converged())
        code, (session, learned) = gate()
        assert code == 1
        assert session.startswith("the BGP session with 10.77.0.12 (AS 65002) should be establ")
        assert learned == f"{route}, found nothing"
        assert unmet(on_linux, r1.namespace) == [route]
    finally:
        r2.ask("configure\nrouter bgp 65002\nno neighbor 10.77.0.11 shutdown")
        wait_until(r1.has_converged, timeout=60)
