"""VRFs, static routes and routing policy."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Protocol

from .addresses import FAMILIES, Family, Ip, Prefix, dotted_quad, family_of
from .formats import V1, InNetviz
from .protocols import Routing
from .readers import takes, whole
from .reading import Record, expected, invalid
from .scalars import UINT32, Distance, Name, PortName, Uint32

RESERVED_TABLES = {"main": 254, "local": 255, "default": 253}

_DISTINGUISHER = re.compile(r"([0-9]{1,10}|[0-9.]{7,15}):([0-9]{1,10})")
_MARK = re.compile(r"0x[0-9a-f]{1,8}|[0-9]{1,10}")


@takes("a route distinguisher such as `65001:1`", "string")
def _distinguisher(value: Any) -> str:
    if type(value) is str and (parts := _DISTINGUISHER.fullmatch(value.strip())):
        owner, assigned = parts[1], int(parts[2])
        if owner.isdigit():
            fits = int(owner) <= UINT32 and assigned <= (UINT32 if int(owner) <= 0xFFFF else 0xFFFF)
        else:
            fits = dotted_quad(owner) is not None and assigned <= 0xFFFF
        if fits:
            return parts[0]
    raise expected("a route distinguisher such as 65001:1 or 192.0.2.1:1", value)


@takes("a mark such as `0x1` or `0x1/0xff`", "string", "integer")
def _mark(value: Any) -> str:
    parts = str(value).strip().lower().split("/")
    if type(value) in (int, str) and len(parts) <= 2 and all(map(_MARK.fullmatch, parts)):
        numbers = [int(part, 16 if "x" in part else 10) for part in parts]
        if numbers[0] & ~numbers[-1]:
            raise invalid(f"the mask of {value} clears bits of its value, so it can never match")
        if max(numbers) <= UINT32:
            return "/".join(map(hex, numbers))
    raise expected("a 32-bit mark such as 0x1 or 0x1/0xff", value)


Mark = Annotated[str, _mark]
_Distinguisher = Annotated[str, _distinguisher]


class Prioritised(Protocol):
    @property
    def priority(self) -> int: ...

    @property
    def families(self) -> tuple[Family, ...]: ...


def common_families(alias: str | None, **stated: Family | None) -> tuple[Family, ...]:
    """The families that a rule applies to, given the family that each of its keys implies."""
    known = [(key, family) for key, family in stated.items() if family]
    for key, family in known[1:]:
        if family != known[0][1]:
            raise invalid(
                f"this is {family}, but '{known[0][0]}' is {known[0][1]}", key, alias=alias
            )
    return (known[0][1],) if known else FAMILIES


def require_distinct_priorities(rules: Iterable[Prioritised], alias: str, key: str) -> None:
    taken: set[tuple[int, Family]] = set()
    for index, rule in enumerate(rules):
        slots = {(rule.priority, family) for family in rule.families}
        if not taken.isdisjoint(slots):
            problem = f"an earlier rule has priority {rule.priority} too, so their order is unclear"
            raise invalid(problem, key, index, "priority", alias=alias)
        taken |= slots


class Vrf(Record):
    name: Name
    rd: Annotated[_Distinguisher | None, InNetviz(_Distinguisher, required=True)] = None
    description: str | None = None
    routing: V1[Routing | None] = None


class RouteTable(Record):
    name: Name
    id: Annotated[int, whole(1, UINT32)]
    description: str | None = None

    def __post_init__(self) -> None:
        for name, number in RESERVED_TABLES.items():
            if self.name == name or self.id == number:
                problem = f"the table {name} ({number}) always exists, and is never declared"
                raise invalid(problem, "name" if self.name == name else "id", alias="NV-F015")


class Route(Record):
    prefix: Prefix
    via: Ip | None = None
    dev: PortName | None = None
    vrf: Name | None = None
    table: Name | None = None
    metric: Uint32 | None = None
    blackhole: bool = False
    recursive: V1[bool] = False
    distance: V1[Distance] = 1
    tag: V1[Uint32 | None] = None

    def __post_init__(self) -> None:
        if self.via and self.via.version != self.prefix.version:
            raise invalid(f"the next hop must be IPv{self.prefix.version}", "via", alias="NV-F003")
        if self.blackhole and (self.via or self.dev):
            key = "via" if self.via else "dev"
            raise invalid("a blackhole route sends nothing on", key, alias="NV-F004")
        if not (self.blackhole or self.via or self.dev):
            raise invalid("give the route a via, a dev or 'blackhole: true'", alias="NV-F004")
        if self.recursive and (self.dev or not self.via):
            raise invalid("a recursive route has a via, and no dev", "recursive")
        if self.vrf and self.table:
            raise invalid("give vrf or table, not both", "table", alias="NV-F018")

    def __str__(self) -> str:
        stated = {"via": self.via, "dev": self.dev, "vrf": self.vrf, "table": self.table}
        return " ".join([str(self.prefix), *(f"{k} {v}" for k, v in stated.items() if v)])


class PolicyRule(Record):
    priority: Uint32
    family: Family | None = None
    src: Prefix | None = None
    dst: Prefix | None = None
    fwmark: Mark | None = None
    iif: PortName | None = None
    oif: PortName | None = None
    dscp: Annotated[int, whole(0, 63)] | None = None
    invert: bool = False
    action: Literal["lookup", "blackhole", "unreachable", "prohibit", "goto"] = "lookup"
    table: Name | None = None
    goto: Uint32 | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        for action, key in (("lookup", "table"), ("goto", "goto")):
            if (self.action == action) != (getattr(self, key) is not None):
                problem = f"'action: {action}' needs a {key}, and no other action takes one"
                raise invalid(problem, key, alias="NV-F016")
        if self.goto is not None and self.goto <= self.priority:
            raise invalid("a goto must jump to a higher priority", "goto", alias="NV-F016")
        if self.families and self.invert and self.matches_everything:
            raise invalid("the rule has no selector to invert", "invert", alias="NV-F017")

    @property
    def families(self) -> tuple[Family, ...]:
        return common_families("NV-F017", family=self.family, **prefix_families(self.src, self.dst))

    @property
    def matches_everything(self) -> bool:
        selectors = (self.src, self.dst, self.fwmark, self.iif, self.oif, self.dscp)
        return all(selector is None for selector in selectors)


def prefix_families(src: Prefix | None, dst: Prefix | None) -> dict[str, Family | None]:
    return {"src": family_of(src) if src else None, "dst": family_of(dst) if dst else None}
