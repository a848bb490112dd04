"""Checks for IOS, EOS and Junos against output that was recorded on real devices.

The recordings come with fakenos. What they lack is in `WRITTEN`, after the vendors' formats.
"""

import re
from functools import cache
from importlib.resources import files

import pytest
import yaml

from labproof.lab import DeviceInfo
from labproof_gate.checks import check_of
from labproof_reviewer.evidence.operators import Text, on_text
from tests.gate.projects import cable, change_between, interface, server

IOS, EOS, JUNOS = "cisco_ios", "arista_eos", "juniper_junos"
CODES = "Codes: C - connected, S - static\n\n"
WRITTEN = {
    (IOS, "show ip route"): CODES
    + "S*    0.0.0.0/0 [1/0] via 192.0.2.1\n"
    + "      10.0.0.0/24 is subnetted, 2 subnets\n"
    + "S        10.1.1.0 [1/0] via 192.0.2.3\n"
    + "                  [1/0] via 192.0.2.4\n"
    + "S        10.1.2.0 is directly connected, Null0\n",
    (EOS, "show ip route"): CODES + " S        10.1.1.0/24 [1/0] via 192.0.2.3, Ethernet1\n",
    (JUNOS, "show route 10.1.1.0/24 exact protocol static table inet.0"): (
        "inet.0: 5 destinations, 5 routes (5 active, 0 holddown, 0 hidden)\n\n"
        "10.1.1.0/24        *[Static/5] 00:01:02\n"
        "                    >  to 192.0.2.3 via ge-0/0/0.0\n"
    ),
    (JUNOS, "show bgp neighbor instance master"): (
        "Peer: 10.0.0.1 AS 65001        Local: 10.0.0.9 AS 65000\n"
        "  Type: External    State: Active         Flags: <>\n"
        "Peer: 10.0.0.2+179 AS 65002    Local: 10.0.0.9+5000 AS 65000\n"
        "  Group: peers                 Routing-Instance: master\n"
        "  Type: External    State: Established    Flags: <Sync>\n"
    ),
}


@cache
def recordings(platform):
    path = files("fakenos") / "plugins" / "nos" / "platforms_yaml" / f"{platform}.yaml"
    commands = yaml.load(path.read_text(), yaml.CSafeLoader)["commands"]
    return {command: entry.get("output") for command, entry in commands.items()}


def answer(platform, command):
    """A command that names an interface prints its part of the whole listing."""
    whole = WRITTEN.get((platform, command)) or recordings(platform).get(command)
    if whole is not None:
        return whole
    if vrf := re.fullmatch(r"(show ip bgp summary) vrf (\w+)", command):
        parts = recordings(platform)[vrf[1]].split("BGP summary information for VRF ")
        return next(part for part in parts if part.startswith(vrf[2]))
    if not (named := re.fullmatch(r"(show (?:ip )?interfaces?) (\S+)( switchport)?", command)):
        return ""
    known = recordings(platform)
    listing = known.get(named[1] + (named[3] or "")) or known["show interfaces"]
    start = r"^(?=Name: |\S+ is .*line protocol|Physical interface: )"
    start = r"^(?=  Logical interface |Physical )" if "." in named[2] else start
    parts = re.split(start, listing, flags=re.MULTILINE)
    own = (part for part in parts if named[2] in re.split(r"[\s,]+", part.strip())[:3])
    return next(own, "% Invalid input")


def unmet(platform, base, head, about, answer=answer):
    """The steps that are `about` something, and do not hold."""
    change = change_between(base, head)
    info = DeviceInfo(name="a", device_type="any", extensions=["ssh"], platform=platform)
    plan = check_of(change.devices[0], info, change).file.plan
    steps = {step.id: step for step in plan.steps if about in step.description}
    assert steps, [step.description for step in plan.steps]
    failed = set()
    for assertion in (each for each in plan.assertions if each.step in steps):
        output = answer(platform, steps[assertion.step].action.command)
        text = "0" if assertion.field == "exit_code" else output
        if on_text(assertion, Text(text)).verdict != "PASS":
            failed.add(steps[assertion.step].description)
    return failed


def device(*ports, name="a", kind="switch", **spec):
    return [server(name, *ports, kind=kind, **spec) | {"apiVersion": "labproof/v1"}]


def port(name, *addresses, **fields):
    return device(interface(name, *addresses, **fields))


def vlan(id):
    return device(vlans=[{"id": id}])


def trunk(vlans):
    return port("Te5/0/1", vlan={"mode": "trunk", "trunk_vlans": vlans, "native_vlan": 1})


def route(via, prefix="10.1.1.0/24"):
    hop = {"via": via} if via else {"blackhole": True}
    return device(interface("e1", "192.0.2.9/24"), routes=[{"prefix": prefix} | hop])


def bgp(address, asn, own=65000, vrf=None, **more):
    routing = {"bgp": {"asn": own, "neighbors": [{"address": address, "remote_asn": asn} | more]}}
    return device(vrfs=[{"name": vrf, "routing": routing}]) if vrf else device(routing=routing)


def ospf(name, peer):
    ends = {"a": (name, peer.rpartition(".")[0] + ".200"), "b": ("e1", peer)}
    routers = [
        device(
            interface(n, f"{ip}/24"), name=end, kind="router", routing={"ospf": {"interfaces": [n]}}
        )[0]
        for end, (n, ip) in ends.items()
    ]
    return [*routers, cable(f"a:{name}", "b:e1")]


ALLOWED = "12,15,31-36,40-42,80,85,101,201,240,410,420,602,604,900,910,920,930"
FA, GI, GE = "FastEthernet1", "GigabitEthernet0/0/0", "ge-0/0/0"
UNIT, RED = f"{GE}.2036", {"own": 645001, "vrf": "RED"}
# What the step is about, an inventory that the device agrees with, and one that it does not.
CASES = [
    (IOS, "link state", port(FA), port(FA, enabled=False)),
    (IOS, "link state", port(FA), port("FastEthernet99")),
    (IOS, "mtu", port(FA, mtu=1500), port(FA, mtu=9000)),
    (IOS, "mac", port(FA, mac="6c:41:6a:ba:b4:7f"), port(FA, mac="6c:41:6a:ba:b4:70")),
    (IOS, "address", port(GI, "10.1.1.1/30"), port(GI, "10.1.1.1/3")),
    (IOS, "VLAN", vlan(50), vlan(5)),
    (IOS, "trunk", trunk(f"{ALLOWED},940"), trunk(ALLOWED)),
    (IOS, "trunk", trunk(f"{ALLOWED},940"), trunk(ALLOWED.partition(",900")[0])),
    (IOS, "route", route("192.0.2.4"), route("192.0.2.1")),
    (IOS, "route", route("192.0.2.3"), route("192.0.2.3", "10.1.1.0/25")),
    (IOS, "route", route(None, "10.1.2.0/24"), route(None)),
    (IOS, "route", route("192.0.2.1", "0.0.0.0/0"), route("192.0.2.3", "0.0.0.0/0")),
    (IOS, "neighbour", ospf("Vlan1000", "10.0.3.1"), ospf("Vlan1000", "10.0.3.11")),
    (IOS, "BGP", bgp("10.0.0.2", 65001), bgp("10.0.0.10", 65009)),
    (IOS, "BGP", bgp("10.0.0.2", "external"), bgp("10.0.0.1", "external")),
    (IOS, "BGP", bgp("10.0.0.2", 65001), bgp("10.0.0.2", 65001, own=6500)),
    (IOS, "BGP", bgp("10.0.0.10", 1, shutdown=True), bgp("10.0.0.1", 1, shutdown=True)),
    (EOS, "link state", port("Ethernet1"), port("Ethernet1", enabled=False)),
    (EOS, "mtu", port("Ethernet1", mtu=1500), port("Ethernet1", mtu=9214)),
    (EOS, "address", port("Ethernet1", "10.0.0.1/30"), port("Ethernet1", "10.0.0.2/30")),
    (EOS, "VLAN", vlan(10), vlan(20)),
    (EOS, "route", route("192.0.2.3"), route("192.0.2.33")),
    (EOS, "neighbour", ospf("Ethernet2", "10.3.4.3"), ospf("Ethernet2", "10.3.4.4")),
    (EOS, "BGP", bgp("192.168.1.2", 65002, **RED), bgp("192.168.1.2", 6500, **RED)),
    (JUNOS, "link state", port(GE), port(GE, enabled=False)),
    (JUNOS, "link state", port(UNIT), port(UNIT, enabled=False)),
    (JUNOS, "mtu", port(GE, mtu=1500), port(GE, mtu=1514)),
    (JUNOS, "mtu", port(UNIT, mtu=1500), port(UNIT, mtu=1400)),
    (JUNOS, "address", port(UNIT, "10.10.199.180/29"), port(UNIT, "10.10.199.180/32")),
    (JUNOS, "VLAN", vlan(109), vlan(10)),
    (JUNOS, "route", route("192.0.2.3"), route(None)),
    (JUNOS, "neighbour", ospf("ge-0/0/2", "10.1.2.2"), ospf("ge-0/0/3", "10.1.2.2")),
    (JUNOS, "BGP", bgp("10.0.0.2", 65002), bgp("10.0.0.1", 65001)),
]


@pytest.mark.parametrize(("platform", "about", "right", "wrong"), CASES)
def test_a_step_holds_only_where_the_device_agrees(platform, about, right, wrong):
    assert not unmet(platform, [server("z")], right, about)
    assert unmet(platform, [server("z")], wrong, about)


@pytest.mark.parametrize(
    ("platform", "absent", "still_there"),
    [
        (IOS, vlan(5), vlan(50)),
        (IOS, route("192.0.2.5"), route("192.0.2.4")),
        (IOS, bgp("10.0.0.11", 1), bgp("10.0.0.10", 1)),
        (IOS, port("eth0", "10.1.1.11/24"), port("eth0", "10.1.1.1/24")),
        (EOS, vlan(2), vlan(20)),
        (JUNOS, vlan(10), vlan(100)),
        (JUNOS, bgp("10.0.0.3", 1), bgp("10.0.0.1", 1)),
        (JUNOS, port("eth0", "10.10.199.18/24"), port("eth0", "10.10.199.180/24")),
    ],
)
def test_what_a_change_removes_must_be_gone(platform, absent, still_there):
    assert not unmet(platform, absent, device(), "gone")
    assert unmet(platform, still_there, device(), "gone")


@pytest.mark.parametrize("platform", [IOS, EOS, JUNOS])
def test_nothing_is_concluded_from_another_layout(platform):
    """A prerequisite that is not met makes the check INCONCLUSIVE."""
    assert not unmet(platform, vlan(5), device(), "usual layout")
    assert len(unmet(platform, vlan(5), device(), "usual layout", lambda *_: "<vlans/>")) == 2


@pytest.mark.parametrize(("platform", "name"), [(IOS, GI), (EOS, "Ethernet1"), (JUNOS, UNIT)])
def test_an_answer_in_unknown_words_does_not_show_that_an_address_is_gone(platform, name):
    """The address moves to another port, so only its old port is asked."""
    base = port(name, "192.0.2.77/24")
    head = device(interface(name), interface("other", "192.0.2.77/24"))
    assert not unmet(platform, base, head, "gone")
    assert unmet(platform, base, head, "gone", lambda *_: "Not now")
