"""Firewall rules, NAT and access lists, as an nftables ruleset."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import IPv4Address

from labproof_landscape.twin.blueprint import LOG_GROUP, Stack
from labproof_landscape.twin.design.draft import Draft, ip_settings
from labproof_network.inventory import Device, Prefix
from labproof_network.inventory.schema.access_lists import (
    PROTOCOL_NUMBERS,
    AccessEntry,
    AccessList,
    Wildcard,
)
from labproof_network.inventory.schema.firewall import LOCAL_ZONE, FilterRule, Firewall, NatRule

_IP = {4: "ip", 6: "ip6"}
_NEIGHBOUR_DISCOVERY = "icmpv6 type { 130-136, 143 }"
_OSPF = f"meta l4proto {PROTOCOL_NUMBERS['ospf']}"
_NEVER = "meta length 0"


class Ruleset:
    """Access lists stand outside the firewall: `in` before connection tracking, `out` after NAT."""

    def __init__(self, draft: Draft, stack: Stack, device: Device) -> None:
        self._draft, self._stack, self._spec = draft, stack, device.spec
        self._chains: dict[str, list[str]] = {}

    def text(self) -> str:
        if firewall := self._spec.firewall:
            self._filter(firewall)
            self._translate(firewall.nat)
        self._access_lists()
        return _table(self._chains) if self._chains else ""

    def _filter(self, firewall: Firewall) -> None:
        rules = sorted(firewall.rules, key=lambda rule: rule.priority)
        exempt = [_NEIGHBOUR_DISCOVERY] + [_OSPF] * all(rule.protocol != "ospf" for rule in rules)
        marks = any(rule.mark for rule in rules)
        for hook, own in (("input", 'iifname "lo"'), ("forward", ""), ("output", 'oifname "lo"')):
            lines = self._base(hook, "filter", hook, 0)
            lines += [f"{match} accept" for match in (own, *exempt) if own]
            for rule in rules:
                if hook in rule.hooks and rule.action in ("accept", "drop", "reject"):
                    title = f"rule {rule.priority}" + (f" ({rule.name})" if rule.name else "")
                    lines.append(self._rule(rule, _verdict(rule.action, title), "oifname"))
            lines.append(_verdict(getattr(firewall, f"default_{hook}"), f"default_{hook}"))
        if marks:
            # A mark must be there before the route is chosen, so the rules are also walked then.
            early = self._base("mark_forward", "filter", "prerouting", -50)
            early += self._marks(rules, "forward", "fib daddr . iif oifname")
            self._base("mark_output", "route", "output", -50).extend(
                self._marks(rules, "output", "oifname")
            )

    def _marks(self, rules: Sequence[FilterRule], hook: str, egress: str) -> Iterator[str]:
        for rule in rules:
            if hook in rule.hooks and rule.action != "log":
                value, _, mask = (rule.mark or "").partition("/")
                kept = f"meta mark & {~int(mask, 16) & 0xFFFFFFFF:#x} | " if mask else ""
                yield self._rule(
                    rule, f"meta mark set {kept}{value}" if value else "accept", egress
                )

    def _rule(self, rule: FilterRule, statement: str, egress: str) -> str:
        scope = [*_family(rule.families)]
        scope += self._among("iifname", self._zone(rule.src_zone))
        scope += self._among(egress, self._zone(rule.dst_zone))
        selectors = [*_addresses(rule.src, rule.dst), *_protocol(rule.protocol)]
        selectors += _ports(rule.src_ports, rule.dst_ports)
        selectors += [f"ct state {{ {', '.join(rule.ct_state)} }}"] * bool(rule.ct_state)
        selectors += self._among("iifname", [rule.iif] if rule.iif else None)
        selectors += self._among(egress, [rule.oif] if rule.oif else None)
        if not rule.invert:
            return " ".join([*scope, *selectors, statement])
        name = f"unless_{len(self._chains)}"
        self._chains[name] = [" ".join([*selectors, "return"]), statement]
        return " ".join([*scope, "jump", name])

    def _translate(self, rules: Sequence[NatRule]) -> None:
        for rule in rules:
            to = rule.to_address
            is_inward = rule.type in ("dnat", "redirect")
            words = [*_addresses(rule.src, rule.dst), *_protocol(rule.protocol)]
            words += _ports((), rule.dst_ports)
            words += _family([f"ipv{to.version}"] if to else [rule.family] if rule.family else [])
            words += self._among("iifname", self._zone(rule.src_zone))
            is_own = rule.src_zone == LOCAL_ZONE
            words += ["fib daddr type local"] * (rule.dst_zone == LOCAL_ZONE)
            if is_inward:
                # It comes before routing, so it knows no way out and none of the device's packets.
                lines = self._base("nat_in", "nat", "prerouting", -100)
                words += [_NEVER] * is_own
                self._stack.translates_from.append(str(rule.dst or ""))
                self._stack.translates_to += [str(to)] * bool(to)
            else:
                lines = self._base("nat_out", "nat", "postrouting", 100)
                words += self._among("oifname", self._zone(rule.dst_zone))
                words += ['oifname != "lo"', *["fib saddr type local"] * is_own]
                # Multicast keeps its source, so that routing protocols are not translated.
                words.append("fib daddr type != multicast")
            if rule.to_port and rule.protocol not in ("tcp", "udp", "sctp"):
                lines.append(
                    " ".join([*words, "meta l4proto { tcp, udp }", _translation(rule, True)])
                )
                lines.append(" ".join([*words, _translation(rule, False)]))
            else:
                lines.append(" ".join([*words, _translation(rule, bool(rule.to_port))]))

    def _access_lists(self) -> None:
        lists = {each.name: each for each in self._spec.access_lists}
        for port in self._draft.ports[self._stack.name]:
            nic = self._draft.nics[port][1].name
            for ip in ip_settings(port):
                family = f"meta nfproto ipv{ip.VERSION}"
                if name := ip.access_list_in:
                    jump = f"jump {self._access_list(lists[name], ip.VERSION)}"
                    self._base("lists_in", "filter", "prerouting", -300).append(
                        f'iifname "{nic}" {family} {jump}'
                    )
                if name := ip.access_list_out:
                    jump = f"jump {self._access_list(lists[name], ip.VERSION)}"
                    self._base("lists_out", "filter", "postrouting", 200).append(
                        f'meta iif != 0 oifname "{nic}" {family} {jump}'
                    )

    def _access_list(self, access_list: AccessList, version: int) -> str:
        name = f"list_{self._spec.access_lists.index(access_list)}_{version}"
        entries = access_list.entries
        exempt = [_NEIGHBOUR_DISCOVERY] + [_OSPF] * all(e.protocol != "ospf" for e in entries)
        lines = self._chains[name] = [f"{match} accept" for match in exempt]
        title = f"access list {access_list.name}"
        for number, entry in enumerate(entries, 1):
            if f"ipv{version}" in entry.families:
                action = "accept" if entry.action == "permit" else "drop"
                verdict = _verdict(action, f"{title}, entry {entry.seq or number}")
                lines.append(" ".join([*_entry(entry), verdict]))
        lines.append(_verdict("drop", f"the end of {title}"))
        return name

    def _base(self, name: str, kind: str, hook: str, priority: int) -> list[str]:
        return self._chains.setdefault(name, [f"type {kind} hook {hook} priority {priority};"])

    def _zone(self, name: str | None) -> Sequence[str] | None:
        return next((zone.interfaces for zone in self._spec.zones if zone.name == name), None)

    def _among(self, key: str, ports: Sequence[str] | None) -> list[str]:
        if ports is None:
            return []
        nics = [f'"{nic.name}"' for nic in self._stack.nics if nic.port in ports]
        return [f"{key} {{ {', '.join(nics)} }}" if nics else _NEVER]


def no_replies_to(prefixes: Sequence[Prefix], link: Prefix) -> str:
    """The ruleset of a provider, which has no way back to these addresses beyond its link."""
    key = f"{_IP[link.version]} daddr"
    match = f"ct direction reply {key} != {link} {key} {{ {', '.join(map(str, prefixes))} }}"
    verdict = _verdict("drop", "no NAT hides the private source")
    return _table({"output": ["type filter hook output priority 0;", f"{match} {verdict}"]})


def _table(chains: Mapping[str, Sequence[str]]) -> str:
    blocks = (
        f" chain {name} {{\n" + "".join(f"  {line}\n" for line in lines) + " }\n"
        for name, lines in chains.items()
    )
    return f"table inet labproof {{\n{''.join(blocks)}}}\n"


def _verdict(action: str, title: str) -> str:
    if action == "accept":
        return action
    label = re.sub(r"[^\w ().,:+/@-]", "_", title, flags=re.ASCII)[:120]
    return f'log prefix "{label}" group {LOG_GROUP} {action}'


def _translation(rule: NatRule, with_port: bool) -> str:
    port, to = f":{rule.to_port}" * with_port, rule.to_address
    if not to:
        return rule.type + f" to {port}" * with_port
    address = f"[{to}]" if to.version == 6 and with_port else to
    return f"{rule.type} {_IP[to.version]} to {address}{port}"


def _family(families: Sequence[str]) -> list[str]:
    return [f"meta nfproto {families[0]}"] if len(families) == 1 else []


def _addresses(source: Prefix | None, destination: Prefix | None) -> list[str]:
    ends = {"saddr": source, "daddr": destination}
    return [f"{_IP[prefix.version]} {key} {prefix}" for key, prefix in ends.items() if prefix]


def _protocol(protocol: str | int | None) -> list[str]:
    number = PROTOCOL_NUMBERS[protocol] if isinstance(protocol, str) else protocol
    return [] if number is None else [f"meta l4proto {number}"]


def _ports(source: Iterable[str], destination: Iterable[str]) -> list[str]:
    ends = {"sport": ", ".join(source), "dport": ", ".join(destination)}
    return [f"th {key} {{ {spans} }}" for key, spans in ends.items() if spans]


def _entry(entry: AccessEntry) -> Iterator[str]:
    for key, addresses in (("saddr", entry.src), ("daddr", entry.dst)):
        if addresses:
            yield f"{_IP[addresses.version]} {key} {_wildcard(addresses)}"
    yield from _protocol(entry.protocol)
    yield from _ports(entry.src_ports, entry.dst_ports)
    if entry.established:
        yield "tcp flags & (ack | rst) != 0"
    for offset, value in ((0, entry.icmp_type), (8, entry.icmp_code)):
        if value is not None:
            yield f"@th,{offset},8 {value}"


def _wildcard(addresses: Wildcard) -> str:
    if prefix := addresses.prefix:
        return str(prefix)
    return f"& {IPv4Address(~addresses.mask & 0xFFFFFFFF)} == {IPv4Address(addresses.address)}"
