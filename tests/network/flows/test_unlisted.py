"""Outages for the machines of a subnet that an inventory does not list."""

import pytest

from tests.network.flows.networks import ROUTES, Site, router


def rules(site):
    return [each.partition(":")[0] for each in site.traffic()]


def gateway(kind, routes=()):
    lans = {"users": "10.1.0.1/24", "servers": "10.2.0.1/24"}
    site = Site(router("core", kind=kind, spec={"forwarding": ROUTES}, **lans))
    for prefix in routes:
        site.route("core", prefix, blackhole=True)
    site.commit()
    site.spec("core")["forwarding"] = {"ipv4": False, "ipv6": False}
    return site


@pytest.mark.parametrize("routes", [[], ["10.0.0.0/8"]])
@pytest.mark.parametrize("name", ["core", "renamed"])
@pytest.mark.parametrize("kind", ["switch", "router"])
def test_a_device_that_stops_forwarding_cuts_off_its_unlisted_machines(kind, name, routes):
    site = gateway(kind, routes)
    site.replace_text("core", name)
    # Where LP001 sees the outage by connectivity alone, LP007 does not repeat it.
    assert rules(site) == ["LP007 error" if kind == "switch" else "LP001 error"]


def test_a_switch_may_stop_forwarding_once_its_other_subnet_is_retired():
    site = gateway("switch")
    site.remove_port("core:users")
    assert rules(site) == []
