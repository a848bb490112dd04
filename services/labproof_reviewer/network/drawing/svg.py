"""A plain SVG drawing that needs no Graphviz: columns of boxes, by distance from the core."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import count, pairwise
from statistics import fmean
from textwrap import wrap
from typing import NamedTuple

from msgspec import Struct

from labproof_reviewer.network.drawing.graph import Edge, Graph, Node
from labproof_reviewer.network.drawing.style import (
    COLOURS,
    Style,
    edge_lines,
    look_of,
    node_lines,
    tooltip,
)

_LETTER, _LINE, _PADDING, _ROW_GAP, _MIN_COLUMN_GAP = 7.3, 15, 10, 22, 70
_SMALL_LETTER, _SMALL_LINE, _LANE = 6.1, 14, 34
_CAPTION_LETTERS = 48


class Region(Struct):
    """Where a drawing shows a device, or the label of a changed link."""

    name: str
    look: str
    x: int
    y: int
    width: int
    height: int


@dataclass
class _Box:
    node: Node
    lines: list[str]
    column: int
    x: float = 0
    y: float = 0
    """Of its middle."""
    width: float = 0
    arriving: list[Edge] = field(default_factory=list)
    """The edges that end here, each in a lane of its own."""

    @property
    def room(self) -> float:
        return max(self.height, len(self.arriving) * _LANE)

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _PADDING


class _Lane(NamedTuple):
    """An edge's line, and the middle of its label."""

    edge: Edge
    path: str
    x: float
    y: float


def as_svg(graph: Graph, style: Style, caption: str = "") -> str:
    return with_regions(graph, style, caption)[0]


def with_regions(graph: Graph, style: Style, caption: str = "") -> tuple[str, list[Region]]:
    """The SVG, and where in it each thing is. The caption goes above the drawing."""
    edges = graph.lines()
    labels = {edge.id: edge_lines(edge, graph, style) for edge in edges}
    widest = max((len(line) for lines in labels.values() for line in lines), default=0)
    gap = _MIN_COLUMN_GAP + widest * _SMALL_LETTER
    heading = wrap(caption, _CAPTION_LETTERS)
    boxes = _place(graph, edges, style, gap, top=_ROW_GAP + len(heading) * _LINE)
    last = max((box.column for box in boxes.values()), default=0)
    loops_last = any(all(boxes[name].column == last for name in edge.nodes) for edge in edges)
    width = max((box.x + box.width for box in boxes.values()), default=0) + _ROW_GAP
    width += gap if loops_last else 0
    width = max([width, *(len(line) * _LETTER + 2 * _ROW_GAP for line in heading)])
    height = max((box.y + box.room / 2 for box in boxes.values()), default=0) + 2 * _ROW_GAP
    lanes = list(_lanes(boxes, gap))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" role="img" aria-label="The change, drawn" '
        'font-family="ui-monospace,Menlo,Consolas,monospace" font-size="12" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *map(_caption_line, count(), heading),
        *_edges(labels, lanes),
        *map(_box, boxes.values()),
        "</svg>",
    ]
    changed = (lane for lane in lanes if lane.edge.mark != "unchanged" and lane.edge.elements)
    regions = [_label_region(lane, labels[lane.edge.id]) for lane in changed]
    regions += map(_box_region, boxes.values())
    return "".join(f"{part}\n" for part in parts), regions


def _place(graph: Graph, edges: list[Edge], style: Style, gap: float, top: int) -> dict[str, _Box]:
    """Each leaf gets a row of its own, and each other box the middle of its children's."""
    boxes: dict[str, _Box] = {}
    children: dict[str | None, list[str]] = defaultdict(list)
    for name, parent in graph.forest().items():
        column = 0 if parent is None else boxes[parent].column + 1
        boxes[name] = _Box(graph.nodes[name], node_lines(graph.nodes[name], style), column)
        children[parent].append(name)
    for edge in edges:
        boxes[edge.nodes[1]].arriving.append(edge)
    floors: dict[int, float] = defaultdict(lambda: top)
    for name in _children_first(children):
        box = boxes[name]
        box.y = floors[box.column] + box.room / 2
        if children[name]:
            box.y = max(box.y, fmean(boxes[child].y for child in children[name]))
        else:
            box.y = max(floors.values()) + box.room / 2
        floors[box.column] = box.y + box.room / 2 + _ROW_GAP
    _set_columns(list(boxes.values()), gap)
    return boxes


def _children_first(children: dict[str | None, list[str]]) -> list[str]:
    order, stack = [], list(children[None])
    while stack:
        order.append(name := stack.pop())
        stack += children[name]
    return order[::-1]


def _set_columns(boxes: list[_Box], gap: float) -> None:
    columns: dict[int, list[_Box]] = defaultdict(list)
    for box in boxes:
        columns[box.column].append(box)
    x: float = _ROW_GAP
    for _, column in sorted(columns.items()):
        width = max(len(line) for box in column for line in box.lines) * _LETTER + 2 * _PADDING
        for box in column:
            box.x, box.width = x, width
        x += width + gap


def _lanes(boxes: dict[str, _Box], gap: float) -> Iterator[_Lane]:
    """The edges that lead to the next column, and then those within one."""
    taken: dict[int, list[float]] = defaultdict(list)
    arcs = []
    for far in boxes.values():
        lanes = sorted(far.arriving, key=lambda edge: boxes[edge.nodes[0]].y)
        for lane, edge in enumerate(lanes):
            near = boxes[edge.nodes[0]]
            start, y = near.x + near.width, far.y + (lane - (len(lanes) - 1) / 2) * _LANE
            if near.column == far.column:
                arcs.append((edge, near, far))
                continue
            path = f"M{start:.0f},{near.y:.0f} L{start + _MIN_COLUMN_GAP / 2:.0f},{y:.0f} "
            path += f"H{far.x - 14:.0f} L{far.x:.0f},{far.y:.0f}"
            taken[near.column].append(y)
            yield _Lane(edge, path, start + gap / 2 + 10, y)
    for edge, near, far in arcs:
        start = near.x + near.width
        bend, y = start + gap / 2, _free_height(near.y, far.y, taken[near.column])
        path = f"M{start:.0f},{near.y:.0f} Q{bend:.0f},{near.y:.0f} {bend:.0f},{y:.0f} "
        path += f"Q{bend:.0f},{far.y:.0f} {start:.0f},{far.y:.0f}"
        taken[near.column].append(y)
        yield _Lane(edge, path, bend + 10, y)


def _free_height(a: float, b: float, taken: list[float]) -> float:
    """The middle of the widest space that other labels leave between two heights."""
    bounds = sorted([a, b, *(y for y in taken if min(a, b) < y < max(a, b))])
    return fmean(max(pairwise(bounds), key=lambda space: space[1] - space[0]))


def _edges(labels: dict[str, list[str]], lanes: list[_Lane]) -> Iterator[str]:
    """The lines, then the labels, so that no line is drawn over a label."""
    for edge, path, _, _ in lanes:
        title = f"<title>{escape(tooltip(edge))}</title>"
        yield f'<path d="{path}" fill="none" {_stroke(edge.mark)}>{title}</path>'
    yield '<g font-size="10" stroke="#fff" stroke-width="3" paint-order="stroke">'
    for edge, _, x, y in lanes:
        lines = labels[edge.id]
        y -= len(lines) % 2 * _SMALL_LINE / 2
        yield _text(lines, x, y, _SMALL_LINE, COLOURS[edge.mark].text)
    yield "</g>"


def _caption_line(row: int, line: str) -> str:
    place = f'x="{_ROW_GAP}" y="{(row + 1) * _LINE}" text-anchor="start"'
    return f'<text {place} fill="{COLOURS["changed"].stroke}">{escape(line)}</text>'


def _box_region(box: _Box) -> Region:
    sizes = box.x, box.y - box.height / 2, box.width, box.height
    return Region(box.node.id, look_of(box.node), *map(round, sizes))


def _label_region(lane: _Lane, lines: list[str]) -> Region:
    width = max(map(len, lines)) * _SMALL_LETTER + _PADDING
    sizes = lane.x - width / 2, lane.y - _LANE / 2, width, _LANE
    return Region(lane.edge.elements[0].name, lane.edge.mark, *map(round, sizes))


def _box(box: _Box) -> str:
    look = look_of(box.node)
    colours = COLOURS[look]
    return (
        f"<g><title>{escape(tooltip(box.node))}</title>"
        f'<rect x="{box.x:.0f}" y="{box.y - box.height / 2:.0f}" width="{box.width:.0f}" '
        f'height="{box.height:.0f}" rx="5" fill="{colours.fill}" {_stroke(look)}/>'
        f"{_text(box.lines, box.x + box.width / 2, box.y, _LINE, colours.text)}</g>"
    )


def _stroke(look: str) -> str:
    dashes = ' stroke-dasharray="6 4"' if look == "removed" else ""
    return f'stroke="{COLOURS[look].stroke}" stroke-width="{1 + (look != "unchanged")}"{dashes}'


def _text(lines: list[str], x: float, middle: float, spacing: int, colour: str) -> str:
    first = middle - (len(lines) - 1) * spacing / 2 + 4
    return "".join(
        f'<text x="{x:.0f}" y="{first + row * spacing:.0f}" fill="{colour}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
