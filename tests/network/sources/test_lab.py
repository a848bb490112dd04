"""`import lab` and `drift`: on a twin, and on what devices print."""

import json
import socket
from xml.etree import ElementTree

import pytest

from labproof.errors import InputError
from labproof_cli.imports.lab import _read_neighbours
from labproof_network.inventory import load
from labproof_network.sources.lab import as_imported, observe
from labproof_network.sources.lab.captures import Capture
from labproof_network.sources.lab.drift import compare
from labproof_network.sources.lab.facts import port_facts, route_facts, routing_facts
from labproof_network.sources.output import as_files, loaded
from labproof_network.sources.trees import read_tree
from tests.support.cli import labproof
from tests.twin.networks import Net

SWITCH = """\
hostname sw
enable secret 0 EnableWord
interface GigabitEthernet0/1
 switchport access vlan 10
interface GigabitEthernet0/2
 switchport access vlan 10
ip access-list standard ADMINS
 permit 10.0.0.0 0.0.0.255
"""
HEARD = """\
Device ID           Local Intf     Hold-time  Capability      Port ID
pc.example.com      Gi0/1          120        S               eth0

Total entries displayed: 1
"""


def routed():
    net = Net()
    for n, host in ((1, "left"), (2, "right")):
        neighbor = {"address": f"10.0.0.{3 - n}", "remote_asn": 65003 - n}
        routing = {"bgp": {"asn": 65000 + n, "neighbors": [neighbor]}}
        routes = [{"prefix": f"10.9.{n}.0/24", "blackhole": True}]
        net.device("router", f"r{n}", routing=routing, routes=routes)
        net.lan(f"r{n}", f"10.{n}.0", host)
    net.lan6("r1", "2001:db8", "six")
    net.link("r1:up", "10.0.0.1/30", "r2:up", "10.0.0.2/30", mtu=9000)
    return net


def described(inventory):
    devices = {
        device.name: (
            device.kind,
            device.spec.forwarding,
            {port.name: port.mtu or 1500 for port in device.spec.interfaces},
            {fact for port in device.spec.interfaces for fact in port_facts(port, set())},
            {*route_facts(device.spec), *routing_facts(device.spec)},
        )
        for device in inventory.devices
    }
    return devices, {frozenset((run.a.label, run.b.label)) for run in inventory.runs}


def test_a_twin_gives_back_its_inventory_and_shows_what_was_changed_by_hand(tmp_path):
    def run(*words):
        return labproof("-i", "net.yaml", *words, cwd=tmp_path)

    (tmp_path / "net.yaml").write_text(routed().text)
    try:
        run("twin", "up")
        done = run("import", "lab", "--twin", "--out", "out")
        assert done.returncode == 0, done.stderr
        assert described(load(read_tree(tmp_path / "out"))) == described(routed().load())
        run("twin", "exec", "left", "--", "ip address add 10.1.0.11/24 dev eth0")
        run("twin", "exec", "right", "--", "ip route del default")
        done = run("drift", "--twin", "--json", "--junit", "drift.xml")
    finally:
        run("twin", "down")
    checks = json.loads(done.stdout)["checks"]
    assert [
        (c["device"], c["subject"], c["observed"]) for c in checks if c["state"] == "drift"
    ] == [
        ("left", "eth0 address 10.1.0.11/24", "present"),
        ("right", "route 0.0.0.0/0 via 10.2.0.1", "absent"),
    ]
    assert done.returncode == 1
    assert ElementTree.parse(tmp_path / "drift.xml").getroot().get("failures") == "2"


def switch(configuration=SWITCH, heard=HEARD):
    capture = Capture("sw", "ios", outputs={"configuration": configuration, "neighbours": heard})
    _read_neighbours(capture)
    return observe(capture)


def pc(**outputs):
    link = {"flags": ["UP"], "mtu": 1500, "link_type": "ether", "address": "02:00:00:00:00:01"}
    tagged = {"link": "eth0", "linkinfo": {"info_kind": "vlan", "info_data": {"id": 7}}}
    links = [
        link | {"ifindex": 2, "ifname": "eth0"},
        link | {"ifindex": 3, "ifname": "eth0.7", **tagged},
    ]
    links[1]["addr_info"] = [{"local": "10.0.0.5", "prefixlen": 24}]
    routes = [{"dst": "default", "gateway": "10.0.0.1", "dev": "eth0.7"}]
    printed = {"interfaces": json.dumps(links), "ipv4 routes": json.dumps(routes)}
    printed |= {"ipv6 routes": "[]", "forwarding": "", **outputs}
    failures = dict.fromkeys((*printed, "configuration"), "it failed")
    printed = {key: text for key, text in printed.items() if text is not None}
    return observe(Capture("pc", "linux", outputs=printed, failures=failures))


def unmatched(*observations):
    inventory = loaded(as_imported([pc(), switch()]))
    checks = compare(inventory, observations)
    return {c.subject: c.state for c in checks if c.state != "matches"}


def test_a_reading_matches_its_own_import_which_has_no_secret():
    inventory = loaded(as_imported([pc(), switch()]))
    assert [(r.a.label, r.b.label) for r in inventory.runs] == [
        ("pc:eth0", "sw:GigabitEthernet0/1")
    ]
    assert "EnableWord" not in str(as_files(inventory))
    assert unmatched(pc(), switch()) == {}


def test_a_changed_vlan_list_or_cable_is_drift():
    changed = SWITCH.replace("vlan 10", "vlan 20", 1).replace("permit", "deny")
    assert unmatched(pc(), switch(changed, HEARD.replace("Gi0/1", "Gi0/2"))) == {
        "GigabitEthernet0/1 VLANs": "drift",
        "access_lists": "drift",
        "cable pc:eth0 - sw:GigabitEthernet0/1": "drift",
    }


def test_lldpd_gives_the_cable_too():
    port = {"id": [{"type": "ifname", "value": "Gi0/1"}]}
    heard = {"name": "eth0", "chassis": [{"name": [{"value": "sw.lan"}]}], "port": [port]}
    neighbours = json.dumps({"lldp": [{"interface": [heard]}]})
    assert unmatched(pc(neighbours=neighbours), switch(heard="")) == {}


@pytest.mark.parametrize("printed", [None, "Usage: ip", '[{"ifname": 1}]'])
def test_what_could_not_be_seen_is_neither_drift_nor_fine(printed):
    cable, route = "cable pc:eth0 - sw:GigabitEthernet0/1", "route 0.0.0.0/0 via 10.0.0.1"
    assert unmatched(pc(**{"ipv4 routes": printed}), switch()) == {route: "not observed"}
    unseen = pc(interfaces=printed)
    assert unmatched(unseen, switch()) == dict.fromkeys(("device", cable), "not observed")
    with pytest.raises(InputError, match="pc: not observed"):
        loaded(as_imported([unseen, switch()]))


def test_a_lab_that_cannot_be_read_does_not_pass(tmp_path):
    (tmp_path / "net.yaml").write_text(routed().text)
    (tmp_path / "credentials.yaml").write_text(
        "credentials: [{identifier: login, username: me, password: LoginWord}]"
    )
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = {"host": "127.0.0.1", "port": closed.getsockname()[1], "credentials": ["login"]}
        closed.shutdown(socket.SHUT_RDWR)
        devices = [
            {"deviceType": "network/ssh", "name": name, "platform": platform, **address}
            for name, platform in (("r1", "linux"), ("r2", "junos"))
        ]
        (tmp_path / "landscape.yaml").write_text(json.dumps({"apod": {"devices": devices}}))
        done = labproof("-i", "net.yaml", "drift", cwd=tmp_path)
    assert done.stdout.endswith("matches: 0, drift: 0, not observed: 9\n"), done.stderr
    assert "r2: device: the platform junos is not read" in done.stdout
    assert done.returncode == 3
