"""Makes the links of a blueprint, and keeps them in step with what is cut or powered off."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_interface

from labproof_landscape.twin.blueprint import (
    OFFSTAGE,
    Blueprint,
    End,
    Nic,
    Node,
    Route,
    SharedAddress,
    Stack,
)
from labproof_landscape.twin.segments import Segments
from labproof_landscape.twin.supervisor import packets
from labproof_landscape.twin.supervisor.namespace import Namespace

NEIGHBOUR_RETRY_SECONDS = 0.2
_WIRES_AT_ONCE = 400  # `ip -batch` leaks two descriptors for each.
_FIRST_INDEX = 10_000
_MAIN_TABLE = 254
_SETTINGS = {
    "ipv4/fib_multipath_hash_policy": 1,
    "ipv6/fib_multipath_hash_policy": 1,
    "ipv4/igmp_max_memberships": 4096,  # OSPF joins a group on each interface; the default is 20.
    "ipv4/tcp_syncookies": 2,  # A half-open connection would not answer the same ports again.
    "ipv4/icmp_ratemask": 0,
    "ipv6/icmp/ratelimit": 0,
    "ipv4/ping_group_range": "0 0",
    "ipv4/conf/all/accept_local": 1,  # A router forwards its own packet if it comes back.
    "ipv4/conf/all/arp_ignore": 1,
    "ipv4/conf/all/arp_announce": 2,
    "ipv4/conf/all/ignore_routes_with_linkdown": 1,
    "ipv6/conf/all/ignore_routes_with_linkdown": 1,
    # A new namespace inherits the machine's IPv4 settings.
    **{
        f"ipv4/conf/{scope}/{name}": 0
        for scope in ("all", "default")
        for name in ("rp_filter", "send_redirects", "accept_redirects", "proxy_arp")
    },
    "ipv6/conf/default/disable_ipv6": 1,
    "ipv6/conf/default/accept_dad": 0,
    "ipv6/conf/default/accept_ra": 0,
    "ipv6/conf/default/accept_redirects": 0,
    "bridge/bridge-nf-call-iptables": 0,
    "bridge/bridge-nf-call-ip6tables": 0,
}
_HASH_AT_EACH_HOP = {f"ipv{version}/fib_multipath_hash_policy": 3 for version in (4, 6)} | {
    f"ipv{version}/fib_multipath_hash_fields": 0x37 for version in (4, 6)
}
"""Addresses, protocol and ports. Policy 1 reuses a hash that the sender left on the packet, which
crosses veths: every router then chooses alike, and an IPv6 ping always takes one path."""


@dataclass
class _State:
    up: Set[int] = frozenset()
    forwarding: Set[int] = frozenset()
    nics: Set[Node] = frozenset()
    shared: Set[tuple[Node, str]] = field(default_factory=frozenset)


class Links:
    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self.namespaces = {name: Namespace(name) for name in blueprint.stacks}
        self._nics = {(s.name, nic.name): nic for s in blueprint.stacks.values() for nic in s.nics}
        self._state = _State()
        self.rivals: list[tuple[str, list[Node]]] = []
        """Each shared address with the NICs that answer for it in one segment."""

    async def create(self) -> None:
        """Everything is down until `update`."""
        stacks = self._blueprint.stacks.values()
        for stack in stacks:
            forwarding = {
                "ipv4/ip_forward": 0,
                "ipv6/conf/all/forwarding": int(6 in stack.forwards),
            }
            self.namespaces[stack.name].set(forwarding | _SETTINGS)
            with suppress(OSError):  # Linux has had it since 5.14.
                self.namespaces[stack.name].set(_HASH_AT_EACH_HOP)
        commands = [self._veth(number) for number in range(len(self._blueprint.wires))]
        descriptors = [namespace.descriptor for namespace in self.namespaces.values()]
        for start in range(0, len(commands), _WIRES_AT_ONCE):
            batch = commands[start : start + _WIRES_AT_ONCE]
            await self.namespaces[OFFSTAGE].ip(batch, pass_fds=descriptors)
        aliases: dict[str, list[str]] = defaultdict(list)
        for end in (end for wire in self._blueprint.wires for end in (wire.a, wire.b) if end.alias):
            aliases[end.stack].append(f"link set dev {end.name} alias {end.alias}")
        await asyncio.gather(*(self._furnish(stack, aliases[stack.name]) for stack in stacks))

    async def update(self, missing: Set[str], powered_off: Set[str]) -> None:
        """`missing` names the cables, tunnels and tunnel ends that carry nothing."""
        stacks, wires, old = self._blueprint.stacks, self._blueprint.wires, self._state
        up = {
            number
            for number, wire in enumerate(wires)
            if wire.enabled
            and missing.isdisjoint(wire.needs)
            and not any(stacks[end.stack].is_part_of(powered_off) for end in (wire.a, wire.b))
        }
        segments = Segments(self._blueprint, up)
        nics = {
            (stack, name)
            for stack, name in self._nics
            if segments.of((stack, name))
            or (name == "lo" and not stacks[stack].is_part_of(powered_off))
        }
        self.rivals, shared = [], set[tuple[Node, str]]()
        for address in self._blueprint.shared_addresses:
            for holders in _answering(address, segments):
                self.rivals.append((address.address, holders))
                shared.update(
                    (node, address.address) for node in holders if not address.is_declared
                )
        new = self._state = _State(up, segments.forwarding, nics, shared)
        batches: dict[str, list[str]] = defaultdict(list)
        for stack, command in self._changes(old, new):
            batches[stack].append(command)
        await asyncio.gather(*(self.namespaces[name].ip(batch) for name, batch in batches.items()))
        raised = [(end.stack, end.name) for n in up - old.up for end in (wires[n].a, wires[n].b)]
        await self._await_carrier([*raised, *(n for n in nics - old.nics if n[1] != "lo")])
        for ip, holders in self.rivals:
            self._announce(ip, holders[0])

    def is_up(self, nic: Node) -> bool:
        return nic in self._state.nics

    def shuffle_rivals(self, chance: random.Random) -> None:
        """Elect anew. As in a pair of firewalls, the winner draws all that the two share."""
        ranks: dict[str, float] = defaultdict(chance.random)
        for address, holders in self.rivals:
            if len(holders) > 1:
                self._announce(address, max(holders, key=lambda node: ranks[node[0]]))

    def _announce(self, address: str, node: Node) -> None:
        packets.announce(self.namespaces[node[0]], self._nics[node], ip_interface(address).ip)

    def _veth(self, number: int) -> str:
        def end(end: End, index: int) -> str:
            nic = self._nics.get((end.stack, end.name))
            place = f"/proc/self/fd/{self.namespaces[end.stack].descriptor}"
            mac = f" address {nic.mac}" if nic else ""
            return f"name {end.name} index {index} mtu {end.mtu}{mac} netns {place}"

        # Linux delays the carrier of a veth by a second if both ends have the same index.
        wire, index = self._blueprint.wires[number], _FIRST_INDEX + 2 * number
        return f"link add {end(wire.a, index)} type veth peer {end(wire.b, index + 1)}"

    async def _furnish(self, stack: Stack, aliases: list[str]) -> None:
        namespace, bridge = self.namespaces[stack.name], "type bridge mcast_snooping 0"
        commands = [f"link add name {name} arp off up {bridge}" for name in stack.bridges]
        for nic in stack.nics:
            if nic.is_bond:
                commands.append(f"link add name {nic.name} address {nic.mac} {bridge}")
                commands.append(f"link set dev {nic.name} mtu {nic.mtu}")
        await namespace.ip([*commands, *aliases])
        for nic in stack.nics:
            namespace.set(_settings_of(nic))
        for version in {version for version, _ in stack.rules}:
            rules = "".join(f"rule add {rule}\n" for v, rule in stack.rules if v == version)
            await namespace.run(["ip", f"-{version}", "-batch", "-"], rules)
        if stack.nftables:
            await namespace.run(["nft", "--file", "-"], stack.nftables)

    def _changes(self, old: _State, new: _State) -> Iterator[tuple[str, str]]:
        stacks = self._blueprint.stacks
        if not old.up:
            yield from ((name, "link set dev lo up") for name in stacks)
        for (stack, name), address in old.shared - new.shared:
            yield stack, f"address del {address} dev {name}"
        yield from self._wire_changes(old, new)
        for node in sorted(old.nics ^ new.nics):
            yield from (
                (node[0], line) for line in _nic_commands(self._nics[node], node in new.nics)
            )
        for (stack, name), address in new.shared - old.shared:
            never_a_source = " preferred_lft 0" if ":" in address else ""
            yield stack, f"address replace {address} dev {name}{never_a_source}"
        for name in {stack for stack, _ in old.nics ^ new.nics}:
            live = {nic.name for nic in stacks[name].nics if (name, nic.name) in new.nics}
            yield from ((name, c) for route in stacks[name].routes if (c := _route(route, live)))
        if old.forwarding and old.forwarding != new.forwarding:
            for name, each in stacks.items():
                for bridge in (*each.bridges, *(nic.name for nic in each.nics if nic.is_bond)):
                    yield name, f"link set dev {bridge} type bridge fdb_flush"

    def _wire_changes(self, old: _State, new: _State) -> Iterator[tuple[str, str]]:
        for number in sorted((old.up ^ new.up) | (old.forwarding ^ new.forwarding)):
            wire = self._blueprint.wires[number]
            for end in (wire.a, wire.b):
                joins = end.master and number in new.forwarding
                master = f"master {end.master}" if joins else "nomaster"
                yield end.stack, f"link set dev {end.name} {master}"
                if joins and end.node in self._nics:
                    yield end.stack, f"link set dev {end.name} type bridge_slave isolated on"
                yield end.stack, f"link set dev {end.name} {'up' if number in new.up else 'down'}"

    async def _await_carrier(self, interfaces: list[Node]) -> None:
        while interfaces := [n for n in interfaces if not self.namespaces[n[0]].is_running(n[1])]:
            await asyncio.sleep(0.01)


def _answering(address: SharedAddress, segments: Segments) -> list[list[Node]]:
    by_segment: dict[Node, list[Node]] = defaultdict(list)
    for holder in address.holders:
        for segment in segments.of(holder)[:1]:
            by_segment[segment].append(holder)
    return [holders[:1] if address.elected else holders for holders in by_segment.values()]


def _settings_of(nic: Nic) -> dict[str, object]:
    retry = round(NEIGHBOUR_RETRY_SECONDS * 1000)
    settings: dict[str, object] = {
        f"ipv4/conf/{nic.name}/forwarding": int(nic.forwards_ipv4),
        f"ipv4/neigh/{nic.name}/retrans_time_ms": retry,
    }
    if nic.ipv6_mtu:
        settings[f"ipv6/conf/{nic.name}/disable_ipv6"] = 0
        settings[f"ipv6/conf/{nic.name}/mtu"] = nic.ipv6_mtu
        settings[f"ipv6/neigh/{nic.name}/retrans_time_ms"] = retry
    return settings


def _nic_commands(nic: Nic, up: bool) -> Iterator[str]:
    """Linux answers for the addresses of a dead interface, and a router does not."""
    if not up:
        yield f"address flush dev {nic.name} scope global"
    if nic.is_bond:
        yield f"link set dev {nic.name} {'up' if up else 'down'}"
    for address in nic.addresses if up else ():
        yield f"address replace {address} dev {nic.name}" + " nodad" * (":" in address)


def _route(route: Route, live: Set[str]) -> str | None:
    where = f"{route.prefix} table {route.table} metric {route.metric}"
    if not route.next_hops:
        return f"route replace blackhole {where}"
    # Linux checks the next hop of another table through the policy rules, which may hide it.
    flag = " onlink" * (route.table != _MAIN_TABLE)
    hops = [
        f"via {hop.via} dev {hop.nic}{flag}" if hop.via else f"dev {hop.nic}"
        for hop in route.next_hops
        if hop.nic in live
    ]
    if len(hops) > 1:
        hops = [f"nexthop {hop}" for hop in hops]
    return f"route replace {where} {' '.join(hops)}" if hops else None
