"""The inside of one device: where a frame goes once it has come in by a port."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from labproof_network.inventory import Node, Port

from .links import DataLink

UNTAGGED = 0
DEFAULT_VLAN = 1
EVERY_TAG = (1 << 4095) - 2

_BRIDGING_KINDS = ("switch", "hub", "adapter")
_LINKABLE_TYPES = ("ethernet", "wifi", "lag")


class Relay:
    """802.1Q's MAC relay for one VLAN of a bridge or, with no owner, a bare wire or a tunnel."""

    __slots__ = ("bridge", "owner", "vlan")

    def __init__(self, owner: Node | None = None, bridge: str = "", vlan: int = UNTAGGED) -> None:
        self.owner = owner
        self.bridge = bridge
        self.vlan = vlan


class Attachment(NamedTuple):
    """How an interface gets to a relay: over a link, or from inside the relay's own device."""

    relay: Relay
    link: DataLink | None = None
    tag: int = UNTAGGED


class EndStation:
    """Where frames stop. A host's bond attaches to two switches and does not join them."""

    __slots__ = ("attachments",)

    def __init__(self) -> None:
        self.attachments: list[Attachment] = []


class Bridge:
    """Makes its relays on demand, so that a VLAN nobody uses costs nothing.

    Its own address, and radios that name no VLAN, are in `home_vlan`: that of most of its ports.
    `trunked` has a bit for each VLAN that a trunk joins to another bridge, and `on_trunked` is
    told of each new relay of those.
    """

    def __init__(self, owner: Node | None, name: str = "", members: Sequence[Port] = ()) -> None:
        self.owner = owner
        self.name = name
        self.relays: dict[int, Relay] = {}
        self.trunked = 0
        self.on_trunked: Callable[[Relay], None] | None = None
        self.is_vlan_aware = any(map(_filters_vlans, members))
        untagged = Counter(filter(None, map(untagged_vlan, filter(_filters_vlans, members))))
        fallback = DEFAULT_VLAN if self.is_vlan_aware else UNTAGGED
        self.home_vlan = max(untagged, key=untagged.__getitem__, default=fallback)

    def relay(self, vlan: int) -> Relay:
        if vlan not in self.relays:
            self.relays[vlan] = Relay(self.owner, self.name, vlan)
            if self.on_trunked and self.trunked >> vlan & 1:
                self.on_trunked(self.relays[vlan])
        return self.relays[vlan]

    @property
    def vlans(self) -> int:
        """A bit for each VLAN that it relays, whether or not that relay has been made."""
        return self.trunked | sum(1 << vlan for vlan in self.relays)

    def relay_if_used(self, vlan: int) -> Relay | None:
        return self.relay(vlan) if vlan in self.relays or self.trunked >> vlan & 1 else None

    def open_termination(self) -> "Termination":
        """A port that passes every frame as it is."""
        return Termination(self.relay(self.home_vlan), EVERY_TAG, self)


class Termination(NamedTuple):
    """A port as its link sees it. `tags` has one bit for each VLAN that it takes tagged."""

    untagged: Relay | EndStation | None
    tags: int = 0
    bridge: Bridge | None = None
    subinterfaces: dict[int, Relay | EndStation] | None = None

    def end(self, tag: int) -> Relay | EndStation | None:
        if tag == UNTAGGED:
            return self.untagged
        if not self.tags >> tag & 1:
            return None
        if self.bridge:
            return self.bridge.relay(tag)
        return self.subinterfaces[tag] if self.subinterfaces else None


DOWN = Termination(None)


class Chassis:
    """A device together with the adapters plugged into it.

    A switch port is bridged whether or not a `bridge` interface lists it, because inventories
    often leave the list behind. `unbridged` names the ports that a change took off such a list.
    """

    def __init__(self, host: Node, ports: Sequence[Port], unbridged: Container[Port]) -> None:
        self.host = host
        self.ports = ports
        self.masters: dict[Port, Port] = {}
        self.children: dict[Port, list[Port]] = {}
        self.bridges: dict[Port | None, Bridge] = {}
        self._terminations: dict[Port, Termination] = {}
        self._bridge_of: dict[Port, Port | None] = {}
        self._has_svi = False
        for port in ports:
            if port.interface.type == "vlan" and not port.interface.parent:
                self._has_svi = True
            elif port.interface.members or port.interface.parent:
                self._stack(port)
        if self.masters or self._has_svi or host.kind in _BRIDGING_KINDS:
            self._build_bridges(unbridged)

    def termination(self, port: Port, vlan: int | None = None) -> Termination:
        """`vlan` overrides the port's untagged VLAN, as an SSID does on a radio."""
        if vlan and port in self._bridge_of and (termination := self.termination(port)).bridge:
            return Termination(
                termination.bridge.relay(vlan), termination.tags & ~(1 << vlan), termination.bridge
            )
        if port not in self._terminations:
            # Set first, so that interfaces stacked in a loop end the recursion.
            self._terminations[port] = DOWN
            if port.interface.enabled:
                self._terminations[port] = self._open(port)
        return self._terminations[port]

    def attachments(self, port: Port) -> list[Attachment]:
        """Where an address on this interface is heard. Complete once the links are laid."""
        end = self._end(port) if port.interface.enabled else None
        if end is None:
            return []
        return end.attachments if isinstance(end, EndStation) else [Attachment(end)]

    def is_bridged(self, port: Port) -> bool:
        return port in self._bridge_of

    def bridged_ports(self, above: Port) -> list[Port]:
        """The ports of a bridge, or those that carry an SVI's VLAN."""
        if not above.interface.is_svi:
            return [port for port, master in self._bridge_of.items() if master is above]
        vlan = untagged_vlan(above)
        configs = ((port, port.interface.vlan) for port in self._bridge_of)
        return [
            p for p, config in configs if vlan in (config.carried if config else [DEFAULT_VLAN])
        ]

    def _stack(self, port: Port) -> None:
        siblings = port.owner.ports
        for name in port.interface.members or ():
            if name in siblings:
                self.masters.setdefault(siblings[name], port)
        if port.interface.type == "vlan" and (parent := parent_of(port)):
            self.children.setdefault(parent, []).append(port)

    def _build_bridges(self, unbridged: Container[Port]) -> None:
        declared = [port for port in self.ports if port.interface.type == "bridge"]
        main = declared[0] if declared else None
        for port in self.ports:
            master = self.masters.get(port)
            if master and master.interface.type == "bridge":
                self._bridge_of[port] = master
        for port in self._unlisted_switch_ports():
            if port not in unbridged:
                self._bridge_of[port] = main
        members: dict[Port | None, list[Port]] = {port: [] for port in declared}
        for port, master in self._bridge_of.items():
            members.setdefault(master, []).append(port)
        for master, ports in members.items():
            name = master.name if master and master is not main else ""
            bridge = self.bridges[master] = Bridge(self.host, name, ports)
            if master and bridge.is_vlan_aware:
                bridge.home_vlan = untagged_vlan(master) or bridge.home_vlan

    def _unlisted_switch_ports(self) -> Iterator[Port]:
        bridges_all = self.host.kind in _BRIDGING_KINDS
        if not (bridges_all or self._has_svi or getattr(self.host.spec, "bridge", None)):
            return
        is_unmanaged = not any(map(_filters_vlans, self.ports)) and not any(
            family and family.forwarding
            for port in self.ports
            for family in (port.interface.ipv4, port.interface.ipv6)
        )
        for port in self.ports:
            interface = port.interface
            if port in self.masters or interface.type in ("bridge", "vlan", "loopback"):
                continue
            is_routed = interface.ipv4 or interface.ipv6 or port in self.children
            is_plain = interface.type in _LINKABLE_TYPES and (is_unmanaged or not is_routed)
            if interface.vlan or (bridges_all and is_plain):
                yield port

    def _open(self, port: Port) -> Termination:
        if port in self._bridge_of:
            master = self._bridge_of[port]
            is_up = master is None or master.interface.enabled
            return self._bridge_termination(port, self.bridges[master]) if is_up else DOWN
        if port in self.masters:
            return self.termination(self.masters[port])
        if port in self.children:
            return self._parent_termination(port)
        return Termination(EndStation())

    def _bridge_termination(self, port: Port, bridge: Bridge) -> Termination:
        config = port.interface.vlan
        if not bridge.is_vlan_aware:
            return bridge.open_termination()
        if config is None or port.interface.type == "vlan":
            is_wired_port = self.host.kind == "switch" and port.interface.type in (
                "ethernet",
                "lag",
            )
            return Termination(
                bridge.relay(DEFAULT_VLAN if is_wired_port else bridge.home_vlan), 0, bridge
            )
        native = untagged_vlan(port)
        untagged = bridge.relay(native) if native else None
        return Termination(untagged, config.carried.bits & ~(1 << native), bridge)

    def _parent_termination(self, port: Port) -> Termination:
        untagged: Relay | EndStation = EndStation()
        tagged: dict[int, Relay | EndStation] = {}
        config = port.interface.vlan
        for child in self.children[port]:
            vlan, end = untagged_vlan(child), self.termination(child).untagged
            if end is None or not vlan:
                continue
            if vlan == untagged_vlan(port):
                untagged = end
            elif config is None or vlan in config.carried:
                tagged[vlan] = end
        return Termination(untagged, sum(1 << vlan for vlan in tagged), None, tagged)

    def _end(self, port: Port) -> Relay | EndStation | None:
        if port in self.bridges:
            return self.bridges[port].relay(self.bridges[port].home_vlan)
        if self._has_svi and port.interface.is_svi:
            return self._svi_relay(untagged_vlan(port))
        parent = parent_of(port) if port.interface.type == "vlan" else None
        if parent and (parent in self.bridges or parent in self._bridge_of):
            bridge = self.bridges[self._bridge_of.get(parent, parent)]
            return bridge.relay(untagged_vlan(port)) if parent.interface.enabled else None
        return self.termination(port).untagged

    def _svi_relay(self, vlan: int) -> Relay | None:
        """A switch that names no VLAN on any port has them all in the default one."""
        bridge = next(iter(self.bridges.values()), None)
        if bridge and vlan == DEFAULT_VLAN and not bridge.is_vlan_aware:
            return bridge.relay(bridge.home_vlan)
        return bridge.relay(vlan) if bridge else None


def parent_of(port: Port) -> Port | None:
    return port.owner.ports.get(port.interface.parent or "")


def untagged_vlan(port: Port) -> int:
    """The access or native VLAN, or a sub-interface's own. UNTAGGED when there is none."""
    config = port.interface.vlan
    if config is None:
        return UNTAGGED
    return (config.access_vlan if config.mode == "access" else config.native_vlan) or UNTAGGED


def _filters_vlans(port: Port) -> bool:
    # A sub-interface's VLAN is its encapsulation, which says nothing about the bridge it is in.
    return port.interface.vlan is not None and port.interface.type != "vlan"
