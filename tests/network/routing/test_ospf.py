import random

import pytest

from tests.network.routing.lab import Lab

D = "10.255.0.4/32"
FAR = "192.168.0.0/16"
DEFAULT = "0.0.0.0/0"


@pytest.fixture
def square():
    lab = Lab("a b c d")
    lab.links("a-b a-c b-d c-d", ipv6=True)
    lab.stub("d", "2001:db8:d::1/64")
    lab.ospf("a b c d")
    return lab


def test_equal_paths_are_all_used_in_both_families(square):
    model = square.model()
    assert (model.ports("a", D), model.ports("a", "2001:db8:d::/64")) == ("b c", "b c")
    assert model.routes("a")[D].metric == 30


def test_costs_count_in_the_direction_of_travel(square):
    square.ospf_on("b:d")["cost"] = 11
    model = square.model()
    assert (model.ports("a", D), model.ports("d", "10.255.0.1/32")) == ("c", "b c")


def test_maximum_paths_and_distance(square):
    square.ospf("a", maximum_paths=1, distance=5)
    square.static("a", D, via="10.0.2.3", distance=6)
    assert square.model().ports("a", D) == "b"


def test_only_listed_interfaces_are_announced(square):
    square.stub("d", "10.7.0.1/24", "unlisted")
    assert square.model().ports("a", "10.7.0.0/24") is None


@pytest.mark.parametrize(
    ("ospf", "interface", "problem"),
    [
        ({"area": 1}, {}, "a:b is in area 0.0.0.0, but b:a is in area 0.0.0.1"),
        ({"passive": True}, {}, "b:a is passive"),
        ({}, {"mtu": 1400}, "a:b has the IP MTU 1500, but b:a has the IP MTU 1400"),
        (
            {},
            {"ipv4": {"addresses": ["10.0.1.2/24"], "mtu": 1400}},
            "a:b has the IP MTU 1500, but b:a has the IP MTU 1400",
        ),
        (
            {},
            {"ipv4": ["10.0.1.2/25"]},
            "a:b is in subnet 10.0.1.0/24, but b:a is in subnet 10.0.1.0/25",
        ),
    ],
)
def test_an_adjacency_that_fails_says_why(square, ospf, interface, problem):
    square.ospf_on("b:a").update(ospf)
    square.port("b:a").update(interface)
    model = square.model()
    assert (model.ports("a", D), model.problems()) == ("c", [problem])


@pytest.mark.parametrize(("end", "ports"), [("b:a", "b c"), ("a:b", "c")])
def test_the_end_with_the_smaller_mtu_may_ignore_it(square, end, ports):
    square.port("b:a")["mtu"] = 1400
    square.ospf_on(end)["mtu_ignore"] = True
    assert square.model().ports("a", D) == ports


def test_network_types_must_agree_where_both_are_stated(square):
    square.ospf_on("a:b")["network_type"] = "point-to-point"
    assert square.model().ports("a", D) == "b c"
    square.ospf_on("b:a")["network_type"] = "broadcast"
    assert square.model().ports("a", D) == "c"


def test_neighbours_with_one_router_id(square):
    square.ospf("a b", router_id="1.1.1.1")
    assert square.model().problems() == ["b:a and a:b share a router id"]


def test_a_filter_stops_ospf_only_by_naming_it(square):
    square.spec("b")["firewall"] = {"default_input": "drop"}
    assert square.model().ports("a", D) == "b c"
    square.spec("b")["firewall"]["rules"] = [{"priority": 1, "protocol": "ospf", "action": "drop"}]
    assert square.model().ports("a", D) == "c"


def in_areas(lab, **areas):
    for link, area in areas.items():
        for label in (f"{link[0]}:{link[1]}", f"{link[1]}:{link[0]}"):
            lab.ospf_on(label)["area"] = area


def test_a_path_within_the_area_beats_a_cheaper_one_across_the_backbone():
    lab = Lab("a b c d")
    lab.links("a-b a-c b-d c-d b-c")
    lab.ospf("a d", area=1)
    lab.ospf("b c")
    in_areas(lab, ab=1, bd=1, ac=0, cd=0)
    lab.ospf_on("a:b")["cost"] = 500
    assert lab.model().ports("a", D) == "b"


@pytest.mark.parametrize(("middle", "ports"), [(0, "b"), (3, None)])
def test_areas_reach_each_other_only_through_the_backbone(middle, ports):
    lab = Lab("a b c d")
    lab.links("a-b b-c c-d")
    for routers, area in (("a", 1), ("b c", middle), ("d", 2)):
        lab.ospf(routers, area=area)
    in_areas(lab, ab=1, cd=2)
    lab.static("d", FAR, blackhole=True)
    lab.spec("d")["routing"]["ospf"]["redistribute"] = ["static"]
    model = lab.model()
    assert (model.ports("a", D), model.ports("a", FAR)) == (ports, ports)


@pytest.mark.parametrize(
    ("near", "far", "metric", "ports"),
    [
        ({}, {}, 20, "b"),
        ({"metric": 21}, {}, 20, "b c"),
        ({}, {"metric_type": 1, "metric": 90}, 110, "b c"),
    ],
)
def test_external_routes_by_type_then_metric_then_nearness(square, near, far, metric, ports):
    for name, settings in (("b", near), ("d", far)):
        square.static(name, FAR, blackhole=True)
        square.ospf(name, redistribute=[{"source": "static", **settings}])
    model = square.model()
    assert (model.routes("a")[FAR].metric, model.ports("a", FAR)) == (metric, ports)


@pytest.mark.parametrize(
    ("settings", "has_default", "ports"),
    [
        ({"redistribute": ["static"]}, True, None),
        ({"default_originate": True}, True, "b c"),
        ({"default_originate": True}, False, None),
        ({"default_originate": {"always": True}}, False, "b c"),
    ],
)
def test_originating_a_default(square, settings, has_default, ports):
    square.ospf("d", **settings)
    if has_default:
        square.static("d", DEFAULT, blackhole=True)
    assert square.model().ports("a", DEFAULT) == ports


def test_an_external_route_inside_an_area_beats_a_nearer_one_on_the_backbone(square):
    in_areas(square, ac=1)
    square.ospf_on("a:c")["cost"] = 500
    for name in "bc":
        square.static(name, FAR, blackhole=True)
        square.spec(name)["routing"]["ospf"]["redistribute"] = ["static"]
    assert square.model().ports("a", FAR) == "c"


def test_routes_cross_from_bgp_to_ospf_and_back():
    lab = Lab("a b c")
    lab.link("a", "b")
    lab.ospf("a")
    lab.ospf("b", redistribute=["bgp"])
    lab.link("b", "c")
    lab.peer("b-c")
    lab.bgp("b", redistribute=["ospf"])
    model = lab.model()
    assert (model.ports("a", "10.255.0.3/32"), model.ports("c", "10.255.0.1/32")) == ("b", "b")
    assert model.routing.unsettled == []


def _distances(lab, names, steps):
    cost = {(x, y): 0 if x == y else float("inf") for x in names for y in names}
    for x, y, name in steps:
        cost[x, y] = min(cost[x, y], lab.ospf_on(f"{x}:{name}")["cost"])
    for middle in names:
        for x, y in cost:
            cost[x, y] = min(cost[x, y], cost[x, middle] + cost[middle, y])
    return cost


def test_random_networks_against_floyd_and_warshall():
    names = "abcdef"
    for seed in range(25):
        rng, lab = random.Random(seed), Lab(" ".join(names))
        pairs = {tuple(sorted(rng.sample(names, 2))) for _ in range(6)}
        for pair in sorted(pairs):
            lab.link(*pair)
        on_lan = rng.sample(names, 3)
        lab.lan("lan", " ".join(on_lan))
        lab.ospf(" ".join(names))
        steps = [(x, y, y) for pair in sorted(pairs) for x, y in (pair, pair[::-1])]
        steps += [(x, y, "lan") for x in on_lan for y in on_lan if x != y]
        for x, _, name in steps:
            lab.ospf_on(f"{x}:{name}").setdefault("cost", rng.randint(1, 3))
        cost = _distances(lab, names, steps)
        wired = _distances(lab, names, [step for step in steps if step[2] != "lan"])
        model = lab.model()
        for (source, target), total in cost.items():
            expected = set()
            for x, y, name in (step for step in steps if step[0] == source):
                first = lab.ospf_on(f"{x}:{name}")["cost"]
                # A detour onto the source's own LAN counts only if it is cheaper.
                is_direct = x in on_lan and lab.ospf_on(f"{x}:lan")["cost"] <= min(
                    wired[x, z] + lab.ospf_on(f"{z}:lan")["cost"] for z in on_lan
                )
                rest = (wired if is_direct else cost)[y, target]
                if first + rest == total < float("inf"):
                    expected.add(lab.ip(f"{y}:{'lan' if name == 'lan' else x}"))
            route = model.routes(source).get(f"10.255.0.{lab.numbers[target]}/32")
            assert {str(via.ip) for via in (route.vias if route else ()) if via.ip} == expected, (
                seed
            )


@pytest.mark.parametrize(("cost", "ports"), [(20, "lan"), (21, "b")])
def test_a_router_on_an_own_lan_is_reached_by_a_detour_only_if_that_is_cheaper(cost, ports):
    lab = Lab("a b c d")
    lab.lan("lan", "a b d")
    lab.links("a-b")
    lab.ospf("a b d")
    lab.ospf_on("a:lan")["cost"] = cost
    assert lab.model().ports("a", D) == ports


def test_only_ospfv3_joins_a_split_backbone_through_another_area():
    lab = Lab("a b c d")
    lab.links("a-b b-c c-d", ipv6=True)
    lab.stub("d", "2001:db8:d::1/64")
    lab.ospf("a b c d")
    lab.ospf_on("b:c")["area"] = lab.ospf_on("c:b")["area"] = 1
    model = lab.model()
    assert (model.ports("a", D), model.ports("a", "2001:db8:d::/64")) == (None, "b")


def test_of_equal_ways_in_two_areas_ospfv3_takes_the_lower_areas(square):
    for end in ("a:c", "c:a", "c:d", "d:c"):
        square.ospf_on(end)["area"] = 1
    square.stub("d", "2001:db8:7::1/64", "far6")
    square.spec("d")["routing"]["ospf"]["redistribute"] = ["connected"]
    assert square.model().ports("a", "2001:db8:7::/64") == "b"
