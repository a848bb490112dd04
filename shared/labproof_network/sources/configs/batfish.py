"""The JSON files of a Batfish snapshot: hosts, and the cables of `layer1_topology.json`."""

import json
import re
from collections.abc import Iterator, Mapping
from ipaddress import ip_address, ip_interface
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

import msgspec

from labproof.errors import SourceError
from labproof.formats.text import decode

from ..drafts import Draft, Stated, Text, as_name
from ..secrets import HIDDEN
from .commands.words import family_of
from .iptables import read_iptables
from .listing import shortened

T = TypeVar("T")


class _HostInterface(msgspec.Struct, rename="camel"):
    name: str | None = None
    prefix: str | None = None
    other_prefixes: list[str] = []
    gateway: str | None = None


class _Host(msgspec.Struct, rename="camel"):
    hostname: str
    host_interfaces: dict[str, dict[str, Any]] | list[dict[str, Any]]
    iptables_file: str | None = None


class End(msgspec.Struct, rename="camel", frozen=True):
    hostname: str
    interface_name: str


class _Edge(msgspec.Struct):
    node1: End
    node2: End


class _Topology(msgspec.Struct):
    edges: list[_Edge]


class Edge(NamedTuple):
    line: int
    ends: tuple[End, End]


def read_edges(file: str, data: bytes) -> list[Edge]:
    """A cable that is listed in both directions is one cable."""
    text = decode(data, file)
    edges = _as(_json(text, file), _Topology, file).edges
    lines, distinct = list(_lines_with('"node1"', text)), dict[object, Edge]()
    for index, edge in enumerate(edges):
        ends = edge.node1, edge.node2
        key = frozenset((end.hostname.lower(), end.interface_name.lower()) for end in ends)
        distinct.setdefault(key, Edge(lines[index] if index < len(lines) else 1, ends))
    return list(distinct.values())


def read_host(file: str, files: Mapping[str, bytes]) -> tuple[Draft, str | None]:
    """The host, and the path of its iptables file."""
    text = decode(files[file], file)
    host = _as(written := _json(text, file), _Host, file)
    listed = list(_others(written, _Host, "", text))
    named = host.host_interfaces
    interfaces = []
    for key, fields in named.items() if isinstance(named, dict) else (("", f) for f in named):
        interface = _as(fields, _HostInterface, file)
        name = interface.name or key
        interfaces.append(_interface(name, interface, text, file))
        listed += _others(fields, _HostInterface, f"{name} > ", text)
    spec = Stated(interfaces=interfaces)
    rules = host.iptables_file.removeprefix("./") if host.iptables_file else None
    if rules and rules not in files:
        problem = f"its iptablesFile {rules} is missing; add that file, or remove the key"
        raise SourceError(file, problem, _line_of("iptablesFile", text))
    if rules:
        names = {interface["name"] for interface in interfaces}
        spec["firewall"], unread = read_iptables(rules, decode(files[rules], rules), names)
        listed += unread
    name, line = (
        as_name(host.hostname, as_name(PurePosixPath(file).stem)),
        _line_of("hostname", text),
    )
    if name != host.hostname:
        listed.append(Text(f"hostname {host.hostname!r} (the device is called {name})", line))
    spec["configuration"] = {"platform": "linux", "not_understood": listed}
    return Draft(file, "server", {"name": name}, spec, line), rules


def _interface(name: str, interface: _HostInterface, text: str, file: str) -> Stated:
    built = Stated(_line_of(name, text), name=name, type="loopback" if name == "lo" else "ethernet")
    for written in filter(None, [interface.prefix, *interface.other_prefixes, interface.gateway]):
        line = _line_of(written, text)
        config = built.setdefault(family_of(written), Stated(line, addresses=[]))
        try:
            if written is interface.gateway:
                config.put("gateway", str(ip_address(written)), line)
            else:
                config["addresses"].append(Text(str(ip_interface(written)), line))
        except ValueError:
            raise SourceError(file, f"{written!r} is not an IP address", line) from None
    return built


def _others(fields: dict[str, Any], known: Any, within: str, text: str) -> Iterator[Text]:
    for key in sorted(fields.keys() - known.__struct_encode_fields__):
        value = json.dumps(fields[key], sort_keys=True)
        shown, secret = (value, "") if value in ("true", "false", "null") else (HIDDEN, value)
        yield Text(shortened(f"{within}{key}: {shown}"), _line_of(key, text), secret)


def _json(text: str, file: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise SourceError(file, f"this is not JSON: {error.msg}", error.lineno) from None
    except (RecursionError, ValueError):
        raise SourceError(file, "this JSON is too deep, or has too long a number") from None


def _as(value: Any, kind: type[T], file: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise SourceError(file, f"this is not in Batfish's format: {error}") from None


def _line_of(value: str, text: str) -> int:
    return next(_lines_with(f'"{value}"', text), 1)


def _lines_with(part: str, text: str) -> Iterator[int]:
    for number, line in enumerate(text.split("\n"), 1):
        yield from (number for _ in re.finditer(re.escape(part), line))
