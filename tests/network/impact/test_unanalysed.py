"""LP011."""

import pytest

from tests.network.inventory.builder import access, trunk
from tests.network.routing.lab import Lab
from tests.network.routing.test_bgp_routes import dispute_wheel


def found(lab):
    return [each.removeprefix("LP011 ") for each in lab.findings() if each.startswith("LP011")]


@pytest.fixture
def lab():
    lab = Lab("a b")
    lab.link("a", "b")
    lab.lan("sw", "", "pc")
    lab.port("sw:pc")["vlan"] = access(7)
    lab.add_port("a", {"name": "radio", "type": "wifi", "wireless": radio(1)})
    lab.add_port("b", {"name": "radio", "type": "wifi", "wireless": radio(6)})
    lab.cable_on("a:b")["spec"]["speed"] = "10Gbps"
    lab.stub("a", "203.0.113.2/30")
    lab.peer("a-b")
    provider = {"address": "203.0.113.1", "remote_asn": 64496, "description": "isp"}
    lab.bgp("a")["neighbors"].append(provider)
    lab.spec("b")["configuration"] = {"not_understood": ["ip pim sparse-mode", "mpls ip"]}
    lab.commit()
    return lab


def radio(channel):
    return {"role": "ap", "band": "2.4GHz", "channel": channel, "bss": [{"ssid": "staff"}]}


def test_one_field_edited_in_many_places_is_one_finding(lab):
    for name in "ab":
        lab.port(f"{name}:radio")["wireless"]["channel"] = 11
    assert found(lab) == [
        "changing 'channel' of a:radio and b:radio can affect traffic, and is not analysed"
    ]
    assert lab.impact().findings[0].path == ("spec", "interfaces", 2, "wireless", "channel")


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda lab: lab.cable_on("a:b")["spec"].update(speed="1Gbps"), "'speed'"),
        (
            lambda lab: lab.port("sw:pc")["vlan"].update(acceptable_frames="admit-all-frames"),
            "'acceptable_frames' of sw:pc",
        ),
        (
            lambda lab: lab.spec("a").update(
                routing_policy=[{"priority": 1, "dscp": 46, "action": "blackhole"}]
            ),
            "a policy rule on DSCP",
        ),
        (
            lambda lab: lab.named_list("a", "access_lists", "in", {"protocol": "vrrp"}),
            "an entry for vrrp in access list 'in' of a",
        ),
        (
            lambda lab: lab.spec("b")["configuration"]["not_understood"].pop(),
            "lines of b that were not understood, and so are not analysed: 'mpls ip'",
        ),
        (lambda lab: lab.spec("b")["configuration"]["not_understood"].reverse(), "their order"),
        (
            lambda lab: lab.spec("b")["configuration"].update(frr_conf="no ip forwarding"),
            "changing only 'frr_conf' of b can affect traffic",
        ),
        (
            lambda lab: lab.bgp("b", networks=[]),
            "a stops announcing 10.255.0.2/32 to its BGP neighbour 203.0.113.1",
        ),
        (lambda lab: lab.route_map("a", "isp", "in", {}), "changes its settings or policy for"),
        (lambda lab: lab.neighbor("a", "isp").update(shutdown=True), "loses the session with"),
    ],
)
def test_what_is_not_analysed_is_named(lab, edit, words):
    edit(lab)
    [finding] = found(lab)
    assert words in finding


@pytest.mark.parametrize(
    "edit",
    [
        lambda lab: lab.cable_on("a:b")["spec"].update(speed="100Gbps", label="new"),
        lambda lab: lab.port("sw:pc").update(vlan=trunk(8, native=7)),
        lambda lab: lab.neighbor("a", "isp").update(description="provider"),
        lambda lab: lab.spec("b")["configuration"].update(frr_conf="hostname b"),
        lambda lab: lab.spec("a")["interfaces"].reverse(),
        lambda lab: lab.retire("pc"),
    ],
)
def test_what_is_analysed_or_harmless_is_not(lab, edit):
    edit(lab)
    assert found(lab) == []


def test_routing_that_does_not_converge_is_said():
    lab = dispute_wheel()
    entry = lab.spec("a")["route_maps"][0]["entries"][0]
    entry["set"]["local_preference"] = 50
    lab.commit()
    entry["set"]["local_preference"] = 200
    [finding] = found(lab)
    assert finding.startswith("routing does not converge")
