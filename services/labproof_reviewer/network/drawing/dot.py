"""A graph as Graphviz's DOT, and as the pictures that Graphviz makes of it."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile
from urllib.parse import quote

from labproof.errors import InputError
from labproof.formats.plaintext import one_line
from labproof_network.inventory import Element, Inventory
from labproof_reviewer.network.drawing.graph import Edge, Graph, Node
from labproof_reviewer.network.drawing.style import (
    COLOURS,
    Style,
    by_namespace,
    edge_lines,
    look_of,
    node_lines,
    tooltip,
)

_FONT = "Helvetica,Arial,sans-serif"
_SPLINES = {"spline": "true", "orthogonal": "ortho", "straight": "line"}
_SHAPES = {
    "switch": "box3d",
    "router": "component",
    "firewall": "house",
    "server": "cylinder",
    "subnet": "ellipse",
    "tunnel": "hexagon",
    "user": "ellipse",
    "group": "folder",
}


class NoGraphvizError(InputError):
    """The drawing extra is not installed."""


def as_dot(graph: Graph, style: Style, base: Inventory, head: Inventory) -> str:
    return "".join(f"{line}\n" for line in _Writer(graph, style, base, head).lines())


def render(dot: str, picture_format: str) -> bytes:
    try:
        import pygraphviz
    except ImportError:
        raise NoGraphvizError(
            f"{picture_format} is drawn by Graphviz, which comes with the extra labproof[draw]; "
            "add it with `pip install 'pygraphviz>=2'`, or `pip install '.[draw]'` in the checkout"
        ) from None
    with _without_fontconfig_warnings():
        picture: bytes = pygraphviz.AGraph(string=dot).draw(format=picture_format, prog="dot")
    return picture


@contextmanager
def _without_fontconfig_warnings() -> Iterator[None]:
    """pygraphviz brings its own Fontconfig, which complains, from C, of a newer one's settings."""
    stderr = os.dup(2)
    with TemporaryFile("w+", errors="replace") as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            held.seek(0)
            sys.stderr.writelines(said for said in held if not said.startswith("Fontconfig warn"))


class _Writer:
    def __init__(self, graph: Graph, style: Style, base: Inventory, head: Inventory) -> None:
        self._graph, self._style, self._base, self._head = graph, style, base, head

    def lines(self) -> Iterator[str]:
        style = self._style
        page = {
            "rankdir": style.direction,
            "splines": _SPLINES[style.routing],
            "fontname": _FONT,
            "label": one_line(style.title or ""),
            "labelloc": "t",
            "pad": "0.2",
        }
        yield "graph change {"
        yield f"  graph {_attributes(page)};"
        yield f"  node {_attributes({'fontname': _FONT, 'fontsize': '11', 'margin': '0.15,0.1'})};"
        yield f"  edge {_attributes({'fontname': _FONT, 'fontsize': '9'})};"
        for number, (namespace, nodes) in enumerate(by_namespace(self._graph, style).items()):
            if not namespace:
                yield from (f"  {self._node(node)}" for node in nodes)
                continue
            frame = {"label": one_line(namespace), "color": COLOURS["unchanged"].stroke}
            yield f"  subgraph cluster_{number} {{"
            yield f"    graph {_attributes(frame | self._anchor('ns', namespace))};"
            yield from (f"    {self._node(node)}" for node in nodes)
            yield "  }"
        yield from (f"  {self._edge(edge)}" for edge in self._graph.lines())
        yield "}"

    def _node(self, node: Node) -> str:
        colours = COLOURS[look_of(node)]
        attributes = {
            "label": "\n".join(node_lines(node, self._style)),
            "shape": _SHAPES.get(node.kind, "box"),
            "style": "filled,dashed" if node.mark == "removed" else "filled",
            "fillcolor": colours.fill,
        }
        extras = self._common(node, node.element) | self._anchor("node", node.id)
        return f"{_quoted(node.id)} {_attributes(attributes | extras)};"

    def _edge(self, edge: Edge) -> str:
        stroke = "solid" if edge.kind in ("cable", "subnet", "outlet") else "dotted"
        # Graphviz cannot route orthogonal edges around ordinary labels.
        label = "xlabel" if self._style.routing == "orthogonal" else "label"
        attributes = {
            label: "\n".join(f" {line} " for line in edge_lines(edge, self._graph, self._style)),
            "style": "dashed" if edge.mark == "removed" else stroke,
        }
        element = edge.elements[0] if edge.elements else None
        extras = self._common(edge, element) | self._anchor("edge", edge.id)
        return f"{' -- '.join(map(_quoted, edge.nodes))} {_attributes(attributes | extras)};"

    def _common(self, part: Node | Edge, element: Element | None) -> dict[str, str]:
        colours = COLOURS[part.mark]
        attributes = {
            "color": colours.stroke,
            "fontcolor": colours.text,
            "penwidth": "1" if part.mark == "unchanged" else "2.5",
        }
        if self._style.tooltips:
            attributes["tooltip"] = tooltip(part)
        if element and (template := self._style.link_template):
            side = self._base if part.mark == "removed" else self._head
            attributes["URL"] = _link(template, element, side)
        return attributes

    def _anchor(self, prefix: str, name: str) -> dict[str, str]:
        if not self._style.element_ids:
            return {}
        return {"id": f"{prefix}-{re.sub(r'[^A-Za-z0-9.-]', '_', name)}"}


def _link(template: str, element: Element, inventory: Inventory) -> str:
    position = inventory.position(element.place())
    values = {
        "file": element.file,
        "line": str(position.line if position else 1),
        "name": element.name,
        "namespace": element.namespace,
        "kind": element.kind,
    }
    placeholder = re.compile(rf"\{{({'|'.join(values)})\}}")
    return placeholder.sub(lambda found: quote(values[found[1]], errors="replace"), template)


def _attributes(attributes: Mapping[str, str]) -> str:
    return f"[{', '.join(f'{key}={_quoted(value)}' for key, value in attributes.items())}]"


def _quoted(text: str) -> str:
    """Graphviz gives a backslash a meaning, and reads HTML entities, even between quotes."""
    lines = (one_line(line) for line in text.split("\n"))
    escaped = (t.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for t in lines)
    return '"' + "\\n".join(escaped) + '"'
