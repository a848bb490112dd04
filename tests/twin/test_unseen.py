"""Edits that a twin would not show, and links that lead outside with no next hop."""

import pytest

from labproof_landscape.twin.design import design
from tests.twin.networks import Net, probe, twin_of, two_ways

OSPF = "interface main\n ip ospf area 0\n{}interface backup\n ip ospf area 0\n{}router ospf\n"
HELLO = " ip ospf hello-interval 3\n"


def covers(base, head, device, field):
    return design(head.load(), base=base.load())[1].covers(device, field)


def with_own_config(text):
    net = two_ways()
    net.spec("r1")["routing"] = {"ospf": {"interfaces": ["main", "backup"]}}
    net.spec("r1")["configuration"] = {"frr_conf": text}
    return net


@pytest.mark.parametrize(
    ("text", "is_covered"),
    [
        (OSPF.format(HELLO, " ip ospf cost 5\n"), True),
        (OSPF.format(HELLO, "") + "no ip forwarding\n", False),
        (OSPF.format("", ""), False),
        (OSPF.format("", HELLO), False),
    ],
)
def test_an_edit_of_a_line_that_the_twin_overrides_is_not_covered(text, is_covered):
    sides = with_own_config(OSPF.format(HELLO, "")), with_own_config(text)
    assert covers(*sides, "r1", "spec.configuration.frr_conf") == is_covered


def test_an_own_config_has_the_short_timers_before_ospf_starts():
    lines = design(with_own_config(OSPF.format("", "")).load())[0].stacks["r1"].frr_conf
    assert lines.index("dead-interval") < lines.index("ip ospf area 0")


@pytest.mark.parametrize(("groups", "is_covered"), [((2, 2), True), ((1, 2), False)])
def test_routers_that_part_into_two_groups_are_not_covered(groups, is_covered):
    def pair(*groups):
        net = Net()
        for number, group in enumerate(groups, 2):
            shared = [{"ip": "10.1.0.1", "protocol": "vrrp", "group": group}]
            net.device("router", f"r{number}")
            ipv4 = {"addresses": [f"10.1.0.{number}/24"], "virtual_addresses": shared}
            net.port(f"r{number}:lan", ipv4=ipv4)
        net.cable("r2:lan", "r3:lan")
        return net

    field = "spec.interfaces[name=lan].ipv4.virtual_addresses"
    assert covers(pair(1, 1), pair(*groups), "r3", field) == is_covered


@pytest.mark.parametrize("address", ["10.2.0.10", "127.0.0.1", "10.2.0.99"])
def test_a_service_that_moves_out_of_reach_is_not_covered(address):
    head = two_ways()
    head.spec("right")["services"][0]["address"] = address
    assert covers(two_ways(), head, "right", "spec.services") == (address == "10.2.0.10")


async def test_a_route_with_no_next_hop_leads_outside():
    net = Net()
    nat = [{"type": "masquerade", "src": "10.1.0.0/24"}]
    routes = [{"prefix": prefix, "dev": "ppp0"} for prefix in ("0.0.0.0/0", "::/0")]
    net.device("router", "r1", routes=routes, firewall={"default_forward": "accept", "nat": nat})
    net.port("r1:ppp0", "203.0.113.7/32", ipv6=["2001:db8:f::7/64"])
    net.lan("r1", "10.1.0", "hidden")
    net.lan("r1", "10.2.0", "exposed")
    net.lan6("r1", "2001:db8:1", "six")
    async with twin_of(net) as twin:
        assert (await probe(twin, "hidden", "198.51.100.99")).delivered
        assert (await probe(twin, "six", "2001:db8:99::1")).delivered
        assert "no NAT hides" in (await probe(twin, "exposed", "198.51.100.99")).reason
