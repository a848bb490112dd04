"""Layouts, notes, areas and legends: what the drawing says, not the network."""

from typing import Annotated, Any, Literal

from msgspec import field

from .readers import number, one_of, text
from .reading import Count, Record, invalid
from .scalars import Reference
from .style import HexColour

_VIEWS = (
    *("physical", "l1", "l2", "l3", "overlay", "routing"),
    *("rack", "power", "identity", "netns", "security"),
)

Coordinate = Annotated[float, number(alias="NV-Y003")]
Extent = Annotated[float, number(positive=True, alias="NV-Y003")]
Routing = Literal["spline", "orthogonal", "straight"]
Views = tuple[Annotated[str, one_of(_VIEWS, "NV-G003")], ...]


def _pair(value: Any, *keys: str) -> Any:
    is_pair = type(value) is list and len(value) == 2
    return dict(zip(keys, value, strict=True)) if is_pair else value


class Point(Record):
    x: Coordinate
    y: Coordinate

    @staticmethod
    def longhand(value: Any) -> Any:
        return _pair(value, "x", "y")


class Size(Record):
    width: Extent
    height: Extent

    @staticmethod
    def longhand(value: Any) -> Any:
        return _pair(value, "width", "height")


class NodeGeometry(Record):
    position: Point
    size: Size | None = None


class GroupGeometry(Record):
    position: Point
    size: Size


class LabelGeometry(Record):
    at: Annotated[float, number(0, 1, alias="NV-Y003")] = 0.5
    offset: Point | None = None


class EdgeGeometry(Record):
    waypoints: Annotated[tuple[Point, ...], Count(most=64)] = ()
    routing: Routing | None = None
    label: LabelGeometry | None = None

    def __post_init__(self) -> None:
        if not (self.waypoints or self.routing or self.label):
            raise invalid("give waypoints, routing or label, or remove the entry", alias="NV-Y003")


class View(Record):
    nodes: dict[str, NodeGeometry] = field(default_factory=dict)
    edges: dict[str, EdgeGeometry] = field(default_factory=dict)
    groups: dict[str, GroupGeometry] = field(default_factory=dict)
    routing: Routing | None = None


class LayoutSpec(Record):
    views: dict[Annotated[str, one_of(_VIEWS, "NV-Y003")], View] = field(default_factory=dict)
    routing: Routing | None = None


class Box(Record):
    x: float | None = None
    y: float | None = None
    width: Extent | None = None
    height: Extent | None = None

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None):
            raise invalid("give both x and y, or neither", alias="NV-G005")


class Anchor(Record):
    element: Reference | None = None
    link: Reference | None = None

    def __post_init__(self) -> None:
        if (self.element is None) == (self.link is None):
            raise invalid("give exactly one of element and link", alias="NV-G005")


class NoteSpec(Record, kw_only=True):
    views: Views = ()
    color: HexColour | None = None
    text: Annotated[str, text(1, 4000, "NV-G003")]
    anchor: Anchor | None = None
    geometry: Box | None = None
    leader: bool = True

    def __post_init__(self) -> None:
        if self.anchor is None and (self.geometry is None or self.geometry.x is None):
            raise invalid("give the note an anchor, or a geometry with x and y", alias="NV-G005")


class Selector(Record):
    namespace: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.namespace is None and not (self.labels or self.kinds):
            raise invalid("select by namespace, labels or kinds", alias="NV-G005")


class AreaSpec(Record):
    views: Views = ()
    color: HexColour | None = None
    label: str | None = None
    members: Annotated[tuple[Reference, ...], Count(most=1000)] = ()
    selector: Selector | None = None
    geometry: Box | None = None
    border: Literal["solid", "dashed", "dotted", "none"] = "dashed"
    padding: Annotated[float, number(0, 400)] = 16.0

    def __post_init__(self) -> None:
        if not (self.members or self.selector or self.is_rectangle):
            problem = "give the area members, a selector, or a geometry with a position and a size"
            raise invalid(problem, alias="NV-G005")

    @property
    def is_rectangle(self) -> bool:
        box = self.geometry
        return box is not None and None not in (box.x, box.width, box.height)


class LegendEntry(Record):
    label: Annotated[str, text(1, 200)]
    color: HexColour | None = None
    shape: Literal["box", "line", "dashed", "dotted", "ellipse"] = "box"
    description: str | None = None


class LegendSpec(Record):
    views: Views = ()
    color: HexColour | None = None
    title: str | None = None
    corner: Literal["top-left", "top-right", "bottom-left", "bottom-right"] = "bottom-right"
    auto: Literal["layers"] | None = None
    entries: Annotated[tuple[LegendEntry, ...], Count(most=64)] = ()

    def __post_init__(self) -> None:
        if bool(self.auto) == bool(self.entries):
            raise invalid("give exactly one of auto and entries", alias="NV-G005")
