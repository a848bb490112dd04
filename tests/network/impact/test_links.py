"""Each way that a broadcast domain is carried: what breaks it, and what does not."""

import pytest

from tests.network.impact.college import ROUTES, bonded_host, bridged, host, ipv4, plug_in, svi
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import access, cable, device, document, port, trunk


def cut_off(net):
    return {name.rpartition("/")[2] for name in net.impact().cut_off}


@pytest.fixture
def office():
    """A router on a stick, with a host in each of two VLANs."""
    stick = port("lan", vlan=trunk(10, 20))
    return Draft(
        device(
            "rtr",
            stick,
            svi(10, "10.0.10.1/24", "lan"),
            svi(20, "10.0.20.1/24", "lan"),
            kind="router",
        ),
        device(
            "sw",
            port("up", vlan=trunk(10, 20)),
            port("a", vlan=access(10)),
            port("b", vlan=access(20)),
        ),
        host("a", "10.0.10.5/24"),
        host("b", "10.0.20.5/24"),
        cable("rtr:lan", "sw:up"),
        cable("a:eth0", "sw:a"),
        cable("b:eth0", "sw:b"),
    )


def test_a_sub_interface_needs_its_vlan_tagged_at_the_far_end(office):
    office.port("sw:up")["vlan"] = trunk(10, 20, native=20)
    assert cut_off(office) == {"b"}


def test_a_sub_interface_may_be_the_native_vlan(office):
    for label in ("sw:up", "rtr:lan"):
        office.port(label)["vlan"] = trunk(10, 20, native=20)
    assert office.findings() == []


def test_shutting_a_parent_shuts_its_sub_interfaces(office):
    office.shut("rtr:lan")
    [finding] = office.findings()
    assert finding.startswith("LP001 shutting rtr:lan cuts 2 hosts off")


def test_retiring_the_only_router_is_an_outage(office):
    office.retire("rtr")
    assert cut_off(office) == {"a", "b"}


def test_retiring_every_host_is_not(office):
    office.retire("a", "b")
    assert office.findings() == []


def test_a_host_without_an_address_needs_a_vlan_that_leads_somewhere(office):
    del office.port("a:eth0")["ipv4"]
    office.commit()
    office.port("sw:a")["vlan"] = access(20)
    assert cut_off(office) == set()
    office.port("sw:a")["vlan"] = access(30)
    assert cut_off(office) == {"a"}


def test_without_a_router_the_host_that_was_moved_is_the_victim(office):
    office.retire("rtr")
    office.port("sw:b")["vlan"] = access(10)
    office.port("b:eth0")["ipv4"] = ipv4("10.0.10.6/24")
    office.commit()
    office.port("sw:a")["vlan"] = access(20)
    assert office.findings() == [
        "LP001 moving sw:a from VLAN 10 to VLAN 20 cuts 1 host off from its subnet 10.0.10.0/24: a"
    ]


def test_a_host_alone_on_its_subnet_can_still_be_unplugged(office):
    office.retire("rtr")
    office.commit()
    office.unplug("a:eth0")
    assert cut_off(office) == {"a"}


@pytest.mark.parametrize("kind", ["hub", "switch"])
def test_a_box_that_knows_no_vlans_passes_them_all(office, kind):
    office.add(device("box", port("in"), port("out"), kind=kind), cable("box:out", "sw:up"))
    office.cable_on("rtr:lan")["spec"]["endpoints"] = ["rtr:lan", "box:in"]
    assert cut_off(office) == set()
    office.commit()
    office.shut("box:in")
    assert cut_off(office) == {"a", "b"}


def test_a_lag_works_until_its_last_member_goes(office):
    office.add(bonded_host("db", "10.0.10.9/24"))
    office.spec("sw")["interfaces"] += [port("m0"), port("m1")]
    office.add_port("sw", port("po1", type="lag", members=["m0", "m1"], vlan=access(10)))
    office.add(cable("db:eth0", "sw:m0"), cable("db:eth1", "sw:m1"))
    office.commit()
    office.shut("sw:m0")
    assert [finding[:5] for finding in office.findings()] == ["LP003"]
    office.shut("sw:m1")
    assert cut_off(office) == {"db"}


def test_a_bond_does_not_bridge_the_switches_that_it_is_plugged_into(net):
    net.add(bonded_host("db", "10.1.10.9/24"))
    plug_in(net, "db:eth0", "east-acc-1", 10)
    plug_in(net, "db:eth1", "east-acc-2", 10)
    net.commit()
    net.drop_vlan(10, "east-acc-2:up")
    assert cut_off(net) == {"east-desk-2"}


def test_a_run_through_patch_panels(office):
    office.add(*(document("patchpanel", name, ports=4) for name in ("near", "far")))
    office.replug("sw:a", "near:front/1")
    office.add(cable("near:rear/1", "far:rear/1", "tie"), cable("far:front/1", "sw:a"))
    office.commit()
    office.spec("far")["couplers"] = {1: 2, 2: 1}
    assert office.findings()[0].startswith("LP001 rewiring patch panel far cuts 1 host off")
    office.remove("tie")
    assert office.findings()[0].startswith("LP001 removing cable tie (")


def test_an_adapter_is_a_port_of_its_host(office):
    upstream = {"name": "usb0", "type": "usb", "attached_to": "laptop"}
    nic = port("eth", ipv4=ipv4("10.0.10.7/24"))
    office.add(device("laptop", port("wlan", type="wifi", enabled=False), kind="computer"))
    office.add(document("adapter", "dongle", upstream=upstream, interfaces=[nic]))
    plug_in(office, "dongle:eth", "sw", 10)
    office.commit()
    del office.spec("dongle")["upstream"]["attached_to"]
    assert office.findings() == [
        "LP001 detaching adapter dongle cuts 1 host off from the rest of the network: laptop"
    ]


def test_the_ssid_decides_a_wireless_client_s_vlan(office):
    networks = [{"ssid": "staff", "vlan": 10}, {"ssid": "guest", "vlan": 20}]
    station = {"role": "station", "bss": [{"ssid": "staff"}]}
    radio = port("wlan", type="wifi", wireless=station, ipv4=ipv4("10.0.10.8/24"))
    office.add_port("sw", port("air", type="wifi", wireless={"role": "ap", "bss": networks}))
    office.add(
        device("phone", radio, kind="computer"), cable("sw:air", "phone:wlan", medium="wireless")
    )
    office.commit()
    networks[1]["vlan"] = 30
    assert cut_off(office) == set()
    networks[0]["vlan"] = 20
    assert cut_off(office) == {"phone"}
    networks[0].update(vlan=10, ssid="renamed")
    assert cut_off(office) == {"phone"}


def test_a_container_reaches_the_network_through_its_host_s_bridge(office):
    inside = port("inside", peer="veth", netns="web", ipv4=ipv4("10.0.10.80/24"))
    interfaces = [*bridged(port("eth0"), port("veth", peer="inside")), inside]
    office.spec("a").update(interfaces=interfaces, netns=[{"name": "web"}])
    office.port("a:br0")["ipv4"] = ipv4("10.0.10.5/24")
    assert office.findings() == []
    office.commit()
    office.port("a:br0")["members"].remove("veth")
    assert office.findings()[0].startswith("LP001 taking a:veth out of its bridge cuts 1 host off")


def branch(name, number):
    """A router whose LAN is stretched over VXLAN, inside IPsec, to the other branch's."""
    router = device(
        f"{name}-rtr",
        port("wan", ipv4=ipv4(f"198.51.100.{4 * number + 2}/30")),
        port("ipsec", type="tunnel", parent="wan"),
        *bridged(port("lan"), port("vxlan", type="tunnel")),
        kind="router",
    )
    return [router, host(name, f"10.9.0.{number}/24"), cable(f"{name}:eth0", f"{name}-rtr:lan")]


@pytest.fixture
def branches():
    return Draft(
        *branch("left", 1),
        *branch("right", 2),
        document("tunnel", "vpn", type="ipsec", endpoints=["left-rtr:ipsec", "right-rtr:ipsec"]),
        document(
            "tunnel",
            "lan",
            type="vxlan",
            vni=9,
            over="vpn",
            endpoints=["left-rtr:vxlan", "right-rtr:vxlan"],
        ),
    )


def test_a_tunnel_over_an_undeclared_network_is_taken_to_be_up(branches):
    branches.remove("lan")
    [finding] = branches.findings()
    assert finding.startswith("LP001 removing tunnel lan cuts 1 host off from its subnet")


def test_a_tunnel_falls_with_the_one_that_it_runs_in(branches):
    branches.shut("left-rtr:ipsec")
    assert len(cut_off(branches) & {"left", "right"}) == 1


def test_a_tunnel_falls_with_its_underlay(branches):
    ports = (port(name, ipv4=ipv4(f"198.51.100.{n}/30")) for name, n in (("left", 5), ("right", 9)))
    branches.add(device("carrier", *ports, kind="router", forwarding=ROUTES))
    branches.add(
        cable("carrier:left", "left-rtr:wan"), cable("carrier:right", "right-rtr:wan", "line")
    )
    assert branches.findings() == []
    branches.commit()
    branches.remove("line")
    [finding] = branches.findings()
    assert finding.startswith("LP001 removing cable line")
    assert cut_off(branches) == {"right", "right-rtr"}


def test_a_router_needs_its_last_tunnel_although_the_underlay_is_routed(net):
    for number, site in enumerate(("east", "west"), 1):
        net.add_port(f"{site}-rtr", port("wg0", type="tunnel", ipv4=ipv4(f"10.99.0.{number}/24")))
    net.add(document("tunnel", "vpn", type="wireguard", endpoints=["east-rtr:wg0", "west-rtr:wg0"]))
    net.commit()
    net.remove("vpn")
    assert cut_off(net) == {"east-rtr", "west-rtr"}
    net.remove_port("east-rtr:wg0")
    net.remove_port("west-rtr:wg0")
    assert net.findings() == []
