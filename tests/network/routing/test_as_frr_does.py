"""What real routers were seen to do, where the model once did otherwise."""

import pytest

from labproof_network.forwarding.routing import RoutingInstance
from labproof_reviewer.network.routes_output import RoutesReport
from tests.network.routing.lab import Lab

FAR, FAR6 = "192.168.0.0/16", "2001:db8:f::/64"


@pytest.mark.parametrize(("next_hop_self", "ports"), [(True, "b"), (False, None)])
@pytest.mark.parametrize("prefix", [FAR, "0.0.0.0/0"])
def test_ibgp_passes_on_the_next_hop_of_a_redistributed_route(prefix, next_hop_self, ports):
    lab = Lab("a b c")
    lab.links("a-b b-c")
    lab.bgp("a", 65000)
    lab.bgp("b", 65000, **({"redistribute": ["static"]} if prefix == FAR else {}))
    lab.peer("a-b")
    lab.static("b", prefix, via="10.0.2.3")
    lab.policy("b", "a", next_hop_self=next_hop_self)
    lab.named_list("a", "prefix_lists", "only", {"prefix": prefix})
    lab.policy("a", "b", prefix_list_in="only")
    assert lab.model().ports("a", prefix) == ports


@pytest.mark.parametrize(
    ("next_hop_self", "has_default", "flapping"),
    [(False, False, ["b"]), (True, False, []), (False, True, [])],
)
def test_a_path_that_would_displace_the_route_to_its_own_next_hop_flaps(
    next_hop_self, has_default, flapping
):
    """b learns the link a-x from y, and by a shorter path from a with x as the next hop."""
    lab = Lab("a b x y")
    lab.links("a-x a-b x-y y-b")
    lab.bgp("a", 65000, networks=["10.255.0.1/32"])
    lab.bgp("b", 65000)
    lab.peer("a-x a-b x-y y-b")
    lab.policy("a", "b", next_hop_self=next_hop_self)
    if has_default:
        lab.static("b", "0.0.0.0/0", via="10.0.2.1")
    assert [origin.element.name for origin in lab.model().routing.unsettled] == flapping


def ospf(links, areas=""):
    lab = Lab(" ".join(sorted(set(links) - set(" -"))))
    lab.links(links, ipv6=True)
    lab.stub(links[-1], "2001:db8:f::1/64")
    lab.ospf(" ".join(lab.numbers))
    for a, b in (pair.split("-") for pair in areas.split()):
        lab.ospf_on(f"{a}:{b}")["area"] = lab.ospf_on(f"{b}:{a}")["area"] = 1
    return lab


def open_ways(lab, family=6):
    model = lab.model()
    instance = RoutingInstance(model.network.inventory.elements["a"], None, None, family)
    return {
        str(prefix): " ".join(sorted(via.port.name for via in vias))
        for prefixes, vias in model.routing.ospf.open_choices(instance)
        for prefix in model.routing.prefixes.members(prefixes)
    }


def test_ospfv3_has_one_answer_until_equal_paths_join_a_second_time():
    assert open_ways(ospf("a-b a-c b-d c-d d-z")) == {}
    twice = ospf("a-b a-c a-e b-d c-d e-f f-z d-z")
    assert open_ways(twice)[FAR6] == "b c e"
    assert open_ways(twice, family=4) == {}


def test_ospfv3_may_take_any_border_and_the_table_says_so():
    lab = ospf("a-b a-c b-z c-z", areas="b-z c-z")
    lab.ospf_on("z:stub")["area"] = 1
    lab.ospf_on("z:lo")["area"] = 1
    lab.ospf_on("a:c")["cost"] = 30
    assert (lab.model().ports("a", FAR6), open_ways(lab)[FAR6]) == ("b", "b c")
    text = RoutesReport(lab.model().network, "a", None, None, "main").as_text()
    assert f"FRR 8 has no single answer for {FAR6}: it may take any of" in text


def test_ospfv3_may_take_either_area_to_a_subnet_that_is_in_both():
    lab = ospf("a-b a-z", areas="a-b")
    lab.stub("b", "2001:db8:f::2/64")
    lab.spec("b")["routing"]["ospf"]["interfaces"].append({"name": "stub", "area": 1, "cost": 5})
    assert (lab.model().ports("a", FAR6), open_ways(lab)[FAR6]) == ("b", "b z")
