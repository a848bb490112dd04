"""The links by which each device hangs on the network."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable

from labproof_network.graphs import Components
from labproof_network.inventory import Element, Node, Port
from labproof_network.topology.chassis import Attachment

from ..layer3 import IpInterface, Layer3
from ..next_hops import learns_routes
from .graph import DEAD, HOST, ROUTER, ROUTING_SWITCH
from .parts import Cuts

_WEIGHTS = {"router": ROUTER, "firewall": ROUTER, "switch": ROUTING_SWITCH}


class UplinkGroup:
    """A host's links into one broadcast domain, or a router's into all of its domains.

    Only one that traffic passes through has a `weight`.
    """

    __slots__ = ("attachments", "cuts", "host", "island", "weight")

    def __init__(self, host: Node, attachments: list[Attachment], weight: int | None) -> None:
        self.host = host
        self.attachments = attachments
        self.weight = weight
        self.island = DEAD
        self.cuts: Cuts | None = None

    @property
    def cut_by(self) -> dict[Element, None]:
        """The parts whose failure cuts it off, but for its own device. Listed anew each time."""
        parts = self.cuts.members() if self.cuts else {}
        parts.pop(self.host, None)
        return parts


def group_uplinks(
    layer3: Layer3, gateways: Container[Node], idle: Container[Port]
) -> dict[IpInterface, UplinkGroup]:
    """An `idle` port is in its device's group, but is none of the group's links."""
    uplink_groups: dict[IpInterface, UplinkGroup] = {}
    for host, ip_interfaces in layer3.of_host.items():
        live = [ip_interface for ip_interface in ip_interfaces if ip_interface.attachments]
        if len(live) == 1 and len(live[0].attachments) == 1 and not live[0].forwards:
            uplink_groups[live[0]] = UplinkGroup(host, live[0].attachments, None)
            continue
        is_transit = host in gateways or any(ip_interface.is_router for ip_interface in live)
        weight = _WEIGHTS.get(host.kind, HOST) if is_transit else None
        for group in _groups(live, layer3, is_transit=is_transit):
            attachments = list(
                {
                    attachment: None
                    for ip_interface in group
                    if ip_interface.port not in idle
                    for attachment in layer3.useful_attachments(ip_interface)
                }
            )
            forwards = any(ip_interface.forwards for ip_interface in group)
            uplink_groups.update(
                dict.fromkeys(group, UplinkGroup(host, attachments, weight if forwards else None))
            )
    return uplink_groups


def _groups(
    ip_interfaces: list[IpInterface], layer3: Layer3, *, is_transit: bool
) -> Iterable[list[IpInterface]]:
    """IP interfaces stand or fall together when they share a domain, or a table that routes."""
    together: Components[Hashable] = Components()
    for ip_interface in ip_interfaces:
        table = (ip_interface.netns, ip_interface.port.interface.vrf)
        for domain in layer3.domains(ip_interface):
            together.join(ip_interface, (table, domain))
        if (is_transit and ip_interface.forwards) or learns_routes(ip_interface.host):
            together.join(ip_interface, table)
    groups = defaultdict(list)
    for ip_interface in ip_interfaces:
        groups[together.find(ip_interface)].append(ip_interface)
    return groups.values()
