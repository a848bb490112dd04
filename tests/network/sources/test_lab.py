"""`import lab` and `drift`: on a twin, and on what devices print."""

import json
import socket
from xml.etree import ElementTree

import pytest

from labproof.errors import InputError
from labproof_cli.imports.lab import _read_neighbours
from labproof_network.inventory import load
from labproof_network.sources.lab import as_imported, observe
from labproof_network.sources.lab.captures import NOT_INSTALLED, Capture
from labproof_network.sources.lab.drift import compare
from labproof_network.sources.lab.facts import port_facts, route_facts, routing_facts
from labproof_network.sources.output import as_files, loaded
from labproof_network.sources.trees import read_tree
from tests.support.cli import labproof
from tests.twin.networks import Net, access, trunk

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


def switched():
    """Two switches with a LAG between them, a router on a stick, and a switch with no VLANs."""
    net = routed()
    for name in ("sw1", "sw2", "plain"):
        net.device("switch", name)
    for name in ("sw1", "sw2"):
        net.port(f"{name}:Po1", type="lag", members=["xe-0/0/1", "xe-0/0/2"], vlan=trunk(10, 20))
    for n in (1, 2):
        net.link(f"sw1:xe-0/0/{n}", None, f"sw2:xe-0/0/{n}", None)
    for n, (name, vlan) in enumerate((("sw1", 10), ("sw2", 10), ("sw2", 20))):
        net.port(f"{name}:GigabitEthernet0/{n}", vlan=access(vlan))
        address, gateway = f"10.{vlan}.0.1{n}/24", f"10.{vlan}.0.1"
        net.host(f"pc{n}", address, gateway, f"{name}:GigabitEthernet0/{n}")
    net.port("sw1:Vlan10", "10.10.0.2/24", type="vlan", vlan=access(10))
    native = trunk(10, 20) | {"native_vlan": 10}
    net.link("r1:ge-0/0/0", None, "sw1:up", None, vlan=native)
    for name, vlan in (("users", 10), ("ge-0/0/0.20", 20)):
        net.port(
            f"r1:{name}", f"10.{vlan}.0.1/24", type="vlan", parent="ge-0/0/0", vlan=access(vlan)
        )
    net.spec("r1")["routes"].append({"prefix": "10.8.0.0/16", "via": "10.20.0.12"})
    net.port("r1:lo0", "10.255.0.1/32", type="loopback")
    net.link("r2:lan", "10.3.0.1/24", "plain:p0", None)
    net.port("plain:p1")
    net.host("guest", "10.3.0.10/24", "10.3.0.1", "plain:p1")
    return net


def described(inventory):
    devices = {
        device.name: (
            device.kind,
            device.spec.forwarding,
            {port.name: (port.type, port.mtu or 1500) for port in device.spec.interfaces},
            {fact for port in device.spec.interfaces for fact in port_facts(port, set())},
            {*route_facts(device.spec), *routing_facts(device.spec)},
        )
        for device in inventory.devices
    }
    return devices, {frozenset((run.a.label, run.b.label)) for run in inventory.runs}


def test_a_twin_gives_back_its_inventory_and_shows_what_was_changed_by_hand(tmp_path):
    def run(*words):
        return labproof("-i", "net.yaml", *words, cwd=tmp_path)

    (tmp_path / "net.yaml").write_text(switched().text)
    try:
        run("twin", "up")
        done = run("import", "lab", "--twin", "--out", "out")
        assert done.returncode == 0, done.stderr
        assert described(load(read_tree(tmp_path / "out"))) == described(switched().load())
        run("twin", "exec", "left", "--", "ip address add 10.1.0.11/24 dev eth0")
        run("twin", "exec", "right", "--", "ip route del default")
        moved = "ip link set GigabitEther0-2 master bridge10; ip link set xe-0-0-1.20 nomaster"
        assert run("twin", "exec", "sw2", "--", moved).returncode == 0
        done = run("drift", "--twin", "--json", "--junit", "drift.xml")
    finally:
        run("twin", "down")
    checks = json.loads(done.stdout)["checks"]
    assert [
        (c["device"], c["subject"], c["observed"]) for c in checks if c["state"] == "drift"
    ] == [
        ("left", "eth0 address 10.1.0.11/24", "present"),
        ("right", "route 0.0.0.0/0 via 10.2.0.1", "absent"),
        ("sw2", "GigabitEthernet0/2 VLANs", "access VLAN 10"),
    ]
    unseen = [(c["device"], c["subject"]) for c in checks if c["state"] == "not observed"]
    assert [each for each in unseen if each[0] not in ("r1", "r2")] == [("sw2", "Po1 VLANs")]
    assert done.returncode == 1
    assert ElementTree.parse(tmp_path / "drift.xml").getroot().get("failures") == "3"


def twin_switch(**changes):
    """A trunk with VLAN 10, as `ip` shows it in a twin. `changes` has new fields for each link."""
    member = {"info_kind": "veth", "info_slave_data": {"state": "forwarding"}}
    links = {
        "bridge10": {"linkinfo": {"info_kind": "bridge"}},
        "p1": {"ifalias": "port=p1"},
        "tagged": {"ifalias": "port=p1&tag=10", "master": "bridge10", "linkinfo": member},
    }
    usual = {"flags": ["UP", "LOWER_UP"], "mtu": 1500}
    printed = [
        usual | {"ifindex": n, "ifname": name} | link | changes.get(name, {})
        for n, (name, link) in enumerate(links.items())
    ]
    outputs = {"interfaces": json.dumps(printed), "ipv4 routes": "[]", "ipv6 routes": "[]"}
    outputs["forwarding"] = "/proc/sys/net/ipv4/conf/all/forwarding:0"
    return observe(Capture("sw", "linux", None, True, outputs, {"configuration": NOT_INSTALLED}))


@pytest.mark.parametrize(
    ("link", "change", "said"),
    [
        ("bridge10", {"flags": []}, "bridge10 is down"),
        ("bridge10", {"addr_info": [{"local": "10.0.0.9", "prefixlen": 24}]}, "address 10.0.0.9"),
        ("tagged", {"flags": []}, "tagged is down"),
        ("tagged", {"mtu": 600}, "the MTU 600"),
        ("tagged", {"ifalias": "port=p1&tag=20"}, "the tag 20 leads into VLAN 10"),
        ("tagged", {"linkinfo": {"info_slave_data": {"state": "disabled"}}}, "is disabled"),
        (
            "tagged",
            {"linkinfo": {"info_slave_data": {"state": "forwarding", "isolated": True}}},
            "is isolated",
        ),
    ],
)
def test_a_twins_vlan_that_was_broken_by_hand_does_not_match(link, change, said):
    inventory = loaded(as_imported([twin_switch()]))
    assert {check.state for check in compare(inventory, [twin_switch()])} == {"matches"}
    checks = compare(inventory, [twin_switch(**{link: change})])
    [check] = [check for check in checks if check.state != "matches"]
    assert check.subject == "p1 VLANs" and said in check.reason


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
    printed |= {"ipv6 routes": "[]", "forwarding": "/proc/sys/net/ipv4/conf/all/forwarding:0"}
    printed |= outputs
    failures = dict.fromkeys(printed, "it failed") | {"configuration": NOT_INSTALLED}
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


def test_an_import_gives_each_line_that_is_not_understood_a_line_of_its_own():
    seen = switch(f"{SWITCH}ip nat log\nmpls ip\n")
    assert "    - ip nat log\n    - mpls ip\n" in as_files(loaded(as_imported([seen])))["sw.yaml"]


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
    routes = dict.fromkeys((route, "undeclared routes"), "not observed")
    assert unmatched(pc(**{"ipv4 routes": printed}), switch()) == routes
    unseen = pc(interfaces=printed)
    assert unmatched(unseen, switch()) == dict.fromkeys(("device", cable), "not observed")
    with pytest.raises(InputError, match="pc: not observed"):
        loaded(as_imported([unseen, switch()]))


def bridged(vlans):
    link = {"flags": ["UP"], "mtu": 1500}
    aware = {"info_kind": "bridge", "info_data": {"vlan_filtering": 1}}
    links = [link | {"ifindex": 2, "ifname": "br0", "linkinfo": aware}]
    links += (link | {"ifindex": 3 + n, "ifname": f"swp{n}", "master": "br0"} for n in (0, 1))
    printed = vlans and json.dumps([{"ifname": k, "vlans": v} for k, v in vlans.items()])
    return pc(interfaces=json.dumps(links), vlans=printed, **{"ipv4 routes": "[]"})


def test_the_vlans_of_a_linux_bridge_are_read_or_not_observed():
    def untagged(vlan):
        return {"vlan": vlan, "flags": ["PVID", "Egress Untagged"]}

    def states(vlans):
        checks = compare(inventory, [bridged(vlans)])
        return {c.subject: c.state for c in checks if c.state != "matches"}

    vlans = {"br0": [untagged(1)], "swp0": [untagged(10)]}
    vlans["swp1"] = [untagged(1), {"vlan": 10, "vlanEnd": 12}]
    inventory = loaded(as_imported([bridged(vlans)]))
    assert [str(port.interface.vlan) for port in inventory.ports][1:] == [
        "access VLAN 10",
        "trunk of 1,10-12, native 1",
    ]
    assert states(vlans) == {}
    assert states(vlans | {"swp1": [untagged(1), {"vlan": 10}]}) == {"swp1 VLANs": "drift"}
    assert states(vlans | {"swp0": [{"vlan": 10, "flags": ["PVID"]}]}) == {
        "swp0 VLANs": "not observed"
    }
    assert set(states(None).values()) == {"not observed"}


def test_routes_of_a_protocol_that_is_not_read_are_said():
    routes = json.dumps([{"dst": "10.5.0.0/16", "dev": "eth0", "protocol": "bird"}])
    [entry] = pc(**{"ipv4 routes": routes}).draft.not_understood
    assert "protocol bird" in entry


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
