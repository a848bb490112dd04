"""What a device draws, where from, and what its ports hand out."""

from typing import Annotated, Any, Literal

from msgspec import field

from .readers import matching, text, whole
from .reading import Count, Record, expected, invalid, require_unique
from .scalars import Reference, Watts

# By IEEE 802.3 class: the watts that a port sets aside, and those that reach the device.
_RESERVED = (15.4, 4.0, 7.0, 15.4, 30.0, 45.0, 60.0, 75.0, 90.0)
_DELIVERED = (12.95, 3.84, 6.49, 12.95, 25.5, 40.0, 51.0, 62.0, 71.3)
_TOP_CLASS = {"802.3af": 3, "802.3at": 4, "802.3bt": 8}


class Poe(Record):
    standard: Literal["802.3af", "802.3at", "802.3bt"]
    class_: Annotated[int, whole(0, 8)] | None = field(default=None, name="class")
    budget_watts: Watts | None = None
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.class_ is not None and self.budget_watts is not None:
            raise invalid("give class or budget_watts, not both", "budget_watts", alias="NV-E004")
        if self._class > (top := _TOP_CLASS[self.standard]):
            raise invalid(f"{self.standard} stops at class {top}", "class", alias="NV-E004")

    @property
    def reserved_watts(self) -> float:
        return (self.budget_watts or _RESERVED[self._class]) if self.enabled else 0

    @property
    def delivered_watts(self) -> float:
        return (self.budget_watts or _DELIVERED[self._class]) if self.enabled else 0

    @property
    def _class(self) -> int:
        return _TOP_CLASS[self.standard] if self.class_ is None else self.class_


class Draw(Record):
    typical: Watts
    maximum: Watts | None = None

    @staticmethod
    def longhand(value: Any) -> Any:
        if type(value) not in (int, float):
            raise expected("watts, or a mapping of typical and maximum", value, "NV-E003")
        return {"typical": value}

    def __post_init__(self) -> None:
        if self.maximum is not None and self.maximum < self.typical:
            problem = f"this is below the typical draw of {self.typical:g} W"
            raise invalid(problem, "maximum", alias="NV-E003")


class PowerInput(Record):
    pdu: Reference
    outlet: Annotated[str, matching(r"[A-Za-z0-9]+", "an outlet's number", 16)]
    psu: Annotated[str, text(most=64)] | None = None

    @staticmethod
    def longhand(value: Any) -> Any:
        if type(value) is not str or value.count(":") != 1:
            raise expected("pdu:outlet", value, "NV-E002")
        return dict(zip(("pdu", "outlet"), value.split(":"), strict=True))

    def __str__(self) -> str:
        return f"{self.pdu}:{self.outlet}"


class Power(Record):
    draw_watts: Draw | None = None
    inputs: Annotated[tuple[PowerInput, ...], Count(most=8)] = ()
    redundant: bool = False
    powered_by: Literal["outlet", "poe"] = "outlet"
    poe_budget_watts: Watts | None = None

    def __post_init__(self) -> None:
        require_unique([str(cord) for cord in self.inputs], "NV-E002", "inputs")
        if self.powered_by == "poe" and self.inputs:
            raise invalid("a device powered by PoE has no cord", "inputs", alias="NV-E005")
        if self.redundant and len(self.inputs) < 2:
            raise invalid("redundancy needs two inputs or more", "redundant", alias="NV-E002")
