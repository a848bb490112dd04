"""LP001 and LP002."""

import pytest

from tests.network.impact.college import (
    CORE_LINK,
    UPLINK_1,
    UPLINK_2,
    add_uplink,
    bridged,
    host,
    ipv4,
    plug_in,
    svi,
    uplink,
)
from tests.network.inventory.builder import access, cable, device, document, port, trunk


def test_vlan_dropped_from_both_ends_of_a_trunk(net):
    net.drop_vlan(10, *UPLINK_1)
    assert net.findings() == [
        "LP001 dropping VLAN 10 from east-acc-1:up and east-dist:down1 cuts 1 host off from "
        "its gateway 10.1.10.1: east-desk-1"
    ]


def test_both_ends_of_an_uplink_shut(net):
    net.shut(*UPLINK_1)
    [finding] = (impact := net.impact()).findings
    assert finding.message == (
        "shutting east-acc-1:up and east-dist:down1 cuts 3 devices (2 hosts and 1 switch) off "
        "from their gateway: east-desk-1, east-srv and east-acc-1"
    )
    assert (finding.severity, finding.place.file) == ("error", "east/switches.yaml")
    assert finding.place.path[-1] == "enabled"
    assert impact.cut_off == {"east/hosts/east-desk-1", "east/hosts/east-srv", "east/east-acc-1"}


def test_only_uplink_removed(net):
    net.remove("east-core")
    assert net.findings() == [
        "LP001 removing cable east-core (east-dist:up to east-rtr:down) cuts 4 devices (3 hosts "
        "and 1 switch) off from their gateway 10.1.0.1 or the rest of the network: east-desk-1, "
        "east-desk-2, east-srv and east-dist"
    ]


def test_cables_swapped_into_the_wrong_vlans(net):
    net.swap("east-acc-1:p1", "east-acc-1:p2")
    desk, server = net.findings()
    assert "now east-acc-1:p2 in VLAN 20 to east-desk-1:eth0" in desk
    assert desk.endswith("its gateway 10.1.10.1: east-desk-1")
    assert server.endswith("its gateway 10.1.20.1: east-srv")


HARMFUL = {
    "moving east-acc-2:p1 from VLAN 10 to VLAN 20": (
        lambda net: net.port("east-acc-2:p1").update(vlan=access(20)),
        "east-desk-2",
    ),
    "dropping VLAN 99 from east-dist:down2": (
        lambda net: net.drop_vlan(99, "east-dist:down2"),
        "east-acc-2",
    ),
    "removing cable east-patch-2": (lambda net: net.remove("east-patch-2"), "east-desk-2"),
    "removing switch east-acc-2": (lambda net: net.retire("east-acc-2"), "east-desk-2"),
    "shutting east-dist:vlan20": (lambda net: net.shut("east-dist:vlan20"), "east-srv"),
    "removing east-dist:vlan20": (lambda net: net.remove_port("east-dist:vlan20"), "east-srv"),
    "moving east-dist:vlan20 from VLAN 20 to VLAN 30": (
        lambda net: net.port("east-dist:vlan20").update(vlan=access(30)),
        "east-srv",
    ),
    "moving east-dist:vlan20 from the global table to VRF mgmt": (
        lambda net: net.port("east-dist:vlan20").update(vrf="mgmt"),
        "east-srv",
    ),
    "disabling IPv4 on east-dist:vlan20": (
        lambda net: net.port("east-dist:vlan20")["ipv4"].update(enabled=False),
        "east-srv",
    ),
    "turning off forwarding on east-dist": (
        lambda net: net.port("east-dist:vlan20")["ipv4"].update(forwarding=False),
        "east-srv",
    ),
    "readdressing east-dist:vlan20 from 10.1.20.1/24 to 10.1.20.1/29": (
        lambda net: net.port("east-dist:vlan20").update(ipv4=ipv4("10.1.20.1/29")),
        "east-srv",
    ),
    "readdressing east-srv:eth0 from 10.1.20.11/24 to 10.1.2.11/24": (
        lambda net: net.port("east-srv:eth0").update(ipv4=ipv4("10.1.2.11/24")),
        "east-srv",
    ),
    "changing the gateway of east-desk-1:eth0 from 10.1.10.1 to 10.1.10.254": (
        lambda net: net.port("east-desk-1:eth0")["ipv4"].update(gateway="10.1.10.254"),
        "east-desk-1",
    ),
    "changing the gateway of east-desk-1:eth0 from 10.1.10.1 to 10.1.10.52": (
        lambda net: net.port("east-desk-1:eth0")["ipv4"].update(gateway="10.1.10.52"),
        "east-desk-1",
    ),
    "removing the gateway 10.1.10.1 of east-desk-1:eth0": (
        lambda net: net.port("east-desk-1:eth0")["ipv4"].pop("gateway"),
        "east-desk-1",
    ),
    "taking east-acc-1:p2 out of its bridge": (
        lambda net: net.port("east-acc-1:br0")["members"].remove("p2"),
        "east-srv",
    ),
}


@pytest.mark.parametrize("cause", HARMFUL)
def test_an_outage_names_its_cause_and_its_victim(net, cause):
    edit, victim = HARMFUL[cause]
    edit(net)
    [finding] = net.findings()
    assert finding.startswith(f"LP001 {cause}")
    assert finding.endswith(f": {victim}")


def add_rack(net):
    net.add_port("east-dist", uplink("rack"))
    net.add(device("leaf", uplink("up")), cable("leaf:up", "east-dist:rack"))
    for number in range(30):
        net.add(host(f"node{number}", f"10.1.20.{100 + number}/24", "10.1.20.1"))
        plug_in(net, f"node{number}:eth0", "leaf", 20)


def move_desk_to_the_server_vlan(net):
    net.replug("east-acc-2:p1", "east-acc-2:p2")
    net.port("east-desk-2:eth0")["ipv4"] = ipv4("10.1.20.52/24", "10.1.20.1")


def replace_uplink(net):
    add_uplink(net, "east-acc-1")
    net.remove("east-uplink-1")


def replace_distribution_switch(net):
    net.spec("east-dist")["model"] = "newer"
    for old, new in (("east-dist", "agg"), ("down1", "xe1"), ("down2", "xe2"), ("vlan10", "irb10")):
        net.replace_text(old, new)


def split_subnet(net):
    net.port("east-dist:vlan10")["ipv4"] = ipv4("10.1.10.1/25")
    net.port("east-desk-1:eth0")["ipv4"] = ipv4("10.1.10.51/25", "10.1.10.1")
    net.add_port("east-dist", svi(30, "10.1.10.129/25"))
    net.port("east-desk-2:eth0")["ipv4"] = ipv4("10.1.10.152/25", "10.1.10.129")
    net.port("east-acc-2:p1")["vlan"] = access(30)


def insert_patch_panel(net):
    net.replug("east-acc-1:up", "panel:front/1")
    net.add(
        document("patchpanel", "panel", ports=2), cable("panel:rear/1", "east-acc-1:up", "a-tie")
    )


HARMLESS = {
    "retire a host with its cable": lambda net: net.retire("east-desk-2"),
    "retire a switch with its host": lambda net: net.retire("east-acc-2", "east-desk-2"),
    "add a rack": add_rack,
    "add a second uplink": lambda net: add_uplink(net, "east-acc-1"),
    "replace an uplink": replace_uplink,
    "replace a switch": replace_distribution_switch,
    "insert a patch panel": insert_patch_panel,
    "prune a VLAN that nobody behind the trunk uses": lambda net: net.drop_vlan(20, *UPLINK_2),
    "shut a spare port": lambda net: net.shut("east-acc-2:p2"),
    "move a server to another switch": lambda net: net.replug("east-acc-1:p2", "east-acc-2:p2"),
    "swap two desks": lambda net: net.swap("east-acc-1:p1", "east-acc-2:p1"),
    "swap two uplinks": lambda net: net.swap(UPLINK_1[0], UPLINK_2[0]),
    "move a desk to another VLAN and subnet": move_desk_to_the_server_vlan,
    "renumber a subnet": lambda net: net.replace_text("10.1.10.", "10.1.11."),
    "widen a subnet": lambda net: net.port("east-dist:vlan10").update(ipv4=ipv4("10.1.10.1/23")),
    "split a subnet": split_subnet,
    "put a desk on DHCP": lambda net: net.port("east-desk-1:eth0").pop("ipv4"),
    "allow every VLAN": lambda net: net.port(UPLINK_1[0])["vlan"].update(trunk_vlans="all"),
    "rename a switch": lambda net: net.replace_text("east-acc-1", "library"),
    "rename a router": lambda net: net.replace_text("mid-rtr", "hub"),
    "rename an interface": lambda net: net.replace_text("eth0", "eno1"),
    "rename a VRF": lambda net: net.replace_text("mgmt", "oam"),
    "move a folder": lambda net: net.move_folder("east/", "campus/east/"),
    "change an MTU": lambda net: net.port("east-srv:eth0").update(mtu=9000),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes(net, name):
    HARMLESS[name](net)
    assert net.findings() == []


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_neither_hides_an_outage_nor_takes_the_blame(net, name):
    net.drop_vlan(10, "west-dist:down1")
    HARMLESS[name](net)
    [finding] = net.findings()
    assert finding.startswith("LP001 dropping VLAN 10 from west-dist:")
    assert finding.endswith(": west-desk-1")


def test_a_host_that_was_cut_off_already_is_an_old_problem(net):
    net.drop_vlan(10, *UPLINK_2)
    net.commit()
    net.remove("east-patch-2")
    assert net.findings() == []


def test_mending_one_of_two_stranded_hosts_is_not_blamed_for_the_other(net):
    net.add(host("kiosk", "10.1.10.60/24"))
    plug_in(net, "kiosk:eth0", "east-acc-2", 10)
    net.drop_vlan(10, *UPLINK_2)
    net.commit()
    net.remove("to-kiosk-eth0")
    net.add_port("east-acc-1", port("p3", vlan=access(10)))
    net.add(cable("kiosk:eth0", "east-acc-1:p3"))
    assert net.findings() == []


def test_a_renamed_host_is_still_a_victim(net):
    net.replace_text("east-desk-2", "reception")
    net.drop_vlan(10, *UPLINK_2)
    assert net.impact().cut_off == {"east/hosts/reception"}


def test_a_host_retired_behind_the_cut_is_not_a_cause(net):
    net.retire("east-srv")
    net.shut(*UPLINK_1)
    [finding] = net.findings()
    assert "east-srv" not in finding


def test_both_of_two_uplinks_are_named(net):
    add_uplink(net, "east-acc-2")
    net.commit()
    net.shut("east-acc-2:up", "east-acc-2:up2")
    [finding] = net.findings()
    assert finding.startswith("LP001 shutting east-acc-2:up and east-acc-2:up2 cuts 2 devices")


def test_ipv6_alone_can_be_lost(net):
    net.port("east-dist:vlan20")["ipv6"] = ["2001:db8::1/64"]
    net.port("east-srv:eth0")["ipv6"] = ["2001:db8::11/64"]
    net.commit()
    del net.port("east-dist:vlan20")["ipv6"]
    [finding] = net.findings()
    assert finding.endswith("its gateway 2001:db8::1 over IPv6: east-srv")
    net.port("east-srv:eth0")["ipv6"] = {"enabled": False, "addresses": ["2001:db8::11/64"]}
    assert net.findings() == []


@pytest.mark.parametrize("switches", [2, 31])
def test_one_template_line_is_one_finding(net, switches):
    interfaces = bridged(uplink("up"), port("p1", vlan=access(10)))
    net.add(document("template", "closet", interfaces=interfaces), file="templates.yaml")
    for n in range(switches):
        net.add_port("east-dist", uplink(f"closet{n}"))
        net.add(
            document("switch", f"sw{n}", from_="closet"), host(f"pc{n}", f"10.1.10.{100 + n}/24")
        )
        net.add(cable(f"sw{n}:up", f"east-dist:closet{n}"), cable(f"sw{n}:p1", f"pc{n}:eth0"))
    net.commit()
    net.port("closet:up")["vlan"] = trunk(20, 99)
    [finding] = (impact := net.impact()).findings
    assert f"cuts {switches} hosts off" in finding.message
    assert finding.place.file == "templates.yaml"
    assert len(impact.cut_off) == switches
    assert len(finding.message) < 400


def test_one_edit_made_on_every_switch_is_one_finding(net):
    net.drop_vlan(10, *(f"{site}-acc-{n}:up" for site in ("east", "mid", "west") for n in (1, 2)))
    [finding] = net.findings()
    assert "and 2 more cuts 6 hosts off" in finding


def test_gateway_renumbered(net):
    net.port("east-dist:vlan10")["ipv4"] = ipv4("10.1.10.254/24")
    assert net.findings() == [
        "LP002 renumbering east-dist:vlan10 from 10.1.10.1 to 10.1.10.254 leaves 2 hosts without "
        "the gateway 10.1.10.1: east-desk-1 and east-desk-2"
    ]


def test_gateway_removed(net):
    del net.port("east-dist:vlan10")["ipv4"]
    assert net.findings()[-1] == (
        "LP002 removing 10.1.10.1 from east-dist:vlan10 leaves 2 hosts without the gateway "
        "10.1.10.1: east-desk-1 and east-desk-2"
    )


def test_only_those_left_behind_by_a_renumbering_are_named(net):
    net.port("east-dist:vlan10")["ipv4"] = ipv4("10.1.10.254/24")
    net.port("east-desk-1:eth0")["ipv4"]["gateway"] = "10.1.10.254"
    assert net.impact().cut_off == {"east/hosts/east-desk-2"}


def test_next_hop_renumbered(net):
    net.spec("east-rtr")["routes"] = [{"prefix": "10.1.0.0/16", "via": "10.1.0.2"}]
    net.commit()
    net.port(CORE_LINK[0])["ipv4"] = ipv4("10.1.0.1/29")
    net.port(CORE_LINK[1])["ipv4"] = ipv4("10.1.0.3/29")
    [finding] = net.findings()
    assert finding.startswith("LP002 renumbering east-dist:up from 10.1.0.2 to 10.1.0.3")
    assert finding.endswith("1 router without the next hop 10.1.0.2: east-rtr")


def test_link_local_gateway_renumbered(net):
    net.port("east-dist:vlan10")["ipv6"] = ["2001:db8::1/64", "fe80::1/64"]
    net.port("east-desk-1:eth0")["ipv6"] = {"addresses": ["2001:db8::5/64"], "gateway": "fe80::1"}
    net.commit()
    net.port("east-dist:vlan10")["ipv6"][1] = "fe80::2/64"
    assert net.findings() == [
        "LP002 removing fe80::1 from east-dist:vlan10 leaves 1 host without the gateway fe80::1: "
        "east-desk-1"
    ]


def test_a_gateway_may_move_to_another_device(net):
    net.port("east-dist:vlan10")["ipv4"] = ipv4("10.1.10.2/24")
    net.add(device("firewall", port("lan", ipv4=ipv4("10.1.10.1/24")), kind="firewall"))
    plug_in(net, "firewall:lan", "east-dist", 10)
    assert net.findings() == []


def test_retiring_a_host_that_is_somebody_s_next_hop(net):
    net.spec("east-dist")["routes"].append({"prefix": "192.168.0.0/16", "via": "10.1.20.11"})
    net.commit()
    net.retire("east-srv")
    assert net.findings() == [
        "LP002 removing server east-srv leaves 1 switch without the next hop 10.1.20.11: east-dist"
    ]


def test_a_newcomer_that_captures_the_name_in_an_untouched_cable(net):
    net.add(host("east-desk-2"), file="east/twin.yaml")
    assert net.impact().cut_off == {"east/hosts/east-desk-2"}
