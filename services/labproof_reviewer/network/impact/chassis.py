"""The inside of one device: where a frame goes once it has come in by a port."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from labproof_network.inventory import Node, Port, Run, Tunnel

UNTAGGED = 0
DEFAULT_VLAN = 1
EVERY_TAG = (1 << 4095) - 2

_BRIDGING_KINDS = ("switch", "hub", "adapter")
_SOCKETED_TYPES = ("ethernet", "wifi", "lag")


class Relay:
    """Passes frames on: one VLAN of a bridge or, with no owner, a bare wire or a tunnel."""

    __slots__ = ("bridge", "owner", "vlan")

    def __init__(self, owner: Node | None = None, bridge: str = "", vlan: int = UNTAGGED) -> None:
        self.owner = owner
        self.bridge = bridge
        self.vlan = vlan


class Link(NamedTuple):
    """A run of cable, a veth pair, or (with `b` unset) one end's leg of a tunnel."""

    a: Port
    b: Port | None
    run: Run | None = None
    tunnel: Tunnel | None = None


class Tap(NamedTuple):
    """How an interface gets to a relay: over a link, or from inside the relay's own device."""

    relay: Relay
    link: Link | None = None
    tag: int = UNTAGGED


class Terminal:
    """Where frames stop. A host's bond taps two switches and does not join them."""

    __slots__ = ("taps",)

    def __init__(self) -> None:
        self.taps: list[Tap] = []


class Bridge:
    """Makes its relays on demand, so that a VLAN nobody uses costs nothing.

    Its own address, and radios that name no VLAN, are in `home_vlan`: that of most of its ports.
    """

    def __init__(self, owner: Node | None, name: str = "", members: Sequence[Port] = ()) -> None:
        self.owner = owner
        self.name = name
        self.relays: dict[int, Relay] = {}
        self.is_vlan_aware = any(map(_filters_vlans, members))
        untagged = Counter(filter(None, map(untagged_vlan, filter(_filters_vlans, members))))
        fallback = DEFAULT_VLAN if self.is_vlan_aware else UNTAGGED
        self.home_vlan = max(untagged, key=untagged.__getitem__, default=fallback)

    def relay(self, vlan: int) -> Relay:
        if vlan not in self.relays:
            self.relays[vlan] = Relay(self.owner, self.name, vlan)
        return self.relays[vlan]

    def open_socket(self) -> "Socket":
        """A port that passes every frame as it is."""
        return Socket(self.relay(self.home_vlan), EVERY_TAG, self)


class Socket(NamedTuple):
    """A port as its link sees it. `tags` has one bit for each VLAN that it takes tagged."""

    untagged: Relay | Terminal | None
    tags: int = 0
    bridge: Bridge | None = None
    subinterfaces: dict[int, Relay | Terminal] | None = None

    def end(self, tag: int) -> Relay | Terminal | None:
        if tag == UNTAGGED:
            return self.untagged
        if not self.tags >> tag & 1:
            return None
        if self.bridge:
            return self.bridge.relay(tag)
        return self.subinterfaces[tag] if self.subinterfaces else None


DOWN = Socket(None)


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
        self._sockets: dict[Port, Socket] = {}
        self._bridge_of: dict[Port, Port | None] = {}
        for port in ports:
            if port.interface.members or port.interface.parent:
                self._stack(port)
        if self.masters or host.kind in _BRIDGING_KINDS:
            self._build_bridges(unbridged)

    def socket(self, port: Port, vlan: int | None = None) -> Socket:
        """`vlan` overrides the port's untagged VLAN, as an SSID does on a radio."""
        if vlan and port in self._bridge_of and (socket := self.socket(port)).bridge:
            return Socket(socket.bridge.relay(vlan), socket.tags & ~(1 << vlan), socket.bridge)
        if port not in self._sockets:
            # Set first, so that interfaces stacked in a loop end the recursion.
            self._sockets[port] = DOWN
            if port.interface.enabled:
                self._sockets[port] = self._open(port)
        return self._sockets[port]

    def taps(self, port: Port) -> list[Tap]:
        """Where an address on this interface is heard. Complete once the links are laid."""
        end = self._end(port) if port.interface.enabled else None
        if end is None:
            return []
        return end.taps if isinstance(end, Terminal) else [Tap(end)]

    def is_bridged(self, port: Port) -> bool:
        return port in self._bridge_of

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
        if not bridges_all and not getattr(self.host.spec, "bridge", None):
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
            is_plain = interface.type in _SOCKETED_TYPES and (is_unmanaged or not is_routed)
            if interface.vlan or (bridges_all and is_plain):
                yield port

    def _open(self, port: Port) -> Socket:
        if port in self._bridge_of:
            master = self._bridge_of[port]
            is_up = master is None or master.interface.enabled
            return self._bridge_socket(port, self.bridges[master]) if is_up else DOWN
        if port in self.masters:
            return self.socket(self.masters[port])
        if port in self.children:
            return self._parent_socket(port)
        return Socket(Terminal())

    def _bridge_socket(self, port: Port, bridge: Bridge) -> Socket:
        config = port.interface.vlan
        if not bridge.is_vlan_aware:
            return bridge.open_socket()
        if config is None or port.interface.type == "vlan":
            is_wired_port = self.host.kind == "switch" and port.interface.type in (
                "ethernet",
                "lag",
            )
            return Socket(
                bridge.relay(DEFAULT_VLAN if is_wired_port else bridge.home_vlan), 0, bridge
            )
        native = untagged_vlan(port)
        untagged = bridge.relay(native) if native else None
        return Socket(untagged, config.carried.bits & ~(1 << native), bridge)

    def _parent_socket(self, port: Port) -> Socket:
        untagged: Relay | Terminal = Terminal()
        tagged: dict[int, Relay | Terminal] = {}
        config = port.interface.vlan
        for child in self.children[port]:
            vlan, end = untagged_vlan(child), self.socket(child).untagged
            if end is None or not vlan:
                continue
            if vlan == untagged_vlan(port):
                untagged = end
            elif config is None or vlan in config.carried:
                tagged[vlan] = end
        return Socket(untagged, sum(1 << vlan for vlan in tagged), None, tagged)

    def _end(self, port: Port) -> Relay | Terminal | None:
        if port in self.bridges:
            return self.bridges[port].relay(self.bridges[port].home_vlan)
        parent = parent_of(port) if port.interface.type == "vlan" else None
        if parent and (parent in self.bridges or parent in self._bridge_of):
            bridge = self.bridges[self._bridge_of.get(parent, parent)]
            return bridge.relay(untagged_vlan(port)) if parent.interface.enabled else None
        return self.socket(port).untagged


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
