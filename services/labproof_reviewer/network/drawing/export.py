"""A graph as node-link JSON, with a `diff` object on every node and edge."""

from collections.abc import Iterable
from typing import Any

from labproof_network.inventory import Cable, Interface
from labproof_reviewer.network.drawing.graph import Edge, Graph, Node
from labproof_reviewer.network.drawing.style import Style, edge_vlans, interfaces_of, node_vlans


def as_graph_document(graph: Graph, style: Style, changeset: dict[str, Any]) -> dict[str, Any]:
    parts, counts = graph.parts, graph.counts()
    vlans = {name: set(node_vlans(node) or ()) for name, node in graph.nodes.items()}
    edges = [_edge(edge, graph) for edge in graph.edges.values()]
    for edge in edges:
        for end in edge["endpoints"]:
            vlans[end["node"]].update(edge["vlans"])
    return _stated(
        apiVersion="netviz.dev/v1alpha1",
        kind="NetworkGraph",
        layer=graph.layer,
        title=style.title,
        nodes=[_node(node, sorted(vlans[node.id]), style) for node in graph.nodes.values()],
        edges=edges,
        diff={
            "nodes": _marks(graph.nodes.values()),
            "edges": _marks(graph.edges.values()),
            "counts": {mark: counts[mark] for mark in ("added", "changed", "removed")},
            "fields": {part.id: part.fields for part in parts if part.fields},
            "renamedFrom": {part.id: part.renamed_from for part in parts if part.renamed_from},
        },
        changeset=changeset,
    )


def _node(node: Node, vlans: list[int], style: Style) -> dict[str, Any]:
    metadata = node.element.document()["metadata"] if node.element else {}
    return _stated(
        id=node.id,
        type=node.kind if node.kind in ("subnet", "tunnel") else "element",
        name=node.name,
        kind=node.kind,
        namespace=node.namespace,
        description=metadata.get("description"),
        labels=metadata.get("labels"),
        vlans=vlans,
        interfaces=[_interface(interface, style) for interface in interfaces_of(node)],
        diff=_diff(node),
    )


def _interface(interface: Interface, style: Style) -> dict[str, Any]:
    addresses = [f"{a.ip}/{a.prefix_length}" for a in interface.addresses if style.show_ips]
    vlan = interface.vlan if style.show_vlans else None
    return _stated(
        name=interface.name,
        type=interface.type,
        enabled=None if interface.enabled else False,
        description=interface.description,
        mac=interface.mac,
        mtu=interface.mtu,
        addresses=addresses or None,
        vlan=vlan and {"mode": vlan.mode, "vlans": list(vlan.carried)},
    )


def _edge(edge: Edge, graph: Graph) -> dict[str, Any]:
    cables = [element for element in edge.elements if isinstance(element, Cable)]
    lengths = [cable.spec.length_m for cable in cables if cable.spec.length_m is not None]
    return _stated(
        id=edge.id,
        kind=edge.kind,
        endpoints=[_stated(node=end.node, interface=end.interface) for end in edge.ends],
        medium=cables[0].spec.medium if cables else None,
        speed=min((cable.spec.speed for cable in cables if cable.spec.speed), default=None),
        label=cables[0].spec.label if cables else None,
        lengthM=sum(lengths) if lengths else None,
        patch={"segments": [cable.name for cable in cables]} if len(cables) > 1 else None,
        addresses=edge.label.split() if edge.kind == "subnet" else None,
        vlans=list(edge_vlans(edge, graph) or ()) if cables else [],
        diff=_diff(edge),
    )


def _diff(part: Node | Edge) -> dict[str, Any]:
    return _stated(mark=part.mark, fields=part.fields or None, renamedFrom=part.renamed_from)


def _marks(parts: Iterable[Node | Edge]) -> dict[str, str]:
    return dict(sorted((part.id, part.mark) for part in parts if part.mark != "unchanged"))


def _stated(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
