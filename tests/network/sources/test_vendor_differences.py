"""Outages on IOS and EOS that Linux with FRR would not have. The review must not pass them."""

import json

import pytest

from tests.network.review.office import run
from tests.network.sources.networks import edited, host, listed, spec_of, write

R1, R2, R3 = (f"configs/r{n}.cfg" for n in (1, 2, 3))
ROUTERS = {
    R1: """\
version 15.2
hostname r1
interface Gi0/0
 ip address 10.0.0.1 255.255.255.252
 ip access-group CORE in
interface Gi0/1
 ip address 10.1.0.1 255.255.255.0
 ipv6 address 2001:db8:1::1/64
 ip helper-address 10.2.0.10
 ip access-group USERS in
 ipv6 traffic-filter SIX in
interface Gi0/2
 ip address 203.0.113.2 255.255.255.248
interface Gi0/3
 ip address 10.9.0.1 255.255.255.0
router ospf 1
 network 10.0.0.0 0.0.0.255 area 0
 network 10.1.0.0 0.0.0.255 area 0
ip route 0.0.0.0 0.0.0.0 203.0.113.1
ip access-list extended CORE
 permit ip any any
ip access-list extended USERS
 permit ip any any
ipv6 access-list SIX
 permit ipv6 2001:db8:1::/64 any
""",
    R2: """\
version 15.2
hostname r2
interface Gi0/0
 ip address 10.0.0.2 255.255.255.252
interface Gi0/1
 ip address 10.2.0.1 255.255.255.0
interface Gi0/2
 ip address 172.16.0.1 255.255.255.252
router ospf 1
 network 10.0.0.0 0.255.255.255 area 0
 redistribute bgp 65000 subnets
router bgp 65000
 neighbor 172.16.0.2 remote-as 65003
 network 10.2.0.0 mask 255.255.255.0
 redistribute ospf 1
""",
    R3: """\
version 15.2
hostname r3
interface Gi0/0
 ip address 172.16.0.2 255.255.255.252
interface Gi0/1
 ip address 10.3.0.1 255.255.255.0
router bgp 65003
 neighbor 172.16.0.1 remote-as 65000
 network 10.3.0.0 mask 255.255.255.0
""",
    **{f"hosts/h{n}.json": host(f"h{n}", f"10.{n}.0.10/24", f"10.{n}.0.1") for n in (1, 2, 3)},
}
CORE, USERS = (f"{name}\n permit ip any any\n" for name in ("CORE", "USERS"))
SIX = " permit ipv6 2001:db8:1::/64 any\n"
DISCOVERY = " permit icmp any any nd-ns\n permit icmp any any nd-na\n"


def findings(tmp_path, base, head):
    """Each message of labproof's own rules, and whether it is beyond what a twin can cover."""
    old, new, sarif = write(base, tmp_path / "old"), write(head, tmp_path / "new"), tmp_path / "s"
    run("-i", new, "review", "--from", old, "--sarif-out", sarif)
    return {
        each["message"]["text"]: each["properties"].get("beyondInventory", False)
        for each in json.loads(sarif.read_text())["runs"][0]["results"]
        if each["ruleId"].startswith("LP")
    }


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (CORE, "CORE\n permit ip any 10.0.0.0 0.255.255.255\n", "drops OSPF's hellos"),
        (USERS, "USERS\n permit ip 10.1.0.0 0.0.0.255 any\n", "drops DHCP requests"),
        (SIX, f"{SIX} deny ipv6 any any log\n", "drops neighbour discovery"),
        (
            SIX,
            f"{SIX} permit icmp any any nd-ns\n deny ipv6 any any\n",
            "drops neighbour discovery",
        ),
        (SIX, " permit ipv6 fe80::/10 any\n deny ipv6 any any\n", "drops neighbour discovery"),
        ("0.0.0.0 203.0.113.1", "0.0.0.0 Gi0/3", "r1:GigabitEthernet0/3 now leads outside;"),
        ("113.2 ", "113.3 ", "leads outside from 203.0.113.3 to 203.0.113.1"),
        ("203.0.113", "203.0.131", "leads outside from 203.0.131.2 to 203.0.131.1"),
        (
            " network 10.1.0.0 0.0.0.255 area 0",
            " redistribute connected subnets",
            "r2 is taken to redistribute external OSPF routes into BGP (10.1.0.0/24,",
        ),
    ],
)
def test_what_neither_model_nor_twin_would_show_is_said(tmp_path, old, new, said):
    found = findings(tmp_path, ROUTERS, edited(ROUTERS, R1, old, new))
    assert [is_beyond for message, is_beyond in found.items() if said in message] == [True]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (R1, CORE, "CORE\n permit ip host 10.0.0.2 any\n permit ip any 10.0.0.0 0.255.255.255\n"),
        (R1, USERS, "USERS\n permit udp any any eq bootps\n permit ip 10.1.0.0 0.0.0.255 any\n"),
        (R1, SIX, f"{SIX}{DISCOVERY} deny ipv6 any any log\n"),
        (R1, "113.2 255.255.255.248", "113.2 255.255.255.240"),
        (R2, " network 10.2.0.0 mask 255.255.255.0\n", ""),
    ],
)
def test_the_careful_form_of_such_an_edit_is_not(tmp_path, path, old, new):
    found = findings(tmp_path, ROUTERS, edited(ROUTERS, path, old, new))
    assert not any(found.values())
    assert not [message for message in found if "no route" in message]


@pytest.mark.parametrize("is_told", [False, True])
def test_ios_redistributes_ibgp_routes_only_when_told_to(tmp_path, is_told):
    base = edited(
        ROUTERS, R2, "bgp 65000\n", "bgp 65000\n" + " bgp redistribute-internal\n" * is_told
    )
    head = edited(edited(base, R2, "65003", "65000"), R3, "65003", "65000")
    said = "r2 is taken to redistribute iBGP routes into OSPF (10.3.0.0/24)"
    assert any(said in message for message in findings(tmp_path, base, head)) != is_told


@pytest.mark.parametrize(("keyword", "said"), [("standby", "HSRP's"), ("vrrp", "VRRP's")])
def test_a_list_that_parts_two_gateways_is_said(tmp_path, keyword, said):
    group = f" {keyword} 1 ip 10.1.0.254\n"
    base = edited(ROUTERS, R1, " ip helper-address 10.2.0.10\n", group)
    base[R2] += f"interface Gi0/3\n ip address 10.1.0.2 255.255.255.0\n{group}"
    head = edited(base, R1, USERS, "USERS\n permit ip any 10.0.0.0 0.255.255.255\n")
    assert any(f"drops {said}" in message for message in findings(tmp_path, base, head))


@pytest.mark.parametrize(("version", "is_said"), [("", False), (" standby version 2\n", True)])
def test_hsrp_needs_the_address_of_its_own_version(tmp_path, version, is_said):
    group = f"{version} standby 1 ip 10.1.0.254\n"
    base = edited(ROUTERS, R1, " ip helper-address 10.2.0.10\n", group)
    base[R2] += f"interface Gi0/3\n ip address 10.1.0.2 255.255.255.0\n{group}"
    entries = " permit udp any host 224.0.0.2\n permit ospf any any\n permit ip any 10.0.0.0/8\n"
    head = edited(base, R1, USERS, f"USERS\n{entries}")
    assert any("drops HSRP's" in each for each in findings(tmp_path, base, head)) == is_said


def test_the_way_out_of_a_new_router_is_said(tmp_path):
    head = ROUTERS | {
        "configs/r4.cfg": "version 15.2\nhostname r4\ninterface Gi0/0\n"
        " ip address 192.0.2.2 255.255.255.252\nip route 0.0.0.0 0.0.0.0 192.0.2.1\n"
    }
    assert any("from 192.0.2.2 to 192.0.2.1" in each for each in findings(tmp_path, ROUTERS, head))


def test_a_link_local_next_hop_that_moves_to_another_port_is_said(tmp_path):
    base = dict(ROUTERS)
    base[R1] += "".join(f"interface Gi0/{n}\n ipv6 address 2001:db8:{n}::2/64\n" for n in (2, 3))
    base[R1] += "ipv6 route ::/0 Gi0/2 fe80::1\n"
    head = edited(base, R1, "::/0 Gi0/2", "::/0 Gi0/3")
    assert any("from 2001:db8:3::2 to fe80::1" in each for each in findings(tmp_path, base, head))


def test_doubtful_routes_are_said_when_only_a_port_changes(tmp_path):
    base = edited(ROUTERS, R1, "ospf 1\n", "ospf 1\n redistribute connected subnets\n")
    base = edited(base, R2, "bgp 65000\n", "bgp 65000\n no bgp redistribute-internal\n")
    base = edited(edited(base, R2, "65003", "65000"), R3, "65003", "65000")
    head = edited(base, R1, "interface Gi0/3\n", "interface Gi0/3\n shutdown\n")
    said = "".join(findings(tmp_path, base, head))
    assert "external OSPF routes into BGP" in said and "iBGP routes into OSPF" in said


def test_an_adjacency_over_a_secondary_address_is_listed(tmp_path):
    address = " ip address 10.0.0.1 255.255.255.252"
    head = edited(ROUTERS, R1, address, f"{address.replace('0.1 ', '0.5 ')}\n{address} secondary")
    [message] = findings(tmp_path, ROUTERS, head)
    assert "no OSPF adjacency forms on a secondary address" in message


def test_a_port_channel_on_one_end_is_listed(tmp_path):
    port = "interface Ethernet1\n   switchport mode trunk\n"
    lag = (
        f"{port}   channel-group 1 mode active\ninterface Port-Channel1\n   switchport mode trunk\n"
    )
    ends = {f"node{n}": {"hostname": f"s{n}", "interfaceName": "Ethernet1"} for n in (1, 2)}
    base = {
        f"configs/s{n}": f"! device: s{n} (vEOS, EOS-4.30)\nhostname s{n}\n{port}" for n in (1, 2)
    }
    base["layer1_topology.json"] = json.dumps({"edges": [ends]})
    one = edited(base, "configs/s1", port, lag)
    assert any("is in no port channel" in each for each in findings(tmp_path / "a", base, one))
    assert findings(tmp_path / "b", base, edited(one, "configs/s2", port, lag)) == {}


ACCESS = "interface Ethernet1\n switchport access vlan 10\n"
ADDRESS = " ip address 10.0.0.1 255.255.255.0\n"
SERIAL = f"router ospf 1\n network 10.0.0.0/8 area 0\ninterface Serial0/0\n{ADDRESS}"


@pytest.mark.parametrize(
    ("platform", "safe", "unsafe"),
    [
        ("eos", f"vlan 10\n{ACCESS}", ACCESS),
        ("ios", ACCESS, f"{ACCESS}no vlan 10\n"),
        ("ios", SERIAL, f"{SERIAL} ip ospf network broadcast\n"),
        ("ios", f"no vlan 10\nvlan 10\n{ACCESS}", f"vlan 10\n{ACCESS}no vlan 5-15\n"),
        (
            "ios",
            f"interface Gi0/0\n ip vrf forwarding A\n{ADDRESS}",
            f"interface Gi0/0\n{ADDRESS} ip vrf forwarding A\n",
        ),
    ],
)
def test_what_a_device_would_undo_is_listed(platform, safe, unsafe):
    assert (len(listed(spec_of(platform, safe))), len(listed(spec_of(platform, unsafe)))) == (0, 1)


def test_no_before_one_entry_deletes_a_whole_numbered_list():
    entries = [
        f"access-list 101 permit {protocol} any any\n" for protocol in ("tcp", "udp", "icmp")
    ]
    [kept] = spec_of("ios", f"{entries[0]}{entries[1]}no {entries[1]}{entries[2]}")["access_lists"]
    assert [entry["protocol"] for entry in kept["entries"]] == [1]


@pytest.mark.parametrize(
    ("old", "new", "is_said"),
    [("eq 22", "eq 23", True), ("10.0.0.1", "10.0.0.2", True), ("uplink", "provider", False)],
)
def test_the_lists_and_addresses_of_an_interface_that_translates_are_watched(old, new, is_said):
    text = (
        f"interface Gi0/0\n description uplink\n{ADDRESS} ip nat outside\n ip access-group 101 in\n"
    )
    text += "access-list 101 permit tcp any any eq 22\n"
    was, now = (listed(spec_of("ios", each)) for each in (text, text.replace(old, new)))
    assert (was != now) == is_said
