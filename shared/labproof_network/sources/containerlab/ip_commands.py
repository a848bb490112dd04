"""The `ip address`, `ip link` and `ip route` commands that set up a container.

A ValueError means that a command is not understood, and a LookupError that it would fail.
"""

import re
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ..configs.spec.interfaces import addresses_of
from ..drafts import LineIn, Stated
from ..specs import Values, add_address, interface_named, tag_on

_IPV4 = re.compile(r"\d+(?:\.\d+){3}(?:/\d+)?")
_AGGREGATES = {"bridge": "bridge", "bond": "lag"}
_LINK_KEYS = ("dev", "name", "link", "type", "id", "mode", "mtu", "address", "master")


class Iproute:
    def __init__(self, *, has_management_route: bool) -> None:
        self._has_management_route = has_management_route
        self._aggregates: dict[str, str] = {}

    def run(self, spec: Values, words: list[str], line: LineIn) -> None:
        subject, verb, *rest = words[1:] if words[:1] in (["-4"], ["-6"]) else words
        addresses = [word for word in rest if _IPV4.fullmatch(word) or "::" in word]
        if any(words[0] == ("-4" if ":" in each else "-6") for each in addresses):
            raise LookupError(f"fails, as an address is not of the family {words[0]}")
        adds = "add".startswith(verb) or verb == "replace"
        if "address".startswith(subject) and adds:
            given = _arguments(rest, "local", ("dev", "brd", "broadcast"), ("nodad",))
            add_address(_interface(spec, given.get("dev")), given.get("local", ""), line)
        elif "route".startswith(subject) and (adds or "delete".startswith(verb)):
            given = _arguments(rest, "to", ("via", "dev", "metric"), ("blackhole",))
            self._route(spec, verb, given, words[0] == "-6", line)
        elif "link".startswith(subject) and (adds or "set".startswith(verb)):
            given = _arguments(rest, "name" if adds else "dev", _LINK_KEYS, ("up", "down"))
            port = self._add(spec, given, line) if adds else _interface(spec, given.pop("dev", ""))
            self._set(spec, port, given, line)
        else:
            raise ValueError

    def _route(
        self, spec: Values, verb: str, given: dict[str, str], is_ipv6: bool, line: LineIn
    ) -> None:
        via = ip_address(given["via"]) if "via" in given else None
        default = "::/0" if is_ipv6 or (via and via.version == 6) else "0.0.0.0/0"
        prefix = str(ip_network(default if given.get("to") == "default" else given.get("to", "")))
        metric = int(given["metric"]) if "metric" in given else None
        routes = spec.get("routes", [])
        # The routes of a configuration have another file's lines, and are FRR's to remove.
        same = [
            route
            for route in routes
            if isinstance(route.line, LineIn)
            and (route["prefix"], route.get("metric")) == (prefix, metric)
        ]
        is_management = prefix == "0.0.0.0/0" and self._has_management_route and not metric
        if "add".startswith(verb) and (same or is_management):
            whose = "the management network's" if is_management else "another"
            raise LookupError(f"fails, as {whose} route is there; write `replace`")
        added = []
        if not "delete".startswith(verb):
            if via and not via.is_link_local and not any(_is_on(i, via) for i in _live(spec)):
                raise LookupError(f"fails, as {via} is on none of the node's links at that point")
            dev = _interface(spec, given["dev"])["name"] if "dev" in given else None
            added = [Stated(line, prefix=prefix, via=via and str(via), dev=dev, metric=metric)]
            added[0].put("blackhole", "blackhole" in given or None, line)
        elif not (same or is_management) or (via and same and same[0].get("via") != str(via)):
            raise ValueError
        self._has_management_route &= not is_management
        spec["routes"] = [*(route for route in routes if route not in same), *added]

    def _add(self, spec: Values, given: dict[str, str], line: LineIn) -> Values:
        name, kind = given.pop("name", None) or given.pop("dev", ""), given.pop("type", "")
        port = Stated(line, name=name, type="ethernet", enabled=False)
        if kind == "vlan":
            tag = int(given.pop("id", ""))
            if not 0 < tag < 4095:
                raise ValueError
            tag_on(_interface(spec, given.pop("link", "")), port, tag)
        elif kind == "dummy":
            port["type"] = "loopback"
        elif kind in _AGGREGATES:
            given.pop("mode", None)
            self._aggregates[name] = _AGGREGATES[kind]
        else:
            raise ValueError
        spec["interfaces"].append(port)
        return port

    def _set(self, spec: Values, port: Values, given: dict[str, str], line: LineIn) -> None:
        assert isinstance(port, Stated)
        for key, value in given.items():
            if key in ("up", "down"):
                port.put("enabled", key == "up", line)
                if key == "down":
                    _flush_routes(spec, port)
            elif key == "mtu":
                port.put("mtu", int(value), line)
            elif key == "address":
                port.put("mac", value, line)
            elif key == "master" and value in self._aggregates:
                master = _interface(spec, value)
                master["type"] = self._aggregates[value]
                master.setdefault("members", []).append(port["name"])
                if master["type"] == "lag":  # A bond brings its new member up.
                    port["enabled"] = True
            else:
                raise ValueError


def _live(spec: Values) -> list[Values]:
    return [interface for interface in spec["interfaces"] if interface.get("enabled", True)]


def _is_on(interface: Values, ip: IPv4Address | IPv6Address) -> bool:
    return any(ip in each.network for each in addresses_of(interface, f"ipv{ip.version}"))


def _flush_routes(spec: Values, port: Values) -> None:
    """The kernel drops the routes of a link that goes down, and only FRR puts its own back."""

    def is_flushed(route: Stated) -> bool:
        if "dev" in route:
            return bool(route["dev"] == port["name"])
        return "via" in route and _is_on(port, ip_address(route["via"]))

    routes = spec.get("routes", ())
    spec["routes"] = [r for r in routes if not (isinstance(r.line, LineIn) and is_flushed(r))]


def _arguments(
    words: list[str], first: str, keys: Collection[str], flags: Collection[str]
) -> dict[str, str]:
    """A word that is neither a key nor a flag is the value of `first`."""
    given, rest = dict[str, str](), iter(words)
    for word in rest:
        key = word if word in keys or word in flags else first
        if key in given:
            raise ValueError
        given[key] = next(rest, "") if word in keys else word
    return given


def _interface(spec: Values, name: str | None) -> Values:
    if name == "lo" and not interface_named(spec, name):
        spec["interfaces"].append(Stated(name="lo", type="loopback"))
    if (interface := interface_named(spec, name or "")) is None:
        raise LookupError(f"no link or command gives the node {name or 'an interface'}")
    return interface
