"""Which changed fields a gate asks cover for, and which of them a generated check gives it."""

import pytest

from labproof.events.gate import GateRequested
from labproof.trees import Tree
from labproof_gate.labs.landscape import describe_landscape
from labproof_gate.selection import TaskSelection
from labproof_network.inventory import Device
from tests.gate.projects import cable, change_between, element, interface, server
from tests.gate.test_selection import LOCAL, chosen, in_lab

FIREWALL = {"firewall": {"default_input": "drop"}}
ETH0 = "spec.interfaces[name=eth0]"


def cover(base, head, **settings):
    """The lab has the Linux devices `a` and `b`."""
    request = GateRequested(head=Tree(files={}), **settings)
    selection = TaskSelection("g", request, change_between(base, head), {LOCAL.digest: LOCAL.plan})
    selection.add_lab(describe_landscape("g", request, [in_lab("a"), in_lab("b")]))
    return selection.as_event().devices


def uncovered(base, head, **settings):
    entries = cover(base, head, **settings)
    return {entry.device: list(entry.fields) for entry in entries if entry.status == "uncovered"}


def eth0(*addresses, **fields):
    return server("a", interface("eth0", *addresses, **fields))


def access(vlan, network):
    config = {"mode": "access", "access_vlan": vlan}
    return eth0(f"10.0.{network}.2/24", gateway=f"10.0.{network}.1", vlan=config)


def trunk(tags, subinterfaces):
    vlans = [
        interface(f"v{n}", type="vlan", parent="eth0", vlan={"mode": "access", "access_vlan": n})
        for n in subinterfaces
    ]
    return server("a", interface(vlan={"mode": "trunk", "trunk_vlans": tags}), *vlans)


def in_order(*ports):
    rules = [{"action": "accept", "protocol": "tcp", "dst_ports": [port]} for port in ports]
    return server("a", firewall={"rules": [r | {"priority": n} for n, r in enumerate(rules, 1)]})


@pytest.mark.parametrize(
    ("base", "head", "fields"),
    [
        (eth0(mtu=1500), eth0("10.0.0.2/24", gateway="10.0.0.1", mtu=9000), []),
        (eth0(mtu=9000), eth0(), [f"{ETH0}.mtu"]),
        (eth0(), eth0(ipv4={"mtu": 1400}), [f"{ETH0}.ipv4.mtu"]),
        (eth0(), eth0(type="wifi"), [f"{ETH0}.type"]),
        (in_order(22), in_order(22, 80), ["spec.firewall.rules"]),
        (access(10, 10), access(20, 20), []),
        (access(10, 10), access(20, 10), [f"{ETH0}.vlan.access_vlan"]),
        (trunk([10], [10]), trunk([20], [20]), []),
        (trunk([10], [10]), trunk([10, 20], [10]), [f"{ETH0}.vlan.trunk_vlans"]),
        (server("a"), server("a", model="newer"), []),
        (server("a", **FIREWALL), server("a", model="newer", **FIREWALL), ["spec.model"]),
        (
            eth0("10.0.0.2/24", gateway="10.0.0.1", enabled=False),
            eth0("10.0.0.2/24", gateway="10.0.0.9", enabled=False),
            [f"{ETH0}.ipv4.gateway"],
        ),
        (
            server("a", interface(mtu=1500)),
            server("a", interface(mtu=9000), routing={"bgp": {"asn": 65001}}),
            ["spec.routing.bgp.asn"],
        ),
    ],
)
def test_a_check_covers_the_fields_that_it_asserts_and_no_other(base, head, fields):
    assert uncovered([base], [head]) == ({"a": fields} if fields else {})


def test_what_is_only_for_people_needs_no_cover():
    def switch(words):
        rule = {"priority": 1, "action": "accept", "description": words}
        spec = {"vlans": [{"id": 10, "name": words}], "firewall": {"rules": [rule]}}
        document = server("sw", interface(description=words), kind="switch", location=words, **spec)
        document["metadata"] |= {"description": words, "labels": {"note": words}}
        return [document, server("pc"), cable("sw:eth0", "pc:eth0", words, label=words)]

    assert [(e.device, e.status) for e in cover(switch("old"), switch("new"))] == [
        ("sw", "affected")
    ]


@pytest.mark.parametrize("where", [(), ("interfaces", 0), ("interfaces", 0, "ipv4"), ("routes", 0)])
def test_a_field_that_nobody_has_classified_needs_cover(monkeypatch, where):
    document = Device.document

    def with_a_new_field(device):
        place = (found := document(device))["spec"]
        for step in where:
            place = place[step]
        place["novelty"] = device.spec.location
        return found

    monkeypatch.setattr(Device, "document", with_a_new_field)
    routes = [{"prefix": "10.9.0.0/16", "blackhole": True}]
    port = interface("eth0", "10.0.0.2/24")
    [[path]] = uncovered(*([server("a", port, routes=routes, location=x)] for x in "xy")).values()
    assert path.endswith(".novelty")


def test_a_new_device_needs_cover_for_all_that_it_declares():
    assert uncovered([], [eth0("10.0.0.2/24", gateway="10.0.0.1", mtu=1500)]) == {}
    assert "spec.firewall.default_input" in uncovered([], [server("a", **FIREWALL)])["a"]


def test_a_platform_needs_cover_only_when_it_is_replaced():
    ios, eos = (
        server("c", configuration={"platform": name}) | {"apiVersion": "labproof/v1"}
        for name in ("ios", "eos")
    )
    assert "spec.configuration.platform" not in uncovered([], [ios])["c"]
    assert uncovered([ios], [eos]) == {"c": ["spec.configuration.platform"]}


def test_a_deleted_device_needs_a_plan():
    base, head = [server("a"), server("z", interface("z0"))], [server("z", interface("z0"))]
    assert uncovered(base, head) == {"a": ["metadata.name"]}
    assert uncovered(base, head, plans=[chosen(["a"])]) == {}


def test_a_template_changes_the_devices_that_use_it():
    def site(**spec):
        template = element("template", "usual", interfaces=[interface()], **spec)
        return [template, element("server", "a", **{"from": "usual"})]

    assert "spec.firewall.default_input" in uncovered(site(), site(**FIREWALL))["a"]


SWITCH = server("sw", *(interface(f"p{n}") for n in (1, 2)), kind="switch")
HOSTS = [SWITCH, server("a"), server("b")]
UNTESTED = {"untested": ["sw", "printer"]}


def test_a_carrier_covers_a_new_link_but_cannot_tell_where_a_cable_leads():
    straight = [*HOSTS, cable("sw:p1", "a:eth0", "one"), cable("sw:p2", "b:eth0", "two")]
    crossed = [*HOSTS, cable("sw:p2", "a:eth0", "one"), cable("sw:p1", "b:eth0", "two")]
    assert uncovered(HOSTS, straight) == {}
    assert uncovered(straight, crossed, **UNTESTED) == {
        "a": ["link[a:eth0 - sw:p1]", "link[a:eth0 - sw:p2]"],
        "b": ["link[b:eth0 - sw:p2]", "link[b:eth0 - sw:p1]"],
    }
    assert uncovered(straight, crossed, plans=[chosen(["sw"])]) == {}
    assert uncovered(straight, crossed, untested=["*"]) == {}


def test_a_cable_that_comes_with_an_untested_device_needs_no_cover():
    head = [SWITCH, server("printer"), cable("sw:p1", "printer:eth0")]
    assert uncovered([SWITCH], head, untested=["printer"]) == {}
    assert uncovered(head, [SWITCH], untested=["printer"]) == {}
    assert list(uncovered(head[:2], head, untested=["printer"])) == ["sw"]


@pytest.mark.parametrize("name", ["lead", "another"])
def test_the_speed_of_a_link_needs_cover(name):
    base = [*HOSTS, cable("sw:p1", "a:eth0", speed="1Gbps")]
    head = [*HOSTS, cable("sw:p1", "a:eth0", name, speed="100Mbps")]
    assert uncovered(base, head, **UNTESTED) == {"a": ["link[a:eth0 - sw:p1].speed"]}


def test_a_patch_panel_that_is_coupled_anew_changes_the_links_through_it():
    ends = {"a:eth0": "front/1", "sw:p1": "rear/1", "sw:p2": "rear/2"}
    cables = [cable(end, f"pp:{at}", f"c{n}") for n, (end, at) in enumerate(ends.items())]
    base, head = (
        [*HOSTS, *cables, element("patchpanel", "pp", ports=2, **spec)]
        for spec in ({}, {"couplers": {"1": "2", "2": "1"}})
    )
    assert list(uncovered(base, head, **UNTESTED)) == ["a"]


def test_a_tunnel_needs_cover_at_either_end():
    ends = [server(name, interface(), interface("t0", type="tunnel")) for name in "ab"]
    base, head = (
        [*ends, element("tunnel", "t", type="vxlan", vni=vni, endpoints=["a:t0", "b:t0"])]
        for vni in (1, 2)
    )
    assert uncovered(base, head) == dict.fromkeys("ab", ["tunnel.t.spec.vni"])  # noqa: RUF024
    assert uncovered(base, ends, untested=["a"]) == {"b": ["tunnel.t"]}
    assert [entry.when_only for entry in cover(base, head, plans=[chosen(["b"])])] == [True, True]


def test_a_new_untested_end_does_not_excuse_a_tunnel():
    def site(vni, *names):
        ends = [server(name, interface(), interface("t0", type="tunnel")) for name in names]
        endpoints = [f"{name}:t0" for name in names]
        return [*ends, element("tunnel", "t", type="vxlan", vni=vni, endpoints=endpoints)]

    found = uncovered(site(1, "a", "b"), site(2, "a", "b", "printer"), **UNTESTED)
    assert "tunnel.t.spec.vni" in found["a"]


def test_an_adapter_needs_cover_on_its_host():
    upstream = {"name": "usb0", "type": "usb", "attached_to": "a"}
    base, head = (
        [server("a"), element("adapter", "usb", upstream=upstream, interfaces=[interface(mtu=mtu)])]
        for mtu in (1500, 9000)
    )
    assert uncovered(base, head) == {"a": [f"adapter.usb.{ETH0}.mtu"]}


def test_an_element_that_belongs_to_no_device_needs_cover_of_its_own():
    base, head = ([element("user", "deploy", uid=uid)] for uid in (1000, 0))
    assert uncovered(base, head) == {"deploy": ["user.deploy.spec.uid"]}
    assert uncovered(base, head, untested=["deploy"]) == {}
