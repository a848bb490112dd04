"""A review's two drawings as SVG. Each says what it leaves out."""

from labproof.formats.plaintext import counted, first_few
from labproof_reviewer.network.drawing.focus import summarise
from labproof_reviewer.network.drawing.graph import Graph
from labproof_reviewer.network.drawing.style import SUMMARY
from labproof_reviewer.network.drawing.svg import Region, as_svg, with_regions
from labproof_reviewer.network.review.comment import MAX_NODES
from labproof_reviewer.network.review.documents import Documents
from labproof_reviewer.network.review.engine import Review

WHOLE_UP_TO = 100
"""A larger network is drawn only around the change."""
MAX_PAGE_NODES = 600


def small_drawing(review: Review, documents: Documents) -> str | None:
    """The comment's."""
    graph = summarise(documents.graph, MAX_NODES)
    return as_svg(graph, SUMMARY, _left_out(review, documents, graph)) if graph.nodes else None


def page_drawing(review: Review, documents: Documents) -> tuple[str, list[Region], str] | None:
    """The dashboard's, which can be panned and so holds more, and the words for what it lacks."""
    if all(len(side.inventory.nodes) <= WHOLE_UP_TO for side in (review.base, review.head)):
        graph = documents.marked_graph(is_whole=True)
    else:
        graph = summarise(documents.graph, MAX_PAGE_NODES)
    left_out = _left_out(review, documents, graph)
    return (*with_regions(graph, SUMMARY, left_out), left_out) if graph.nodes else None


def _left_out(review: Review, documents: Documents, drawn: Graph) -> str:
    near = documents.graph
    nodes = [node for node in near.nodes.values() if node.id not in drawn.nodes]
    edges = [edge for edge in near.edges.values() if edge.id not in drawn.edges]
    cut_off = {node.id for node in nodes if node.cut_off}
    changed = {node.id for node in nodes if node.mark != "unchanged"} - cut_off
    devices = {device.name for device in review.head.inventory.nodes}
    counts = {
        "cut-off device": len(cut_off),
        "changed device": len(changed),
        "changed link": sum(edge.mark != "unchanged" for edge in edges),
        "unchanged link": sum(
            edge.mark == "unchanged" and all(name in drawn.nodes for name in edge.nodes)
            for edge in edges
        ),
        "unchanged device": len(devices - drawn.nodes.keys() - cut_off - changed),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    listed = first_few(parts, len(parts), last=" and ")
    return f"This drawing leaves out {listed}." if parts else ""
