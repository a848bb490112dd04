"""Where a frame ends up inside a device, by the port and the VLAN tag that it came with."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from labproof_network.inventory import Node, Port

UNTAGGED = 0
_SWITCHING_KINDS = ("switch", "hub", "adapter")
_CABLED_TYPES = ("ethernet", "wifi", "lag")


class Vlan(NamedTuple):
    """One VLAN of a device's switching, which becomes a Linux bridge."""

    owner: Node | None
    switch: str
    id: int


Target = Port | Vlan
"""A port stands for its NIC."""


class Switching:
    """`ports` are a device's and its adapters'. `unlisted` ones were taken out of their bridge."""

    def __init__(self, owner: Node, ports: Sequence[Port], unlisted: Container[Port]) -> None:
        self._owner = owner
        self._masters = {
            port.owner.ports[name]: port
            for port in reversed(ports)
            for name in port.interface.members or ()
        }
        self._children: dict[Port, list[Port]] = {}
        for port in ports:
            if port.interface.type == "vlan" and (parent := parent_of(port)):
                self._children.setdefault(parent, []).append(port)
        self._main = next((port for port in ports if port.interface.type == "bridge"), None)
        self._switched: dict[Port, Port | None] = {
            port: master
            for port, master in self._masters.items()
            if master.interface.type == "bridge"
        }
        is_managed = any(_has_vlans(port) or _forwards(port) for port in ports)
        for port in ports:
            if port not in unlisted and self._is_switch_port(port, is_managed):
                self._switched[port] = self._main
        self._homes = {
            bridge: self._home_of(bridge) for bridge in {self._main, *self._switched.values()}
        }

    def has_nic(self, port: Port) -> bool:
        is_member = port in self._masters or port in self._switched
        return bool(port.interface.addresses) or not is_member

    def is_enabled(self, port: Port) -> bool:
        """With the LAG or bridge above it, and the interface that it sits on."""
        seen, waiting = set(), [port]
        while waiting:
            if (port := waiting.pop()) not in seen:
                seen.add(port)
                above = self._masters.get(port) or self._switched.get(port)
                waiting += filter(None, (above, parent_of(port)))
        return all(port.interface.enabled for port in seen)

    def target(self, port: Port, tag: int, ssid_vlan: int | None = None) -> Target | None:
        """For a frame that comes in by the port."""
        for _ in range(len(port.owner.ports)):  # Interfaces may be stacked in a loop.
            if port in self._switched:
                return self._switched_target(port, tag, ssid_vlan)
            if port in self._masters:
                port = self._masters[port]
            elif child := self._child(port, tag):
                port, tag = child, UNTAGGED
            else:
                return port if tag == UNTAGGED else None
        return None

    def inner_vlan(self, port: Port) -> Vlan | None:
        """The VLAN that a NIC stands in, if it is inside the device and not on a wire."""
        parent, own = parent_of(port), untagged_vlan(port)
        if port.interface.type == "bridge":
            return self._vlan(port, self._homes.get(port) or UNTAGGED)
        if port in self._switched:
            found = self._switched_target(port, UNTAGGED, None)
            return found if isinstance(found, Vlan) else None
        if port.interface.is_svi:
            return self._vlan(self._main, own)
        if port.interface.type == "vlan" and parent:
            if parent.interface.type == "bridge":
                return self._vlan(parent, own)
            if parent in self._switched:
                return self._vlan(self._switched[parent], own)
        return None

    def _switched_target(self, port: Port, tag: int, ssid_vlan: int | None) -> Target | None:
        bridge, config = self._switched[port], port.interface.vlan
        home = self._homes[bridge]
        if tag == UNTAGGED and ssid_vlan:
            return self._vlan(bridge, ssid_vlan)
        if home == UNTAGGED:
            return self._vlan(bridge, tag)
        if not (config and _has_vlans(port)):
            is_wired = self._owner.kind == "switch" and port.interface.type in ("ethernet", "lag")
            return self._vlan(bridge, 1 if is_wired else home) if tag == UNTAGGED else None
        native = untagged_vlan(port)
        if tag == UNTAGGED:
            return self._vlan(bridge, native) if native else None
        return self._vlan(bridge, tag) if tag != native and tag in config.carried else None

    def _child(self, port: Port, tag: int) -> Port | None:
        config, native = port.interface.vlan, untagged_vlan(port)
        if tag != UNTAGGED and (tag == native or (config and tag not in config.carried)):
            return None
        children = (c for c in self._children.get(port, ()) if c.interface.enabled)
        return next((c for c in children if untagged_vlan(c) == (tag or native)), None)

    def _vlan(self, bridge: Port | None, vlan: int) -> Vlan:
        return Vlan(self._owner, bridge.name if bridge and bridge is not self._main else "", vlan)

    def _is_switch_port(self, port: Port, is_managed: bool) -> bool:
        """A switch's ports are bridged whether or not a `bridge` interface lists them."""
        interface, is_switch = port.interface, self._owner.kind in _SWITCHING_KINDS
        if port in self._masters or interface.type in ("bridge", "vlan", "loopback"):
            return False
        if interface.vlan:
            has_svi = any(p.interface.is_svi for p in self._owner.ports.values())
            return is_switch or has_svi or bool(getattr(self._owner.spec, "bridge", None))
        is_routed = bool(interface.ipv4 or interface.ipv6 or port in self._children)
        return is_switch and interface.type in _CABLED_TYPES and not (is_routed and is_managed)

    def _home_of(self, bridge: Port | None) -> int:
        """The VLAN of the bridge's own address. UNTAGGED if it passes tags as they come."""
        members = [p for p, of in self._switched.items() if of is bridge and _has_vlans(p)]
        if not members:
            return UNTAGGED
        commonest = Counter(filter(None, map(untagged_vlan, members))).most_common(1)
        return (bridge and untagged_vlan(bridge)) or (commonest[0][0] if commonest else 1)


def parent_of(port: Port) -> Port | None:
    return port.owner.ports.get(port.interface.parent or "")


def untagged_vlan(port: Port) -> int:
    config = port.interface.vlan
    return (config and (config.access_vlan or config.native_vlan)) or UNTAGGED


def _has_vlans(port: Port) -> bool:
    return port.interface.vlan is not None and port.interface.type != "vlan"


def _forwards(port: Port) -> bool:
    return any(ip and ip.forwarding for ip in (port.interface.ipv4, port.interface.ipv6))
