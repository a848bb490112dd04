"""What a target says: its description once, then the events of each episode."""

from functools import cache
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from labproof.formats.models import explain
from labproof.messages import Message
from labproof_fuzzer.schedule import FAULTS, Op, Option

PROTOCOL = 1

Event = list[Any]
"""One of `_SHAPES`. Events stay plain lists because a campaign reads 100,000 a second."""
Log = list[list[int]]
"""The term and the write of each entry from index 1. Write 0 is no client's."""

Role = Literal["follower", "pre-candidate", "candidate", "leader", "down"]
Fault = Literal["drop", "duplicate", "reorder", "crash"]

_N = NonNegativeInt
_Node = PositiveInt
_SHAPES: dict[str, tuple[str, Any]] = {
    "state": (
        "op, node, role, term, vote, commit, log, in_flight",
        tuple[str, _N, _Node, Role, _N, _N, _N, list[tuple[_N, _N]] | None, _N],
    ),
    "ack": ("op, node, write", tuple[str, _N, _Node, PositiveInt]),
    "panic": ("op, node, text", tuple[str, _N, _Node, str]),
    "send": ("op, from, to, id, text", tuple[str, _N, _Node, _Node, int, str]),
    "receive": ("op, node, id", tuple[str, _N, _Node, int]),
    "lose": ("op, node, id", tuple[str, _N, _Node, int]),
}
NARRATION = ("send", "receive", "lose")


class Description(Message):
    """A target's first line."""

    protocol: int
    library: str = Field(max_length=200)
    faults: frozenset[Fault]
    election_ticks: int = Field(ge=2, le=40)
    options: dict[str, Annotated[list[Option], Field(min_length=1)]] = Field({})
    """The values to try for each setting of the library, its default first."""

    def survives(self, op: Op) -> bool:
        return op[0] in self.faults or op[0] not in FAULTS

    def defaults(self) -> dict[str, Option]:
        return {name: values[0] for name, values in self.options.items()}


def find_protocol_error(events: list[Any], nodes: int, ops: int) -> str | None:
    """The first way in which an answer breaks the protocol. Too slow for every episode."""
    for event in events:
        if not isinstance(event, list) or not event or str(event[0]) not in _SHAPES:
            return f"{event!r:.200} is not a list that starts with one of {', '.join(_SHAPES)}"
        try:
            _adapter(event[0]).validate_json(orjson.dumps(event), strict=True)
        except ValidationError as error:
            form = f'["{event[0]}", {_SHAPES[event[0]][0]}]'
            return f"{event!r:.200} is not {form}: item {explain(error)}"
        if event[1] > ops or event[2] > nodes:
            return f"{event!r:.200} names an operation or a node that the episode does not have"
    return None


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SHAPES[kind][1])
