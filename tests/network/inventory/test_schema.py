import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof_network.inventory import VlanSet
from labproof_network.inventory.documents import KINDS
from labproof_reviewer.network import reports
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.findings import load_finding
from labproof_reviewer.network.validation import validate
from tests.network.inventory.builder import cable, device, document, inventory_of, port, trunk
from tests.network.rules.cases import CASES, adapter, host, lag, policy, radio, route, tunnel


def interface(**fields):
    return host("a", port("e", **fields))


def filtering(**rule):
    return host(firewall={"rules": [{"priority": 1, "action": "drop", **rule}]})


def suite(**assertion):
    return document("testsuite", "t", assertions=[assertion])


def normalised(written):
    inventory = inventory_of(written)
    assert inventory.errors == []
    [element] = [*inventory.elements.values(), *inventory.sidecars]
    return element.document()["spec"]


PORT = "/spec/interfaces/0"
ZONE = {"name": "z", "interfaces": ["e"]}
REJECTED = [
    ("NV-D001", "/spec", {key: value for key, value in host().items() if key != "spec"}),
    ("NV-D002", "/apiVersion", {**host(), "apiVersion": "v1"}),
    ("NV-D003", "/kind", {**host(), "kind": "Switch"}),
    ("NV-D004", "/spec", {**host(), "spec": []}),
    ("NV-D005", f"{PORT}/speed", interface(speed=1)),
    ("NV-N001", "/metadata/name", host("a:b")),
    ("NV-N003", "/metadata/labels/Site", host(metadata={"labels": {"Site": "x"}})),
    ("NV-U004", "/metadata/location/position", host(metadata={"location": {"position": 1}})),
    ("NV-I001", "/spec/interfaces/1/name", host("a", port("e"), port("e"))),
    ("NV-I002", f"{PORT}/parent", interface(type="tunnel", parent="x")),
    ("NV-I003", f"{PORT}/members", host("a", lag("x"))),
    ("NV-I011", f"{PORT}/mtu", interface(mtu=1000, ipv6=["2001:db8::1/64"])),
    ("NV-A001", f"{PORT}/ipv4/addresses/0", interface(ipv4=["10.0.0.1"])),
    ("NV-A002", f"{PORT}/ipv4/addresses/1", interface(ipv4=["10.0.0.1/8", "10.0.0.1/9"])),
    ("NV-A003", f"{PORT}/ipv4/addresses/0", interface(ipv4=["10.0.0.1/255.0.255.0"])),
    ("NV-V001", "/spec/vlans/1/id", host(vlans=[{"id": 1}, {"id": 1}])),
    ("NV-V002", f"{PORT}/vlan/trunk_vlans", interface(vlan={"mode": "trunk"})),
    ("NV-V003", f"{PORT}/vlan/native_vlan", interface(vlan={"mode": "access", "native_vlan": 2})),
    ("NV-C001", "/spec/endpoints", cable("a:e", "b:e", endpoints=["a:e"])),
    ("NV-C007", "/spec/length_m", cable("a:e", "b:e", medium="wireless", length_m=0)),
    ("NV-W001", f"{PORT}/wireless/bss/0/ssid", interface(**radio(ssid="ü" * 17))),
    ("NV-W002", f"{PORT}/wireless", interface(wireless={"role": "ap"})),
    ("NV-W003", f"{PORT}/wireless/channel", interface(**radio(channel=36))),
    ("NV-H001", f"{PORT}/vlan", device("h", port("e", vlan=trunk(1)), kind="hub")),
    ("NV-H003", "/spec/zones", device("h", port("e"), kind="hub", zones=[ZONE])),
    ("NV-X003", f"{PORT}/type", adapter(interfaces=[port("e", type="loopback")])),
    ("NV-X004", "/spec/upstream/name", adapter(interfaces=[port("usb")])),
    ("NV-E001", "/spec/outlets", document("pdu", "p", outlets="1-99999999")),
    ("NV-E002", "/spec/power/redundant", host(power={"inputs": ["p:1"], "redundant": True})),
    ("NV-E004", f"{PORT}/poe/class", interface(poe={"standard": "802.3af", "class": 4})),
    ("NV-P006", "/spec/ports", document("patchpanel", "p", ports="1-4,3")),
    ("NV-P007", "/spec/couplers/1", document("patchpanel", "p", ports=2, couplers={1: 3})),
    ("NV-T007", "/spec/vni", tunnel(type="vxlan")),
    ("NV-T008", "/spec/port", tunnel(port=1)),
    ("NV-T009", "/spec/cipher", tunnel(cipher="aes")),
    ("NV-T010", "/spec/psk", tunnel(psk="hunter2")),
    ("NV-F002", f"{PORT}/vrf", interface(vrf="v")),
    ("NV-F003", "/spec/routes/0/via", host(routes=route(via="::1"))),
    ("NV-F004", "/spec/routes/0", host(routes=route())),
    ("NV-F015", "/spec/route_tables/0/id", host(route_tables=[{"name": "t", "id": 254}])),
    ("NV-F016", "/spec/routing_policy/0/table", host(routing_policy=[{"priority": 1}])),
    ("NV-F019", "/spec/routing_policy/0/table", host(routing_policy=[policy(table="t")])),
    ("NV-F020", "/spec/routing_policy/1/priority", host(routing_policy=[policy(), policy()])),
    ("NV-N021", "/spec/netns/0/parent", host(netns=[{"name": "n", "parent": "n"}])),
    ("NV-N023", f"{PORT}/peer", host("a", port("e", peer="f"), port("f"))),
    ("NV-B003", "/spec/zones/1/interfaces/0", host(zones=[ZONE, {**ZONE, "name": "y"}])),
    ("NV-B004", "/spec/firewall/rules/0/src_zone", filtering(src_zone="z")),
    ("NV-B005", "/spec/firewall/rules/0/protocol", filtering(family="ipv6", protocol="icmp")),
    ("NV-B006", "/spec/firewall/nat/0/to_address", host(firewall={"nat": [{"type": "dnat"}]})),
    ("NV-S001", "/spec/email", document("user", "u", email="nobody")),
    ("NV-S003", "/spec/members/0", document("group", "g", members=["g"])),
    ("NV-K002", "/spec/assertions", document("testsuite", "t", assertions=[])),
    ("NV-K003", "/spec/assertions/0/hops", suite(**{"assert": "query", "query": "x", "hops": 1})),
    ("NV-Y003", "/spec/views/l9", document("layout", "l", views={"l9": {}})),
    ("NV-G005", "/spec", document("note", "n", text="Floating")),
    ("NV-Z001", "/spec/style/fill", host(style={"fill": "navvy"})),
    ("NV-Z002", "/spec/style", host(style={})),
    ("NV-Z004", "/spec/rules", document("theme", "t", rules=[])),
    (None, f"{PORT}/enabled", interface(enabled="yes")),
    (None, f"{PORT}/mtu", interface(mtu=True)),
    (None, "/spec/routes/0/prefix", host(routes=route(prefix="10.0.0.1/24", dev="e"))),
]


@pytest.mark.parametrize(("alias", "pointer", "written"), REJECTED, ids=[r[0] for r in REJECTED])
def test_a_bad_document_is_rejected_at_its_field(alias, pointer, written):
    inventory = inventory_of(written)
    assert [(error.alias, load_finding(error).pointer) for error in inventory.errors] == [
        (alias, pointer)
    ]
    assert not inventory.elements
    assert not inventory.sidecars


def test_every_mistake_in_a_document_is_reported_at_once():
    errors = inventory_of(host("a", port("e", mtu=1, mut=1500), serial=123)).errors
    assert [error.message for error in errors] == [
        "spec.interfaces[0].mtu: expected a whole number from 68 to 65535, found 1",
        "spec.interfaces[0].mut: unknown key 'mut'; did you mean 'mtu'?",
        "spec.serial: expected text, found 123; put it in quotes",
    ]


def test_a_secret_is_never_quoted_back():
    key = "-----BEGIN OPENSSH PRIVATE KEY----- hunter2"
    errors = inventory_of(document("user", "u", ssh_keys=[key]), tunnel(psk="hunter2")).errors
    assert len(errors) == 2
    assert not any("hunter2" in error.message for error in errors)


def test_all_twenty_kinds_load():
    devices = ("switch", "router", "firewall", "hub", "computer", "server")
    documents = [
        *(device(kind, port("e"), kind=kind) for kind in devices),
        *(cable("hub:e", "server:e"), adapter(), tunnel()),
        *(document("patchpanel", "pp", ports=1), document("pdu", "p", outlets=1)),
        *(document(kind, kind) for kind in ("user", "group", "layout", "template")),
        document("theme", "t", rules=[{"select": {"kind": "hub"}, "style": {"fill": "red"}}]),
        suite(**{"assert": "no-single-point-of-failure"}),
        document(
            "note", "hub", text="Each kind of sidecar has its own names", anchor={"link": "x"}
        ),
        *(document("area", "hub", members=["hub"]), document("legend", "hub", auto="layers")),
    ]
    inventory = inventory_of(*documents)
    assert {written["kind"] for written in documents} == set(KINDS)
    assert (len(KINDS), len(inventory.elements), len(inventory.sidecars)) == (20, 13, 5)
    assert inventory.errors == []


def test_shorthands_and_defaults_are_spelt_out():
    written = port("e", mac="001E.8C00.0001", mtu=9000, vlan=trunk(12, "10-11,20"))
    written |= {
        "ipv4": [{"ip": "10.0.0.1", "netmask": "255.255.0.0"}],
        "ipv6": ["2001:DB8:0::1/64"],
    }
    spec = normalised(device("r", written, kind="router", bridge={}))
    family = {"enabled": True, "forwarding": True, "mtu": 9000}
    [spelt] = spec["interfaces"]
    assert spelt["mac"] == "00:1e:8c:00:00:01"
    assert spelt["ipv4"] == {**family, "addresses": [{"ip": "10.0.0.1", "prefix_length": 16}]}
    assert spelt["ipv6"] == {**family, "addresses": [{"ip": "2001:db8::1", "prefix_length": 64}]}
    assert spelt["vlan"]["trunk_vlans"] == "10-12,20"
    assert spec["bridge"] == {"name": "r", "type": "customer-vlan-bridge"}


def test_a_cable_is_the_same_whichever_way_it_is_written():
    one = cable("b:e", "a:e", "c", speed="2.5Gbps")
    other = cable("a:e", {"device": "b", "interface": "e"}, "c", speed=2_500_000_000)
    assert normalised(one) == normalised(other)


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 4094) | st.integers(1, 12)))
def test_a_vlan_set_reads_back_what_it_prints(ids):
    assert list(VlanSet.read(str(VlanSet.of(*ids)))) == sorted(ids)


def slots(value):
    for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(entry, dict | list):
            yield from slots(entry)


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    10**30,
    1.5,
    "",
    "a",
    "a:e",
    "²",
    "9" * 5000,
    [],
    [[]],
    {},
    {"a": 1},
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(CASES), st.integers(0, 10_000), st.sampled_from(ODD_VALUES))
def test_no_value_anywhere_crashes_or_loses_its_line(case, choice, value):
    documents = copy.deepcopy(case.build(case.broken))
    places = list(slots(documents))
    container, key = places[choice % len(places)]
    container[key] = value
    inventory = inventory_of(*documents)
    report = reports.Report(inventory, validate(inventory, Grading()).findings)
    assert all(at.line for at in report.located)
