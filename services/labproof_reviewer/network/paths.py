"""The way that a finding's traffic takes before and after a change, device by device."""

from msgspec import Struct


class Hop(Struct):
    device: str
    """Its qualified name in the head, or in the base if it is gone."""
    notes: list[str]
    """What happens there: the ports, the route and the rules."""


class Leg(Struct):
    """A request or its reply. One that does not arrive stops at its last hop."""

    hops: list[Hop]
    arrives: bool
    ending: str
    is_reply: bool = False
    equal_paths: int = 1
    """How many ways the traffic is spread over, of which this is one."""


class PathChange(Struct):
    subject: str
    before: list[Leg]
    after: list[Leg]
