"""The model's sets of flows, its traces and its differences, against one packet at a time."""

import copy
import random
from ipaddress import ip_address
from itertools import permutations

import pytest

from labproof_network.forwarding.dataplane import Packet
from labproof_network.forwarding.dataplane.difference import flow_changes
from labproof_network.forwarding.dataplane.headers import every_flow
from labproof_network.forwarding.dataplane.packets import PacketSpace
from labproof_reviewer.network.impact.change import NetworkChange, Side
from tests.network.flows import reference
from tests.network.flows.random_networks import PORTS, ROUTERS, RandomSite, lan

HOSTS = {f"{lan(n)}.1{k}": f"h{n}{k}" for n in range(ROUTERS) for k in (1, 2)}
SERVICES = [("icmp", None), ("udp", 80), *(("tcp", port) for port in PORTS)]
PACKETS = [
    Packet(ip_address(a), ip_address(b), protocol, port, port and 40000)
    for a, b in permutations(HOSTS, 2)
    for protocol, port in SERVICES
]


def expected(documents):
    """Each packet with the hosts, other than its sender, for which it works."""
    model = reference.Reference(copy.deepcopy(documents))
    return {
        p: model.receivers(reference.Packet(*map(str, p[:3]), p.source_port or 0, p.port or 0))
        for p in PACKETS
    }


def receiver(packet, delivery):
    return HOSTS[str(ip_address(delivery) if delivery else packet.destination)]


def check(seed):
    rng = random.Random(seed)
    network = RandomSite(rng)
    before = expected(network.site.documents())
    for _ in range(rng.choice([1, 1, 2])):
        network.edit()
    after = expected(network.site.documents())
    change = NetworkChange(Side(network.site.base), Side(network.site.inventory()), {})
    planes, space = (change.before.dataplane(4), change.after.dataplane(4)), PacketSpace()

    working = planes[1].reach(every_flow(space) & space.box([((1, 1 << 32),)]), 0).working
    for packet, receivers in after.items():
        found = {
            receiver(packet, to.address) for to, each in working.items() if packet.header in each
        }
        assert found == receivers, (seed, packet)
    for packet in rng.sample(PACKETS, 12):
        sender = planes[1].endpoints.holders(*[int(packet.source)] * 2)[0]
        assert planes[1].trace_from(sender, packet).works == bool(after[packet]), (seed, packet)

    def changes(edited):
        found = {}
        for each in flow_changes(space, planes, change.node_after, edited):
            key = each.kind, each.delivery
            found[key] = found.get(key, space.nothing) | each.flows
        return found

    found = changes(change.touched)
    assert found == changes(None), f"the scope of seed {seed} leaves something out"
    lost = {(p, name) for p in PACKETS for name in before[p] - after[p] - {HOSTS[str(p.source)]}}
    stopped = {
        (packet, receiver(packet, delivery))
        for (kind, delivery), flows in found.items()
        for packet in PACKETS
        if kind == "stopped" and packet.header in flows
    }
    assert {(p, name) for p, name in stopped if name in before[p]} == lost, seed
    rules = {each.rule for each in network.site.impact().findings}
    assert not lost or rules & {"LP001", "LP002", "LP007", "LP008"}, seed
    return bool(lost)


@pytest.mark.parametrize("first", range(0, 30, 10))
def test_sets_traces_and_differences_agree_with_single_packets(first):
    assert {check(seed) for seed in range(first, first + 10)} == {True, False}
