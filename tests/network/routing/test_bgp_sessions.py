import pytest

from tests.network.routing.lab import Lab

B = "10.255.0.2/32"
DEFAULT = "0.0.0.0/0"


@pytest.fixture
def pair():
    lab = Lab("a b")
    lab.link("a", "b", ipv6=True)
    lab.peer("a-b")
    return lab


def both(lab, **settings):
    for near, far in ("ab", "ba"):
        lab.neighbor(near, far).update(settings)


def one_as_and_id(lab):
    both(lab, remote_asn="internal")
    for name in "ab":
        lab.bgp(name, 65001, router_id="1.1.1.1")


def filter_both(lab):
    for name in "ab":
        lab.spec(name)["firewall"] = {"default_input": "drop"}


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda lab: lab.bgp("b", 65009), "a expects AS 65002, but b is in AS 65009"),
        (lambda lab: lab.bgp("b", neighbors=[]), "b does not name a as a neighbour"),
        (lambda lab: lab.spec("b").pop("routing"), "b, which has 10.0.1.2, does not run BGP"),
        (
            lambda lab: lab.neighbor("b", "a").update(shutdown=True),
            "b has shut its neighbour 10.0.1.1 down",
        ),
        (lambda lab: both(lab, passive=True), "a and b are both passive"),
        (lambda lab: lab.shut("b:a"), "the link between a and b is down"),
        (
            lambda lab: lab.neighbor("b", "a").update(ipv6={}),
            "a and b have no address family in common",
        ),
        (
            lambda lab: both(lab, source_interface="lo"),
            "a and b cannot open TCP 179 to each other",
        ),
        (one_as_and_id, "a and b have the same router id"),
        (filter_both, "a and b cannot open TCP 179 to each other"),
    ],
)
def test_a_session_that_is_down_says_why(pair, edit, problem):
    assert pair.model().ports("a", B) == "b"
    edit(pair)
    model = pair.model()
    assert (model.ports("a", B), model.problems()) == (None, [problem])


def test_it_is_enough_that_one_end_can_open_the_connection(pair):
    rule = {"priority": 1, "ct_state": ["established"], "action": "accept"}
    pair.spec("a")["firewall"] = {"default_input": "drop", "rules": [rule]}
    assert pair.model().ports("a", B) == "b"
    pair.neighbor("a", "b")["passive"] = True
    assert pair.model().ports("a", B) is None


def test_a_session_carries_its_own_family_unless_it_names_others(pair):
    pair.stub("b", "2001:db8:b::1/64")
    assert pair.model().ports("a", "2001:db8:b::/64") is None
    both(pair, ipv4={}, ipv6={})
    [via] = pair.model().routes("a")["2001:db8:b::/64"].vias
    assert str(via.ip) == "2001:db8:1::2"


def test_unnumbered_neighbours(pair):
    for near, far in ("ab", "ba"):
        pair.port(f"{near}:{far}").update(ipv4=None, ipv6=None)
        pair.bgp(near, neighbors=[{"interface": far, "remote_asn": "external"}])
    assert pair.model().answer("a", B) == "held b"
    pair.bgp("b", neighbors=[])
    assert pair.model().problems() == ["no neighbour on a:b names it back"]


def test_parallel_sessions_are_both_used(pair):
    pair.lan("second", "a b")
    pair.peer("a-b", over="second")
    assert pair.model().ports("a", B) == "b second"


def test_a_session_in_a_vrf_feeds_only_that_vrf(pair):
    pair.spec("a")["vrfs"] = [{"name": "red", "routing": pair.spec("a").pop("routing")}]
    pair.port("a:b")["vrf"] = "red"
    model = pair.model()
    assert (model.ports("a", B, vrf="red"), model.ports("a", B)) == ("b", None)
    assert model.ports("b", "10.255.0.1/32") is None


@pytest.mark.parametrize(("stating", "ports"), [("ab", "b"), ("a", "b"), ("", None)])
def test_loopbacks_need_a_stated_source_where_it_comes_from_the_route(stating, ports):
    lab = Lab("a b")
    lab.link("a", "b")
    lab.ospf("a b")
    lab.stub("b", "10.7.0.1/24")
    lab.peer("a-b", over="lo")
    for near, far in ("ab", "ba"):
        lab.bgp(near, source_from_route=True)
        lab.neighbor(near, far)["source_interface"] = "lo" if near in stating else None
    assert lab.model().ports("a", "10.7.0.0/24") == ports


@pytest.mark.parametrize(("hops", "ports"), [(255, "b"), (2, "b"), (1, None)])
def test_loopbacks_peer_over_ospf_within_the_hop_limit(hops, ports):
    lab = Lab("a b c")
    lab.links("a-b b-c")
    lab.ospf("a b c")
    lab.stub("c", "10.7.0.1/24")
    lab.peer("a-c", over="lo")
    lab.neighbor("a", "c")["ebgp_multihop"] = hops
    model = lab.model()
    assert (model.ports("a", "10.7.0.0/24"), model.routing.unsettled) == (ports, [])
    assert model.routes("a")["10.255.0.3/32"].protocol == "ospf"


def test_an_undeclared_neighbour_offers_a_default_of_last_resort(pair):
    pair.stub("a", "203.0.113.2/30")
    pair.bgp("a")["neighbors"].append({"address": "203.0.113.1", "remote_asn": 64496})
    base = pair.model()
    assert (base.answer("a", DEFAULT), base.ports("b", DEFAULT)) == ("outside", "a")
    pair.stub("b", "198.51.100.2/30")
    pair.static("b", DEFAULT, via="198.51.100.1")
    assert pair.model().ports("a", DEFAULT) == "b"


@pytest.mark.parametrize(("default_input", "ports"), [("accept", "stub"), ("drop", None)])
def test_a_filter_can_keep_an_undeclared_neighbour_out(pair, default_input, ports):
    pair.stub("a", "203.0.113.2/30")
    pair.bgp("a")["neighbors"].append({"address": "203.0.113.1", "remote_asn": 64496})
    pair.spec("a")["firewall"] = {"default_input": default_input}
    assert pair.model().ports("a", DEFAULT) == ports


def test_a_mistyped_neighbour_is_not_taken_for_the_outside(pair):
    base = pair.model()
    pair.neighbor("a", "b")["address"] = "10.0.1.22"
    head = pair.model(base)
    assert "no device has 10.0.1.22" in head.problems()
    assert head.ports("a", DEFAULT) is None
