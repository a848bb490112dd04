"""Among many routers, their own flows are followed or are said not to be."""

import pytest

from labproof_network.forwarding.dataplane.difference import MANY_ROUTERS
from labproof_reviewer.network.review.documents import Documents
from tests.network.flows.networks import Site, cables, router

NOTE = "Some traffic of the routers themselves was not analysed"


def star(spokes):
    links = {f"p{n}": f"10.0.{n}.1/30" for n in range(spokes)}
    routes = {f"10.1.{n}.0/24": f"10.0.{n}.2" for n in range(spokes)}
    documents = [router("hub", routes=routes, **links)]
    for n in range(spokes):
        addresses = {"up": f"10.0.{n}.2/30", "lan": f"10.1.{n}.1/24"}
        documents.append(router(f"r{n}", routes={"10.0.0.0/8": f"10.0.{n}.1"}, **addresses))
        documents += cables(f"hub:p{n}=r{n}:up")
    return Site(*documents)


def test_a_lost_route_to_one_link_is_followed():
    site = star(MANY_ROUTERS)
    site.route("r3", "10.0.9.0/30", blackhole=True)
    review = site.review()
    [finding] = review.new
    assert (finding.rule, finding.severity) == ("LP007", "warning")
    assert NOTE not in Documents(review).comment()


@pytest.mark.parametrize(("spokes", "is_said"), [(MANY_ROUTERS, True), (20, False)])
def test_a_lost_route_to_every_link_is_reported_or_said(spokes, is_said):
    site = star(spokes)
    site.route("r3", "10.0.0.0/16", blackhole=True)
    review = site.review()
    assert (NOTE in Documents(review).comment()) == is_said
    assert is_said or [each.rule for each in review.new] == ["LP007"]
