"""Cases in which a twin is easily wrong, found by comparing it with the model."""

import pytest

from labproof.twins import Flow
from labproof_landscape.twin.design import design
from labproof_network.forwarding.dataplane.ends import trace_between
from labproof_network.forwarding.network import Network
from tests.twin.networks import Net, probe, routes_of, shell, twin_of, two_ways


def _edge():
    net = Net()
    firewall = {"default_input": "accept", "default_forward": "accept"}
    firewall["nat"] = [{"type": "masquerade"}]
    routes = [{"prefix": "0.0.0.0/0", "via": "203.0.113.1"}]
    net.device("router", "edge", routes=routes, firewall=firewall)
    net.lan("edge", "10.1.0", "pc")
    net.port("edge:wan", "203.0.113.2/30")
    return net, net.load()


async def test_flows_to_the_outside_are_lost_once_the_change_removes_the_last_route_there():
    net, base = _edge()
    net.spec("edge")["routes"] = []
    async with twin_of(net, base=base) as twin:
        assert (
            await probe(twin, "pc", "198.51.100.7")
        ).reason == "edge has no route to 198.51.100.7"
        assert (await probe(twin, "198.51.100.7", "pc")).delivered is False


async def test_the_outside_answers_no_private_source_once_the_change_removes_nat():
    net, base = _edge()
    del net.spec("edge")["firewall"]["nat"]
    async with twin_of(net, base=base) as twin:
        assert (await probe(twin, "pc", "198.51.100.7")).reason == (
            "the reply is lost: outside@203.0.113.1 drops it: no NAT hides the private source"
        )
        assert (await probe(twin, "edge", "198.51.100.7")).delivered


async def test_a_reply_that_bypasses_the_nat_of_its_request_is_no_reply():
    net = two_ways()
    rule = {"type": "dnat", "dst": "10.1.0.1/32", "to_address": "10.1.0.11"}
    net.spec("r1")["firewall"] = {"default_forward": "accept", "nat": [rule]}
    net.device("switch", "lan")
    del net.documents[next(n for n, d in net.documents.items() if "left:eth0" in str(d))]
    for name in ("r1", "left", "beside"):
        net.port(f"lan:{name}")
    net.cable("lan:r1", "r1:left")
    net.cable("lan:left", "left:eth0")
    net.host("beside", "10.1.0.11/24", "10.1.0.1", "lan:beside")
    async with twin_of(net) as twin:
        result = await probe(twin, "left", "10.1.0.1", port=443)
        assert result.reason == "left does not expect the reply that 10.1.0.11 sends"
        assert (await probe(twin, "right", "10.1.0.1", port=443)).delivered


def _ipv6_pair():
    net = Net()
    for near, far in ((1, 2), (2, 1)):
        ways = (f"fd00:{link}::{far}" for link in "ab")
        net.device("router", f"r{near}", routes=[{"prefix": "::/0", "via": via} for via in ways])
        net.lan6(f"r{near}", f"fd00:{near}", f"h{near}")
    for link in "ab":
        net.link(f"r1:{link}", f"fd00:{link}::1/64", f"r2:{link}", f"fd00:{link}::2/64")
    return net


async def test_an_ipv6_ping_and_a_routers_reply_to_it_take_every_equal_path():
    async with twin_of(_ipv6_pair()) as twin:
        result = await probe(twin, "h1", "h2")
        assert {path.hops[1].egress for path in result.paths} == {"a", "b"}
        result = await probe(twin, "h1", "fd00:a::2")
        assert {path.reply_hops[0].egress for path in result.paths} == {"a", "b"}


async def test_a_policy_rule_does_not_hide_the_next_hop_of_another_table():
    net = _ipv6_pair()
    net.spec("r1").update(
        route_tables=[{"name": "other", "id": 7}],
        routing_policy=[
            {"priority": 1, "src": "fd00:1::/64", "dst": "fd00:2::/64", "table": "other"},
            {"priority": 2, "dst": "fd00:b::/64", "action": "prohibit"},
        ],
    )
    net.spec("r1")["routes"].append({"prefix": "::/0", "via": "fd00:b::2", "table": "other"})
    async with twin_of(net) as twin:
        result = await probe(twin, "h1", "h2")
        assert (result.delivered, {path.hops[1].egress for path in result.paths}) == (True, {"b"})


async def test_a_bgp_tie_goes_to_the_lowest_router_id_and_not_to_the_oldest_path():
    net = Net()
    peers = [{"address": f"10.0.{n}.2", "remote_asn": 65000 + n} for n in (1, 2)]
    speaker = {"asn": 65000, "maximum_paths": 1, "neighbors": peers}
    net.device("router", "r0", routing={"bgp": speaker})
    net.lan("r0", "10.9.0", "pc")
    for n in (1, 2):
        peer = {"address": f"10.0.{n}.1", "remote_asn": 65000}
        net.device("router", f"r{n}", routing={"bgp": {"asn": 65000 + n, "neighbors": [peer]}})
        net.link(f"r0:r{n}", f"10.0.{n}.1/30", f"r{n}:r0", f"10.0.{n}.2/30")
        shared = {"ip": "10.0.0.53", "prefix_length": 32, "anycast": True}
        net.port(f"r{n}:lo", type="loopback", ipv4=[shared])
    async with twin_of(net) as twin:
        assert (await shell(twin, "r0", "vtysh -c 'clear bgp 10.0.1.2'"))[0] == 0
        await twin.settle()
        assert routes_of(await probe(twin, "pc", "10.0.0.53")) == {"pc r0 r1"}


async def test_a_router_forwards_its_own_packet_when_it_comes_back():
    net = two_ways()
    net.spec("r1").update(
        route_tables=[{"name": "other", "id": 7}],
        routing_policy=[{"priority": 1, "iif": "main", "dst": "10.2.0.0/24", "table": "other"}],
    )
    net.spec("r1")["routes"].append({"prefix": "0.0.0.0/0", "via": "10.0.2.2", "table": "other"})
    net.spec("r2").update(
        route_tables=[{"name": "back", "id": 7}],
        routing_policy=[{"priority": 1, "iif": "main", "table": "back"}],
    )
    net.spec("r2")["routes"].append({"prefix": "0.0.0.0/0", "via": "10.0.1.1", "table": "back"})
    async with twin_of(net) as twin:
        assert routes_of(await probe(twin, "r1:left", "right", "udp")) == {"r1 r2 r1 r2 right"}


async def test_a_bgp_session_on_a_link_follows_a_policy_rule_that_leads_round():
    net = Net()
    for near, far in ((1, 2), (2, 1)):
        peer = {"address": f"10.0.0.{far}", "remote_asn": 65000 + far}
        net.device(
            "router", f"r{near}", routing={"bgp": {"asn": 65000 + near, "neighbors": [peer]}}
        )
        net.lan(f"r{near}", f"10.{near}.0", f"h{near}")
    net.link("r1:r2", "10.0.0.1/24", "r2:r1", "10.0.0.2/24")
    net.device("router", "round", routes=[{"prefix": "0.0.0.0/0", "via": "10.0.2.2"}])
    for n in (1, 2):
        net.link(f"r{n}:round", f"10.0.{n}.{n}/24", f"round:r{n}", f"10.0.{n}.3/24")
    net.spec("r1").update(
        route_tables=[{"name": "other", "id": 7}],
        routes=[{"prefix": "0.0.0.0/0", "via": "10.0.1.3", "table": "other"}],
        routing_policy=[{"priority": 1, "src": "10.0.0.1/32", "table": "other"}],
    )
    assert trace_between(Network(net.load()).dataplane, "h1", "h2", "icmp", None).works
    async with twin_of(net) as twin:
        assert routes_of(await probe(twin, "h1", "h2")) == {"h1 r1 r2 h2"}


@pytest.mark.parametrize(
    ("gateway", "stateful", "works"),
    [("10.0.1.254", "fw1 fw2", True), ("10.0.1.254", "fw2", True), ("10.0.1.1", "fw1 fw2", False)],
)
async def test_a_reply_keeps_to_one_of_two_firewalls_only_if_the_request_came_by_their_address(
    gateway, stateful, works
):
    net = Net()
    rules = [{"priority": 1, "ct_state": ["invalid"], "action": "drop"}]
    for name in ("fw1", "fw2"):
        state = {"firewall": {"default_forward": "accept", "rules": rules}}
        net.device("router", name, **(state if name in stateful else {}))
    for lan, (host, via) in enumerate((("near", gateway), ("far", "10.0.2.254")), 1):
        net.device("switch", f"lan{lan}")
        net.port(f"lan{lan}:host")
        net.host(host, f"10.0.{lan}.10/24", via, f"lan{lan}:host")
        for n in (1, 2):
            net.link(f"fw{n}:{host}", f"10.0.{lan}.{n}/24", f"lan{lan}:fw{n}", None)
    assert trace_between(Network(net.load()).dataplane, "near", "far", "tcp", 443).works is works
    async with twin_of(net) as twin:
        assert (await probe(twin, "near", "far", port=443)).delivered is works


def test_an_ospfv3_border_has_all_its_areas_before_it_starts():
    net = _ipv6_pair()
    net.spec("r1")["routing"] = {"ospf": {"interfaces": ["a", {"name": "b", "area": 1}]}}
    lines = design(net.load())[0].stacks["r1"].frr_conf.splitlines()
    areas = [number for number, line in enumerate(lines) if line.startswith(" ipv6 ospf6 area")]
    assert len(areas) == 2
    assert max(areas) < lines.index("router ospf6")


async def test_equal_routes_that_point_at_each_other_are_a_loop():
    net = Net()
    for n, far in ((1, 2), (2, 1)):
        ways = f"10.0.0.{far}", f"10.0.{n}.3"
        net.device("router", f"r{n}", routes=[{"prefix": "10.3.0.0/24", "via": v} for v in ways])
    net.device("router", "r3")
    net.lan("r3", "10.3.0", "far")
    net.link("r1:r2", "10.0.0.1/24", "r2:r1", "10.0.0.2/24")
    for n in (1, 2):
        net.link(f"r{n}:r3", f"10.0.{n}.{n}/24", f"r3:r{n}", f"10.0.{n}.3/24")
    async with twin_of(net) as twin:
        flows = [Flow(source=f"r{n}", destination="far", one_way=True) for n in (1, 2)] * 10
        assert {result.delivered for result in await twin.probe(flows)} == {False}
