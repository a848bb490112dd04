"""What a finding about traffic says, and how intent and assertions bear on it."""

import json

import pytest

from labproof_network.forwarding.dataplane import packets
from labproof_reviewer.network.review.devices import touched_devices
from labproof_reviewer.network.review.documents import Documents
from tests.network.flows.networks import Site, cables, enterprise, fabric, host, router, tcp
from tests.network.inventory.builder import access, device, port

SSH_TO_DMZ = {"src_zone": "lan", "dst_zone": "dmz", **tcp(22)}


@pytest.fixture
def site():
    return enterprise()


def test_a_finding_names_the_edit_who_loses_what_and_where_it_ends(site):
    site.rule("branch-erp")["priority"] = 65
    assert site.traffic() == [
        "LP007 error: moving rule 50 (branch-erp) of fw to priority 65 stops TCP 443 from till "
        "to erp: it is blocked on fw by rule 60 (branch-no-dc)"
    ]
    [example] = site.impact().flows
    assert (example.source.node.name, example.target.node.name) == ("till", "erp")
    assert (example.after.packet.port, example.before.works, example.after.works) == (443, 1, 0)


def test_a_loss_on_only_some_paths_says_so():
    site = fabric()
    site.route("spine1", "10.10.20.0/25", blackhole=True)
    [finding] = site.traffic()
    assert "on some paths: it is discarded on spine1 by blackhole route 10.10.20.0/25" in finding
    assert site.impact().cut_off == {"db1", "backup1"}


def test_a_finding_says_which_tunnel_went_down(site):
    site.route("isp", "203.0.113.6/32", blackhole=True)
    assert any(
        each.endswith("; tunnel vpn is down, as its outer traffic is not delivered")
        for each in site.traffic()
    )


def test_a_finding_says_why_an_adjacency_or_a_session_went_down(site):
    site.port("plant:up")["ipv4"] = {"addresses": ["10.1.0.22/30"], "mtu": 1400}
    [finding] = site.traffic()
    assert "MTU" in finding.partition("; an OSPF adjacency is down, as ")[2]
    site = fabric()
    site.bgp("leaf3")["asn"] = 65113
    [finding] = (each for each in site.traffic() if each.startswith("LP007"))
    assert finding.endswith("down, as spine1 expects AS 65103, but leaf3 is in AS 65113")


def test_a_tunnel_that_outgrows_its_path_is_said(site):
    site.port("fw:wan")["mtu"] = site.port("isp:hq")["mtu"] = 1420
    [finding] = (each for each in site.traffic() if each.startswith("LP011"))
    assert "tunnel vpn sends outer packets" in finding and "path that carries 1420" in finding
    site.commit()
    site.remove_rule("lan-dmz")
    assert [each[:5] for each in site.traffic()] == ["LP007"]


def test_a_removed_firewall_is_one_cause(site):
    del site.spec("fw")["firewall"]
    [finding] = (each for each in site.traffic() if each.startswith("LP007"))
    assert finding.startswith("LP007 error: removing the firewall from fw stops")


def test_two_causes_are_two_findings(site):
    site.remove_rule("lan-dmz")
    site.ospf("plant")["interfaces"].remove("lan")
    assert sorted(each.split(" stops ")[0] for each in site.traffic()) == [
        "LP007 error: removing rule 30 (lan-dmz) from fw",
        "LP007 error: taking lan out of OSPF on plant",
    ]


def test_an_intended_loss_is_no_finding_and_the_rest_still_is(site):
    site.add_rule(15, "drop", **SSH_TO_DMZ)
    site.assert_that("not-reachable", "pc*", "www", protocol="tcp", port=22)
    [finding] = site.traffic()
    assert "blocks TCP 22 from erp to www" in finding
    site.assert_that("not-reachable", "erp", "www", protocol="tcp")
    assert [each[:5] for each in site.traffic()] == ["LP005"]
    site.spec("intent")["assertions"][-1]["port"] = 22
    assert site.traffic() == []


def test_an_intended_isolation_excuses_the_cut_link_too(site):
    site.shut("core1:plant")
    site.assert_that("not-reachable", "plc", "kind=server")
    assert site.traffic() == []


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    "edit", [lambda s: s.remove_rule("hide"), lambda s: s.unroute("core1", "0.0.0.0/0")]
)
def test_an_isolation_that_held_already_does_not_excuse_the_way_out(site, edit, is_new):
    for name in ("pc*", "erp", "plc"):
        site.assert_that("not-reachable", "internet", name)
    if not is_new:
        site.commit()
    edit(site)
    assert {"pc1", "pc2", "erp"} <= site.impact().cut_off


def test_a_rule_that_also_blocks_replies_needs_both_ways_stated(site):
    site.add_rule(5, "drop", src="10.1.10.11/32", dst="10.2.10.0/24")
    site.assert_that("not-reachable", "pc1", "till")
    [finding] = site.traffic()
    assert "from till to pc1: the reply is blocked on fw by rule 5" in finding
    site.assert_that("not-reachable", "till", "pc1", protocol="tcp")
    site.assert_that("not-reachable", "till", "pc1", protocol="icmp")
    assert site.impact().cut_off == set()


def one_router():
    return Site(
        router("r", a="10.1.0.1/24", b="10.2.0.1/24", wan="203.0.113.2/30"),
        host("a", "10.1.0.10/24", "10.1.0.1"),
        host("b", "10.2.0.10/24", "10.2.0.1"),
        *cables("r:a=a:eth0 r:b=b:eth0"),
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda s: s.route("a", "10.2.0.0/24", "10.1.0.9"),
        lambda s: s.add_port("a", port("docker0", ipv4=["10.2.0.200/16"])),
        lambda s: s.port("a:eth0")["ipv4"].update(addresses=["10.1.0.10/8"]),
    ],
)
def test_a_host_can_misroute_its_own_traffic_beside_a_silent_router(edit):
    site = one_router()
    site.route("r", "0.0.0.0/0", "203.0.113.1")
    site.commit()
    edit(site)
    [finding] = site.traffic()
    assert finding.startswith("LP007 error") and "nobody answers a:" in finding


def test_routers_that_move_to_link_local_next_hops_cut_nobody_off():
    site = Site(
        router("r1", lan="fd00:1::1/64", up="fd00:a::1/64", routes={"::/0": "fd00:a::2"}),
        router("r2", lan="fd00:2::1/64", up="fd00:a::2/64", routes={"::/0": "fd00:a::1"}),
        host("a", "fd00:1::10/64", "fd00:1::1"),
        host("b", "fd00:2::10/64", "fd00:2::1"),
        *cables("r1:up=r2:up r1:lan=a:eth0 r2:lan=b:eth0"),
    )
    site.replace_text("fd00:a::", "fe80::")
    for name in ("r1", "r2"):
        site.spec(name)["routes"][0]["dev"] = "up"
    assert site.traffic() == []
    site.shut("r1:up")
    assert site.impact().cut_off & {"a", "b"}


def test_a_router_s_gateway_declares_routing():
    site = one_router()
    site.port("r:wan")["ipv4"] = {"addresses": ["203.0.113.2/30"], "gateway": "203.0.113.1"}
    site.commit()
    site.shut("r:wan")
    [finding] = site.traffic()
    assert finding.startswith("LP007 error: shutting r:wan") and "the outside" in finding


def test_stated_traffic_is_no_opening(site):
    site.add_rule(45, "accept", src_zone="dmz", dst_zone="wan", **tcp(80, 443))
    site.assert_that("reachable", "www", "internet", protocol="tcp", port=443)
    [finding] = site.traffic()
    assert "lets through TCP 80 from www to internet" in finding


def test_an_assertion_that_already_held_excuses_no_more_ports(site):
    site.assert_that("reachable", "till", "erp")
    site.commit()
    site.rule("branch-erp").update(tcp(22, 443))
    assert [each[:5] for each in site.traffic()] == ["LP009"]


@pytest.mark.parametrize(
    ("kind", "source", "target", "service", "holds"),
    [
        ("not-reachable", "internet", "erp", {}, True),
        ("reachable", "internet", "erp", {}, False),
        ("reachable", "internet", "www", {}, True),
        ("not-reachable", "www", "pc1", {}, True),
        ("not-reachable", "pc1", "www", {}, False),
        ("reachable", "till", "erp", {"protocol": "tcp", "port": 443}, True),
        ("reachable", "till", "erp", {"protocol": "tcp", "port": 22}, False),
        ("reachable", "till", "10.1.20.10", {"protocol": "icmp"}, False),
    ],
)
def test_assertions_are_graded_by_flows(site, kind, source, target, service, holds):
    site.assert_that(kind, source, target, **service)
    assert (site.traffic() == []) == holds


def test_the_comment_shows_an_example_and_the_records_name_everyone(site):
    site.add(device("rack", *(port(f"p{n}", vlan=access(1)) for n in range(21))))
    site.add(*cables("rack:p20=erp:eth0"))
    site.replug("erp:eth0", "rack:p19")
    names = {f"app{n}" for n in range(15)}
    for n in range(15):
        site.add(host(f"app{n}", f"10.1.20.{100 + n}/24", "10.1.20.1"))
        site.add(*cables(f"rack:p{n}=app{n}:eth0"))
    site.commit()
    site.ospf("dc")["interfaces"].remove("servers")
    review = site.review()
    documents = Documents(review)
    assert "plc → plant → core1 → dc → erp: delivered to erp" in documents.comment()
    assert "plc → plant: plant has no route to 10.1.20.10" in documents.comment()
    results = json.loads(documents.sarif(only_new=True))["runs"][0]["results"]
    [properties] = [each["properties"] for each in results if each["ruleId"] == "LP007"]
    assert names <= set(properties["cutOff"]) <= names | {"erp"}
    assert {"pc1", "till"} <= {*properties["flow"]["senders"], *properties["flow"]["receivers"]}
    assert names <= {each.name for each in touched_devices(review).devices if each.cut_off}


def test_a_drained_router_is_an_error_only_when_strict():
    site = fabric()
    site.shut(*(f"spine1:{leaf}" for leaf in ("leaf1", "leaf2", "leaf3", "border")))
    assert (site.review().verdict, site.review(strict=True).verdict) == ("warned", "failed")


def test_giving_up_is_said(site, monkeypatch):
    monkeypatch.setattr(packets, "MAX_INTERVALS", 600)
    site.firewall()["default_forward"] = "accept"
    assert any("LP011" in each and "600 intervals" in each for each in site.traffic())


def two_lans(net, length, *, routed):
    routes = [{f"{net(2)}0/{length}": f"{net(0)}2"}, {f"{net(1)}0/{length}": f"{net(0)}1"}]
    documents = cables("r1:wan=r2:wan r1:lan=h1:eth0 r2:lan=h2:eth0")
    for n in (1, 2):
        addresses = {"wan": f"{net(0)}{n}/{length}", "lan": f"{net(n)}1/{length}"}
        documents.append(router(f"r{n}", routes=routes[n - 1] if routed else {}, **addresses))
        documents.append(host(f"h{n}", f"{net(n)}9/{length}", f"{net(n)}1"))
    return Site(*documents)


def test_ipv6_is_judged_too():
    site = two_lans(lambda n: f"2001:db8:{n}::", 64, routed=True)
    site.spec("r1")["routes"] = []
    assert site.traffic() == [
        "LP007 error: removing the route for 2001:db8:2::/64 from r1 stops all traffic between "
        "h1 and h2 over IPv6: r1 has no route to 2001:db8:2::9"
    ]


def test_routing_that_is_left_unsaid_is_taken_to_work():
    site = two_lans(lambda n: f"10.0.{n}.", 24, routed=False)
    site.assert_that("reachable", "h1", "h2")
    site.port("h1:eth0")["mtu"] = 1400
    assert site.traffic() == []


def test_namesakes_behind_two_routers_are_told_apart():
    documents = [router("isp", a="203.0.113.1/30", b="203.0.113.5/30", up="198.51.100.1/24")]
    documents += [host("web", "198.51.100.9/24", "198.51.100.1"), *cables("isp:up=web:eth0")]
    for name, last in (("a", 1), ("b", 5)):
        nat = {"firewall": {"default_forward": "accept", "nat": [{"type": "masquerade"}]}}
        addresses = {"wan": f"203.0.113.{last + 1}/30", "lan": "192.168.1.1/24"}
        routes = {"0.0.0.0/0": f"203.0.113.{last}"}
        documents += [
            router(f"home-{name}", routes=routes, spec=nat, **addresses),
            host(f"pc-{name}", "192.168.1.9/24", "192.168.1.1"),
            *cables(f"isp:{name}=home-{name}:wan home-{name}:lan=pc-{name}:eth0"),
        ]
    site = Site(*documents)
    site.firewall("home-b")["nat"] = []
    [finding] = site.traffic()
    assert "stops ICMP and TCP from pc-b to web" in finding
