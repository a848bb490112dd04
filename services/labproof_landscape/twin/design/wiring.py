"""Veths for cables and tunnels, one for each VLAN in use, and a bridge for each VLAN."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from labproof_landscape.twin.blueprint import OFFSTAGE, End, Wire
from labproof_landscape.twin.design.draft import Draft, field_of
from labproof_landscape.twin.design.stacks import host_of, stated_mtu
from labproof_landscape.twin.design.switching import (
    UNTAGGED,
    Switching,
    Target,
    Vlan,
    untagged_vlan,
)
from labproof_network.inventory import Inventory, Node, Port, Tunnel

UNLIMITED_MTU = 65535
_LONGEST_ALIAS = 255


class _Plug(NamedTuple):
    """One end of a wire: the port that it is named after, and where its frames go."""

    port: Port | None
    tag: int
    target: Target | None


class _Strand(NamedTuple):
    a: _Plug
    b: _Plug
    needs: Sequence[str] = ()
    enabled: bool = True


_LOOSE = _Plug(None, UNTAGGED, None)


def end_name(tunnel: Tunnel, port: Port) -> str:
    return f"{tunnel.name} at {port.label}"


def tunnel_ports(tunnel: Tunnel, inventory: Inventory) -> list[Port]:
    ports = (end.port for end in inventory.tunnel_ends[tunnel])
    return [port for port in ports if port and port.interface.type == "tunnel"]


class Wiring:
    def __init__(self, draft: Draft, switching: Mapping[Node, Switching]) -> None:
        self._draft, self._switching = draft, switching
        self._bridges: dict[Vlan, str] = {}
        self._tags = _tags_in_use(draft.inventory)

    def lay(self) -> None:
        draft = self._draft
        strands = [*self._cables(), *self._tunnels(), *self._inner_strands()]
        wires_of = Counter(plug.target for strand in strands for plug in strand[:2])
        was_cabled = (
            {port.label for run in draft.base.runs for port in run[:2]} if draft.base else ()
        )
        for port, (_, nic) in draft.nics.items():
            nic.is_bond = wires_of[port] > 1 or port.interface.type == "lag"
            if not wires_of[port] and nic.name != "lo":
                up = self._is_up_uncabled(port) and not any(
                    each.label in was_cabled for each in _with_lower(port)
                )
                strands.append(_Strand(_Plug(port, UNTAGGED, port), _LOOSE, enabled=up))
        for a, b, needs, enabled in strands:
            draft.blueprint.wires.append(Wire(self._end(a), self._end(b), list(needs), enabled))
        for port in draft.inventory.ports:
            if port.interface.type == "lag":
                reason = "a LAG uses one member at a time, and runs no LACP"
                draft.replaced(port.owner, field_of(port, "members"), reason)

    def _cables(self) -> Iterator[_Strand]:
        inventory = self._draft.inventory
        for a, b, cables, _ in inventory.runs:
            if a.owner in self._switching and b.owner in self._switching:
                names = [cable.name for cable in cables]
                self._draft.blueprint.cables.update({name: [a.label, b.label] for name in names})
                yield from self._between(a, b, names)
        for port in inventory.ports:
            if (peer := port.interface.peer) and port.name < peer:
                yield from self._between(port, port.owner.ports[peer], [])

    def _between(self, a: Port, b: Port, needs: list[str]) -> Iterator[_Strand]:
        ssids = _joined_vlans(a, b), _joined_vlans(b, a)
        up = self._is_enabled(a) and self._is_enabled(b) and all(ssids)
        for tag in (UNTAGGED, *self._tags):
            near, far = (
                _Plug(
                    port, tag, self._switching[port.owner].target(port, tag, next(iter(vlans), 0))
                )
                for port, vlans in zip((a, b), ssids, strict=True)
            )
            if tag == UNTAGGED or (near.target and far.target):
                yield _Strand(near, far, needs, up)
            elif lonely := next((p for p in (near, far) if isinstance(p.target, Port)), None):
                yield _Strand(lonely, _LOOSE, needs, up)

    def _tunnels(self) -> Iterator[_Strand]:
        inventory = self._draft.inventory
        for tunnel in inventory.tunnels:
            ports = tunnel_ports(tunnel, inventory)
            self._draft.blueprint.cables[tunnel.name] = [port.label for port in ports]
            for port in ports:
                up = self._is_enabled(port) and sum(map(self._is_enabled, ports)) > 1
                needs = list(_carriers(tunnel, port, inventory))
                for tag in (UNTAGGED, *self._tags):
                    if target := self._switching[port.owner].target(port, tag):
                        hub = _Plug(None, tag, Vlan(None, tunnel.name, tag))
                        yield _Strand(_Plug(port, tag, target), hub, needs, up)

    def _inner_strands(self) -> Iterator[_Strand]:
        for port in self._draft.nics:
            if vlan := self._switching[port.owner].inner_vlan(port):
                inner = _Plug(None, UNTAGGED, vlan)
                yield _Strand(_Plug(port, UNTAGGED, port), inner, enabled=self._is_enabled(port))

    def _is_enabled(self, port: Port) -> bool:
        return self._switching[port.owner].is_enabled(port)

    def _is_up_uncabled(self, port: Port) -> bool:
        return port.interface.type != "tunnel" and self._is_enabled(port)

    def _end(self, plug: _Plug) -> End:
        end = self._place(plug)
        end.alias = _alias(plug)
        return end

    def _place(self, plug: _Plug) -> End:
        draft, (port, tag, target) = self._draft, plug
        mtu = (port and stated_mtu(port)) or UNLIMITED_MTU
        label = f"{port.name}{f'.{tag}' if tag else ''}" if port else "wire"
        if isinstance(target, Port) and target in draft.nics:
            stack, nic = draft.nics[target]
            if not nic.is_bond:
                return End(stack.name, nic.name, nic.mtu)
            return End(stack.name, draft.name(stack.name, label), min(mtu, nic.mtu), nic.name)
        owner = target.owner if isinstance(target, Vlan) else port and port.owner
        home = host_of(owner, draft.inventory).name if owner else OFFSTAGE
        master = self._bridge(home, target) if isinstance(target, Vlan) else None
        return End(home, draft.name(home, label), mtu, master)

    def _bridge(self, stack: str, vlan: Vlan) -> str:
        if vlan not in self._bridges:
            name = self._bridges[vlan] = self._draft.name(stack, f"bridge{vlan.id or ''}")
            self._draft.blueprint.stacks[stack].bridges.append(name)
        return self._bridges[vlan]


def _alias(plug: _Plug) -> str:
    """Quoted, so that no name from the inventory means anything to `ip`."""
    port, tag, target = plug
    if port is None:
        return ""
    lag = port.master if port.master and port.master.interface.type == "lag" else None
    fields = {"port": port.name, "tag": tag, "lag": lag and lag.name}
    if isinstance(target, Port):
        interface = target.interface
        fields |= {"interface": target.name, "type": interface.type, "parent": interface.parent}
        fields["vlan"] = untagged_vlan(target) if interface.type == "vlan" else None
    alias = urlencode({key: value for key, value in fields.items() if value}, safe="/:")
    return alias if len(alias) <= _LONGEST_ALIAS else ""


def _tags_in_use(inventory: Inventory) -> list[int]:
    """Those that frames can enter by, so that a trunk of all VLANs is not 4,094 veths."""
    tags = {untagged_vlan(port) for port in inventory.ports}
    radios = filter(None, (port.interface.wireless for port in inventory.ports))
    tags.update(bss.vlan or UNTAGGED for radio in radios for bss in radio.bss)
    return sorted(tags - {UNTAGGED})


def _joined_vlans(port: Port, peer: Port) -> list[int | None]:
    """The VLANs of the SSIDs that a radio shares with its peer. Empty if it shares none."""
    radio, other = port.interface.wireless, peer.interface.wireless
    if not (radio and radio.bss):
        return [None]
    joined = {bss.ssid for bss in other.bss} if other else set()
    return [bss.vlan for bss in radio.bss if bss.ssid in joined or not joined]


def _with_lower(port: Port) -> list[Port]:
    lower = [port.owner.ports[name] for name in port.interface.lower]
    return [port, *lower, *(port.owner.ports[n] for each in lower for n in each.interface.lower)]


def _carriers(tunnel: Tunnel, port: Port, inventory: Inventory) -> Iterator[str]:
    """This end of the tunnel, and the device's ends of those that it runs over."""
    yield from (tunnel.name, end_name(tunnel, port))
    seen = {tunnel}
    while isinstance(outer := inventory.resolve(tunnel.spec.over or "", tunnel.namespace), Tunnel):
        if outer in seen:
            return
        seen.add(tunnel := outer)
        yield outer.name
        yield from (
            end_name(outer, p) for p in tunnel_ports(outer, inventory) if p.owner is port.owner
        )
