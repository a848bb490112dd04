"""How an element is drawn."""

from typing import Annotated, Any

import msgspec
from msgspec import field

from .readers import Reader, matching, maybe_quoted, number, one_of, shape_of, takes, text, whole
from .reading import Count, Record, expected, invalid, suggestion

COLOURS = {
    "none": "none",
    "transparent": "none",
    "white": "#ffffff",
    "black": "#000000",
    "grey": "#6b7280",
    "gray": "#6b7280",
    "silver": "#d1d5db",
    "slate": "#475569",
    "red": "#dc2626",
    "maroon": "#7f1d1d",
    "orange": "#ea580c",
    "amber": "#d97706",
    "yellow": "#eab308",
    "brown": "#78350f",
    "olive": "#4d7c0f",
    "lime": "#65a30d",
    "green": "#16a34a",
    "teal": "#0f766e",
    "cyan": "#0891b2",
    "blue": "#2563eb",
    "navy": "#1e3a8a",
    "indigo": "#4338ca",
    "violet": "#7c3aed",
    "purple": "#9333ea",
    "magenta": "#c026d3",
    "pink": "#db2777",
}
_SHAPES = (
    *("box", "rounded", "ellipse", "circle", "diamond", "hexagon", "triangle"),
    *("cylinder", "box3d", "folder", "note", "parallelogram", "trapezium", "plaintext"),
)
_HEX = r"#(?:[0-9a-fA-F]{3}){1,2}"
_read_style_hex = matching(_HEX, "#rgb or #rrggbb", alias="NV-Z001")
_read_hex = matching(_HEX, "a colour as '#rgb' or '#rrggbb', in quotes", alias="NV-G003")


@takes("a colour's name, `#rgb` or `#rrggbb`", "string")
def _colour(value: Any) -> Any:
    colour = value.strip().lower() if isinstance(value, str) else ""
    if colour.startswith("#"):
        return _read_style_hex(colour)
    if colour not in COLOURS:
        what = "a colour's name, '#rgb' or '#rrggbb'"
        raise expected(what, value, "NV-Z001", suggestion(value, COLOURS))
    return colour


@takes("`#rgb` or `#rrggbb`", "string", pattern=f"^{_HEX}$")
def _hex_colour(value: Any) -> Any:
    return _read_hex(value).lower()


def _word(*choices: str) -> Reader:
    read = one_of(choices, "NV-Z001")

    @takes(shape_of(read)["title"], "string", examples=list(choices))
    def read_any_case(value: Any) -> Any:
        return read(value.strip().lower() if type(value) is str else value)

    return read_any_case


def resolve_colour(colour: str) -> str:
    """`#rrggbb`, or `none`."""
    colour = COLOURS.get(colour, colour)
    is_short = colour.startswith("#") and len(colour) == len("#rgb")
    return "#" + "".join(digit * 2 for digit in colour[1:]) if is_short else colour


Colour = Annotated[str, _colour]
HexColour = Annotated[str, _hex_colour]
Icon = Annotated[
    str, matching(r"[a-z0-9](?:[a-z0-9_-]*[a-z0-9])?", "an icon's name", 64, "NV-Z001")
]


class Style(Record, rename="camel"):
    fill: Colour | None = None
    stroke: Colour | None = None
    stroke_width: Annotated[float, number(most=20, positive=True, alias="NV-Z001")] | None = None
    dash: Annotated[str, _word("solid", "dashed", "dotted", "bold")] | None = None
    font_color: Colour | None = None
    font_size: Annotated[int, maybe_quoted(whole(6, 96, "NV-Z001"))] | None = None
    shape: Annotated[str, _word(*_SHAPES)] | None = None
    icon: Icon | None = None
    opacity: Annotated[float, number(0, 1, alias="NV-Z001")] | None = None

    def __post_init__(self) -> None:
        if all(value is None for value in msgspec.structs.astuple(self)):
            raise invalid("this style sets nothing; fill it in or remove it", alias="NV-Z002")


_read_word = text(1, 253, "NV-Z004")


@takes("text, or a list of it", "string", "array")
def _alternatives(value: Any) -> tuple[str, ...]:
    return tuple(map(_read_word, value if type(value) is list else [value]))


Alternatives = Annotated[tuple[str, ...], _alternatives]


class ThemeSelector(Record):
    kind: Alternatives = ()
    name: Alternatives = ()
    namespace: Alternatives = ()
    role: Alternatives = ()
    label: dict[str, str] = field(default_factory=dict)


class ThemeRule(Record):
    style: Style
    select: ThemeSelector | None = None


class ThemeSpec(Record):
    rules: Annotated[tuple[ThemeRule, ...], Count(1, 1000, "NV-Z004")]
