"""One change, at one layer, in whichever format is asked for."""

from collections.abc import Sequence

from labproof_network.changeset import Changeset, State
from labproof_reviewer.network.changeset_output import Origin, as_document, as_json
from labproof_reviewer.network.drawing.dot import NoGraphvizError, as_dot, render
from labproof_reviewer.network.drawing.export import as_graph_document
from labproof_reviewer.network.drawing.focus import around_change, summarise
from labproof_reviewer.network.drawing.graph import Graph
from labproof_reviewer.network.drawing.mermaid import as_mermaid
from labproof_reviewer.network.drawing.overlay import overlay
from labproof_reviewer.network.drawing.page import as_html
from labproof_reviewer.network.drawing.style import Style
from labproof_reviewer.network.drawing.svg import as_svg

MAX_PICTURE_NODES = 240
"""Beyond this nobody can read a picture, Graphviz takes minutes, and Mermaid refuses."""


class Diff:
    def __init__(
        self,
        source: tuple[Origin, State],
        target: tuple[Origin, State],
        changeset: Changeset,
        layer: str,
        targets: Sequence[str] = (),
    ) -> None:
        self._source, self._target = source, target
        self._inventories = source[1].inventory, target[1].inventory
        self._changeset = changeset.select(targets)
        self._graph = overlay(*self._inventories, changeset, layer, targets)
        self.remarks = [self._tally()]
        """What the user should be told beside the drawing."""

    def draw(self, picture: str, style: Style, hops: int | None = None) -> str | bytes:
        graph = self._graph if hops is None else around_change(self._graph, hops)
        if picture == "json":
            changeset = as_document(self._changeset, self._source, self._target)
            return as_json(as_graph_document(graph, style, changeset))
        if picture == "dot":
            return as_dot(graph, style, *self._inventories)
        graph = self._legible(graph) if hops is None else graph
        if picture == "mermaid":
            return as_mermaid(graph, style)
        if picture == "html":
            sides = f"{self._source[0].description} → {self._target[0].description}"
            return as_html(self._svg(graph, style), self._changeset, style.title or sides)
        return render(as_dot(graph, style, *self._inventories), picture)

    def _svg(self, graph: Graph, style: Style) -> str:
        try:
            return render(as_dot(graph, style, *self._inventories), "svg").decode()
        except NoGraphvizError as error:
            self.remarks.append(f"the page has a plainer layout, since {error}")
            return as_svg(graph, style)

    def _legible(self, whole: Graph) -> Graph:
        if len(whole.nodes) <= MAX_PICTURE_NODES:
            return whole
        graph = around_change(whole, 1)
        if len(graph.nodes) > MAX_PICTURE_NODES:
            graph = summarise(whole, MAX_PICTURE_NODES)
        self.remarks.append(
            f"drew the {len(graph.nodes):,} of {len(whole.nodes):,} nodes nearest the change"
            + (f", leaving out {graph.left_out:,} changes" if graph.left_out else "")
            + "; --context N draws all within N hops"
        )
        return graph

    def _tally(self) -> str:
        counts, layer = self._graph.counts(), self._graph.layer
        marks = [f"{counts[m]} {m}" for m in ("added", "changed", "removed") if counts[m]]
        if marks:
            return f"diff at layer {layer}: {', '.join(marks)}"
        if self._changeset.changes:
            return f"no change shows at layer {layer}; try another --layer, or `labproof plan`"
        return f"diff at layer {layer}: no change"
