"""Real packets through twins that run no routing protocol."""

import pytest

from labproof_landscape.twin.design import design
from tests.twin.networks import Net, access, probe, routes_of, shell, trunk, twin_of, two_ways


def _three_zones(**firewall):
    net = Net()
    zones = [{"name": name, "interfaces": [name]} for name in ("pc", "www", "guest")]
    net.device("firewall", "fw", zones=zones, firewall=firewall)
    for number, name in enumerate(("pc", "www", "guest"), 1):
        net.lan("fw", f"10.{number}.0", name)
    return net


async def test_vlans_cross_a_ring_of_trunks_to_a_router_on_a_stick():
    net = Net()
    for name in ("a", "b", "c"):
        net.device("switch", name)
    for near, far in ("ab", "bc", "ca"):
        net.link(f"{near}:next", None, f"{far}:last", None, vlan=trunk(10, 20))
    net.device("router", "stick")
    net.link("stick:ge-0/0/0:1", None, "a:stick", None, vlan=trunk(10, 20, 30))
    for vlan, switch in ((10, "b"), (20, "c"), (30, "c")):
        fields = {"type": "vlan", "parent": "ge-0/0/0:1", "vlan": access(vlan)}
        net.port(f"stick:ge-0/0/0:1.{vlan}", f"10.{vlan}.0.1/24", **fields)
        net.port(f"{switch}:h{vlan}", vlan=access(vlan))
        net.host(f"h{vlan}", f"10.{vlan}.0.10/24", f"10.{vlan}.0.1", f"{switch}:h{vlan}")
    async with twin_of(net) as twin:
        result = await probe(twin, "h10", "h20")
        assert result.delivered
        assert result.paths[0].hops[1].egress == "ge-0/0/0:1.20"
        assert not (await probe(twin, "h10", "h30")).delivered, "the trunks lack VLAN 30"
        await twin.cable("a:next", connected=False)
        assert (await probe(twin, "h10", "h20")).delivered
        await twin.cable("c:next", connected=False)
        assert not (await probe(twin, "h10", "h20")).delivered


async def test_a_bond_fails_over_and_never_joins_its_switches():
    net = Net()
    net.device("server", "bonded")
    for number, switch in enumerate("ab", 1):
        net.device("switch", switch)
        net.link(f"bonded:to-{switch}", None, f"{switch}:bonded", None)
        net.port(f"{switch}:host")
        net.host(f"on-{switch}", f"10.0.0.{number}/24", None, f"{switch}:host")
    net.link("bonded:spare", None, "a:spare", None)
    net.port("bonded:bond0", "10.0.0.9/24", type="lag", members=["to-a", "to-b", "spare"])
    async with twin_of(net) as twin:
        assert not (await probe(twin, "on-a", "on-b")).delivered
        for cut, works in ((None, True), ("bonded:to-a", True), ("bonded:spare", False)):
            if cut:
                await twin.cable(cut, connected=False)
            assert (await probe(twin, "on-a", "bonded")).delivered is works
        assert (await probe(twin, "on-b", "bonded")).delivered


def _two_gateways(version, priorities=None):
    net, family = Net(), f"ipv{version}"
    ip = "10.0.{}.{}".format if version == 4 else "fd00:{}::{}".format
    length = 24 if version == 4 else 64
    for lan, name in enumerate(("near", "far"), 1):
        net.device("switch", f"{name}-switch")
        net.port(f"{name}-switch:host")
        net.host(name, f"{ip(lan, 10)}/{length}", ip(lan, 1), f"{name}-switch:host")
    for number, router in enumerate(("r1", "r2")):
        net.device("router", router)
        for lan, name in enumerate(("near", "far"), 1):
            settings = {"addresses": [f"{ip(lan, 2 + number)}/{length}"]}
            if priorities:
                settings["virtual_addresses"] = [{"ip": ip(lan, 1), "priority": priorities[number]}]
            net.port(f"{router}:{name}", **{family: settings})
            net.port(f"{name}-switch:{router}")
            net.cable(f"{router}:{name}", f"{name}-switch:{router}")
    return net


@pytest.mark.parametrize("version", [4, 6])
async def test_the_master_holds_a_virtual_address_until_its_power_goes(version):
    async with twin_of(_two_gateways(version, (110, 100))) as twin:
        for on, master in ((True, "r1"), (False, "r2"), (True, "r1")):
            await twin.power("r1", on=on)
            result = await probe(twin, "near", "far")
            assert (result.delivered, routes_of(result)) == (True, {f"near {master} far"})


async def test_every_router_answers_for_an_undeclared_gateway_unless_only_the_head_uses_it():
    net = _two_gateways(4)
    base = net.load()
    async with twin_of(net) as twin:
        assert routes_of(await probe(twin, "near", "far")) == {"near r1 far", "near r2 far"}
    net.spec("near")["interfaces"][0]["ipv4"]["gateway"] = "10.0.1.254"
    async with twin_of(net, base=base) as twin:
        assert not (await probe(twin, "near", "far")).delivered


async def test_routers_answer_for_a_link_local_gateway_that_none_declares():
    net = _two_gateways(6)
    for host in ("near", "far"):
        net.spec(host)["interfaces"][0]["ipv6"]["gateway"] = "fe80::1"
    async with twin_of(net) as twin:
        assert (await probe(twin, "near", "far")).delivered


def test_a_tunnel_is_presumed_up_only_if_neither_side_of_a_change_declares_its_network():
    net = two_ways()
    net.port("left:tun0", "10.9.0.1/30", type="tunnel")
    net.port("right:tun0", "10.9.0.2/30", type="tunnel")
    net.add("tunnel", "vpn", type="gre", endpoints=["left:tun0", "right:tun0"])
    routed = net.load()
    del net.spec("left")["interfaces"][0]["ipv4"]["gateway"]
    for base, presumed in ((None, True), (routed, False)):
        [tunnel] = design(net.load(), base=base)[0].tunnels
        assert [end.is_presumed_up for end in tunnel.ends] == [presumed] * 2


async def test_a_flow_that_fails_on_one_of_two_equal_paths_fails():
    net = two_ways()
    for route in net.spec("r1")["routes"]:
        route["metric"] = 1
    rule = {"priority": 5, "name": "old", "iif": "backup", "protocol": "tcp", "action": "drop"}
    net.spec("r2")["firewall"] = {"default_forward": "accept", "rules": [rule]}
    async with twin_of(net) as twin:
        result = await probe(twin, "left", "right", port=443)
        assert result.reason == "on some of the equal paths, r2 drops it: rule 5 (old)"
        assert [path.delivered for path in result.paths] == [False, True]
        assert (await probe(twin, "left", "right")).delivered


async def test_a_firewall_tracks_connections_translates_and_names_the_rule_that_drops():
    rules = [
        {"ct_state": ["established", "related"], "action": "accept"},
        {"src_zone": "pc", "protocol": "tcp", "dst_ports": ["20-25"], "action": "reject"},
        {"src_zone": "pc", "action": "accept"},
        {"src_zone": "guest", "dst": "10.2.0.0/24", "invert": True, "action": "drop"},
        {"src_zone": "guest", "protocol": "tcp", "dst_ports": ["8443"], "action": "accept"},
    ]
    public = {"dst": "192.0.2.1/32", "protocol": "tcp", "dst_ports": ["443"]}
    nat = [
        {"type": "dnat", **public, "to_address": "10.2.0.10", "to_port": 8443},
        {"type": "masquerade", "src_zone": "pc", "dst_zone": "guest"},
    ]
    net = _three_zones(rules=[{"priority": n, **r} for n, r in enumerate(rules, 1)], nat=nat)
    net.spec("www")["services"] = [{"port": 8443}]
    del net.spec("guest")["interfaces"][0]["ipv4"]["gateway"]
    net.spec("guest")["routes"] = [
        {"prefix": prefix, "via": "10.3.0.1"} for prefix in ("10.2.0.0/24", "192.0.2.0/24")
    ]
    async with twin_of(net) as twin:
        reasons = {
            ("pc", "www", 80): "delivered",
            ("pc", "www", 22): "fw drops it: rule 2",
            ("www", "pc", 80): "fw drops it: default_forward",
            ("pc", "guest", 80): "delivered",
            ("guest", "10.3.0.1", 80): "fw drops it: rule 4",
            ("guest", "pc", 80): "guest has no route to 10.1.0.10",
            ("guest", "192.0.2.1", 443): "delivered",
        }
        found = {flow: await probe(twin, *flow[:2], port=flow[2]) for flow in reasons}
        assert {flow: result.reason for flow, result in found.items()} == reasons
        assert found["guest", "192.0.2.1", 443].paths[0].listening is True
        assert found["pc", "www", 80].paths[0].listening is False
        assert await shell(twin, "pc", "bash -c 'cat < /dev/tcp/10.2.0.10/8443'") == (
            0,
            "www tcp/8443\n",
        )


async def test_an_access_list_keeps_no_state():
    net = two_ways()
    entries = [
        {"action": "permit", "protocol": "tcp", "established": True, "src": "10.0.0.10 0.255.0.0"}
    ]
    net.spec("r1")["access_lists"] = [{"name": "réponses", "entries": entries}]
    net.spec("r1")["interfaces"][0]["ipv4"] = {
        "addresses": ["10.1.0.1/24"],
        "access_list_out": "réponses",
    }
    async with twin_of(net) as twin:
        assert (await probe(twin, "left", "right", port=443)).delivered
        assert not (await probe(twin, "right", "left", port=443)).delivered
        assert (await probe(twin, "left", "right", "udp")).delivered
        assert (await probe(twin, "left", "right", one_way=True)).delivered
        assert (await probe(twin, "left", "10.1.0.1")).delivered, "its own packets are not filtered"
        result = await probe(twin, "left", "right", "udp", one_way=False)
        assert result.reason == "the reply is lost: r1 drops it: the end of access list r_ponses"


async def test_a_mark_chooses_the_table():
    net = two_ways()
    mark = {
        "priority": 1,
        "protocol": "tcp",
        "dst_ports": ["443"],
        "action": "mark",
        "mark": "0x2/0xf",
    }
    net.spec("r1").update(
        firewall={"default_forward": "accept", "rules": [mark]},
        route_tables=[{"name": "other", "id": 7}],
        routing_policy=[{"priority": 10, "fwmark": "0x2", "table": "other"}],
    )
    net.spec("r1")["routes"].append({"prefix": "0.0.0.0/0", "via": "10.0.2.2", "table": "other"})
    async with twin_of(net) as twin:
        for port, link in ((443, "backup"), (80, "main")):
            assert (await probe(twin, "left", "right", port=port)).paths[0].hops[1].egress == link


async def test_a_vrf_routes_alone():
    net = _three_zones(default_forward="accept")
    net.spec("fw")["vrfs"] = [{"name": "red"}]
    for interface in net.spec("fw")["interfaces"][1:]:
        interface["vrf"] = "red"
    async with twin_of(net) as twin:
        assert (await probe(twin, "www", "guest")).paths[0].hops[1].instance == "red"
        assert (await probe(twin, "pc", "www")).reason == "fw has no route to 10.2.0.10"
        assert "10.2.0.0/24" in (await shell(twin, "fw@red", "ip route"))[1]


@pytest.mark.parametrize("protocol", ["icmp", "tcp", "udp"])
async def test_a_packet_one_byte_over_the_mtu_is_lost(protocol):
    net = two_ways()
    for router in ("r1", "r2"):
        net.spec(router)["interfaces"][1]["mtu"] = 1400
    async with twin_of(net) as twin:
        too_large = await probe(twin, "left", "right", protocol, size=1401)
        assert too_large.reason == "the packet is too large to leave r1"
        assert (await probe(twin, "left", "right", protocol, size=1400, one_way=False)).delivered


async def test_a_tunnel_is_up_while_its_outer_packets_are_delivered():
    net = two_ways()
    for router, far in (("r1", 2), ("r2", 1)):
        net.port(f"{router}:tun0", f"10.9.0.{3 - far}/30", type="tunnel", parent="main")
        net.spec(router)["routes"] = [{"prefix": f"10.{far}.0.0/24", "via": f"10.9.0.{far}"}]
    tunnel = net.add("tunnel", "vpn", type="ipsec", endpoints=["r1:tun0", "r2:tun0"])
    rules = [{"priority": 1, "protocol": "esp", "action": "accept"}]
    net.spec("r2")["firewall"] = {"default_forward": "accept", "rules": rules}
    async with twin_of(net) as twin:
        for connected in (True, False, True):
            await twin.cable("r1:main", connected=connected)
            assert (await probe(twin, "left", "right")).delivered is connected
    tunnel["type"] = "wireguard"
    async with twin_of(net) as twin:
        assert (await twin.state()).tunnel_ends_down == ["vpn at r1:tun0", "vpn at r2:tun0"]


async def test_stand_ins_hold_the_outside_and_unlisted_machines_and_nothing_else_is_probed():
    net = Net()
    net.device("router", "edge", routes=[{"prefix": "0.0.0.0/0", "via": "203.0.113.1"}])
    net.lan("edge", "10.1.0", "pc")
    net.port("edge:wan", "203.0.113.2/30")
    net.port("edge:printers", "10.2.0.1/24")
    net.lan("edge", "10.3.0", "outside")
    async with twin_of(net, addresses=["10.1.0.77"]) as twin:
        await twin.power("outside", on=False)
        assert routes_of(await probe(twin, "pc", "198.51.100.7")) == {"pc edge outside"}
        assert routes_of(await probe(twin, "198.51.100.7", "10.2.0.33")) == {
            "outside edge unlisted"
        }
        assert (await probe(twin, "10.1.0.99", "10.2.0.33", port=9100)).delivered
        for address in ("127.0.0.1", "224.0.0.5", "10.1.0.255"):
            result = await probe(twin, "pc", address)
            assert (result.delivered, result.reason) == (
                None,
                f"no host of the twin holds {address}",
            )


async def test_a_loop_and_a_blackhole_are_told_apart():
    net = two_ways()
    net.spec("r2")["routes"].append({"prefix": "10.2.0.10/32", "via": "10.0.1.1"})
    net.spec("r2")["routes"].append({"prefix": "10.1.0.10/32", "blackhole": True})
    async with twin_of(net) as twin:
        assert (await probe(twin, "left", "right")).reason == "it loops through r2"
        assert (await probe(twin, "right", "left")).reason == "r2 has a blackhole for 10.1.0.10"


@pytest.mark.parametrize("routing", [{}, {"bgp": {"asn": 65001}}], ids=["Linux", "FRR"])
async def test_a_blackhole_beats_an_equal_route(routing):
    net = two_ways()
    net.spec("r1")["routing"] = routing or None
    net.spec("r1")["routes"].append({"prefix": "10.2.0.0/24", "blackhole": True, "metric": 1})
    async with twin_of(net) as twin:
        assert (await probe(twin, "left", "right")).reason == "r1 has a blackhole for 10.2.0.10"
