"""What hosts' gateways, and the lack of them, say about routing."""

import pytest

from tests.network.flows.networks import Site, cables, enterprise, host, router


def lone_router(gateways=True):
    lans = {"a": 1, "b": 2, "c": 3}
    return Site(
        router("r", **{name: f"10.{n}.0.1/24" for name, n in lans.items()}),
        *(host(name, f"10.{n}.0.10/24", gateways and f"10.{n}.0.1") for name, n in lans.items()),
        *cables("r:a=a:eth0 r:b=b:eth0 r:c=c:eth0"),
    )


def lower_mtu(site):
    site.port("r:a")["mtu"] = site.port("a:eth0")["mtu"] = 1400


def mistype_mask(site):
    site.port("a:eth0")["ipv4"]["addresses"] = ["10.1.0.10/8"]


@pytest.mark.parametrize(
    ("edit", "expected"), [(lower_mtu, "LP010 warning"), (mistype_mask, "LP007 error")]
)
@pytest.mark.parametrize("gateways", [True, False])
def test_gateways_are_all_the_routing_that_a_lone_router_needs(edit, expected, gateways):
    site = lone_router(gateways)
    edit(site)
    assert [each.partition(":")[0] for each in site.traffic()] == [expected] * gateways


@pytest.mark.parametrize(
    ("network", "ends"),
    [(enterprise, "pc1 erp"), (enterprise, "erp pc1"), (lone_router, "a b")],
)
def test_a_host_with_no_gateway_reaches_no_other_subnet(network, ends):
    site = network()
    site.port("pc1:eth0" if network is enterprise else "a:eth0")["ipv4"].pop("gateway")
    site.commit()
    site.assert_that("reachable", *ends.split())
    [finding] = site.traffic()
    assert finding.startswith("LP005 error") and "cannot reach" in finding


def test_where_no_host_names_a_gateway_a_silent_router_is_taken_for_it():
    site = lone_router(gateways=False)
    site.route("r", "192.0.2.0/24", blackhole=True)
    site.assert_that("reachable", "a", "b")
    assert site.traffic() == []


def test_where_few_hosts_name_a_gateway_only_their_subnets_are_held_to_it():
    site = enterprise()
    for name in ("pc2", "erp", "plc", "www", "till"):
        site.port(f"{name}:eth0")["ipv4"].pop("gateway")
    site.commit()
    site.assert_that("reachable", "pc*", "erp")
    [finding] = site.traffic()
    assert finding.endswith("fails: pc2 cannot reach erp")
