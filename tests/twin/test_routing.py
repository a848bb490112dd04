"""Twins that run FRR. Each waits for its daemons, so one test looks at several things."""

from pathlib import Path

import pytest

from labproof_landscape.twin.design import design
from labproof_landscape.twin.machine import TwinError
from labproof_landscape.twin.twin import UnconvergedError, start_twin
from labproof_network.inventory import folder_tree, load
from tests.twin.networks import Net, fabric, probe, routes_of, shell, twin_of, two_ways

_OWN_CONFIG = """\
frr version 8.4
frr defaults traditional
hostname own
log file /var/log/frr/frr.log
!
router bgp 65003
 no bgp ebgp-requires-policy
 neighbor CORE peer-group
 neighbor CORE remote-as 65001
 neighbor 10.0.3.1 peer-group CORE
 !
 address-family ipv4 unicast
  network 10.3.0.0/24
 exit-address-family
exit
end
"""


async def test_ospf_takes_every_equal_path_and_routes_round_a_spine_that_loses_power():
    net = fabric(2, 2, 2, "ospf")
    # More interfaces than Linux lets one socket join multicast groups on by default.
    for number in range(21):
        net.port(f"leaf1:spare{number}", f"10.0.9.{2 * number}/31")
        net.spec("leaf1")["routing"]["ospf"]["interfaces"].insert(0, f"spare{number}")
    for leaf in (0, 1):
        net.lan6(f"leaf{leaf}", f"fd00:{leaf}", f"six{leaf}")
        net.spec(f"leaf{leaf}")["routing"]["ospf"]["interfaces"].append(f"six{leaf}")
    for name in ("spine0", "spine1", "leaf0", "leaf1"):
        net.spec(name)["forwarding"]["ipv6"] = True
        for interface in net.spec(name)["interfaces"]:
            if interface["name"].startswith(("up", "to")):
                interface["ipv6"] = {}
    async with twin_of(net) as twin:
        for a, b in (("host0", "host1"), ("six0", "six1")):
            both = {f"{a} leaf0 spine{n} leaf1 {b}" for n in (0, 1)}
            assert routes_of(await probe(twin, a, b, port=22)) == both
        await twin.power("spine0", on=False)
        result = await probe(twin, "host0", "host1")
        assert (result.delivered, routes_of(result)) == (True, {"host0 leaf0 spine1 leaf1 host1"})
        assert "Full" in (await shell(twin, "spine1", "vtysh -c 'show ip ospf neighbor'"))[1]


async def test_bgp_with_policy_an_unnumbered_link_an_undeclared_peer_and_an_own_frr_conf():
    net = Net()
    policy = {"ipv4": {"route_map_in": "customers"}}
    peers = [
        {"interface": "plain", "remote_asn": "external", **policy},
        {"address": "10.0.3.2", "remote_asn": 65003},
        {"address": "203.0.113.1", "remote_asn": 64500},
    ]
    refused = [{"action": "permit", "prefix": "10.22.0.0/16", "le": 24}]
    entries = [
        {"action": "deny", "match": {"prefix_lists": ["nothing", "refused"]}},
        {"action": "permit", "set": {"add_communities": ["65001:7"]}, "continue": True},
        {"action": "permit", "set": {"local_preference": 250}},
    ]
    net.device(
        "router",
        "core",
        routing={"bgp": {"asn": 65001, "neighbors": peers}},
        prefix_lists=[{"name": "nothing"}, {"name": "refused", "entries": refused}],
        route_maps=[{"name": "customers", "entries": entries}],
    )
    upstream = [{"interface": "core", "remote_asn": 65001}]
    net.device("router", "plain", routing={"bgp": {"asn": 65002, "neighbors": upstream}})
    # Its other fields announce nothing, so only the file can make `c` reachable.
    mirrored = {
        "asn": 65003,
        "networks": [],
        "neighbors": [{"address": "10.0.3.1", "remote_asn": 65001}],
    }
    net.device("router", "own", routing={"bgp": mirrored}, configuration={"frr_conf": _OWN_CONFIG})
    net.link("core:plain", None, "plain:core", None)
    net.link("core:own", "10.0.3.1/30", "own:core", "10.0.3.2/30")
    net.port("core:wan", "203.0.113.2/30")
    for router, subnet, host in (
        ("plain", "10.2.0", "b"),
        ("plain", "10.22.0", "bb"),
        ("own", "10.3.0", "c"),
    ):
        net.lan(router, subnet, host)
    async with twin_of(net) as twin:
        assert routes_of(await probe(twin, "b", "c")) == {"b plain core own c"}
        assert (await probe(twin, "b", "c")).delivered
        assert not (await probe(twin, "c", "bb")).delivered
        assert (await probe(twin, "c", "198.51.100.7")).delivered
        _, route = await shell(twin, "core", "vtysh -c 'show bgp ipv4 10.2.0.0/24'")
        assert "localpref 250" in route
        assert "Community: 65001:7" in route

        # The session is down for longer than the daemons must be quiet, and the twin waits for it.
        shut = "vtysh -c configure -c 'router bgp' -c '{}neighbor 10.0.3.1 shutdown'".format
        await shell(twin, "own", f"{shut('')}; (sleep 5; {shut('no ')}) > /dev/null 2>&1 &")
        await twin.settle()
        assert (await probe(twin, "b", "c")).delivered

        await shell(twin, "core", "kill -9 $(cat /run/frr/bgpd.pid)")
        with pytest.raises(
            UnconvergedError, match=r"(?s)core: its bgpd does not answer.*show ip route"
        ):
            await twin.settle(0)


async def test_a_bgp_route_that_zebra_has_left_inactive_is_installed_again():
    async with twin_of(fabric(1, 2, 2)) as twin:

        async def configure(*lines):
            words = " ".join(f"-c '{line}'" for line in ("configure", *lines))
            assert (await shell(twin, "leaf0", f"vtysh {words}"))[0] == 0

        # Zebra takes ten minutes to look at its routes again after a route map has changed.
        await configure(
            "zebra route-map delay-timer 600",
            "route-map INSTALL deny 1",
            "exit",
            "ip protocol bgp route-map INSTALL",
            "do clear bgp *",
        )
        await twin.settle()
        assert not (await probe(twin, "host0", "host1")).delivered
        await configure("route-map INSTALL permit 1")
        await twin.settle()
        assert (await probe(twin, "host0", "host1")).delivered


async def test_lines_that_a_daemon_refuses_stop_the_twin():
    net = two_ways()
    routes = "ip route 10.2.0.0/24 10.0.1.2\nip route 10.2.0.0/24 blackhole\n"
    net.spec("r1")["configuration"] = {"frr_conf": routes}
    with pytest.raises(TwinError, match=r"(?s)the configuration of r1: .*blackhole"):
        async with twin_of(net):
            pass


@pytest.mark.parametrize("is_from_route", [False, True])
def test_a_session_gets_the_source_that_its_peer_names_unless_the_route_gives_it(is_from_route):
    net = two_ways()
    for own, far in ("12", "21"):
        net.port(f"r{own}:lo", f"10.255.0.{own}/32", type="loopback")
        peers = [{"address": f"10.255.0.{far}", "remote_asn": 65000}]
        bgp = {"asn": 65000, "neighbors": peers, "source_from_route": is_from_route}
        net.spec(f"r{own}")["routing"] = {"bgp": bgp}
    configuration = design(net.load())[0].stacks["r1"].frr_conf
    assert ("update-source 10.255.0.1" in configuration) != is_from_route


async def test_frr_and_nftables_take_every_key_of_the_format():
    path = Path(__file__).parents[1] / "network" / "inventory" / "every_v1_key.yaml"
    inventory = load(folder_tree(path))
    inventory.devices[0].spec.configuration.frr_conf = None
    _, report = design(inventory)
    assert not report.covers("edge", "spec.route_maps"), "FRR lacks these two matches"
    match = inventory.devices[0].spec.route_maps[0].entries[0].match
    match.source, match.metric = None, 5
    async with start_twin(*design(inventory)) as twin:
        _, running = await shell(twin, "edge", "vtysh -c 'show running-config'; nft list ruleset")
    for line in (
        "ip route 192.0.2.0/24 10.255.0.2 tag 7 250",
        "neighbor 10.0.0.1 local-as 65010 no-prepend replace-as",
        "aggregate-address 10.0.0.0/16 as-set summary-only",
        "default-information originate always metric 3 metric-type 1",
        "set as-path prepend 65001 65001",
        "ip saddr & 255.0.255.255 == 10.0.0.1",
    ):
        assert line in running
