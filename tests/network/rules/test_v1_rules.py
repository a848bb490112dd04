"""The rules understand what `labproof/v1` adds."""

import pytest

from tests.network.inventory.builder import access, cable, device, findings_of, port
from tests.network.inventory.test_v1 import EVERY_KEY, v1
from tests.network.review.office import review_of

ANYCAST = {"ip": "10.0.0.1", "prefix_length": 24, "anycast": True}


def rules_of(*documents):
    findings = findings_of(*map(v1, documents))
    assert [finding.message for finding in findings if finding.is_load_error] == []
    return {finding.rule for finding in findings}


def router(name, *interfaces, **spec):
    return device(name, *interfaces, kind="router", **spec)


def vrrp(number):
    return {"addresses": [f"10.0.0.{number}/24"], "virtual_addresses": ["10.0.0.1"]}


def speakers(one, other):
    """`a` in AS 1 and `b` in AS 2 on one cable, with these neighbours."""
    ends = (("a", 1, one), ("b", 2, other))
    return [
        *(
            router(
                name,
                port("e", ipv4=[f"10.0.0.{asn}/30"]),
                routing={"bgp": {"asn": asn, "neighbors": neighbors}},
            )
            for name, asn, neighbors in ends
        ),
        cable("a:e", "b:e"),
    ]


def naming(asn, **fields):
    return [{"address": f"10.0.0.{asn}", "remote_asn": asn, **fields}]


def test_a_document_with_every_key_has_no_error():
    findings = findings_of(files={"net.yaml": EVERY_KEY})
    assert [finding.message for finding in findings if finding.severity == "error"] == []


@pytest.mark.parametrize(
    ("one", "other", "clash"),
    [
        ([ANYCAST], [ANYCAST], False),
        ([ANYCAST], ["10.0.0.1/24"], True),
        (vrrp(2), vrrp(3), False),
        (vrrp(1), vrrp(3), False),
        (vrrp(2), ["10.0.0.1/24"], True),
    ],
)
def test_an_address_may_be_shared_only_by_those_that_say_so(one, other, clash):
    found = rules_of(router("a", port("e", ipv4=one)), router("b", port("e", ipv4=other)))
    assert found & {"E004", "W106"} == ({"E004"} if clash else set())


@pytest.mark.parametrize("second_link", [True, False])
def test_a_virtual_gateway_is_reached_through_any_of_its_routers(second_link):
    own = port("e", ipv4={"addresses": ["10.0.0.9/24"], "gateway": "10.0.0.1"})
    promise = {"annotations": {"netviz/redundancy": "gateway"}}
    found = rules_of(
        device("h", own, port("f"), kind="server", metadata=promise),
        router("a", port("e", ipv4=vrrp(2))),
        router("b", port("e", ipv4=vrrp(3))),
        cable("h:e", "a:e"),
        *[cable("h:f", "b:e")] * second_link,
    )
    assert ("E047" in found) != second_link


@pytest.mark.parametrize("recursive", [True, False])
def test_a_recursive_next_hop_need_not_be_on_link(recursive):
    route = {"prefix": "0.0.0.0/0", "via": "10.9.9.9", "recursive": recursive}
    found = rules_of(router("a", port("e", ipv4=["10.0.0.1/24"]), routes=[route]))
    assert ("E032" in found) != recursive


def test_an_svi_needs_no_parent():
    svi = {"name": "Vlan10", "type": "vlan", "vlan": access(10), "ipv4": ["10.0.0.1/30"]}
    assert rules_of(device("s", port("e", vlan=access(10)), svi)) == {"W103", "I002"}


@pytest.mark.parametrize(("remote_asn", "expected"), [("external", set()), ("internal", {"E035"})])
def test_unnumbered_neighbours(remote_asn, expected):
    session = [{"interface": "e", "remote_asn": remote_asn}]
    documents = speakers(session, session)
    for written in documents[:2]:
        written["spec"]["interfaces"] = [port("e")]
    assert rules_of(*documents) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (naming(2, remote_asn=9), naming(1, local_as=9), set()),
        (naming(2), naming(1, local_as=9), {"E035"}),
        (naming(2, remote_asn=9, shutdown=True), naming(1), set()),
        (naming(7, shutdown=True), [], set()),
        (naming(7), [], {"W135"}),
    ],
)
def test_the_as_that_a_neighbour_presents(one, other, expected):
    assert rules_of(*speakers(one, other)) == expected


def test_the_protocols_of_a_vrf_are_checked():
    routing = {"ospf6": {"interfaces": ["x"], "router_id": "1.1.1.1"}}
    twins = (
        router(n, port("e", vrf="red"), vrfs=[{"name": "red", "routing": routing}]) for n in "ab"
    )
    findings = findings_of(*map(v1, twins))
    assert {(f.rule, f.pointer) for f in findings if f.severity == "error"} == {
        ("E034", "/spec/vrfs/0/routing/ospf6/interfaces"),
        ("E036", "/spec/vrfs/0/routing"),
    }


def one_sided(base, head, **settings):
    review = review_of({"n.yaml": base}, {"n.yaml": head}, **settings)
    return [finding.message for finding in review.new if finding.rule == "LP012"]


def test_a_review_reports_a_neighbour_that_is_removed_on_one_side():
    both, half = speakers(naming(2), naming(1)), speakers(naming(2), [])
    assert one_sided(both, half) == [
        "router 'a' peers with 10.0.0.2, but router 'b' does not name it as a neighbour"
    ]
    assert one_sided(both, speakers([], [])) == []
    assert one_sided(both, list(map(v1, speakers(naming(2), naming(1, shutdown=True))))) == []
    assert one_sided(half, half) == []
    assert one_sided(both, half, impact=False) == []
    assert findings_of(*half) == []
