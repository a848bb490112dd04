"""Access lists: numbered and named, standard and extended."""

from collections import deque
from ipaddress import IPv4Address, ip_network

from labproof_network.inventory.schema.access_lists import PROTOCOL_NUMBERS

from ...drafts import Stated
from ..grammar import GLOBAL, Cursor, Mode, Section
from .port_names import ICMP_TYPES, ICMPV6_TYPES, port_number
from .words import add_entry, address, is_address, list_name

_LIST = Mode()
_PROTOCOLS = PROTOCOL_NUMBERS | {"ahp": 51, "ipinip": 4, "nos": 94, "pcp": 108, "rsvp": 46}
_TCP, _UDP, _ICMP, _ICMPV6, _SCTP = 6, 17, 1, 58, 132
_Words = deque[str]

_LIST.harmless("(?:[0-9]+ |sequence [0-9]+ )?remark", "(?:statistics|counters) per-entry")
GLOBAL.harmless(r"(?:ipv6 )?access-list \S+ remark")


@GLOBAL.command("(ip|ipv6) access-list (?:(standard|extended) )?<word>", "ios", "eos")
def _named(at: Cursor, keyword: str, kind: str | None, name: str) -> Section:
    named = at.settings.named_list("access_lists", list_name(keyword, name), at.line)
    named.update(is_standard=kind == "standard", is_ipv6=keyword == "ipv6")
    return Section(_LIST, [named])


@GLOBAL.command("access-list <n> (permit|deny) <rest>", "ios", "eos")
def _numbered(at: Cursor, name: str, action: str, rest: str) -> None:
    named = at.settings.named_list("access_lists", name, at.line)
    named["is_standard"] = int(name) < 100 or 1300 <= int(name) < 2000
    _entry(at._replace(scope=named), None, action, rest, None)


@_LIST.command("(?:(?:sequence )?<n> )?(permit|deny) (.+?)(?: sequence <n>)?")
def _entry(at: Cursor, seq: str | None, action: str, rest: str, late_seq: str | None) -> None:
    entry = at.new(action=action)
    words = deque(word for word in rest.split() if word not in ("log", "log-input"))
    try:
        if at.scope["is_standard"]:
            entry.put("src", _addresses(words), None)
        else:
            _read_extended(entry, words, at.scope.get("is_ipv6", False))
    except LookupError:
        raise ValueError("the entry is cut short, or has an unknown name") from None
    if words:
        raise ValueError("the entry matches on something that the model lacks")
    add_entry(at.scope, seq or late_seq, entry)


def _read_extended(entry: Stated, words: _Words, is_ipv6: bool) -> None:
    word = words.popleft()
    protocol = None if word in ("ip", "ipv6") else int(word) if word.isdigit() else _PROTOCOLS[word]
    if protocol == _ICMP and is_ipv6:
        protocol = _ICMPV6
    entry.put("protocol", protocol, None)
    for end in ("src", "dst"):
        entry.put(end, _addresses(words), None)
        if protocol in (_TCP, _UDP, _SCTP):
            entry.put(f"{end}_ports", _ports(words), None)
    if words and protocol == _TCP and words[0] == "established":
        entry["established"] = bool(words.popleft())
    if words and protocol in (_ICMP, _ICMPV6):
        if words[0].isdigit():
            numbers = tuple(int(words.popleft()) for _ in range(min(len(words), 2)))
        else:
            numbers = (ICMP_TYPES if protocol == _ICMP else ICMPV6_TYPES)[words.popleft()]
        entry.update(zip(("icmp_type", "icmp_code"), numbers, strict=False))


def _addresses(words: _Words) -> str | None:
    word = words.popleft()
    if word == "any":
        return None
    if word == "host":
        return address(words.popleft())
    if "/" in word:
        return str(ip_network(word, strict=False))
    if words and is_address(words[0]):
        return f"{IPv4Address(word)} {IPv4Address(words.popleft())}"
    return address(word)


def _ports(words: _Words) -> list[str] | None:
    if not words or words[0] not in ("eq", "neq", "lt", "gt", "range"):
        return None
    operator, ports = words.popleft(), []
    while words and (port := port_number(words[0])) is not None:
        ports.append(port)
        words.popleft()
    match operator, ports:
        case "eq", [_, *_]:
            spans = [(port, port) for port in sorted(set(ports))]
        case "neq", [_, *_]:
            edges = [-1, *sorted(ports), 65536]
            spans = [(edges[n] + 1, edges[n + 1] - 1) for n in range(len(edges) - 1)]
        case "lt", [port]:
            spans = [(0, port - 1)]
        case "gt", [port]:
            spans = [(port + 1, 65535)]
        case "range", [low, high]:
            spans = [(low, high)]
        case _:
            spans = []
    if not (written := [f"{low}-{high}" for low, high in spans if low <= high]):
        raise ValueError("the ports are unknown, or none")
    return written
