import pytest

from labproof_network.forwarding.routing import changed_destinations
from tests.network.inventory.builder import access, cable, document, port
from tests.network.routing.lab import Lab

FAR = "192.168.0.0/16"
DEFAULT = "0.0.0.0/0"


@pytest.fixture
def lab():
    lab = Lab("a b c")
    lab.links("a-b a-c", ipv6=True)
    return lab


@pytest.mark.parametrize(
    ("second", "ports"),
    [({}, "b c"), ({"metric": 5}, "b"), ({"distance": 200}, "b"), ({"distance": 255}, "b")],
)
def test_the_lower_distance_and_metric_win_and_equals_are_all_used(lab, second, ports):
    lab.static("a", FAR, via="10.0.1.2")
    lab.static("a", FAR, via="10.0.2.3", **second)
    assert lab.model().ports("a", FAR) == ports


@pytest.mark.parametrize("shut", ["a:b", "b:a"])
def test_a_floating_route_takes_over_when_either_end_of_the_link_is_shut(lab, shut):
    lab.static("a", FAR, via="10.0.1.2")
    lab.static("a", FAR, via="10.0.2.3", metric=5)
    lab.shut(shut)
    model = lab.model()
    assert (model.ports("a", FAR), model.ports("a", "10.0.1.0/24")) == ("c", None)


def test_a_port_without_a_cable_is_up_unless_the_change_unplugged_it(lab):
    base = lab.model()
    lab.unplug("a:b")
    assert lab.model().ports("a", "10.0.1.0/24") == "b"
    assert lab.model(base).ports("a", "10.0.1.0/24") is None


@pytest.mark.parametrize(
    ("route", "ports"),
    [
        ({"via": "10.9.9.9"}, None),
        ({"via": "10.0.2.3", "dev": "b"}, None),
        ({"via": "10.0.1.1"}, None),
        ({"via": "10.0.1.2", "distance": 255}, None),
        ({"via": "10.0.1.77"}, "b"),
        ({"dev": "c"}, "c"),
        ({"blackhole": True}, ""),
    ],
)
def test_which_routes_are_installed(lab, route, ports):
    lab.static("a", FAR, **route)
    assert lab.model().ports("a", FAR) == ports


def test_ipv6_with_a_link_local_next_hop(lab):
    lab.port("b:a")["ipv6"].append("fe80::2/64")
    lab.static("a", "::/0", via="fe80::2", dev="b")
    assert lab.model().answer("a", "::/0") == "held b"


@pytest.mark.parametrize(("through", "ports"), [("10.255.0.0/24", "b"), (DEFAULT, None)])
def test_a_recursive_next_hop_resolves_but_not_through_a_default(lab, through, ports):
    lab.static("a", FAR, via="172.16.0.1", recursive=True)
    lab.static("a", "172.16.0.0/12", via="10.255.0.2", recursive=True)
    lab.static("a", through, via="10.0.1.2")
    assert lab.model().ports("a", FAR) == ports


def test_a_recursive_route_does_not_resolve_through_itself(lab):
    lab.static("a", FAR, via="192.168.0.1", recursive=True)
    assert lab.model().ports("a", FAR) is None


def test_each_vrf_and_table_routes_alone(lab):
    lab.spec("a").update(vrfs=[{"name": "red"}], route_tables=[{"name": "t", "id": 7}])
    lab.port("a:c")["vrf"] = "red"
    lab.static("a", FAR, via="10.0.2.3")
    lab.static("a", DEFAULT, via="10.0.2.3", vrf="red")
    lab.static("a", DEFAULT, via="10.0.1.2", table="t")
    model = lab.model()
    assert list(model.routes("a")) == ["10.0.1.0/24", "10.255.0.1/32", "2001:db8:1::/64"]
    assert list(model.routes("a", vrf="red")) == [DEFAULT, "10.0.2.0/24", "2001:db8:2::/64"]
    assert list(model.routes("a", table="t")) == [DEFAULT]
    assert model.routes("a", table="red") == model.routes("a", vrf="red")


def test_a_route_names_the_field_that_it_comes_from(lab):
    lab.static("a", FAR, blackhole=True)
    element, path = lab.model().routes("a")[FAR].origin
    assert (element.name, path) == ("a", ("spec", "routes", 0))


def test_an_unheld_gateway_is_virtual_unless_only_the_head_uses_it():
    lab = Lab("a b")
    lab.lan("users", "a b", "pc", gateway=254)
    base = lab.model()
    assert base.answer("pc", DEFAULT) == "virtual a b"
    lab.shut("a:users")
    assert lab.model(base).answer("pc", DEFAULT) == "virtual b"
    lab.retire("a", "b")
    assert lab.model(base).answer("pc", DEFAULT) == "nobody"
    lab = Lab("a b")
    lab.lan("users", "a b", "pc", gateway=253)
    assert lab.model(base).answer("pc", DEFAULT) == "nobody"


def test_routers_that_share_an_undeclared_provider_do_not_answer_for_it():
    lab = Lab("a b")
    lab.lan("wan", "a b")
    for name in "ab":
        lab.static(name, DEFAULT, via="10.0.1.254")
    assert lab.model().answer("a", DEFAULT) == "outside"


def test_the_live_router_with_the_highest_priority_holds_a_vrrp_address():
    lab = Lab("a b")
    lab.lan("users", "a b", "pc", gateway=254)
    for name, priority in (("a", 200), ("b", 100)):
        own = lab.port(f"{name}:users")
        virtual = [{"ip": "10.0.1.254", "priority": priority}]
        own["ipv4"] = {"addresses": own["ipv4"], "virtual_addresses": virtual}
    assert lab.model().answer("pc", DEFAULT) == "held a"
    lab.shut("a:users")
    assert lab.model().answer("pc", DEFAULT) == "held b"


def test_an_svi_stands_in_its_vlan_and_is_down_with_its_last_port():
    lab = Lab()
    svi = port("vlan7", type="vlan", vlan=access(7), ipv4=["10.0.0.1/24"])
    lab.device("sw", "router", port("p", vlan=access(7)), port("q", vlan=access(8)), svi)
    lab.device(
        "pc", "server", port("e", ipv4={"addresses": ["10.0.0.9/24"], "gateway": "10.0.0.1"})
    )
    lab.add(cable("sw:p", "pc:e"))
    assert lab.model().answer("pc", DEFAULT) == "held sw"
    lab.shut("sw:p")
    assert lab.model().routes("sw") == {}


@pytest.fixture
def sites(lab):
    """`b` and `c` have a tunnel across `a`."""
    for name, number, hop in (("b", 1, "10.0.1.1"), ("c", 2, "10.0.2.1")):
        lab.add_port(name, port("tun", type="tunnel", ipv4=[f"10.9.0.{number}/30"]))
        lab.static(name, DEFAULT, via=hop)
        del lab.port(f"{name}:a")["ipv6"]
    lab.static("b", FAR, via="10.9.0.2")
    lab.add(document("tunnel", "vpn", type="gre", endpoints=["b:tun", "c:tun"]))
    return lab


def test_a_tunnel_is_up_while_its_outer_traffic_is_delivered(sites):
    base = sites.model()
    assert base.ports("b", FAR) == "tun"
    sites.static("a", "10.0.2.3/32", blackhole=True)
    assert sites.model(base).ports("b", FAR) is None


def test_an_unnumbered_next_hop_is_still_answered_once_a_tunnel_is_up(sites):
    sites.router("d")
    sites.link("b", "d")
    for near, far in ("bd", "db"):
        sites.port(f"{near}:{far}")["ipv4"] = None
        sites.bgp(near, neighbors=[{"interface": far, "remote_asn": "external"}])
    assert sites.model().answer("d", "10.9.0.0/30") == "held b"


def test_a_tunnel_that_routes_its_own_outer_traffic_never_settles(sites):
    sites.static("b", "10.0.2.0/24", via="10.9.0.2")
    sites.static("c", "10.0.1.0/24", via="10.9.0.1")
    assert {origin.element.name for origin in sites.model().routing.unsettled} == {"b", "c"}


def test_a_device_is_silent_until_it_routes_through_another_and_not_when_it_stops(lab):
    def silent(model):
        routers = (each for each in model.routing.routers if each.family == 4)
        return [each.host.name for each in routers if model.routing.is_silent(each)]

    lab.stub("c", "203.0.113.2/30")
    lab.static("c", DEFAULT, via="203.0.113.1")
    lab.static("b", DEFAULT, via="10.0.1.1")
    base = lab.model()
    assert silent(base) == ["a", "c"]
    lab.spec("b")["routes"] = []
    assert (silent(lab.model(base)), silent(lab.model())) == (["a", "c"], ["a", "b", "c"])


def test_only_the_destinations_that_are_routed_differently_are_changed(lab):
    lab.static("a", FAR, via="10.0.1.2")
    base = lab.model()
    lab.static("a", "192.168.1.0/24", via="10.0.1.2")
    lab.static("a", "192.168.2.0/24", via="10.0.2.3")
    head = lab.model(base)
    elements = head.network.inventory.elements
    changed = changed_destinations(base.routing, head.routing, lambda node: elements[node.name])
    members = head.routing.prefixes.members
    found = {each.host.name: list(map(str, members(atoms))) for each, atoms in changed.items()}
    assert found == {"a": ["192.168.2.0/24"]}
