"""One copy of an anycast subnet can be drained, and a subnet with no stand-in cannot."""

import pytest

from tests.network.flows.networks import Site, cables, host, router

ANYCAST = "10.53.0.0/24"


@pytest.fixture
def site():
    """The core prefers the copy in the east."""
    addresses = {"east": "10.0.1.1/30", "west": "10.0.2.1/30", "lan": "10.1.0.1/24"}
    site = Site(
        router("core", routes={ANYCAST: "10.0.1.2"}, **addresses),
        router("east", up="10.0.1.2/30", dns="10.53.0.1/24", routes={"0.0.0.0/0": "10.0.1.1"}),
        router("west", up="10.0.2.2/30", dns="10.53.0.1/24", routes={"0.0.0.0/0": "10.0.2.1"}),
        host("pc", "10.1.0.10/24", "10.1.0.1"),
        *cables("core:east=east:up core:west=west:up core:lan=pc:eth0"),
    )
    site.commit()
    return site


def test_shutting_the_spare_copy_is_a_warning(site):
    site.shut("west:dns")
    [finding] = site.traffic()
    assert finding.startswith("LP007 warning: shutting west:dns")
    assert finding.endswith("west:dns, which is down; another copy of the subnet takes over")


def test_moving_the_traffic_to_the_other_copy_says_where_replies_go(site):
    site.spec("core")["routes"][0]["via"] = "10.0.2.2"
    [finding] = site.traffic()
    assert finding.startswith("LP007 warning")
    assert "is routed to another subnet, behind west:dns" in finding


@pytest.mark.parametrize("ports", ["east:dns", "east:dns west:dns"])
def test_shutting_a_copy_that_none_takes_over_from_is_an_outage(site, ports):
    site.shut(*ports.split())
    assert any(each.startswith("LP007 error") for each in site.traffic())


def test_a_new_copy_that_takes_the_traffic_is_an_outage(site):
    site.port("west:dns")["ipv4"] = ["10.54.0.1/24"]
    site.commit()
    site.port("west:dns")["ipv4"] = ["10.53.0.1/24"]
    site.spec("core")["routes"][0]["via"] = "10.0.2.2"
    assert any(each.startswith("LP007 error") for each in site.traffic())
