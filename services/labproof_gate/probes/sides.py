"""One address family of the model, before and after the change."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from labproof_gate.inventories import InventoryChange
from labproof_network.forwarding.dataplane import DataPlane, Endpoint, Packet, Trace
from labproof_network.forwarding.dataplane.comparison import FlowChange
from labproof_network.forwarding.dataplane.difference import flow_changes
from labproof_network.forwarding.dataplane.examples import Example
from labproof_network.forwarding.dataplane.headers import CLIENT_PORT, from_clients, ip_of
from labproof_network.forwarding.dataplane.intent import Intent
from labproof_network.forwarding.dataplane.packets import SRC, PacketSet, PacketSpace
from labproof_network.forwarding.dataplane.pairing import Pairing
from labproof_network.forwarding.dataplane.ranges import Ranges, intersect, overlaps
from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress

_DOCUMENTATION = {4: 0xC6336463, 6: 0x20010DB8 << 96 | 0x99}
"""198.51.100.99 and 2001:db8::99 stand for the outside."""

Service = tuple[str, int | None]


def has_base(change: InventoryChange) -> bool:
    return bool(change.base.devices) and not change.base.errors


def node_after(change: InventoryChange, node: Node) -> Node | None:
    found = change.head.elements.get(change.changeset.renames.get(node.name, node.name))
    return found if isinstance(found, Node) else None


def address_of(endpoint: Endpoint, family: int, among: Ranges | None = None) -> IPAddress:
    """The plainest of its addresses. Some of them must be `among` those given."""
    own = intersect(endpoint.addresses, among) if among else endpoint.addresses
    is_device = endpoint.kind in ("host", "router")
    wishes = [a.value for _, a in endpoint.holdings] if is_device else [_DOCUMENTATION[family]]
    return ip_of(family, next((ip for ip in wishes if overlaps(own, ip, ip)), own[-1][1]))


def source_of(plane: DataPlane, sender: Endpoint, to: IPAddress) -> IPAddress:
    is_device = sender.kind in ("host", "router")
    return plane.source_for(sender, to) if is_device else address_of(sender, plane.family)


class Sides:
    def __init__(self, change: InventoryChange, family: int) -> None:
        self._change, self.family = change, family
        self.after, base = change.network.dataplane(family), change.network.base
        self.before = base.dataplane(family) if base and has_base(change) else None
        self._pairing = self.before and Pairing(self.before, self.after, self.node_after)
        self._successors = self._pairing.successors if self._pairing else {}
        self._formerly = {new: old for old, new in self._successors.items()}

    @cached_property
    def changes(self) -> list[FlowChange]:
        if not self.before:
            return []
        return list(flow_changes(PacketSpace(), (self.before, self.after), self.node_after))

    def parts(self) -> Iterator[FlowChange]:
        """The changes, with those between hosts that no assertion states apart from the rest.

        Otherwise the example of an outage could be a loss beside it that is excused.
        """
        for change, stated in self._stated:
            comparison, rest = change.comparison, change.flows - stated
            rest -= rest.where(SRC, comparison.router_sources)
            grave = from_clients(rest - change.bound_for(comparison.pairing.router_addresses))
            yield from (e for e in (change.only(grave), change.without(grave)) if e.flows)

    def is_stated(self, lost: Packet) -> bool:
        """Whether a `not-reachable` excuses the loss of this flow of the base."""
        header = lost.header
        stopped = (each for each in self._stated if each[0].kind == "stopped")
        excuses = [stated for change, stated in stopped if header in change.flows]
        return bool(excuses) and all(header in each for each in excuses)

    def example(
        self, source: Endpoint, target: Endpoint, service: Service, to: IPAddress | None = None
    ) -> Example:
        """Between two of the head's endpoints."""
        to = to or address_of(target, self.family)
        sender = source_of(self.after, source, to)
        packet = Packet(sender, to, *service, service[1] and CLIENT_PORT)
        return self.from_head(source, target, self.after.trace_from(source, packet))

    def from_head(self, source: Endpoint, target: Endpoint, after: Trace) -> Example:
        old_source, old_target = self._formerly.get(source), self._formerly.get(target)
        before = None
        if self.before and self._pairing and old_source and old_target:
            moves = self._pairing.formerly
            value = moves.get(to := int(after.packet.destination), to)
            if overlaps(self._pairing.kept[old_target], value, value):
                before = _carried_over(
                    after.packet, (self.after, source), self.before, old_source, moves
                )
        return Example(source, target, before, after)

    def from_base(self, source: Endpoint, target: Endpoint, before: Trace) -> Example:
        """If the head lacks one of its ends, it keeps the base's."""
        new_source, new_target = self._successors.get(source), self._successors.get(target)
        if not (self.before and self._pairing and new_source and new_target):
            return Example(source, target, before, None)
        moves = self._pairing.renumbered
        to, after = int(before.packet.destination), None
        if overlaps(self._pairing.kept[target], to, to):
            after = _carried_over(
                before.packet, (self.before, source), self.after, new_source, moves
            )
        return Example(new_source, new_target, before, after)

    def node_after(self, node: Node) -> Node | None:
        return node_after(self._change, node)

    @cached_property
    def _stated(self) -> list[tuple[FlowChange, PacketSet]]:
        intent = Intent(self._change.base, self._change.head, self.changes)
        return [(each, intent.excuses(each)) for each in self.changes]


def _carried_over(
    packet: Packet,
    origin: tuple[DataPlane, Endpoint],
    plane: DataPlane,
    sender: Endpoint,
    moves: Mapping[int, int],
) -> Trace | None:
    """The same flow on the other side. A sender that chose no address does not there either."""
    source, to = (ip_of(plane.family, moves.get(int(ip), int(ip))) for ip in packet[:2])
    is_held = overlaps(sender.addresses, int(source), int(source))
    if not is_held or packet.source == source_of(*origin, packet.destination):
        source = source_of(plane, sender, to)
    if sender.kind == "outside" and not plane.endpoints.exits:
        return None
    return plane.trace_from(sender, packet._replace(source=source, destination=to))
