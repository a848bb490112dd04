"""LP003 and LP006 count a link between routers only if routing runs on it."""

import pytest

from tests.network.routing.lab import Lab


def found(lab, rule="LP003"):
    return [each for each in lab.findings() if each.startswith(rule)]


def victims(lab):
    return {
        name for each in lab.impact().findings if each.rule == "LP003" for name in each.elements
    }


@pytest.fixture
def fabric():
    """Two spines and three leaves, with a server on each leaf, and no routing yet."""
    lab = Lab("s1 s2 l1 l2 l3")
    lab.links(UPLINKS)
    for number in (1, 2, 3):
        lab.lan(f"rack{number}", f"l{number}", f"srv{number}", gateway=number + 2)
    return lab


UPLINKS = "l1-s1 l1-s2 l2-s1 l2-s2 l3-s1 l3-s2"


def test_removing_one_of_two_sessions(fabric):
    fabric.peer(UPLINKS)
    fabric.commit()
    fabric.neighbor("l1", "s1")["shutdown"] = True
    assert found(fabric) == [
        "LP003 ending the exchange of BGP routes on l1:s1 and s1:l1 makes router s2 and cable "
        "l1-s2-s2-l1 single points of failure for 2 devices (1 host and 1 router): srv1 and l1"
    ]


def test_a_session_that_carries_nothing_is_no_redundancy(fabric):
    fabric.peer(UPLINKS)
    fabric.commit()
    fabric.route_map("l1", "s1", "out", {"action": "deny"})
    assert "srv1" in victims(fabric)


def test_making_one_uplink_passive(fabric):
    fabric.ospf("s1 s2 l1 l2 l3")
    fabric.commit()
    fabric.ospf_on("l1:s1")["passive"] = True
    [finding] = found(fabric)
    assert "ending the OSPF adjacency on l1:s1 and s1:l1" in finding


def test_unplugging_a_link_that_had_no_routing_loses_nothing(fabric):
    fabric.peer(UPLINKS.removeprefix("l1-s1 "))
    fabric.commit()
    fabric.unplug("l1:s1")
    assert found(fabric) == []


def test_unsaid_routing_counts_every_link(fabric):
    fabric.commit()
    fabric.unplug("l1:s1")
    assert "srv1" in victims(fabric)


@pytest.mark.parametrize("routes_to_managers", [False, True])
def test_a_management_lan_is_no_way_round(fabric, routes_to_managers):
    fabric.peer(UPLINKS)
    fabric.router("oob")
    fabric.lan("mgmt", "s1 s2 l1 l2 l3 oob", "jump")
    for name in ("s1", "s2", "l1", "l2", "l3") if routes_to_managers else ():
        fabric.static(name, "192.168.0.0/16", via=fabric.ip("oob:mgmt"))
    fabric.commit()
    fabric.unplug("l1:s1")
    assert "srv1" in victims(fabric)


def test_a_lan_with_ospf_on_it_is_a_way_round(fabric):
    fabric.lan("mgmt", "s1 s2 l1 l2 l3")
    fabric.ospf("s1 s2 l1 l2 l3")
    fabric.commit()
    fabric.unplug("l1:s1")
    assert found(fabric) == []


@pytest.fixture
def floating():
    lab = Lab("hq branch")
    lab.link("hq", "branch")
    lab.lan("backup", "hq branch")
    lab.lan("office", "hq", "erp mail", gateway=1)
    lab.lan("shop", "branch", "till", gateway=2)
    for name, prefix, host in (("hq", "10.0.4.0/24", 2), ("branch", "10.0.3.0/24", 1)):
        lab.static(name, prefix, via=f"10.0.1.{host}")
        lab.static(name, prefix, via=f"10.0.2.{host}", metric=9)
    lab.commit()
    return lab


def test_a_floating_route_to_the_wrong_prefix_is_no_backup(floating):
    floating.spec("hq")["routes"][1]["prefix"] = "10.0.44.0/24"
    assert "till" in victims(floating)


def test_a_floating_route_that_is_widened_still_is(floating):
    floating.spec("hq")["routes"][1]["prefix"] = "10.0.0.0/16"
    assert found(floating) == []


@pytest.mark.parametrize("sides", ["hq branch", "hq", "branch"])
def test_removing_a_floating_static_route(floating, sides):
    for name in sides.split():
        floating.spec(name)["routes"].pop()
    [finding] = found(floating)
    assert "taking the static routes off branch:backup" in finding
    assert "till" in finding


@pytest.fixture
def gateways():
    """A VRRP pair with an uplink each, and no routing between the two."""
    lab = Lab("core edge g1 g2")
    lab.links("core-edge core-g1 core-g2")
    lab.lan("dc", "core", "a b c d", gateway=1)
    lab.lan("users", "g1 g2", "pc", gateway=254)
    for name, priority in (("g1", 200), ("g2", 100)):
        own = lab.port(f"{name}:users")
        virtual = [{"ip": "10.0.5.254", "priority": priority}]
        own["ipv4"] = {"addresses": own["ipv4"], "virtual_addresses": virtual}
    lab.peer("core-edge core-g1 core-g2")
    lab.commit()
    return lab


def test_hosts_depend_on_the_other_gateway_when_one_loses_its_uplink(gateways):
    gateways.shut("g2:core")
    assert {"pc", "g1"} <= victims(gateways)


def test_a_gateway_that_stops_announcing_the_lan_is_no_redundancy(gateways):
    gateways.bgp("g2", networks=["10.255.0.4/32"])
    assert {"pc", "g1"} <= victims(gateways)


def test_a_quorum_behind_one_routed_spine(fabric):
    fabric.peer(UPLINKS)
    fabric.router("l4")
    fabric.links("l4-s1 l4-s2")
    fabric.lan("rack4", "l4", "w x y z", gateway=6)
    fabric.peer("l4-s1 l4-s2")
    for number in (1, 2, 3):
        fabric[f"srv{number}"]["metadata"]["labels"] = {"labproof/quorum": "etcd"}
    fabric.commit()
    for leaf in ("l1", "l2"):
        fabric.neighbor(leaf, "s1")["shutdown"] = True
    assert found(fabric, "LP006") == [
        "LP006 the failure of router s2 would take down 2 of the 3 servers of quorum 'etcd': "
        "srv1 and srv2"
    ]
