"""Pull requests against two whole networks, each with the rules that must report it.

An upper-case rule is an error, and a lower-case one a warning. Redundancy is tested elsewhere.
"""

import pytest

from tests.network.flows.networks import cables, enterprise, fabric, host, router, tcp
from tests.network.inventory.builder import access, device, port

DEFAULT = "0.0.0.0/0"
CASES = []


def case(network, expected, name, edit, prepare=None):
    CASES.append(pytest.param(network, prepare, edit, expected, id=f"{network.__name__}-{name}"))


def in_enterprise(*arguments, **options):
    case(enterprise, *arguments, **options)


def in_fabric(*arguments, **options):
    case(fabric, *arguments, **options)


def gateway(site, name, ip):
    site.port(f"{name}:eth0")["ipv4"]["gateway"] = ip


def renumber(site, name, address):
    site.port(f"{name}:eth0")["ipv4"]["addresses"] = [address]


def undeclare_provider(site):
    site.retire("isp", "internet")


def management_lan(site):
    names = ("leaf1", "leaf2", "leaf3", "spine1", "spine2", "db1", "web1")
    site.add(device("oob", *(port(name, vlan=access(1)) for name in names)))
    for number, name in enumerate(names, 1):
        site.add_port(name, port("mgmt", ipv4=[f"192.168.0.{number}/24"]))
        site.add(*cables(f"oob:{name}={name}:mgmt"))


def reuse_asn(site):
    site.bgp("leaf3")["asn"] = 65101
    for spine in ("spine1", "spine2"):
        site.bgp(spine)["neighbors"][2]["remote_asn"] = 65101


def multiply_priorities(site):
    for rule in site.firewall()["rules"]:
        rule["priority"] *= 10


def policy(site, name, *rules, table=None):
    site.spec(name)["routing_policy"] = [{"priority": 100 + n, **r} for n, r in enumerate(rules)]
    if table:
        site.spec(name)["route_tables"] = [{"name": "other", "id": 100}]
        site.route(name, DEFAULT, table="other", **table)


def access_list(site, label, *entries, way="in"):
    site.set(label.split(":")[0], access_lists=[{"name": "guard", "entries": list(entries)}])
    site.port(label)["ipv4"] = {
        "addresses": site.port(label)["ipv4"],
        f"access_list_{way}": "guard",
    }


def guest_lan(site):
    site.add_port("plant", port("guests", ipv4=["10.1.31.1/24"]))
    site.ospf("plant")["interfaces"].append("guests")


def new_rack(site):
    site.add_port("dc", port("more", ipv4=["10.1.21.1/24"]))
    site.add(host("crm", "10.1.21.10/24", "10.1.21.1"), *cables("dc:more=crm:eth0"))


def hijacker(site):
    ospf = {"routing": {"ospf": {"area": 0, "interfaces": ["up", "lan"]}}}
    site.add(router("lab", up="10.1.31.2/24", lan="10.1.20.1/25", spec=ospf))
    site.add(*cables("plant:guests=lab:up"))


PERMIT = {"action": "permit"}
SSH_TO_DMZ = {"src_zone": "lan", "dst_zone": "dmz", **tcp(22)}
LEAF3_LINKS = ("leaf3:up1", "leaf3:up2", "spine1:leaf3", "spine2:leaf3")

# fmt: off
in_fabric("LP007", "sessions-removed", lambda s: (
    s.unpeer("leaf3", "10.0.1.4", "10.0.2.4"), s.unpeer("spine1", "10.0.1.5"),
    s.unpeer("spine2", "10.0.2.5")))
in_fabric("LP007", "sessions-removed-on-one-side", lambda s: s.bgp("leaf3").update(neighbors=[]))
in_fabric("", "session-drained", lambda s: (
    s.unpeer("leaf3", "10.0.1.4"), s.unpeer("spine1", "10.0.1.5")))
in_fabric("", "asn-reused-under-a-default", reuse_asn)
in_fabric("LP007", "asn-reused", reuse_asn, prepare=lambda s: s.unroute("border", DEFAULT))
in_fabric("LP007", "asn-on-one-side", lambda s: s.bgp("leaf3").update(asn=65113))
in_fabric("LP007", "default-removed", lambda s: s.unroute("border", DEFAULT))
in_fabric("LP007", "default-mistyped",
          lambda s: s.spec("border")["routes"][0].update(via="10.0.99.4"))
in_fabric("", "default-to-one-firewall-and-back",
          lambda s: s.spec("border")["routes"][0].update(metric=5))
in_fabric("LP007", "blackhole", lambda s: [
    s.route(spine, "10.10.20.0/25", blackhole=True) for spine in ("spine1", "spine2")])
in_fabric("LP007", "blackhole-on-one-spine",
          lambda s: s.route("spine1", "10.10.20.0/25", blackhole=True))
in_fabric("", "blackhole-of-unused-half",
          lambda s: s.route("spine1", "10.10.20.128/25", blackhole=True))
in_fabric("lp010", "mtu-lowered", lambda s: [s.port(p).update(mtu=1500) for p in LEAF3_LINKS])
in_fabric("", "mtu-lowered-above-the-hosts",
          lambda s: [s.port(p).update(mtu=9100) for p in LEAF3_LINKS])
in_fabric("lp010", "mtu-of-a-switch-port", lambda s: s.port("leaf3:p1").update(mtu=1500))
in_fabric("LP001", "svi-moved-to-vrf", lambda s: (
    s.spec("leaf3").update(vrfs=[{"name": "db", "rd": "1:1"}]),
    s.port("leaf3:svi").update(vrf="db")))
in_fabric("LP007", "uplinks-shut-beside-management", lambda s: s.shut("leaf3:up1", "leaf3:up2"),
          prepare=management_lan)
in_fabric("lp007", "spine-drained", lambda s: s.shut(
    *(f"spine1:{leaf}" for leaf in ("leaf1", "leaf2", "leaf3", "border"))))
in_fabric("lp007", "firewall-drained", lambda s: s.shut("fw2:inside", "fw2:outside"))
in_fabric("", "firewall-retired", lambda s: s.retire("fw2"))
in_fabric("LP007", "one-of-a-pair-stops-publishing", lambda s: s.remove_rule("www", on="fw1"))
in_fabric("", "spine-retired", lambda s: s.retire("spine1"))
in_fabric("", "server-retired", lambda s: (s.retire("backup1"), s.shut("leaf3:p2")))
in_fabric("", "bond-member-shut", lambda s: s.shut("web1:eth1"))
in_fabric("", "descriptions", lambda s: s.port("db1:eth0").update(description="to leaf3"))
in_fabric("LP007", "one-of-a-pair-loses-its-rule", lambda s: s.remove_rule("out", on="fw2"))
in_fabric("LP007", "return-route-removed",
          lambda s: [s.unroute(fw, "10.10.0.0/16") for fw in ("fw1", "fw2")])
in_fabric("LP007", "bgp-filtered", lambda s: s.spec("leaf3").update(
    firewall={"default_input": "drop", "default_forward": "accept"}))
in_fabric("LP001", "forwarding-off",
          lambda s: s.spec("border").update(forwarding={"ipv4": False, "ipv6": False}))
in_fabric("LP007", "mask-widened", lambda s: renumber(s, "db1", "10.10.20.11/16"))

in_enterprise("LP007", "area-mismatch", lambda s: s.ospf("plant").update(area=1))
in_enterprise("LP007", "lan-not-announced", lambda s: s.ospf("dc")["interfaces"].remove("servers"))
in_enterprise("LP007", "ip-mtu-mismatch",
              lambda s: s.port("plant:up").update(
                  ipv4={"addresses": ["10.1.0.22/30"], "mtu": 1400}))
in_enterprise("lp007", "redundant-link-out-of-ospf", lambda s: (
    s.ospf("dc")["interfaces"].remove("up2"), s.ospf("core2")["interfaces"].remove("dc")))
in_enterprise("LP007", "more-specific-loop",
              lambda s: s.route("core1", "10.1.20.0/25", "10.1.0.22"))
in_enterprise("", "more-specific-the-same-way",
              lambda s: s.route("core1", "10.1.20.0/25", "10.1.0.14"))
in_enterprise("", "floating-default-takes-over", lambda s: s.spec("dc")["routes"].pop(0))
in_enterprise("", "blackhole-of-nobody", lambda s: s.route("fw", "192.0.2.0/24", blackhole=True))
in_enterprise("LP001", "uplink-shut", lambda s: s.shut("core1:plant"))
in_enterprise("", "vrrp-backup-shut", lambda s: s.shut("core2:users"))
in_enterprise("lp007", "link-with-a-backup-shut", lambda s: s.shut("dc:up1"))
in_enterprise("lp002 lp007", "link-with-a-backup-removed", lambda s: (
    s.unplug("core1:dc"), s.remove_port("core1:dc"), s.ospf("core1")["interfaces"].remove("dc")))
in_enterprise("LP002", "next-hop-renumbered",
              lambda s: s.port("branch:st0").update(ipv4=["10.9.0.6/30"]))
in_enterprise("LP001", "access-vlan-wrong", lambda s: s.port("access:g3").update(vlan=access(11)))
in_enterprise("LP001", "gateway-typo", lambda s: gateway(s, "pc1", "10.1.10.254"))
in_enterprise("", "gateway-to-a-real-address", lambda s: gateway(s, "pc1", "10.1.10.2"))
in_enterprise("LP007", "gateway-removed", lambda s: s.port("pc1:eth0")["ipv4"].pop("gateway"))
in_enterprise("", "host-renumbered", lambda s: renumber(s, "pc1", "10.1.10.99/24"))
in_enterprise("LP007", "host-renumbered-out-of-its-rule",
              lambda s: renumber(s, "erp", "10.1.20.11/24"))
in_enterprise("", "host-renumbered-with-its-rules",
              lambda s: s.replace_text("10.1.40.10", "10.1.40.11"))
in_enterprise("", "subnet-renumbered", lambda s: s.replace_text("10.1.20.", "10.1.22."))
in_enterprise("", "public-address-renumbered", lambda s: s.replace_text("203.0.113.", "192.0.2."))
in_enterprise("", "renamed", lambda s: s.replace_text("plant", "works"))
in_enterprise("", "rack-added", new_rack)
in_enterprise("LP007", "router-added-with-a-more-specific", hijacker, prepare=guest_lan)
in_enterprise("LP007", "unlisted-machines-not-announced",
              lambda s: s.ospf("plant")["interfaces"].remove("guests"), prepare=guest_lan)
in_enterprise("LP007", "unlisted-machines-shut",
              lambda s: s.shut("plant:guests"), prepare=guest_lan)
in_enterprise("", "unlisted-machines-retired", lambda s: (
    s.remove_port("plant:guests"), s.ospf("plant")["interfaces"].remove("guests")),
    prepare=guest_lan)
in_enterprise("LP007", "tunnel-deleted", lambda s: s.remove("vpn"))
in_enterprise("", "tunnel-type", lambda s: s.spec("vpn").update(type="wireguard"))
in_enterprise("lp010", "tunnel-mtu", lambda s: s.spec("vpn").update(mtu=1300))
in_enterprise("LP007", "tunnel-filtered", lambda s: s.add_rule(5, "drop", protocol="esp"))
in_enterprise("", "tunnel-route-by-port", lambda s: s.spec("fw")["routes"].__setitem__(
    1, {"prefix": "10.2.0.0/16", "dev": "st0"}))
in_enterprise("LP007", "rule-reordered", lambda s: s.rule("branch-erp").update(priority=65))
in_enterprise("", "unrelated-rules-reordered", lambda s: s.rule("lan-out").update(priority=75))
in_enterprise("", "rules-renumbered", multiply_priorities)
in_enterprise("LP007", "permit-removed", lambda s: s.remove_rule("lan-out"))
in_enterprise("LP007", "state-rule-removed", lambda s: s.remove_rule("state"))
in_enterprise("lp009", "deny-removed", lambda s: s.remove_rule("branch-no-dc"))
in_enterprise("lp009", "permit-added", lambda s: s.add_rule(
    45, "accept", src_zone="dmz", dst_zone="wan", protocol="udp", dst_ports=["123"]))
in_enterprise("", "shadowed-permit-added", lambda s: s.add_rule(90, "accept", **SSH_TO_DMZ))
in_enterprise("", "log-rule-added", lambda s: s.add_rule(15, "log"))
in_enterprise("lp008", "port-blocked", lambda s: s.add_rule(15, "drop", **SSH_TO_DMZ))
in_enterprise("LP007", "service-blocked", lambda s: s.add_rule(15, "reject", **SSH_TO_DMZ),
              prepare=lambda s: s.set("www", services=[{"port": 22}]))
in_enterprise("LP007 lp009", "port-mistyped", lambda s: s.rule("branch-erp").update(tcp(444)),
              prepare=lambda s: s.set("erp", services=[{"port": 443}]))
in_enterprise("lp009", "default-accepts", lambda s: s.firewall().update(default_forward="accept"))
in_enterprise("LP007", "zone-loses-a-port", lambda s: s.spec("fw")["zones"][0]["interfaces"].pop())
in_enterprise("lp007", "router-shields-itself", lambda s: s.spec("plant").update(
    firewall={"default_forward": "accept"}))
in_enterprise("LP007", "host-shields-itself", lambda s: s.spec("pc2").update(firewall={}))
in_enterprise("LP007", "masquerade-removed", lambda s: s.remove_rule("hide"))
in_enterprise("", "masquerade-to-snat",
              lambda s: s.rule("hide").update(type="snat", to_address="203.0.113.2"))
in_enterprise("LP007", "snat-to-a-stranger",
              lambda s: s.rule("hide").update(
                  type="snat", to_address="192.0.2.9", src="10.0.0.0/8"))
in_enterprise("LP007", "dnat-removed", lambda s: s.remove_rule("www"))
in_enterprise("LP007", "dnat-mistyped", lambda s: s.rule("www").update(to_address="10.1.40.11"))
in_enterprise("LP007", "policy-prohibits",
              lambda s: policy(s, "core1", {"src": "10.1.30.0/24", "action": "prohibit"}))
in_enterprise("", "policy-with-an-empty-table",
              lambda s: policy(s, "dc", {"src": "10.1.20.0/24", "table": "default"}))
in_enterprise("lp007", "policy-by-the-other-link", lambda s: policy(
    s, "dc", {"src": "10.1.20.10/32", "table": "other"}, table={"via": "10.1.0.17"}))
in_enterprise("LP007", "marked-into-a-blackhole", lambda s: (
    s.add_rule(15, "mark", mark="0x1", src_zone="lan", dst_zone="wan", **tcp(25)),
    policy(s, "fw", {"fwmark": "0x1", "table": "other"}, table={"blackhole": True})))
in_enterprise("LP007", "access-list-forgets-replies",
              lambda s: access_list(s, "plant:lan", {**PERMIT, **tcp(502)}, way="out"))
in_enterprise("lp008", "access-list-denies-a-port", lambda s: access_list(
    s, "dc:servers", {"action": "deny", **tcp(23)}, PERMIT, way="out"))
in_enterprise("", "access-list-against-spoofing",
              lambda s: access_list(s, "dc:servers", {**PERMIT, "src": "10.1.20.0/24"}))
in_enterprise("LP007", "outside-default-removed", lambda s: s.unroute("core1", DEFAULT),
              prepare=undeclare_provider)
in_enterprise("LP007", "outside-masquerade-removed", lambda s: s.remove_rule("hide"),
              prepare=undeclare_provider)
in_enterprise("LP007", "outside-permit-removed", lambda s: s.remove_rule("lan-out"),
              prepare=undeclare_provider)
in_enterprise("LP007", "outside-dnat-removed", lambda s: s.remove_rule("www"),
              prepare=undeclare_provider)
in_enterprise("lp007", "outside-blackholed-in-part",
              lambda s: s.route("fw", "192.0.2.0/24", blackhole=True), prepare=undeclare_provider)
in_enterprise("lp008", "outside-filtered-in-part",
              lambda s: s.add_rule(15, "drop", src="192.0.2.0/24"), prepare=undeclare_provider)
in_enterprise("", "outside-spared-private-traffic",
              lambda s: s.route("fw", "172.16.0.0/12", blackhole=True), prepare=undeclare_provider)
in_enterprise("lp011 lp011", "outside-provider-changed",
              lambda s: s.replace_text("203.0.113.", "192.0.2."), prepare=undeclare_provider)
# fmt: on


@pytest.mark.parametrize(("network", "prepare", "edit", "expected"), CASES)
def test_verdict(network, prepare, edit, expected):
    site = network()
    if prepare:
        prepare(site)
        site.commit()
    edit(site)
    found = site.traffic()
    rules = [each[:5] if each[6:].startswith("error") else each[:5].lower() for each in found]
    assert " ".join(rules) == expected, found
    assert not any(": the change " in each for each in found), "every finding names its edit"
