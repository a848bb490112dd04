"""The little SVG that the diagrams and the coverage plot need."""

from collections.abc import Iterable
from html import escape

INK, GREY, BLUE = "#1f2328", "#59636e", "#1565c0"


def document(width: int, height: int, title: str, shapes: Iterable[str]) -> str:
    paper = element("rect", width=width, height=height, fill="#ffffff")
    body = "\n".join(("", element("title", _printable(title)), paper, *shapes, ""))
    return element(
        "svg",
        body,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family="ui-monospace, Menlo, Consolas, monospace",
        font_size=12,
        role="img",
    )


def element(name: str, markup: str = "", /, **attributes: object) -> str:
    pairs = (f' {key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name}{''.join(pairs)}>{markup}</{name}>"


def text(x: float, y: float, words: str, **attributes: object) -> str:
    return element("text", _printable(words), x=x, y=y, **attributes)


def line(x1: float, y1: float, x2: float, y2: float, **attributes: object) -> str:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, **attributes)


def _printable(words: str) -> str:
    """A target's words may hold markup, or control characters that XML cannot."""
    return escape("".join(c if c.isprintable() else " " for c in words))
