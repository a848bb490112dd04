"""From the flows that people name to the supervisor's probes, and back."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface, ip_network
from typing import NamedTuple

from labproof.errors import InputError, NotFoundError
from labproof.formats.suggest import did_you_mean
from labproof.twins import Flow, FlowHop, FlowPath, FlowResult
from labproof_landscape.twin.blueprint import OUTSIDE, STAND_IN, UNLISTED, Blueprint, Stack
from labproof_landscape.twin.protocol import ICMP, TCP, UDP, Hop, Path, Probe

IPAddress = IPv4Address | IPv6Address
_PROTOCOLS = {"icmp": ICMP, "tcp": TCP, "udp": UDP}
_USUAL_PORT = 80
_MOST_PATHS = 16


class _End(NamedTuple):
    stacks: list[str]
    addresses: list[IPAddress]
    """In the order to try them: loopbacks first, and IPv4 first."""
    is_exact: bool = True
    """If not, it sends from the address that its route gives."""
    is_borrowed: bool = False


class Aim(NamedTuple):
    """The flow works if one of the probes does: several stacks may hold its source address."""

    probes: list[Probe]
    borrowed: list[tuple[str, str]]


def find_name(wanted: str, names: Sequence[str], what: str) -> str:
    """A qualified name, or the last part of just one."""
    found = [wanted] if wanted in names else [n for n in names if n.endswith(f"/{wanted}")]
    if len(found) > 1:
        raise InputError(f"{wanted!r} may be {' or '.join(found[:5])}; give its folder too")
    if not found:
        raise NotFoundError(f"the twin has no {what} {wanted!r}{did_you_mean(wanted, names)}")
    return found[0]


class Flows:
    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._declared = blueprint.stacks | blueprint.absent
        self._devices: dict[str, list[Stack]] = defaultdict(list)
        self._holders: dict[IPAddress, list[str]] = defaultdict(list)
        self._subnets = defaultdict(list)
        for name, stack in self._declared.items():
            if stack.kind != STAND_IN:
                self._devices[stack.device].append(stack)
            for address in (ip_interface(a) for nic in stack.nics for a in nic.addresses):
                self._holders[address.ip].append(name)
                self._subnets[address.network].append(stack)
        for shared in blueprint.shared_addresses:
            self._holders[ip_interface(shared.address).ip] += [name for name, _ in shared.holders]
        self._translated = [
            ip_network(prefix)
            for s in blueprint.stacks.values()
            for prefix in s.translates_from
            if prefix
        ]

    def aim(self, flow: Flow) -> Aim:
        """Raises `InputError` for a flow that the twin has no hosts for."""
        source, target = self._end(flow.source), self._end(flow.destination, is_target=True)
        versions = {address.version for address in source.addresses}
        if (to := next((a for a in target.addresses if a.version in versions), None)) is None:
            raise InputError(f"{flow.source} and {flow.destination} have no IP version in common")
        origin = next(address for address in source.addresses if address.version == to.version)
        if source.stacks == target.stacks and (source.is_borrowed or self._is_merged(origin, to)):
            raise InputError(f"one host of the twin stands for both {origin} and {to}")
        listeners = (each for name in target.stacks for each in self._declared[name].listeners)
        offered = (each.port for each in listeners if each.protocol == flow.protocol)
        probes = [
            Probe(
                stack,
                str(origin) if source.is_exact else None,
                str(to),
                _PROTOCOLS[flow.protocol],
                flow.port or next(offered, _USUAL_PORT),
                flow.source_port,
                flow.size,
                needs_reply=flow.protocol != "udp" if flow.one_way is None else not flow.one_way,
            )
            for stack in source.stacks
        ]
        ends = ((source, origin), (target, to))
        return Aim(
            probes, [(s, str(ip)) for end, ip in ends if end.is_borrowed for s in end.stacks]
        )

    def result(self, flow: Flow, aim: Aim, found: Sequence[Sequence[Path]]) -> FlowResult:
        paths = next((each for each in found if all(path.works for path in each)), found[0])
        paths = sorted(paths, key=lambda path: path.works)
        reason = paths[0].reason
        if paths[0].works != paths[-1].works:
            reason = f"on some of the equal paths, {reason}"
        return FlowResult(
            flow=flow,
            delivered=paths[0].works,
            reason=reason,
            address=aim.probes[0].destination,
            paths=[self._path(path) for path in (*paths[:-1][: _MOST_PATHS - 1], paths[-1])],
        )

    def _is_merged(self, a: IPAddress, b: IPAddress) -> bool:
        absent = self._blueprint.absent
        return a != b and any(name in absent for ip in (a, b) for name in self._holders.get(ip, ()))

    def _end(self, text: str, *, is_target: bool = False) -> _End:
        with suppress(ValueError):
            return self._address_end(ip_address(text.replace("%", " ")), is_target)
        name, _, port = text.partition(":")
        stacks = self._devices[find_name(name, list(self._devices), "device")]
        nics = [(s, nic) for s in stacks for nic in s.nics if nic.port == port or not port]
        if port and not nics:
            raise NotFoundError(f"{name} has no interface {port!r} that can have an address")
        held = sorted(
            (
                (ip.version, bool(stack.instance), not nic.is_loopback, index, stack.name, ip)
                for index, (stack, nic) in enumerate(nics)
                for address in nic.addresses
                if not (ip := ip_interface(address).ip).is_link_local
            ),
            key=lambda entry: entry[:4],
        )
        if not held:
            raise InputError(f"{text} has no address")
        stack = held[0][4]
        addresses = [ip for *_, holder, ip in held if holder == stack]
        return _End(
            self._built([stack], text), addresses, bool(port) or stack in self._blueprint.alike
        )

    def _address_end(self, ip: IPAddress, is_target: bool) -> _End:
        if holders := self._holders.get(ip):
            return _End(self._built(holders, str(ip)), [ip])
        if is_target and any(ip in prefix for prefix in self._translated):
            return _End([], [ip])
        if subnets := [subnet for subnet in self._subnets if ip in subnet]:
            subnet = max(subnets, key=lambda each: each.prefixlen)
            reserved = (subnet[0], subnet[-1]) if ip.version == 4 else (subnet[0],)
            is_host = subnet.num_addresses <= 2 or ip not in reserved
            stacks = [s for s in self._subnets[subnet] if s.device == UNLISTED and is_host]
        else:
            stacks = [s for s in self._declared.values() if s.device == OUTSIDE]
        names = [
            stack.name
            for stack in stacks
            if stack.kind == STAND_IN
            and stack.name not in self._blueprint.absent
            and (":" in stack.nics[0].addresses[0]) == (ip.version == 6)
        ]
        if not names or ip.is_multicast or ip.is_loopback or ip.is_unspecified or ip.is_reserved:
            raise InputError(f"no host of the twin holds {ip}")
        return _End(names, [ip], is_borrowed=True)

    def _built(self, stacks: Sequence[str], text: str) -> list[str]:
        names = (self._blueprint.alike.get(name, name) for name in stacks)
        if not (built := [n for n in dict.fromkeys(names) if n not in self._blueprint.absent]):
            raise InputError(f"{text} is not in the part of the network that the twin has")
        return built

    def _path(self, path: Path) -> FlowPath:
        return FlowPath(
            delivered=path.works,
            arrived=path.arrived,
            reason=path.reason,
            hops=list(map(self._hop, path.hops)),
            reply_hops=list(map(self._hop, path.reply_hops)),
            listening=path.listening,
        )

    def _hop(self, hop: Hop) -> FlowHop:
        stack = self._blueprint.stacks[hop.stack]
        ports: dict[str | None, str] = {nic.name: nic.port for nic in stack.nics}
        ingress, egress = ports.get(hop.ingress), ports.get(hop.egress)
        return FlowHop(device=stack.device, instance=stack.instance, ingress=ingress, egress=egress)
