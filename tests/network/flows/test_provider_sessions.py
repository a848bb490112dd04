"""Filters between a router and a BGP neighbour that the inventory does not declare."""

import pytest

from tests.network.flows.networks import Site, cables, host, router, tcp

INWARD = {"action": "permit", **tcp(179)}
REPLIES = {"action": "permit", "protocol": "tcp", "established": True}
WEB = {"action": "permit", **tcp(443)}


def filter_provider(site, entries):
    site.set("edge", access_lists=[{"name": "outside", "entries": [*entries, WEB]}])
    site.port("edge:wan")["ipv4"] = {"addresses": ["203.0.113.2/30"], "access_list_in": "outside"}


def speaker(address, **settings):
    neighbor = {"address": address, "remote_asn": 64496, **settings}
    return {"routing": {"bgp": {"asn": 65000, "neighbors": [neighbor]}}}


def on_link(**settings):
    spec = speaker("203.0.113.1", **settings)
    return Site(
        router("edge", wan="203.0.113.2/30", lan="198.51.100.1/24", spec=spec),
        host("www", "198.51.100.10/24", "198.51.100.1"),
        *cables("edge:lan=www:eth0"),
    )


def passive():
    site = on_link()
    site.bgp("edge")["neighbors"][0]["passive"] = True
    return site


def multihop():
    default = "0.0.0.0/0"
    spec = speaker("192.0.2.1")
    return Site(
        router(
            "edge", wan="203.0.113.2/30", lan="198.51.100.1/24", routes={default: "203.0.113.1"}
        ),
        router("inner", up="198.51.100.2/24", routes={default: "198.51.100.1"}, spec=spec),
        *cables("edge:lan=inner:up"),
    )


@pytest.mark.parametrize(
    ("network", "before", "after", "is_lost"),
    [
        (on_link, [INWARD], [], True),
        (on_link, [REPLIES], [], True),
        (on_link, [INWARD, REPLIES], [REPLIES], False),
        (on_link, [INWARD, REPLIES], [INWARD], False),
        (on_link, [{"action": "permit", **tcp(22)}], [], False),
        (passive, [INWARD, REPLIES], [REPLIES], True),
        (multihop, [INWARD], [], True),
        (multihop, [INWARD, REPLIES], [INWARD], False),
    ],
)
def test_a_session_is_lost_when_neither_end_can_open_it_any_more(network, before, after, is_lost):
    site = network()
    filter_provider(site, before)
    site.commit()
    filter_provider(site, after)
    findings = site.traffic()
    assert any("loses the session" in each for each in findings) == is_lost
    if is_lost and network is not multihop:
        assert any(each.startswith("LP007 error") for each in findings)
