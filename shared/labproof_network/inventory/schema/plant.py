"""Patch panels and power strips: rows of numbered holes."""

import re
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

from .readers import takes, text
from .reading import Record, Value, expected, invalid, repeats
from .scalars import Watts
from .style import Style

_SPAN = re.compile(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?")


class Numbering(Value, frozen=True):
    """A count, or spans such as `1-12,17-24`. A span's low end sets its zero padding."""

    LIMIT: ClassVar[int]
    ALIAS: ClassVar[str]

    written: str
    size: int

    @classmethod
    @takes("a count, or spans such as `1-12,17-24`", "string", "integer")
    def read(cls, value: Any) -> Self:
        if type(value) is int and value > 0:
            value = "1" if value == 1 else f"1-{value}"
        size = 0
        for part in value.split(",") if type(value) is str else [""]:
            span = _SPAN.fullmatch(part.strip())
            if not span or int(span[1]) > int(span[2] or span[1]):
                raise expected("a count, or rising spans such as 1-12,17-24", value, cls.ALIAS)
            size += int(span[2] or span[1]) - int(span[1]) + 1
            if size > cls.LIMIT:
                raise invalid(f"that is more than the limit of {cls.LIMIT}", alias=cls.ALIAS)
        found = cls("".join(value.split()), size)
        for index in repeats(map(int, found.labels)) if "," in value else ():
            raise invalid(f"{found.labels[index]} is listed twice", alias=cls.ALIAS)
        return found

    @property
    def labels(self) -> tuple[str, ...]:
        """Made on demand, so that the loader can count a million ports without making them."""
        return _labels_of(self.written)

    def __str__(self) -> str:
        return self.written


@lru_cache(maxsize=256)
def _labels_of(spans: str) -> tuple[str, ...]:
    return tuple(
        str(number).zfill(len(low))
        for low, high in _SPAN.findall(spans)
        for number in range(int(low), int(high or low) + 1)
    )


class Positions(Numbering, frozen=True):
    LIMIT, ALIAS = 1024, "NV-P006"


class Outlets(Numbering, frozen=True):
    LIMIT, ALIAS = 512, "NV-E001"


@takes("a position", "string", "integer")
def _position(value: Any) -> str:
    if type(value) not in (int, str):
        raise expected("a position's number", value, "NV-P007")
    return str(value)


class PanelSpec(Record, kw_only=True):
    vendor: str | None = None
    model: str | None = None
    serial: str | None = None
    form_factor: str | None = None
    ports: Positions
    couplers: dict[str, Annotated[str, _position]] | None = None
    style: Style | None = None

    def __post_init__(self) -> None:
        positions, taken = set(self.ports.labels if self.couplers else ()), set()
        for front, rear in (self.couplers or {}).items():
            for position in (front, rear):
                if position not in positions:
                    problem = f"the panel has no position {position}; it has {self.ports}"
                    raise invalid(problem, "couplers", front, alias="NV-P007")
            if rear in taken:
                problem = f"rear position {rear} is coupled twice"
                raise invalid(problem, "couplers", front, alias="NV-P007")
            taken.add(rear)


class PduSpec(Record, kw_only=True):
    vendor: str | None = None
    model: str | None = None
    serial: str | None = None
    form_factor: str | None = None
    outlets: Outlets
    capacity_watts: Watts | None = None
    input_feed: Annotated[str, text(most=64)] | None = None
    style: Style | None = None
