"""Where the model says that OSPFv3 has no single answer, it is told which one FRR gave.

Only a choice among the ways that the model names is passed on. Flows are then compared as ever.
"""

import json
from contextlib import contextmanager
from ipaddress import IPv6Address
from unittest.mock import patch

from labproof_network.forwarding.routing import control_plane
from labproof_network.forwarding.routing.ospf.process import OspfProcess
from tests.twin.networks import shell


async def choices_of(twin, routing):
    """By router and prefix, the ways and the cost of each route that is not the model's own."""
    found = {}
    for instance in routing.routers:
        if not (open_ := routing.ospf.open_choices(instance)):
            continue
        name, members = instance.host.name, routing.prefixes.members
        table = json.loads((await shell(twin, name, "vtysh -c 'show ipv6 route ospf6 json'"))[1])
        own = {p: route for route, each in routing.ospf.routes(instance) for p in members(each)}
        for prefixes, vias in open_:
            possible = {_as_in_twin(twin, routing, via): _key(via) for via in vias}
            for prefix in own.keys() & members(prefixes):
                for route in table.get(str(prefix), ()):
                    hops = {(hop["interfaceName"], hop.get("ip")) for hop in route["nexthops"]}
                    ways = {possible.get(hop) for hop in hops}
                    if None not in ways and ways != set(map(_key, own[prefix].vias)):
                        found[name, prefix] = ways, route["metric"]
    return found


@contextmanager
def told(base, head):
    """Models that are worked out in this block make those choices."""

    class Told(OspfProcess):
        def update(self, state):
            self._choices, self._index = head if state.base else base, state.prefixes
            return super().update(state)

        def routes(self, instance):
            groups = list(super().routes(instance))
            for (name, prefix), (ways, cost) in self._choices.items():
                if (name, prefix.version) == (instance.host.name, instance.family):
                    groups = list(self._with_choice(instance, groups, prefix, ways, cost))
            return groups

        def _with_choice(self, instance, groups, prefix, ways, cost):
            bit = self._index.bit(prefix)
            possible = (v for each, vias in self.open_choices(instance) if each & bit for v in vias)
            vias = tuple(via for via in possible if _key(via) in ways)
            for route, prefixes in groups:
                if prefixes & bit and vias:
                    yield route._replace(vias=vias, metric=cost), bit
                    prefixes &= ~bit
                yield route, prefixes

    with patch.object(control_plane, "OspfProcess", Told):
        yield


def _key(via):
    return via.port.name, via.ip


def _as_in_twin(twin, routing, via):
    """The interface, and the link-local address that Linux derives from the neighbour's MAC."""
    near, far = (
        next(nic for nic in twin.blueprint.stacks[port.owner.name].nics if nic.port == port.name)
        for port in (via.port, routing.links.answer(via.port, via.ip).ports[0])
    )
    mac = bytes.fromhex(far.mac.replace(":", ""))
    identifier = bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:]
    return near.name, str(IPv6Address(b"\xfe\x80" + bytes(6) + identifier))
