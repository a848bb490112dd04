"""Route maps, and the lists of prefixes, communities and AS paths that they match."""

from ipaddress import ip_network

from ...drafts import Stated, Text
from ...secrets import redact_prose
from ..grammar import GLOBAL, Cursor, Mode, Section
from .words import add_entry, address, asn, list_name, options

_PREFIX_LIST = Mode()
_ENTRY = Mode()
_COMMUNITY_NAMES = {"gshut": "graceful-shutdown"}

GLOBAL.harmless(r"ip(?:v6)? prefix-list \S+ description")
_PREFIX_LIST.harmless("(?:seq [0-9]+ )?remark")
_ENTRY.value("description <rest>", "description", redact_prose)
_ENTRY.command("continue|on-match next")(lambda at: at.put("continue", True))


def _filter_name(keyword: str, name: str) -> str:
    """FRR's access lists match routes as prefix lists do, so they are kept among those."""
    return list_name(keyword, f"access-list:{name}")


@GLOBAL.command("(ip|ipv6) prefix-list <word>", "eos")
def _prefix_list(at: Cursor, keyword: str, name: str) -> Section:
    named = at.settings.named_list("prefix_lists", list_name(keyword, name), at.line)
    named["any"] = "::/0" if keyword == "ipv6" else "0.0.0.0/0"
    return Section(_PREFIX_LIST, [named])


@GLOBAL.command("(ip|ipv6) prefix-list <word> (?:seq <n> )?(permit|deny) <word>(?: <rest>)?")
def _prefix_list_line(at: Cursor, keyword: str, name: str, *entry: str) -> None:
    [named] = _prefix_list(at, keyword, name).scopes
    _prefix_entry(at._replace(scope=named), *entry)


@GLOBAL.command(
    "(?:(ipv6) )?access-list <word> (?:seq <n> )?(permit|deny) (any|[^ /]+/[0-9]+)( exact-match)?",
    "frr",
)
def _route_filter(
    at: Cursor, keyword: str, name: str, seq: str, action: str, prefix: str, exact: str | None
) -> None:
    longer = None if exact or prefix == "any" else f"le {128 if keyword else 32}"
    [named] = _prefix_list(at, keyword, _filter_name("ip", name)).scopes
    _prefix_entry(at._replace(scope=named), seq, action, prefix, longer)


@_PREFIX_LIST.command("(?:seq <n> )?(permit|deny) <word>(?: <rest>)?")
def _prefix_entry(at: Cursor, seq: str | None, action: str, prefix: str, rest: str | None) -> None:
    network = ip_network(at.scope["any"] if prefix == "any" else prefix, strict=False)
    bounds = (
        {"le": network.max_prefixlen} if prefix == "any" else options(rest, ge=int, le=int, eq=int)
    )
    if "eq" in bounds:
        bounds = {"ge": bounds["eq"], "le": bounds["eq"]}
    entry = at.new(action=action, prefix=str(network), **bounds)
    add_entry(at.scope, seq, entry, step=10 if at.dialect == "eos" else 5)


def _community(word: str) -> str:
    return (
        f"{int(word) >> 16}:{int(word) & 0xFFFF}"
        if word.isdigit()
        else _COMMUNITY_NAMES.get(word.lower(), word)
    )


@GLOBAL.command(
    "(?:ip|bgp) community-list (?:(standard|expanded|regexp) )?<word> "
    "(?:seq <n> )?(permit|deny) <rest>"
)
def _community_list(
    at: Cursor, kind: str | None, name: str, seq: str | None, action: str, rest: str
) -> None:
    if kind in ("expanded", "regexp") or (not kind and name.isdigit() and int(name) >= 100):
        entry = at.new(action=action, regex=rest.strip('"'))
    elif rest == "internet":
        entry = at.new(action=action, regex=".*")
    else:
        entry = at.new(action=action, communities=list(map(_community, rest.split())))
    add_entry(at.settings.named_list("community_lists", name, at.line), seq, entry, step=5)


@GLOBAL.command("(?:ip|bgp) as-path access-list <word> (?:seq <n> )?(permit|deny) (.+?)(?: any)?")
def _as_path_list(at: Cursor, name: str, seq: str | None, action: str, regex: str) -> None:
    entry = at.new(action=action, regex=regex.strip('"'))
    add_entry(at.settings.named_list("as_path_lists", name, at.line), seq, entry, step=5)


@GLOBAL.command("route-map <word>(?: (permit|deny))?(?: <n>)?")
def _route_map(at: Cursor, name: str, action: str | None, seq: str | None) -> Section:
    named, seq = at.settings.named_list("route_maps", name, at.line), seq or "10"
    entry = named["entries"].get(int(seq)) or add_entry(named, seq, at.new())
    entry.put("action", action or "permit", at.line)
    return Section(_ENTRY, [entry])


def _part(at: Cursor, key: str) -> Cursor:
    scope: Stated = at.scope.setdefault(key, at.new())
    return at._replace(scope=scope)


def _match_any(at: Cursor, key: str, names: list[str]) -> None:
    for name in names:
        _part(at, "match").add(key, Text(name, at.line))


@_ENTRY.command("match (ip|ipv6) address (?:(prefix-list|access-list) )?<rest>")
def _match_address(at: Cursor, keyword: str, kind: str | None, rest: str) -> None:
    if rest.startswith(("prefix-len", "dynamic ")):
        raise ValueError("not a list")
    if kind != "prefix-list" and at.dialect == "frr":
        _match_any(at, "prefix_lists", [_filter_name(keyword, name) for name in rest.split()])
    else:
        key = "prefix_lists" if kind == "prefix-list" else "access_lists"
        _match_any(at, key, [list_name(keyword, name) for name in rest.split()])


@_ENTRY.command("match (community|as-path) <rest>")
def _match_list(at: Cursor, kind: str, rest: str) -> None:
    names = rest.split()
    if len(names) > 1 and (at.dialect != "ios" or "exact-match" in names):
        raise ValueError("only on IOS do several words mean any of those lists")
    _match_any(at, f"{kind.replace('-', '_')}_lists", names)


@_ENTRY.command("match interface <rest>")
def _match_interface(at: Cursor, rest: str) -> None:
    _match_any(at, "interfaces", [at.settings.interface_named(n, at.line) for n in rest.split()])


@_ENTRY.command("match source-protocol (connected|static|ospf|bgp)(?: <n>)?")
def _match_source(at: Cursor, source: str, process: str | None) -> None:
    if process:
        at.doubt("taken to match any process")
    _part(at, "match").put("source", source)


@_ENTRY.command("(match|set) (local-preference|metric|tag) <n>")
@_ENTRY.command("(set) (weight) <n>")
@_ENTRY.command("(set) (metric-type) type-([12])")
def _number(at: Cursor, part: str, key: str, number: str) -> None:
    _part(at, part).put(key.replace("-", "_"), int(number))


@_ENTRY.command("set origin (igp|egp|incomplete)")
def _set_origin(at: Cursor, origin: str) -> None:
    _part(at, "set").put("origin", origin)


@_ENTRY.command("set as-path prepend <rest>")
def _prepend(at: Cursor, rest: str) -> None:
    _part(at, "set").put("prepend", list(map(asn, rest.split())))


@_ENTRY.command("set ip(?:v6)? next-hop (?:global )?<word>")
def _set_next_hop(at: Cursor, ip: str) -> None:
    _part(at, "set").put("next_hop", address(ip))


@_ENTRY.command(r"set (?:comm-list|community community-list) <word> delete")
def _delete_communities(at: Cursor, name: str) -> None:
    _part(at, "set").put("delete_communities", name)


@_ENTRY.command("set community (.+?)( additive)?")
def _set_communities(at: Cursor, rest: str, additive: str | None) -> None:
    communities = [] if rest == "none" else list(map(_community, rest.split()))
    _part(at, "set").put("add_communities" if additive else "communities", communities)
