"""Edits that can affect traffic and leave the model as it was. Each must be said."""

import pytest

from labproof_cli.gate import display
from tests.network.review.office import run
from tests.network.sources.networks import campus, edited, listed, spec_of, write

PORT = "interface GigabitEthernet0/0\n "
BGP = "router bgp 1\n neighbor 10.0.0.2 remote-as 2\n "
OSPF = "router ospf 1\n "
EVPN = f"{BGP}address-family evpn\n  neighbor 10.0.0.2 activate\n "
VRF = f"{PORT}vrf forwarding A\n ip address 10.0.0.1 255.255.255.0\nvrf definition A\n "
VARP = "interface Vlan2\n ip address 10.0.0.2/24\n ip virtual-router address 10.0.0.1\n"
LAG = (
    "ip routing\ninterface Port-channel1\n switchport access vlan 2\n"
    f"{PORT}channel-group 1 mode active\n "
)


@pytest.mark.parametrize(
    ("platform", "before", "safe", "unsafe"),
    [
        ("ios", PORT, "media-type auto-select", "media-type sfp"),
        ("ios", PORT, "negotiation auto", "no negotiation auto"),
        ("ios", PORT, "duplex auto", "duplex full"),
        ("ios", PORT, "no ip redirects", "no ip proxy-arp"),
        ("ios", PORT, "spanning-tree portfast", "spanning-tree portfast network"),
        ("ios", PORT, "standby 1 timers 1 3", "vrrp 1 timers advertise 3"),
        ("ios", f"router eigrp 1\n{PORT}", "load-interval 30", "bandwidth 1"),
        ("ios", LAG, "switchport access vlan 2", "switchport access vlan 3"),
        ("ios", VRF, "address-family ipv4", "address-family ipv6"),
        ("ios", "", "write memory", "write erase"),
        ("ios", "", "configure terminal", "configure replace flash:old"),
        ("ios", "", "license udi pid A sn B", "license boot level ipbasek9"),
        ("ios", "", "ip tcp synwait-time 5", "ip tcp intercept list 100"),
        ("ios", "", "no ip http server", "ip http access-class 5"),
        ("ios", "", "spanning-tree extend system-id", "spanning-tree vlan 1 priority 0"),
        ("ios", "ip route ", "10.1.0.0 255.255.0.0 Null0", "10.1.0.1 255.255.0.0 Null0"),
        ("ios", "line vty 0 4\n ", "transport input telnet ssh", "transport input none"),
        ("ios", "redundancy\n ", "mode none", "ip route 10.0.0.0 255.0.0.0 Null0"),
        ("ios", "hostname a\nend\n", "write", "ip route 10.0.0.0 255.0.0.0 Null0"),
        ("ios", f"router ospf 1\n{BGP}", "redistribute ospf 1", "redistribute ospf 2"),
        ("ios", f"{BGP}\n{OSPF}", "redistribute bgp 1 subnets", "redistribute bgp 2 subnets"),
        ("ios", f"{BGP}neighbor 10.0.0.2 ", "ebgp-multihop 1", "ttl-security hops 1"),
        ("ios", BGP, "bgp log-neighbor-changes", "bgp asnotation dot"),
        ("ios", BGP, "distance bgp 20 200 200", "distance bgp 20 200 1"),
        ("eos", BGP, "maximum-paths 4 ecmp 4", "maximum-paths 4 ecmp 1"),
        ("eos", f"{EVPN}neighbor 10.0.0.2 ", "timers 1 3", "send-community extended"),
        ("eos", VARP, "ip virtual-router mac-address 00:1c:73:00:00:99", ""),
        ("eos", "management ssh\n ", "no shutdown", "shutdown"),
    ],
)
def test_a_line_that_only_looks_harmless_is_listed(platform, before, safe, unsafe):
    without = listed(spec_of(platform, before + safe))
    assert len(listed(spec_of(platform, before + unsafe))) == len(without) + 1


POLICY = f"""\
{PORT}ip address 10.0.0.1 255.255.255.0
 ip access-group A in
ip access-list extended A
 remark users
 deny tcp any any eq 23
 permit ip any object-group SERVERS
access-list 101 deny udp any any
access-list 101 permit ip any any dscp ef
route-map M permit 10
 description peers
 match extcommunity 1
 set metric 5
{BGP}neighbor G peer-group
 neighbor G password Word
 neighbor 10.0.0.2 peer-group G
 neighbor 10.0.0.2 route-map M in
"""


@pytest.mark.parametrize(
    ("old", "new", "is_said"),
    [
        ("eq 23", "eq 443", True),
        ("group A in", "group A out", True),
        ("deny udp", "deny tcp", True),
        ("metric 5", "metric 6", True),
        ("route-map M in", "route-map M out", True),
        (" neighbor 10.0.0.2 peer-group G\n", "", True),
        ("users", "people", False),
        ("peers", "others", False),
        ("10.0.0.1 ", "10.0.0.3 ", False),
    ],
)
def test_the_rest_of_a_list_or_group_with_a_listed_line_is_watched(old, new, is_said):
    was, now = (listed(spec_of("ios", text)) for text in (POLICY, POLICY.replace(old, new)))
    assert (was != now) == is_said


def test_a_line_added_after_a_sessions_last_prompt_is_read():
    text = "a#show run\nhostname a\na#exit\nip route 10.0.0.0/8 Null0\n"
    assert [route["prefix"] for route in spec_of("eos", text)["routes"]] == ["10.0.0.0/8"]


EIGRP = edited(campus(), "configs/edge.cfg", "line vty", "router eigrp 1\nline vty")
PORTS = "vlan 20\nvlan 30\ninterface Ethernet8\ninterface Ethernet9\n   switchport access vlan 20\n"
ACCESS = edited(campus(), "configs/leaf", "vlan 20\n", PORTS)


@pytest.mark.parametrize(
    ("base", "old", "new", "said"),
    [
        (EIGRP, "ip routing", "ip routing\nip route 10.9.0.0/16 Null0", "router eigrp"),
        (EIGRP, "Ethernet2\n", "Ethernet2\n   description web\n", "no new problems"),
        (ACCESS, "ip routing", "no ip routing", "1 new error"),
        (ACCESS, "access vlan 20", "access vlan 30", "takes VLANs from Ethernet9"),
        (ACCESS, "access vlan 20", "access vlan 20\n   shutdown", "takes VLANs from Ethernet9"),
        (ACCESS, "Ethernet8\n", "Ethernet8\n   switchport access vlan 20\n", "no new problems"),
    ],
)
def test_a_review_says_what_configurations_leave_unknown(tmp_path, base, old, new, said):
    write(base, tmp_path / "old"), write(edited(base, "configs/leaf", old, new), tmp_path / "new")
    assert said in run("-i", tmp_path / "new", "review", "--from", tmp_path / "old").stdout


def test_removing_a_device_beside_other_routing_is_said(tmp_path):
    write(EIGRP, tmp_path / "old")
    write({path: text for path, text in EIGRP.items() if "leaf" not in path}, tmp_path / "new")
    comment = run("-i", tmp_path / "new", "review", "--from", tmp_path / "old").stdout
    assert "depends on `router eigrp`" in comment


ON_ETH0 = "interface eth0\n"
KEYED = edited(campus(), "configs/core/frr.conf", ON_ETH0, f"{ON_ETH0} ip ospf authentication\n")


@pytest.mark.parametrize(
    ("head", "path", "line", "said"),
    [
        (campus(), "configs/leaf", "   neighbor 10.0.23.0 peer group CORE\n", "of core in BGP"),
        (KEYED, "configs/edge.cfg", " network 10.0.0.0 0.255.255.255 area 0\n", "of core in OSPF"),
        (campus(), "configs/edge.cfg", " network 10.0.0.0 0.255.255.255 area 0\n", None),
        (KEYED, "configs/leaf", "   network 10.2.0.0/24\n", None),
    ],
)
def test_a_new_neighbour_of_a_router_with_a_password_is_said(tmp_path, head, path, line, said):
    write(edited(head, path, line, ""), tmp_path / "old"), write(head, tmp_path / "new")
    comment = run("-i", tmp_path / "new", "review", "--from", tmp_path / "old").stdout
    assert said in comment if said else "may ask for a password" not in comment


def test_a_long_line_is_quoted_with_the_end_that_changed(tmp_path):
    line = f"ip nat inside source static tcp 10.1.0.10 80 192.0.2.1 80 vrf {'X' * 30} mapping-id"
    for side, number in (("old", 1), ("new", 2)):
        files = edited(campus(), "configs/edge.cfg", "line vty", f"{line} {number}\nline vty")
        write(files, tmp_path / side)
    comment = run("-i", tmp_path / "new", "review", "--from", tmp_path / "old").stdout
    assert "mapping-id 2" in next(row for row in comment.split("\n") if "LP011" in row)
    assert "a; b" in next(display.review("| Detail |\n| --- |\n| `a`<br>`b` |"))
