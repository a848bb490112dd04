"""LP003 and LP006."""

import pytest

from tests.network.impact.college import UPLINK_1, add_uplink, bonded_host, host, ipv4, plug_in
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import access, cable, device, document, port


def test_opening_a_ring(net):
    net.remove("east-mid")
    [finding] = (impact := net.impact()).findings
    assert (finding.rule, finding.severity) == ("LP003", "warning")
    assert finding.message.startswith(
        "removing cable east-mid (east-rtr:next to mid-rtr:prev) makes router west-rtr, cable "
        "mid-west and cable west-east single points of failure for 10 devices (6 hosts, "
    )
    assert not impact.cut_off
    assert "east/hosts/east-srv" in impact.affected


def test_shutting_one_of_two_uplinks(net):
    add_uplink(net, "east-acc-1")
    net.commit()
    net.shut(*UPLINK_1)
    assert net.findings() == [
        "LP003 shutting east-acc-1:up and east-dist:down1 makes cable second-east-acc-1 a single "
        "point of failure for 3 devices (2 hosts and 1 switch): east-desk-1, east-srv and "
        "east-acc-1"
    ]


def test_leaving_a_vlan_on_one_of_two_uplinks(net):
    add_uplink(net, "east-acc-1")
    net.commit()
    net.drop_vlan(30, *UPLINK_1)
    assert net.findings() == []
    net.drop_vlan(20, *UPLINK_1)
    [finding] = net.findings()
    assert finding.endswith(
        "cable second-east-acc-1 a single point of failure for 1 host: east-srv"
    )


def test_one_of_three_uplinks_can_go(net):
    add_uplink(net, "east-acc-1")
    add_uplink(net, "east-acc-2", parent="east-acc-1")
    net.commit()
    net.remove("east-uplink-1")
    assert net.findings() == []


@pytest.fixture
def dual_homed(net):
    net.add(bonded_host("db", "10.1.20.9/24"))
    plug_in(net, "db:eth0", "east-acc-1", 20)
    plug_in(net, "db:eth1", "east-acc-2", 20)
    net.commit()
    return net


def test_both_links_of_a_server_moved_to_one_switch(dual_homed):
    dual_homed.replug("east-acc-1:db-eth0", "east-acc-2:p2")
    [finding] = dual_homed.findings()
    assert finding.startswith("LP003 moving cable to-db-eth0")
    assert "switch east-acc-2" in finding
    assert finding.endswith("for 1 host: db")


def test_a_second_link_to_a_switch_without_an_uplink_is_no_redundancy(dual_homed):
    dual_homed.drop_vlan(20, "east-acc-2:up")
    [finding] = dual_homed.findings()
    assert finding.startswith("LP003 dropping VLAN 20 from east-acc-2:up makes switch east-acc-1,")


def test_a_second_link_in_the_wrong_vlan_is_no_redundancy(dual_homed):
    dual_homed.port("east-acc-2:db-eth1")["vlan"] = access(10)
    [finding] = dual_homed.findings()
    assert finding.startswith("LP003 moving east-acc-2:db-eth1 from VLAN 20 to VLAN 10 makes")


def test_a_ring_is_opened_by_readdressing_one_end_of_a_link(net):
    net.port("east-rtr:next")["ipv4"] = ["172.16.9.1/30"]
    [finding] = net.findings()
    assert finding.startswith("LP003 readdressing east-rtr:next from 172.16.1.1/30 to")


def test_retiring_a_dual_homed_server(dual_homed):
    dual_homed.retire("db")
    assert dual_homed.findings() == []


def test_an_old_single_point_stays_old_when_it_is_renamed(net):
    net.remove("east-mid")
    net.commit()
    net.replace_text("mid-west", "long-haul")
    net.replace_text("west-rtr", "transit")
    net.replug("east-acc-1:p2", "east-acc-2:p2")
    assert net.findings() == []


@pytest.mark.parametrize("site", range(3))
def test_a_router_that_loses_a_host_loses_no_redundancy(site):
    spokes = (port(f"to{n}", ipv4=ipv4(f"172.16.{n}.1/30")) for n in range(3))
    star = Draft(device("hub", *spokes, kind="router"))
    for n in range(3):
        ports = port("wan", ipv4=ipv4(f"172.16.{n}.2/30")), port("lan", ipv4=ipv4(f"10.{n}.0.1/24"))
        star.add(device(f"r{n}", *ports, kind="router"), host(f"h{n}", f"10.{n}.0.9/24"))
        star.add(cable(f"hub:to{n}", f"r{n}:wan"), cable(f"r{n}:lan", f"h{n}:eth0"))
    star.commit()
    star.unplug(f"h{site}:eth0")
    assert [finding.rule for finding in star.impact().findings] == ["LP001"]


def test_a_site_that_outgrows_the_others_exposes_nobody(net):
    for number in range(40):
        net.add(host(f"node{number}", f"10.1.20.{100 + number}/24"))
        plug_in(net, f"node{number}:eth0", "east-acc-2", 20)
    net.replug("west-acc-1:p2", "west-acc-2:p2")
    assert net.findings() == []


def power(net, device, *pdus):
    outlet = 1 + [each["metadata"]["name"] for each in net.documents()].index(device)
    net.spec(device)["power"] = {"inputs": [f"{pdu}:{outlet}" for pdu in pdus]}


@pytest.fixture
def cluster(net):
    """One member of the quorum on each site."""
    net.add(*(document("pdu", f"pdu-{name}", outlets=99) for name in "abc"))
    for site in ("east", "mid", "west"):
        net[f"{site}-srv"]["metadata"]["labels"] = {"labproof/quorum": "etcd"}
    assert net.findings() == []
    net.commit()
    return net


def test_giving_up_a_second_feed(cluster):
    power(cluster, "east-srv", "pdu-a", "pdu-b")
    cluster.commit()
    power(cluster, "east-srv", "pdu-a")
    assert cluster.findings() == [
        "LP003 giving up a second power feed makes PDU pdu-a a single point of failure for 1 host: "
        "east-srv"
    ]


def move_mid_server_east(net, switch):
    net.unplug("mid-srv:eth0")
    net.port("mid-srv:eth0")["ipv4"] = ["10.1.20.12/24"]
    plug_in(net, "mid-srv:eth0", switch, 20)


def test_a_majority_moved_behind_one_switch_and_link(cluster):
    move_mid_server_east(cluster, "east-acc-2")
    assert cluster.findings() == [
        "LP006 the failure of any one of switch east-dist, router east-rtr and cable east-core "
        "would take down 2 of the 3 servers of quorum 'etcd': east-srv and mid-srv"
    ]


def test_only_the_new_shared_parts_are_named(cluster):
    move_mid_server_east(cluster, "east-acc-2")
    cluster.commit()
    cluster.replug("east-acc-1:p2", "east-acc-2:p2")
    [finding] = cluster.findings()
    assert "any one of switch east-acc-2 and cable east-uplink-2 would take down 2 of" in finding


def test_a_majority_on_one_pdu(cluster):
    power(cluster, "east-srv", "pdu-a")
    power(cluster, "mid-srv", "pdu-a", "pdu-b")
    assert cluster.findings() == []
    cluster.commit()
    power(cluster, "west-srv", "pdu-a")
    assert cluster.findings() == [
        "LP006 the failure of PDU pdu-a would take down 2 of the 3 servers of quorum 'etcd': "
        "east-srv and west-srv"
    ]


def test_a_pdu_takes_a_server_down_with_its_switch(cluster):
    power(cluster, "east-srv", "pdu-c")
    power(cluster, "mid-acc-1", "pdu-c")
    [finding] = cluster.findings()
    assert finding.startswith("LP006 the failure of PDU pdu-c would take down 2 of the 3")


def test_a_ring_that_is_opened_leaves_the_quorum_to_the_router_in_the_middle(cluster):
    cluster.remove("east-mid")
    assert cluster.findings()[-1].startswith("LP006 the failure of router west-rtr would")


def test_an_old_weakness_survives_new_names_and_unrelated_edits(cluster):
    move_mid_server_east(cluster, "east-acc-1")
    cluster.commit()
    cluster.replace_text("etcd", "consul")
    cluster.replace_text("east-acc-1", "library")
    cluster.retire("west-desk-1")
    assert cluster.findings() == []


def test_a_new_member_can_tip_the_balance(cluster):
    for number in (1, 2):
        labels = {"labels": {"labproof/quorum": "etcd"}}
        cluster.add(host(f"new{number}", f"10.1.20.2{number}/24", metadata=labels))
        plug_in(cluster, f"new{number}:eth0", "east-acc-2", 20)
    [finding] = cluster.findings()
    assert "would take down 3 of the 5 servers" in finding
