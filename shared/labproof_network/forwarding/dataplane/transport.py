"""What routing asks of the data plane while it converges."""

from collections.abc import Iterable

from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.access_lists import AccessEntry
from labproof_network.inventory.schema.firewall import FilterRule
from labproof_network.topology import Topology
from labproof_network.topology.layer2 import Layer2

from ..routing import Probe, Routing
from ..routing.undeclared import ip_config
from .filters import Chain, Filters
from .headers import CLIENT_PORT, REQUEST, Packet, protocol_ranges
from .packets import PacketSpace
from .plane import DataPlane
from .ranges import points

_ALL_OSPF_ROUTERS = {4: 0xE0000005, 6: 0xFF02 << 112 | 5}


class FilteredTransport:
    """Sessions and tunnels meet the same policy, filters and translations as any other flow."""

    def __init__(self, topology: Topology, layer2: Layer2, hiding: set[str]) -> None:
        self._topology, self._layer2, self._hiding = topology, layer2, hiding
        self._planes: dict[int, DataPlane] = {}
        self._round = -1

    def works(self, routing: Routing, probe: Probe) -> bool:
        family = probe.instance.family
        if routing.round != self._round:
            self._planes, self._round = {}, routing.round
        if family not in self._planes:
            parts = self._topology, self._layer2, routing, family, self._hiding
            self._planes[family] = DataPlane(*parts)
        # WireGuard and its like send from the port that they listen on.
        source_port = probe.port if probe.protocol == "udp" else CLIENT_PORT
        packet = Packet(probe.source, probe.destination, probe.protocol, probe.port, source_port)
        trace = self._planes[family].trace(probe.ingress or probe.instance, packet)
        is_undeclared = not routing.links.holders(probe.destination)
        return trace.is_answered and (
            is_undeclared or all(p.hops[-1].via is None for p in trace.paths)
        )

    def passes_ospf(self, port: Port, family: int) -> bool:
        """A firewall or an access list has a say only if one of its rules names OSPF."""
        device, config = port.owner, ip_config(port, family)
        if not isinstance(device, Device):
            return True
        firewall, name = device.spec.firewall, config and config.access_list_in
        is_listed = any(_names_ospf(a.entries) for a in device.spec.access_lists if a.name == name)
        is_ruled = firewall and not port.interface.netns and _names_ospf(firewall.rules)
        if not (is_listed or is_ruled):
            return True
        filters, chains = Filters(device, family), list[tuple[Chain, bool]]()
        if name and is_listed:
            chains.append((filters.access_list(name, is_reply=False), True))
        if is_ruled:
            chains.append((filters.chain("input", port, None, "new"), True))
            chains.append((filters.chain("output", None, port, "new"), False))
        own = [address for address in port.interface.addresses if address.ip.version == family]
        space = PacketSpace()
        for chain, is_inbound in chains:
            senders = [
                (a.network.first, a.network.last) if is_inbound else (a.value, a.value) for a in own
            ]
            header = points([_ALL_OSPF_ROUTERS[family]]), tuple(senders[:1]) or points([0])
            hellos = space.box((*header, protocol_ranges("ospf"), points([0]), points([0])))
            if not chain.accepted(hellos, REQUEST):
                return False
        return True


def _names_ospf(rules: Iterable[FilterRule | AccessEntry]) -> bool:
    return any(rule.protocol == "ospf" for rule in rules)
