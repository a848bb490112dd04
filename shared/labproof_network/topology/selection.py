"""The elements that a test suite's `select`, `from` and `to` name."""

from fnmatch import fnmatchcase
from ipaddress import ip_interface
from typing import NamedTuple

from labproof_network.graphs import distances
from labproof_network.inventory import Inventory, Node, Port
from labproof_network.inventory.schema.addresses import IPAddress

from .model import Topology

_KEYS = ("namespace", "vlan", "kind", "name", "neighbors-of", "depth")


class Endpoint(NamedTuple):
    node: Node
    port: Port | None = None
    ip: IPAddress | None = None


class UnevaluableError(Exception):
    """The assertion is beyond what the review can grade. The message says why."""


class Selection:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._topology = Topology.of(inventory)
        self._nodes: list[Node] = [*inventory.devices, *inventory.adapters]

    def matches(self, text: str, namespace: str, *, as_selector: bool) -> list[Endpoint]:
        """An address, an element, `element:interface` or a selector. Empty when nothing matches."""
        if as_selector or any(character in text for character in "=*?["):
            return [Endpoint(node) for node in self._select(text)]
        try:
            ip = ip_interface(text.strip()).ip
            return [Endpoint(port.owner, port, ip) for port in self._topology.holders(ip)]
        except ValueError:
            name, _, port = text.strip().partition(":")
        node = self._inventory.resolve(name, "") or self._inventory.resolve(name, namespace)
        if not isinstance(node, Node) or (port and port not in node.ports):
            return []
        return [Endpoint(node, node.ports.get(port))]

    def _select(self, selector: str) -> list[Node]:
        terms = _terms(selector)
        nodes = self._near(terms) if "neighbors-of" in terms else self._nodes
        if kinds := terms.get("kind"):
            nodes = [node for node in nodes if node.kind in kinds]
        if folders := tuple(f"{each.strip('/')}/" for each in terms.get("namespace", ())):
            nodes = [node for node in nodes if node.name.startswith(folders) or "/" in folders]
        if globs := terms.get("name"):
            nodes = [node for node in nodes if any(_is_named(node, glob) for glob in globs)]
        if vlans := sum({1 << _number(each, 4094) for each in terms.get("vlan", ())}):
            nodes = [node for node in nodes if self._topology.vlans[node] & vlans]
        return nodes

    def _near(self, terms: dict[str, list[str]]) -> list[Node]:
        depth = _number(terms.get("depth", ["1"])[-1], 64)
        links = [(run.a.owner, run.b.owner) for run in self._inventory.runs]
        links.extend(self._inventory.hosts.items())
        centre = self._inventory.resolve(terms["neighbors-of"][-1], "")
        distance = distances(links, [centre] if isinstance(centre, Node) else [])
        return [node for node in self._nodes if distance.get(node, depth + 1) <= depth]


def _terms(selector: str) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {}
    for term in filter(str.strip, selector.split(",")):
        key, _, value = term.partition("=") if "=" in term else ("name", "", term)
        if key.strip() not in _KEYS:
            raise UnevaluableError(f"its selector has the unknown key '{key.strip()}'")
        terms.setdefault(key.strip(), []).append(value.strip())
    return terms


def _number(text: str, limit: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 5 and int(text) <= limit):
        raise UnevaluableError(f"'{text}' in its selector is not a number up to {limit}")
    return int(text)


def _is_named(node: Node, glob: str) -> bool:
    return fnmatchcase(node.metadata.name, glob) or fnmatchcase(node.name, glob)
