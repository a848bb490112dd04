"""Test suites: what somebody relies on the network to do."""

from typing import Annotated, Literal

from msgspec import field

from .formats import V1
from .readers import one_of, text, whole
from .reading import Count, Record, invalid, plain
from .scalars import TransportPort, VlanId

_PATH = ("layer", "vlan", "max_hops")
_FLOW = (*_PATH, "protocol", "port")
_BOUNDS = ("equals", "at_least", "at_most")
# The keys that each assertion needs, and those that it may have besides.
_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "reachable": (("from", "to"), _FLOW),
    "not-reachable": (("from", "to"), _FLOW),
    "path-shorter-than": (("from", "to", "hops"), _PATH),
    "same-vlan": (("select",), ("query", "vlan")),
    "distinct-vlan": (("select",), ("query",)),
    "within-prefix": (("select", "prefix"), ("query",)),
    "has-interface": (("select", "interface"), ("query",)),
    "port-count-at-least": (("select", "ports"), ("query",)),
    "unique": (("select", "field"), ("query",)),
    "count": (("select",), ("query", *_BOUNDS)),
    "no-single-point-of-failure": ((), ("select", "query", "layer", "min_isolated")),
    "query": (("query",), _BOUNDS),
}

Term = Annotated[str, text(1)]
Hops = Annotated[int, whole(1, 64)]
Amount = Annotated[int, whole(0)]


class Assertion(Record):
    assert_: Annotated[str, one_of(_KEYS)] = field(name="assert")
    name: Annotated[str, text(most=200)] | None = None
    description: str | None = None
    from_: Term | None = field(default=None, name="from")
    to: Term | None = None
    protocol: V1[Literal["tcp", "udp", "icmp"] | None] = None
    port: V1[TransportPort | None] = None
    max_hops: Hops | None = None
    hops: Hops | None = None
    vlan: VlanId | None = None
    layer: Literal["any", "l1", "l2", "l3", "power"] | None = None
    select: Term | None = None
    query: Term | None = None
    prefix: Term | None = None
    interface: Term | None = None
    ports: Amount | None = None
    field: Term | None = None
    equals: Amount | None = None
    at_least: Amount | None = None
    at_most: Amount | None = None
    min_isolated: Annotated[int, whole(1)] | None = None

    def __post_init__(self) -> None:
        needed, allowed = _KEYS[self.assert_]
        given = plain(self)
        for key in given:
            if key not in ("assert", "name", "description", *needed, *allowed):
                raise invalid(f"'{self.assert_}' takes no {key}", key, alias="NV-K003")
        for key in needed:
            if key not in given and not (key == "select" and self.query):
                raise invalid(f"'{self.assert_}' needs this key", key, alias="NV-K003")
        if self.from_ and self.layer in ("l1", "power"):
            raise invalid("a path is traced at any, l2 or l3", "layer", alias="NV-K003")
        if self.port and self.protocol not in ("tcp", "udp"):
            raise invalid("a port needs a protocol of tcp or udp", "port")
        if self.protocol and self.layer == "l2":
            raise invalid("layer 2 carries every protocol alike; remove one of the two", "protocol")
        if self.assert_ == "count" and given.keys().isdisjoint(_BOUNDS):
            raise invalid("a count needs equals, at_least or at_most", alias="NV-K003")
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise invalid("this is above at_most, so nothing can pass", "at_least", alias="NV-K003")


class SuiteSpec(Record, kw_only=True):
    description: str | None = None
    assertions: Annotated[tuple[Assertion, ...], Count(1, 1024, "NV-K002")]
