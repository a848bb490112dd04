"""A graph as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from labproof.formats.plaintext import one_line
from labproof_reviewer.network.drawing.graph import Graph, Node
from labproof_reviewer.network.drawing.style import (
    COLOURS,
    Style,
    by_namespace,
    edge_lines,
    look_of,
    node_lines,
)

# Mermaid reads a label as Markdown and then as HTML, so all but these goes as a character code.
_SPECIAL = re.compile(r"[^\w ,./↔…-]|_|^-|(?<=^\d)\.|(?<=www)\.")
_STROKES = {"added": "===", "changed": "===", "removed": "-.-", "unchanged": "---"}
_DASHED = ",stroke-dasharray:5 4"


def as_mermaid(graph: Graph, style: Style) -> str:
    return "".join(f"{line}\n" for line in _lines(graph, style))


def _lines(graph: Graph, style: Style) -> Iterator[str]:
    yield f"flowchart {style.direction}"
    ids = {name: f"n{number}" for number, name in enumerate(graph.nodes)}
    if style.title:
        yield f'  title["{_text(style.title)}"]'
        yield "  style title fill:none,stroke:none"
    for number, (namespace, nodes) in enumerate(by_namespace(graph, style).items()):
        boxes = [f"{ids[node.id]}{_box(node, style)}" for node in nodes]
        if namespace:
            yield f'  subgraph ns{number} ["{_text(namespace)}"]'
            yield from (f"    {box}" for box in boxes)
            yield "  end"
            yield f"  style ns{number} fill:none,stroke:{COLOURS['unchanged'].stroke}"
        else:
            yield from (f"  {box}" for box in boxes)
    edges = graph.lines()
    for edge in edges:
        label = _label(edge_lines(edge, graph, style))
        one, other = (ids[name] for name in edge.nodes)
        yield f"  {one} {_STROKES[edge.mark]}{f'|{label}|' if label else ''} {other}"
    looks = {look_of(node) for node in graph.nodes.values()}
    for look, colours in COLOURS.items():
        dashes = _DASHED if look == "removed" else ""
        if look in looks:
            paint = f"fill:{colours.fill},stroke:{colours.stroke},color:{colours.text}"
            yield f"  classDef {look} {paint}{dashes}"
        if numbers := ",".join(str(n) for n, edge in enumerate(edges) if edge.mark == look):
            width = 1 if look == "unchanged" else 3
            yield f"  linkStyle {numbers} stroke:{colours.stroke},stroke-width:{width}px{dashes}"


def _box(node: Node, style: Style) -> str:
    return f"[{_label(node_lines(node, style))}]:::{look_of(node)}"


def _label(lines: list[str]) -> str:
    return f'"{"<br/>".join(map(_text, lines))}"' if lines else ""


def _text(text: str) -> str:
    return _SPECIAL.sub(lambda special: f"#{ord(special[0])};", one_line(text))
