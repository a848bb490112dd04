"""Firewall rules and access lists, as chains that split a set of flows."""

from collections.abc import Sequence
from operator import getitem
from typing import Literal, NamedTuple

from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.access_lists import AccessEntry, Wildcard
from labproof_network.inventory.schema.firewall import LOCAL_ZONE, FilterRule

from ..routing import Origin
from .headers import (
    ANY,
    ECHO,
    ECHO_REPLY,
    NEEDS_REPLY,
    NO_MATCH,
    Match,
    View,
    port_ranges,
    protocol_ranges,
    span,
)
from .packets import FIELDS, PacketSet, PacketSpace, TooComplexError
from .ranges import Ranges, intersect, meet, points, subtract

Hook = Literal["input", "forward", "output"]
Tracking = Literal["new", "established", "untracked"]
"""A reply is `untracked` at a device that did not see its request."""

_MAX_WILDCARD_GAPS = 16
_NO_REPLY_NEEDED = subtract(((0, 255),), NEEDS_REPLY)
_ICMP_TYPES = {4: {8: ECHO, 0: ECHO_REPLY}, 6: {128: ECHO, 129: ECHO_REPLY}}


class Entry(NamedTuple):
    """A rule, an entry of an access list, or with no `rule` the default that ends a chain."""

    match: Match
    accepts: bool
    origin: Origin
    rule: FilterRule | AccessEntry | None = None
    is_inverted: bool = False
    mark: str | None = None

    def select(self, space: PacketSpace, view: View) -> PacketSet:
        selected = view.select(space, self.match)
        return space.everything - selected if self.is_inverted else selected


_Hooked = tuple[FilterRule, tuple[str, ...], Entry]


class Chain:
    """Entries in order, of which the first that matches decides. The last matches everything."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._with_marks = entries
        self._entries = [entry for entry in entries if entry.mark is None]

    def accepted(self, packets: PacketSet, view: View) -> PacketSet:
        candidates = _candidates(self._entries, packets, view)
        return packets & _resolve(candidates, packets.space, view)[0]

    def deciding(self, packet: PacketSet, view: View) -> Entry:
        """The entry that decides a set of one flow."""
        candidates = _candidates(self._entries, packet, view)
        return next(entry for entry in candidates if packet & entry.select(packet.space, view))

    def marks(self, packets: PacketSet, view: View) -> dict[int, PacketSet]:
        """The flows by the mark that they have when the chain has decided them."""
        space, marked = packets.space, {0: packets}
        if len(self._entries) == len(self._with_marks):
            return marked
        undecided, passed = packets, list[Entry]()
        for entry in _candidates(self._with_marks, packets, view):
            if entry.mark is None:
                passed.append(entry)
                continue
            undecided, passed = undecided - _resolve(passed, space, view)[1], []
            hit, (value, mask) = undecided & entry.select(space, view), read_mark(entry.mark)
            was, marked = marked, {}
            for mark, flows in was.items():
                for new, part in ((mark, flows - hit), (mark & ~mask | value, flows & hit)):
                    if part:
                        marked[new] = marked.get(new, space.nothing) | part
        return marked


def _candidates(entries: Sequence[Entry], packets: PacketSet, view: View) -> list[Entry]:
    """Leaves out the entries that some field alone rules out, which are most of a long chain."""
    present = [view.values(packets, field) for field in FIELDS] if len(entries) > 1 else []
    # Many rules share an address or a port, which is then looked up once.
    meets = [_Meeting(values) for values in present]
    found = []
    for entry in entries:
        if entry.is_inverted or all(map(getitem, meets, entry.match)):
            found.append(entry)
            if entry.match == ANY and entry.mark is None and not entry.is_inverted:
                break
    return found


class _Meeting(dict[Ranges | None, bool]):
    """Whether some ranges meet the values that a field has."""

    def __init__(self, values: Ranges) -> None:
        super().__init__({None: True})
        self._values = values

    def __missing__(self, ranges: Ranges) -> bool:
        found = self[ranges] = meet(ranges, self._values)
        return found


def _resolve(
    entries: Sequence[Entry], space: PacketSpace, view: View
) -> tuple[PacketSet, PacketSet]:
    """What the entries accept, and what they decide either way."""
    if len(entries) <= 1:
        selected = entries[0].select(space, view) if entries else space.nothing
        return selected if entries and entries[0].accepts else space.nothing, selected
    half = len(entries) // 2
    accepted, decided = _resolve(entries[:half], space, view)
    accepted_later, decided_later = _resolve(entries[half:], space, view)
    return accepted | (accepted_later - (decided - accepted)), decided | decided_later


def read_mark(mark: str) -> tuple[int, int]:
    value, _, mask = mark.partition("/")
    return int(value, 16), int(mask or "0xffffffff", 16)


class Filters:
    """The chains of one device for one address family."""

    def __init__(self, device: Device, family: int) -> None:
        self._device, self._family = device, family
        spec = device.spec
        self._zones = {name: zone.name for zone in spec.zones for name in zone.interfaces}
        numbered = enumerate(spec.firewall.rules if spec.firewall else ())
        self._rules = [
            (index, rule, rule.hooks, rule_match(rule))
            for index, rule in sorted(numbered, key=lambda each: each[1].priority)
            if f"ipv{family}" in rule.families and rule.action != "log"
        ]
        rules = [rule for _, rule, _, _ in self._rules]
        self._named = {name for rule in rules for name in (rule.iif, rule.oif)}
        self.sets_marks = any(rule.mark for rule in rules)
        self.reads_state = any(rule.ct_state for rule in rules)
        self._chains: dict[object, Chain] = {}
        self._states: dict[Tracking, list[_Hooked]] = {}

    def zone(self, port: Port | None) -> str | None:
        return self._zones.get(port.name) if port else None

    def chain(self, hook: Hook, iif: Port | None, oif: Port | None, tracking: Tracking) -> Chain:
        """Interfaces that no rule tells apart share a chain."""
        names = [port.name if port and port.name in self._named else None for port in (iif, oif)]
        key = hook, self.zone(iif), self.zone(oif), *names, tracking
        if key not in self._chains:
            self._chains[key] = Chain(self._entries(hook, iif, oif, tracking))
        return self._chains[key]

    def access_list(self, name: str, *, is_reply: bool) -> Chain:
        if (name, is_reply) not in self._chains:
            lists = self._device.spec.access_lists
            number = next(number for number, each in enumerate(lists) if each.name == name)
            path = ("spec", "access_lists", number)
            entries = [
                Entry(
                    access_match(entry, self._family),
                    entry.action == "permit",
                    Origin(self._device, (*path, "entries", index)),
                    entry,
                )
                for index, entry in enumerate(lists[number].entries)
                if is_reply or not entry.established
            ]
            last = Entry(ANY, accepts=False, origin=Origin(self._device, path))
            self._chains[name, is_reply] = Chain([*entries, last])
        return self._chains[name, is_reply]

    def _in_state(self, tracking: Tracking) -> list[_Hooked]:
        """The rules that can match in a state, up to one that decides every packet."""
        if tracking not in self._states:
            found = self._states[tracking] = []
            for index, rule, hooks, match in self._rules:
                origin = Origin(self._device, ("spec", "firewall", "rules", index))
                tracked, accepts = _tracked(match, rule, tracking), rule.action == "accept"
                if tracked is not NO_MATCH or rule.invert:
                    entry = Entry(tracked, accepts, origin, rule, rule.invert, rule.mark)
                    found.append((rule, hooks, entry))
                limits = rule.src_zone, rule.dst_zone, rule.iif, rule.oif, rule.invert, rule.mark
                if tracked == ANY and not any(limits):
                    break
        return self._states[tracking]

    def _entries(
        self, hook: Hook, iif: Port | None, oif: Port | None, tracking: Tracking
    ) -> list[Entry]:
        sources = None, LOCAL_ZONE, self.zone(iif)
        targets = None, LOCAL_ZONE, self.zone(oif)
        inward, outward = (None, iif and iif.name), (None, oif and oif.name)
        entries = [
            entry if rule.iif in inward and rule.oif in outward else entry._replace(match=NO_MATCH)
            for rule, hooks, entry in self._in_state(tracking)
            if rule.src_zone in sources and rule.dst_zone in targets and hook in hooks
        ]
        default = f"default_{hook}"
        accepts = getattr(self._device.spec.firewall, default) == "accept"
        return [*entries, Entry(ANY, accepts, Origin(self._device, ("spec", "firewall", default)))]


def rule_match(rule: FilterRule) -> Match:
    return Match(
        span(rule.dst),
        span(rule.src),
        protocol_ranges(rule.protocol),
        port_ranges(rule.dst_ports) if rule.dst_ports else None,
        port_ranges(rule.src_ports) if rule.src_ports else None,
    )


def _tracked(match: Match, rule: FilterRule, tracking: Tracking) -> Match:
    """A stray reply of TCP or ICMP is `invalid`. One of UDP looks like a new flow."""
    if not rule.ct_state:
        return match
    if tracking != "untracked":
        return match if tracking in rule.ct_state else NO_MATCH
    takes_invalid, takes_new = "invalid" in rule.ct_state, "new" in rule.ct_state
    if takes_invalid == takes_new:
        return match if takes_new else NO_MATCH
    protocols = NEEDS_REPLY if takes_invalid else _NO_REPLY_NEEDED
    return match._replace(protocol=intersect(match.protocol or protocols, protocols))


def access_match(entry: AccessEntry, family: int) -> Match:
    ports = port_ranges(entry.dst_ports)
    if entry.icmp_type is not None:
        kind = _ICMP_TYPES[family].get(entry.icmp_type)
        ports = () if kind is None or entry.icmp_code else points([kind])
    if f"ipv{family}" not in entry.families:
        return NO_MATCH
    addresses = _wildcard(entry.dst), _wildcard(entry.src)
    return Match(*addresses, protocol_ranges(entry.protocol), ports, port_ranges(entry.src_ports))


def _wildcard(wildcard: Wildcard | None) -> Ranges | None:
    if wildcard is None:
        return None
    tail = wildcard.mask & ~(wildcard.mask + 1)
    gaps = [1 << bit for bit in range(32) if (wildcard.mask ^ tail) >> bit & 1]
    if len(gaps) > _MAX_WILDCARD_GAPS:
        raise TooComplexError(f"the wildcard {wildcard} selects too many separate ranges")
    firsts = [wildcard.address]
    for gap in gaps:
        firsts += [first | gap for first in firsts]
    return tuple((first, first | tail) for first in firsts)
