import pytest

from labproof_network.forwarding.routing.bgp.speaker import Speaker
from labproof_network.forwarding.routing.policy import patterns
from tests.network.routing.lab import Lab

D = "10.255.0.4/32"
LAN = "10.7.0.0/24"
DEFAULT = "0.0.0.0/0"


def peered(links, **asns):
    lab = Lab(" ".join(sorted(set(links) - set(" -"))))
    lab.links(links)
    for name, asn in asns.items():
        lab.bgp(name, asn)
    lab.peer(links)
    return lab


@pytest.fixture
def square():
    lab = peered("a-b a-c b-d c-d")
    lab.stub("d", "10.7.0.1/24")
    return lab


def test_a_speaker_announces_its_subnets_and_a_static_default_but_no_other_static(square):
    square.static("d", DEFAULT, via="10.7.0.9")
    square.static("d", "192.168.0.0/16", via="10.7.0.9")
    model = square.model()
    assert [model.ports("a", p) for p in (LAN, DEFAULT, "192.168.0.0/16")] == ["b c", "b c", None]


@pytest.mark.parametrize(
    ("settings", "heard"),
    [
        ({"networks": []}, []),
        ({"networks": [LAN, "10.8.0.0/24"]}, [LAN]),
        ({"networks": ["10.8.0.0/24"], "network_import_check": False}, ["10.8.0.0/24"]),
        ({"redistribute": ["static"]}, ["10.9.0.0/24"]),
        ({"networks": [LAN], "aggregates": ["10.7.0.0/16", "10.8.0.0/16"]}, ["10.7.0.0/16", LAN]),
        (
            {"networks": [LAN], "aggregates": [{"prefix": "10.7.0.0/16", "summary_only": True}]},
            ["10.7.0.0/16"],
        ),
    ],
)
def test_declared_announcements(square, settings, heard):
    square.static("d", "10.9.0.0/24", blackhole=True)
    square.bgp("d", **settings)
    routes = square.model().routes("a")
    assert [prefix for prefix in routes if prefix.split(".")[1] in ("7", "8", "9")] == heard


@pytest.mark.parametrize(("as_set", "ports"), [(False, "b"), (True, None)])
def test_an_aggregate_discards_and_its_as_set_keeps_it_from_its_source(as_set, ports):
    lab = peered("a-b")
    lab.bgp("b", aggregates=[{"prefix": "10.255.0.0/16", "as_set": as_set}])
    model = lab.model()
    assert (model.ports("b", "10.255.0.0/16"), model.ports("a", "10.255.0.0/16")) == ("", ports)


@pytest.mark.parametrize(
    ("near", "far", "direction", "changes", "ports"),
    [
        ("a", "c", "in", {"local_preference": 200}, "c"),
        ("c", "a", "out", {"local_preference": 200}, "b c"),
        ("a", "c", "in", {"weight": 1}, "c"),
        ("d", "c", "out", {"prepend": [65004]}, "b"),
        ("a", "c", "in", {"prepend": [65001]}, "b"),
        ("c", "a", "out", {"origin": "igp"}, "c"),
        ("c", "a", "out", {"metric": 9}, "b c"),
        ("d", "c", "out", {"communities": ["no-export"]}, "b"),
        ("d", "c", "out", {"add_communities": ["no-advertise"]}, "b"),
        ("c", "a", "out", {"communities": ["graceful-shutdown"]}, "b"),
        ("a", "c", "in", {"next_hop": "172.16.0.1"}, "b"),
    ],
)
def test_what_a_route_map_sets_decides_the_path(square, near, far, direction, changes, ports):
    square.route_map(near, far, direction, {"set": changes})
    assert square.model().ports("a", LAN) == ports


def test_the_med_is_compared_between_paths_from_one_as():
    lab = peered("a-b a-c b-d c-d", b=65002, c=65002)
    lab.route_map("c", "a", "out", {"set": {"metric": 9}})
    assert lab.model().ports("a", D) == "b"


@pytest.mark.parametrize("settings", [{"maximum_paths": 1}, {"multipath_relax": False}])
def test_without_multipath_the_lower_router_id_wins(square, settings):
    square.bgp("a", **settings)
    square.bgp("b", router_id="200.0.0.1")
    assert square.model().ports("a", D) == "c"


@pytest.mark.parametrize(
    ("kind", "entry", "kept"),
    [
        ("prefix_lists", {"prefix": LAN}, [LAN]),
        ("prefix_lists", {"prefix": "10.0.0.0/8"}, []),
        ("prefix_lists", {"prefix": "10.0.0.0/8", "le": 24}, [LAN]),
        ("prefix_lists", {"prefix": "10.0.0.0/8", "ge": 25}, [D]),
        ("access_lists", {"src": "10.7.0.0 0.0.255.255"}, [LAN]),
        ("access_lists", {"dst": "255.255.255.255"}, [D]),
        ("as_path_lists", {"regex": "^65002_65004$"}, [LAN, D]),
        ("as_path_lists", {"regex": "_6500_"}, []),
        ("community_lists", {"communities": ["1:1"]}, [LAN, D]),
        ("community_lists", {"communities": ["1:1", "3:3"]}, []),
        ("community_lists", {"regex": "^1:1 2:"}, [LAN, D]),
    ],
)
def test_what_a_list_matches(square, kind, entry, kept):
    square.route_map("d", "b", "out", {"set": {"communities": ["2:2", "1:1"]}})
    square.named_list("a", kind, "wanted", entry)
    square.route_map("a", "b", "in", {"match": {kind: ["wanted"]}})
    model = square.model()
    assert [prefix for prefix in (LAN, D) if model.ports("a", prefix) == "b c"] == kept


def test_the_first_entry_of_a_list_decides(square):
    entries = {"action": "deny", "prefix": LAN}, {"prefix": DEFAULT, "le": 32}
    square.named_list("b", "prefix_lists", "most", *entries)
    square.policy("b", "a", prefix_list_out="most")
    model = square.model()
    assert (model.ports("a", LAN), model.ports("a", D)) == ("c", "b c")


@pytest.mark.parametrize(
    ("last", "ports"), [([], "b"), ([{}], "b"), ([{"match": {"metric": 77}}], "c")]
)
def test_a_route_that_continues_must_pass_the_last_entry(square, last, ports):
    square.route_map("a", "b", "in", {"set": {"local_preference": 200}, "continue": True}, *last)
    assert square.model().ports("a", LAN) == ports


def test_communities_can_be_deleted_or_left_unsent(square):
    for middle in "bc":
        square.route_map("d", middle, "out", {"set": {"communities": ["no-export", "1:1"]}})
    assert square.model().ports("a", LAN) is None
    square.named_list("b", "community_lists", "scope", {"communities": ["no-export"]})
    square.route_map("b", "d", "in", {"set": {"delete_communities": "scope"}})
    square.policy("d", "c", send_community=False)
    assert square.model().ports("a", LAN) == "b c"


def test_requiring_policy_stops_what_has_none_but_not_an_originated_default(square):
    square.bgp("b", ebgp_requires_policy=True)
    square.policy("b", "a", default_originate=True)
    model = square.model()
    assert (model.ports("a", LAN), model.ports("a", DEFAULT)) == ("c", "b")


@pytest.mark.parametrize(
    ("near", "far", "settings", "ports"),
    [
        ("a", "b", {}, None),
        ("a", "b", {"allowas_in": 1}, "b"),
        ("b", "a", {"as_override": True}, "b"),
        ("b", "a", {"remove_private_as": True}, "b"),
    ],
)
def test_a_path_through_the_own_as_is_refused_unless_allowed(near, far, settings, ports):
    lab = peered("a-b b-c", a=65001, c=65001)
    lab.policy(near, far, **settings)
    assert lab.model().ports("a", "10.255.0.3/32") == ports


@pytest.mark.parametrize(("is_replaced", "ports"), [(False, "c"), (True, "b c")])
def test_a_local_as_lengthens_the_path_unless_it_replaces_the_real_one(square, is_replaced, ports):
    local_as = {"asn": 64999, "no_prepend": is_replaced, "replace_as": is_replaced}
    square.neighbor("b", "a")["local_as"] = local_as
    square.neighbor("a", "b")["remote_asn"] = 64999
    assert square.model().ports("a", LAN) == ports


@pytest.fixture
def backbone():
    """`a`, `b` and `c` are one AS with OSPF, and `d` is outside it."""
    lab = Lab("a b c d")
    lab.links("a-b b-c")
    lab.ospf("a b c")
    lab.link("c", "d")
    for name in "abc":
        lab.bgp(name, 65000, networks=[])
    lab.peer("a-b b-c", over="lo")
    lab.peer("c-d")
    return lab


def test_ibgp_routes_are_passed_on_only_by_a_reflector(backbone):
    model = backbone.model()
    assert (model.ports("b", D), model.ports("a", D)) == ("c", None)
    backbone.policy("b", "a", route_reflector_client=True)
    route = backbone.model().routes("a")[D]
    assert (route.distance, [str(via.ip) for via in route.vias]) == (200, ["10.0.1.2"])


def test_without_next_hop_self_the_outside_link_must_be_reachable(backbone):
    backbone.policy("c", "b", next_hop_self=False)
    assert backbone.model().ports("b", D) is None
    backbone.ospf("c")
    assert backbone.model().ports("b", D) == "c"


def test_a_reflector_refuses_what_its_own_cluster_reflected():
    lab = peered("a-b b-c c-d", a=65000, b=65000, c=65000, d=65000)
    lab.ospf("a b c d")
    lab.stub("d", "10.7.0.1/24")
    lab.policy("b", "a", route_reflector_client=True)
    lab.policy("c", "d", route_reflector_client=True)
    assert lab.model().ports("a", LAN) == "b"
    for name in "bc":
        lab.bgp(name, cluster_id="1.1.1.1")
    assert lab.model().ports("a", LAN) is None


def test_ebgp_beats_ospf_and_ospf_beats_ibgp(backbone):
    backbone.bgp("b", networks=["10.0.1.0/24"])
    backbone.stub("d", "10.255.0.1/32")
    routes = backbone.model().routes("c")
    assert [routes[p].protocol for p in ("10.255.0.1/32", "10.0.1.0/24")] == ["bgp", "ospf"]


def test_a_ring_converges_in_a_few_sweeps_whatever_its_length(monkeypatch):
    names = [f"r{number}" for number in range(24)]
    links = " ".join(f"{names[number - 1]}-{name}" for number, name in enumerate(names))
    lab, decisions, decide = Lab(" ".join(names)), [], Speaker.decide
    lab.links(links)
    lab.peer(links)
    monkeypatch.setattr(Speaker, "decide", lambda self: decisions.append(self) or decide(self))
    assert lab.model().ports("r0", "10.255.0.13/32") == "r1 r23"
    assert len(decisions) <= 5 * len(names)


def dispute_wheel():
    """Griffin and Wilfong's BAD GADGET: each prefers the way through its neighbour."""
    lab = peered("a-d b-d c-d a-b b-c c-a")
    for near, far in ("ab", "bc", "ca"):
        regex = f"^{lab.bgp(far)['asn']}_65004$"
        lab.named_list(near, "as_path_lists", "two-hops", {"regex": regex})
        entry = {"match": {"as_path_lists": ["two-hops"]}, "set": {"local_preference": 200}}
        lab.route_map(near, far, "in", entry)
    return lab


def test_policies_with_no_stable_state_are_said_not_to_converge():
    blamed = {origin.element.name for origin in dispute_wheel().model().routing.unsettled}
    assert blamed & set("abc")


@pytest.mark.parametrize("regex", ["^(6|5|0|4| |.|..)*(.*)*(.*)*x", "((1{600}){600}){600}"])
def test_a_pattern_that_takes_too_long_is_given_up_and_said(square, monkeypatch, regex):
    monkeypatch.setattr(patterns, "_SECONDS_EACH", 0.05)
    square.route_map("d", "b", "out", {"set": {"prepend": [65004] * 60}})
    square.named_list("a", "as_path_lists", "slow", {"regex": regex.replace("x", "[^ 0-9]$")})
    square.policy("a", "b", as_path_list_in="slow")
    [(element, path)] = square.model().routing.unsettled
    assert (element.name, path) == ("a", ("spec", "as_path_lists", 0, "entries", 0, "regex"))


@pytest.mark.parametrize(("is_client", "ports"), [(False, None), (True, "b")])
def test_a_peers_own_loopback_is_passed_on_only_if_it_is_a_client(is_client, ports):
    lab = Lab("a b c")
    lab.links("b-c")
    lab.ospf("b c")
    lab.links("a-b")
    lab.bgp("c", lab.bgp("b")["asn"])
    lab.peer("a-b")
    lab.peer("b-c", over="lo")
    lab.policy("b", "c", route_reflector_client=is_client)
    assert lab.model().ports("a", "10.255.0.3/32") == ports
