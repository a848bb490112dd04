"""What every format says about a node or an edge, and in which colours."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from labproof.formats.plaintext import one_line, shorten
from labproof_network.inventory import Adapter, Device, Interface, VlanSet
from labproof_reviewer.network.drawing.graph import Edge, Graph, Mark, Node

_FIELDS_SHOWN = 3
_LINE_WIDTH = 56


class Colours(NamedTuple):
    fill: str
    stroke: str
    text: str


COLOURS: Mapping[str, Colours] = {
    "added": Colours("#dafbe1", "#1a7f37", "#0e2f18"),
    "changed": Colours("#fff8c5", "#9a6700", "#341a00"),
    "removed": Colours("#ffebe9", "#cf222e", "#4c0a0a"),
    "cutoff": Colours("#cf222e", "#82071e", "#ffffff"),
    "unchanged": Colours("#f6f8fa", "#afb8c1", "#59636e"),
}
# Colour is never the only sign, so that a drawing survives grey print and colour blindness.
SIGILS: Mapping[Mark, str] = {"added": "+ ", "changed": "~ ", "removed": "- ", "unchanged": ""}


@dataclass(frozen=True)
class Style:
    title: str | None = None
    direction: str = "TB"
    show_ips: bool = True
    show_vlans: bool = True
    show_fields: bool = True
    max_addresses: int = 4
    group_by_namespace: bool = False
    tooltips: bool = True
    element_ids: bool = False
    link_template: str | None = None
    routing: str = "spline"


SUMMARY = Style(direction="LR", show_ips=False, show_vlans=False, show_fields=False)


def look_of(node: Node) -> str:
    return "cutoff" if node.cut_off else node.mark


def node_lines(node: Node, style: Style) -> list[str]:
    lines = [SIGILS[node.mark] + node.name, node.kind + (", CUT OFF" if node.cut_off else "")]
    if style.show_ips and (addresses := _addresses(node)):
        lines += addresses[: style.max_addresses]
        if (rest := len(addresses) - style.max_addresses) > 0:
            lines.append(f"and {rest} more" if style.max_addresses else f"addresses: {rest}")
    if style.show_vlans and (vlans := node_vlans(node)):
        lines.append(f"VLANs {vlans}")
    return _tidy(lines + _badge(node, style))


def edge_lines(edge: Edge, graph: Graph, style: Style) -> list[str]:
    ports = " ↔ ".join(end.interface for end in edge.ends if end.interface)
    lines = [ports, edge.label if style.show_ips or edge.kind != "subnet" else ""]
    if graph.layer == "l2" and style.show_vlans and (vlans := edge_vlans(edge, graph)):
        lines.append(f"VLANs {vlans}")
    if edge.mark != "unchanged":
        name = [edge.elements[0].metadata.name] if edge.elements else []
        first, *rest = [line for line in (*name, *lines) if line] or [edge.kind]
        lines = [SIGILS[edge.mark] + first, *rest, *_badge(edge, style)]
    return _tidy(lines)


def tooltip(part: Node | Edge) -> str:
    was = [f"was {part.renamed_from}"] if part.renamed_from else []
    return "\n".join(map(one_line, [f"{part.id}: {part.mark}", *was, *part.fields]))


def by_namespace(graph: Graph, style: Style) -> dict[str, list[Node]]:
    """The nodes to put in each frame. Those under "" have none."""
    groups: dict[str, list[Node]] = defaultdict(list)
    for node in graph.nodes.values():
        groups[node.namespace if style.group_by_namespace else ""].append(node)
    return groups


def edge_vlans(edge: Edge, graph: Graph) -> VlanSet | None:
    """What both ends carry. An end that declares no VLANs takes whatever the other gives it."""
    carried = []
    for end in edge.ends:
        owner = graph.nodes[end.node].element
        if not isinstance(owner, Device | Adapter):
            continue
        if (port := owner.ports.get(end.interface or "")) and (
            vlan := port.effective.interface.vlan
        ):
            carried.append(vlan.carried)
    return reduce(and_, carried) if carried else None


def node_vlans(node: Node) -> VlanSet | None:
    carried = [interface.vlan.carried for interface in interfaces_of(node) if interface.vlan]
    return reduce(or_, carried) if carried else None


def _addresses(node: Node) -> list[str]:
    addresses = (a for interface in interfaces_of(node) for a in interface.addresses)
    return [f"{a.ip}/{a.prefix_length}" for a in addresses if a.is_routable]


def interfaces_of(node: Node) -> Sequence[Interface]:
    return node.element.spec.interfaces if isinstance(node.element, Device | Adapter) else ()


def _badge(part: Node | Edge, style: Style) -> list[str]:
    lines = [f"was {part.renamed_from}"] if part.renamed_from else []
    if style.show_fields:
        lines += [f"~ {path}" for path in part.fields[:_FIELDS_SHOWN]]
        if len(part.fields) > _FIELDS_SHOWN:
            lines.append(f"and {len(part.fields) - _FIELDS_SHOWN} more fields")
    return lines


def _tidy(lines: list[str]) -> list[str]:
    return [shorten(one_line(line), _LINE_WIDTH) for line in lines if line]
