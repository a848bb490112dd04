"""What each vendor's commands, and its silence, mean."""

import pytest

from tests.network.sources.networks import listed, named, spec_of

PEER = "router bgp 1.1\n neighbor 10.0.0.2 remote-as 2\n"


@pytest.mark.parametrize(
    ("platform", "paths", "relax", "distance", "communities", "needs_policy"),
    [
        ("ios", 1, False, 20, False, None),
        ("eos", 1, True, 200, False, None),
        ("frr", None, False, 20, True, True),
    ],
)
def test_bgp_defaults(platform, paths, relax, distance, communities, needs_policy):
    bgp = spec_of(platform, PEER)["routing"]["bgp"]
    assert (bgp["asn"], bgp["networks"], bgp["source_from_route"]) == (65537, [], True)
    assert (bgp.get("maximum_paths"), bgp["multipath_relax"]) == (paths, relax)
    assert (bgp["ebgp_distance"], bgp.get("ebgp_requires_policy")) == (distance, needs_policy)
    [neighbor] = bgp["neighbors"]
    assert neighbor["ebgp_multihop"] == 1
    expected = {"enabled": True, "next_hop_self": False, "send_community": communities}
    assert neighbor["ipv4"] == expected


@pytest.mark.parametrize("head", ["frr defaults datacenter", "frr version 7.2.1"])
def test_frr_needs_no_policy_in_a_datacenter_or_an_old_file(head):
    assert not spec_of("frr", f"{head}\n{PEER}")["routing"]["bgp"]["ebgp_requires_policy"]


@pytest.mark.parametrize(
    ("platform", "name", "network_type"),
    [
        ("ios", "Gi0/1", "broadcast"),
        ("ios", "Vlan10", "broadcast"),
        ("ios", "Serial0/0", None),
        ("ios", "Loopback0", None),
        ("eos", "Port-Channel1.10", "broadcast"),
        ("frr", "swp1", "broadcast"),
        ("frr", "wg0", None),
    ],
)
def test_ospf_on_a_lan_is_broadcast_unless_it_says_otherwise(platform, name, network_type):
    text = f"ip routing\ninterface {name}\n ip address 10.0.0.1/32\nrouter ospf 1\n"
    spec = spec_of(platform, f"{text} network 10.0.0.0/8 area 0")
    [interface] = spec["routing"]["ospf"]["interfaces"]
    assert interface.get("network_type") == network_type


def test_a_neighbour_overrules_its_group_and_its_templates():
    spec = spec_of(
        "ios",
        """
        interface Loopback0
        route-map A permit 10
        route-map B deny 10
        router bgp 1
         template peer-session S
          remote-as 3
         exit-peer-session
         template peer-policy P
          route-reflector-client
         exit-peer-policy
         no bgp default ipv4-unicast
         neighbor G peer-group
         neighbor G remote-as 2
         neighbor G update-source Lo0
         neighbor 10.0.0.2 peer-group G
         neighbor 10.0.0.3 peer-group G
         neighbor 10.0.0.4 inherit peer-session S
         address-family ipv4
          network 172.16.0.0
          network 10.1.0.0 mask 255.255.0.0
          neighbor G route-map A in
          neighbor 10.0.0.2 activate
          neighbor 10.0.0.2 route-map B in
          neighbor 10.0.0.4 activate
          neighbor 10.0.0.4 inherit peer-policy P
         exit-address-family
         address-family ipv4 vrf red
          neighbor 10.9.0.2 remote-as 9
          neighbor 10.9.0.2 activate
        """,
    )
    bgp = spec["routing"]["bgp"]
    two, three, four = bgp["neighbors"]
    assert [n["prefix"] for n in bgp["networks"]] == ["172.16.0.0/16", "10.1.0.0/16"]
    assert (two["source_interface"], two["ipv4"]["route_map_in"]) == ("Loopback0", "B")
    assert (three["ipv4"]["enabled"], three["ipv4"]["route_map_in"]) == (False, "A")
    assert (four["remote_asn"], four["ipv4"]["route_reflector_client"]) == (3, True)
    assert spec["vrfs"][0]["routing"]["bgp"]["neighbors"][0]["address"] == "10.9.0.2"
    assert listed(spec) == []


def test_an_unnumbered_neighbour_with_both_families():
    spec = spec_of(
        "frr",
        """
        router bgp 1
         neighbor UP peer-group
         neighbor UP remote-as external
         neighbor swp1 interface peer-group UP
         address-family ipv6 unicast
          neighbor UP activate
        """,
    )
    [neighbor] = spec["routing"]["bgp"]["neighbors"]
    assert (neighbor["interface"], neighbor["remote_asn"]) == ("swp1", "external")
    assert neighbor["ipv4"]["enabled"] and neighbor["ipv6"]["enabled"]


def test_ospf_areas_and_costs_on_ios():
    spec = spec_of(
        "ios",
        """
        interface Se0/0
         ip address 10.0.0.1 255.255.255.252
        interface Fa0/1
         ip address 10.1.0.1 255.255.255.0
        interface Gi0/2
         bandwidth 50000
         ip address 192.0.2.1 255.255.255.0
         ip ospf 1 area 2
        interface Gi0/3
         ip address 198.51.100.1 255.255.255.0
        router ospf 1
         auto-cost reference-bandwidth 1000
         passive-interface default
         no passive-interface Serial0/0
         network 10.0.0.0 0.255.255.255 area 0
         network 10.1.0.1 0.0.0.0 area 1
        router ospf 2
         network 198.51.100.0 0.0.0.255 area 0
        """,
    )
    assert [tuple(each.values()) for each in spec["routing"]["ospf"]["interfaces"]] == [
        ("Serial0/0", "0.0.0.0", 647, False),
        ("FastEthernet0/1", "0.0.0.1", 10, True, "broadcast"),
        ("GigabitEthernet0/2", "0.0.0.2", 20, True, "broadcast"),
    ]
    assert listed(spec)[0] == "router ospf 2"


@pytest.mark.parametrize(("platform", "name"), [("eos", "Ethernet1"), ("frr", "eth1")])
def test_a_link_costs_ten_elsewhere(platform, name):
    text = (
        f"interface {name}\n no switchport\n ip address 10.0.0.1/24\n ip ospf area 0\nrouter ospf"
    )
    assert spec_of(platform, text)["routing"]["ospf"]["interfaces"][0]["cost"] == 10


@pytest.mark.parametrize(
    ("platform", "line", "route"),
    [
        ("ios", "10.9.0.0 255.255.0.0 Null0 250", {"blackhole": True, "distance": 250}),
        ("ios", "10.9.0.0 255.255.0.0 10.0.0.2 tag 7 name X", {"via": "10.0.0.2", "tag": 7}),
        ("ios", "10.9.0.0 255.255.0.0 Lo 1 10.0.0.2", {"dev": "Loopback1", "via": "10.0.0.2"}),
        ("eos", "vrf A 10.9.0.0/16 10.0.0.2", {"via": "10.0.0.2", "vrf": "A", "recursive": True}),
        ("frr", "10.9.0.0/16 10.0.0.2 eth3 20", {"via": "10.0.0.2", "dev": "eth3", "distance": 20}),
        ("frr", "10.9.0.0/16 192.0.2.1", {"via": "192.0.2.1", "recursive": True}),
    ],
)
def test_static_routes(platform, line, route):
    spec = spec_of(platform, f"interface Loopback1\n ip address 10.0.0.1/24\nip route {line}\n")
    assert (spec["routes"], listed(spec)) == ([{"prefix": "10.9.0.0/16", **route}], [])


def test_a_catalyst_switch():
    spec = spec_of(
        "ios",
        """
        interface range Gi1/0/1 - 2
         channel-group 1 mode active
        interface Port-channel1
         switchport mode trunk
         switchport trunk native vlan 99
         switchport trunk allowed vlan 10,20
         switchport trunk allowed vlan add 99
         switchport trunk allowed vlan remove 20
        interface Gi1/0/3
        interface Vlan10
         ip address 10.0.10.2 255.255.255.0
        ip default-gateway 10.0.10.1
        """,
    )
    ports = named(spec["interfaces"])
    assert ports["Port-channel1"]["members"] == ["GigabitEthernet1/0/1", "GigabitEthernet1/0/2"]
    trunk = {"mode": "trunk", "trunk_vlans": "10,99", "native_vlan": 99}
    assert ports["Port-channel1"]["vlan"] == trunk
    assert ports["GigabitEthernet1/0/3"]["vlan"] == {"mode": "access"}
    assert not spec["forwarding"]["ipv4"]
    assert spec["routes"] == [{"prefix": "0.0.0.0/0", "via": "10.0.10.1"}]


def test_eos_switches_by_default_and_trunks_only_the_vlans_that_it_may():
    spec = spec_of(
        "eos",
        """
        vlan 10,20
        vlan 4094
           trunk group MLAG
        interface Ethernet1
           switchport mode trunk
        interface Ethernet2
           ip address 10.0.0.1/24
        interface Vlan10
           vrf A
           ip address 10.0.10.2/24
           ip virtual-router address 10.0.10.1
        """,
    )
    ports = named(spec["interfaces"])
    assert ports["Ethernet1"]["vlan"]["trunk_vlans"] == "1,10,20"
    assert "ipv4" not in ports["Ethernet2"] and "not applied" in listed(spec)[0]
    anycast = {"ip": "10.0.10.1", "prefix_length": 24, "anycast": True}
    assert ports["Vlan10"]["ipv4"] == {"addresses": ["10.0.10.2/24", anycast], "forwarding": False}
    assert not spec["forwarding"]["ipv4"]


@pytest.mark.parametrize(
    ("lines", "protocol"),
    [
        (" standby 5 ip 10.0.0.1\n standby 5 priority 110\n standby 5 preempt", "hsrp"),
        (" vrrp 5 priority 110\n vrrp 5 ip 10.0.0.1", "vrrp"),
        (" vrrp 5 address-family ipv4\n  priority 110\n  address 10.0.0.1 primary", "vrrp"),
    ],
)
def test_virtual_addresses(lines, protocol):
    spec = spec_of("ios", f"interface Gi0/0\n ip address 10.0.0.2 255.255.255.0\n{lines}")
    virtual = {"ip": "10.0.0.1", "protocol": protocol, "group": 5, "priority": 110}
    assert (spec["interfaces"][0]["ipv4"]["virtual_addresses"], listed(spec)) == ([virtual], [])


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("5 permit 10.0.0.1", {"src": "10.0.0.1"}),
        ("5 permit 10.0.0.0 0.255.0.255 log", {"src": "10.0.0.0 0.255.0.255"}),
        ("101 permit ip any host 10.0.0.1", {"dst": "10.0.0.1"}),
        ("101 permit udp any gt 1023 any", {"protocol": 17, "src_ports": ["1024-65535"]}),
        ("101 permit tcp any any neq ssh", {"protocol": 6, "dst_ports": ["0-21", "23-65535"]}),
        ("101 permit tcp any any eq www 443", {"protocol": 6, "dst_ports": ["80-80", "443-443"]}),
        ("101 permit tcp any any established", {"protocol": 6, "established": True}),
        ("101 permit icmp any any echo-reply", {"protocol": 1, "icmp_type": 0}),
    ],
)
def test_access_list_entries(line, entry):
    [access_list] = spec_of("ios", f"access-list {line}")["access_lists"]
    assert access_list["entries"] == [{"action": "permit", **entry}]


def test_entries_go_by_their_numbers_and_one_that_is_not_understood_keeps_its_place():
    text = (
        "ip access-list X\n 20 deny ip any any\n 10 permit ip any any dscp ef\n 5 deny tcp any any"
    )
    spec = spec_of("eos", text)
    assert [entry["seq"] for entry in spec["access_lists"][0]["entries"]] == [5, 20]
    assert listed(spec) == [
        "ip access-list X > 10 permit ip any any dscp ef (entry 2) (the rest of X is #ce3dab423005)"
    ]


@pytest.mark.parametrize(
    ("platform", "entries"), [("ios", []), ("frr", []), ("eos", [{"action": "permit"}])]
)
def test_a_route_map_that_is_not_defined(platform, entries):
    spec = spec_of(platform, f"{PEER} neighbor 10.0.0.2 route-map GONE in")
    assert spec["route_maps"] == [{"name": "GONE", "entries": entries}]
    assert "GONE is not defined" in listed(spec)[0]


def test_an_access_list_that_is_not_defined_permits_everything():
    spec = spec_of("ios", "interface Gi0/0\n ip access-group 7 in")
    assert spec["access_lists"] == [{"name": "7", "entries": [{"action": "permit"}]}]


def test_route_maps_and_their_lists():
    spec = spec_of(
        "frr",
        """
        access-list OLD seq 5 permit 10.0.0.0/8
        ip prefix-list P seq 5 permit 10.0.0.0/8 ge 24
        bgp community-list standard C seq 5 permit 65537 no-export
        bgp as-path access-list A seq 5 deny _2$
        route-map M permit 20
         match ip address OLD
         match as-path A
         set community 1:2 additive
         on-match next
        route-map M deny 10
         match ip address prefix-list P
         match community C
        """,
    )
    first, second = spec["route_maps"][0]["entries"]
    assert first["match"] == {"prefix_lists": ["P"], "community_lists": ["C"]}
    assert (second["set"], second["continue"]) == ({"add_communities": ["1:2"]}, True)
    assert named(spec["prefix_lists"])["access-list:OLD"]["entries"][0]["le"] == 32
    assert spec["community_lists"][0]["entries"][0]["communities"] == ["1:1", "no-export"]
    assert listed(spec) == []


def test_no_takes_back_an_earlier_line():
    spec = spec_of(
        "ios",
        """
        no access-list 1
        ip route 10.1.0.0 255.255.0.0 Null0
        ip route 10.2.0.0 255.255.0.0 Null0
        router ospf 1
         network 10.0.0.0 0.0.0.255 area 0
        interface Gi0/0
         shutdown
         no shutdown
        no ip route 10.1.0.0 255.255.0.0
        no router ospf 1
        no ip nat service sip
        """,
    )
    assert [route["prefix"] for route in spec["routes"]] == ["10.2.0.0/16"]
    assert "routing" not in spec and "enabled" not in spec["interfaces"][0]
    assert listed(spec) == ["no ip nat service sip"]


def test_a_section_that_is_not_modelled_keeps_its_lines_without_indentation_too():
    lines = [
        *("router ospf 1", "router rip", "redistribute static"),
        *("router bgp 1", "no bgp default ipv4-unicast", "neighbor 10.0.0.2 remote-as 2"),
        *("address-family vpnv4", "neighbor 10.0.0.2 activate", "exit-address-family"),
        "network 10.0.0.0",
    ]
    spec = spec_of("ios", "\n".join(lines))
    ospf, bgp = spec["routing"].values()
    assert not ospf["redistribute"] and not bgp["neighbors"][0]["ipv4"]["enabled"]
    assert bgp["networks"] == [{"prefix": "10.0.0.0/8"}]
    assert listed(spec)[1::2] == [
        "router rip > redistribute static",
        "router bgp 1 > address-family vpnv4 > neighbor 10.0.0.2 activate",
    ]


def test_a_value_that_the_schema_refuses_costs_only_its_line():
    spec = spec_of("ios", "interface Gi0/0\n mtu 7\n ip address 10.0.0.1 255.255.255.0")
    assert listed(spec) == ["interface GigabitEthernet0/0 > mtu 7"]
    assert spec["interfaces"][0]["ipv4"]["addresses"] == ["10.0.0.1/24"]


def test_a_line_that_is_not_understood_changes_with_the_lists_that_it_uses():
    def policy_routing(network):
        return listed(
            spec_of(
                "ios",
                f"interface Gi0/0\n ip policy route-map PBR\naccess-list 1 permit {network}\n"
                "route-map PBR permit 10\n match ip address 1\n",
            )
        )

    assert policy_routing("10.0.0.1") == policy_routing("10.0.0.1") != policy_routing("10.0.0.2")


def test_the_frr_configuration_that_is_kept_closes_its_sections_and_has_no_secret():
    text = """
        vrf red
        exit-vrf
        ip route 10.0.0.0/8 blackhole
        route-map PASS permit 10
        interface eth0
         ip ospf authentication message-digest
         ip ospf message-digest-key 1 md5 Word
         ip ospf hello-interval 1
        """
    assert spec_of("frr", text)["configuration"]["frr_conf"].split("\n") == [
        *("vrf red", "exit", "ip route 10.0.0.0/8 blackhole", "route-map PASS permit 10", "exit"),
        *("interface eth0", " ip ospf hello-interval 1", ""),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"vlan 5\n name {'Long name ' * 4}", "cut to 32 characters"),
        ("hostname a+b", "the device is called a-b"),
        ("route-map A\n match source-protocol ospf 7", "any process"),
        (
            "interface Dialer1\n ip address 10.0.0.1/30\n ip ospf 1 area 0\nrouter ospf 1",
            "takes it to have 1 Gbit/s",
        ),
    ],
)
def test_what_is_cut_or_assumed_is_said(text, said):
    [entry] = listed(spec_of("ios", text))
    assert said in entry
