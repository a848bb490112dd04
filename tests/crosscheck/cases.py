"""What a seed stands for: a network, an edit of it, and the flows to probe on both."""

import random
from itertools import permutations, product
from typing import NamedTuple

from labproof.twins import Flow
from tests.crosscheck.edits import edit
from tests.crosscheck.filters import FORWARDED_PORT, add_filters
from tests.crosscheck.routing import add_routing
from tests.crosscheck.topology import FAR_AWAY, UNLISTED, Topology, loopback

_SERVICES = [("icmp", None), ("tcp", 22), ("tcp", 443), ("udp", 53)]


class Case(NamedTuple):
    """`hosts` are the addresses of declared hosts, and `endpoints` adds those of stand-ins."""

    seed: int
    base: str
    head: str
    edit: str
    flows: list[Flow]
    hosts: set[str]
    endpoints: set[str]


def case_of(seed):
    net = Topology(random.Random(seed))
    add_routing(net)
    add_filters(net)
    base, name = net.text, edit(net)
    flows = [flow for v in net.versions for flow in _flows(net, v)]
    hosts = {ip for v in net.versions for ip in _hosts(net, v)}
    others = {ip for v in net.versions for ip in _stand_ins(net, v)}
    return Case(seed, base, net.text, name, flows, hosts, hosts | others)


def _hosts(net, version):
    return [lan.ip(version, last) for lan, last in net.hosts.values()]


def _stand_ins(net, version):
    outside = [FAR_AWAY[version]] if net.wan else []
    return [lan.ip(version, UNLISTED) for lan in net.unlisted] + outside


def _flows(net, version):
    endpoints = _hosts(net, version) + _stand_ins(net, version)
    for (a, b), (protocol, port) in product(permutations(endpoints, 2), _SERVICES):
        yield Flow(source=a, destination=b, protocol=protocol, port=port)
    loopbacks = [loopback(router, version) for router in net.routers]
    for a, b in (*product(_hosts(net, version), loopbacks), *permutations(loopbacks, 2)):
        yield Flow(source=a, destination=b)
    rules = (rule for r in net.routers for rule in net.spec(r).get("firewall", {}).get("nat", ()))
    public = {rule["dst"].partition("/")[0] for rule in rules if rule["type"] == "dnat"}
    for a, b in product(endpoints, sorted(ip for ip in public if (":" in ip) == (version == 6))):
        yield Flow(source=a, destination=b, protocol="tcp", port=FORWARDED_PORT)
