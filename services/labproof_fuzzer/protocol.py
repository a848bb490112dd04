"""The protocol between the fuzzer and a target: every operation and every event, in one table.

Operations are tuples and events are lists, each with its kind first, because a campaign handles
100,000 a second. A kind is a string that also knows its own form.
"""

from functools import cached_property
from types import GenericAlias
from typing import Annotated, Any, Literal, Self, get_args

import orjson
from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from labproof.events.fuzz import Option
from labproof.formats.models import explain
from labproof.messages import Message

PROTOCOL = 2

Op = tuple[Any, ...]
Event = list[Any]
Log = list[list[int]]
"""The term and the write of each entry. Write 0 is no client's."""

Role = Literal["follower", "pre-candidate", "candidate", "leader", "down"]
Fault = Literal["drop", "duplicate", "reorder", "crash"]
Feature = Literal[
    "apply", "snapshot", "membership", "learners", "joint", "transfer", "read", "disk"
]
FAULTS: tuple[Fault, ...] = get_args(Fault)
FEATURES: tuple[Feature, ...] = get_args(Feature)

LEADER = 0
"""As the node `at` which a client asks: the live leader of the highest term."""
ALL = 99
"""The highest count, and the highest integer."""
AMOUNTS = ("count", "keep", "value")
"""The arguments that are numbers. All others are nodes, which count from 1."""

OPERATIONS: dict[str, "OpKind"] = {}
EVENTS: dict[str, "EventKind"] = {}


class OpKind(str):
    arguments: list[str]
    needs: Fault | Feature | None
    """What a target must declare to be sent it."""
    text: str
    """How an account tells it."""

    @classmethod
    def define(cls, form: str, needs: Fault | Feature | None, text: str) -> Self:
        name, *arguments = form.split()
        kind = OPERATIONS[name] = cls(name)
        kind.arguments, kind.needs, kind.text = arguments, needs, text
        return kind


class EventKind(str):
    fields: dict[str, Any]

    @classmethod
    def define(cls, name: str, **fields: Any) -> Self:
        kind = EVENTS[name] = cls(name)
        kind.fields = {"op": NonNegativeInt, "node": PositiveInt, **fields}
        return kind

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        shape: Any = GenericAlias(tuple, (str, *self.fields.values()))
        return TypeAdapter(shape)


_op, _event = OpKind.define, EventKind.define
_N = NonNegativeInt
_Ids = list[PositiveInt]
_LINK = "The link {from} → {to}"

# fmt: off
DELIVER   = _op("deliver from to count",   None,         _LINK + " delivers {messages}")
DROP      = _op("drop from to count",      "drop",       _LINK + " fails for a moment")
DUPLICATE = _op("duplicate from to count", "duplicate",  _LINK + " will repeat {messages}")
REORDER   = _op("reorder from to count",   "reorder",    _LINK + " holds back {messages}")
TICK      = _op("tick node count",         None,         "{node}'s clock runs for {ticks}")
CRASH     = _op("crash node",              "crash",      "{node} crashes")
RESTART   = _op("restart node",            None,         "{node} restarts from its disk")
BOOLEAN   = _op("boolean node value",      None,         "{node}'s random boolean is {value}")
INTEGER   = _op("integer node value",      None,         "{node}'s random integer is {value}")
REQUEST   = _op("request at",              None,         "A client sends w{write} to {at}")
READ      = _op("read at",                 "read",       "A client begins read {op} at {at}")
SNAPSHOT  = _op("snapshot node keep",      "snapshot",   "{node} is told to take a snapshot")
TRANSFER  = _op("transfer at to",          "transfer",   "A client asks {at} to let {to} lead")
ADD       = _op("add at member",           "membership", "A client asks {at} to let {member} vote")
REMOVE    = _op("remove at member",        "membership", "A client asks {at} to remove {member}")
LEARNER   = _op("learner at member",       "learners",   "A client asks {at} to let {member} learn")
JOINT     = _op("joint at in out",         "joint",      "A client asks {at} for {in}, not {out}")
LEAVE     = _op("leave at",                "joint",      "A client asks {at} to end a joint change")
STALL     = _op("stall node",              "disk",       "{node}'s disk stalls")
SYNC      = _op("sync node count",         "disk",       "{node}'s disk completes {writes}")
RESUME    = _op("resume node",             "disk",       "{node}'s disk catches up")

STATE   = _event("state", role=Role, term=_N, vote=_N, commit=_N,
                 log=list[tuple[_N, _N]] | None, in_flight=_N, offset=_N)
APPLIED = _event("applied", index=_N, writes=_Ids)
MEMBERS = _event("members", voters=_Ids, outgoing=_Ids, learners=_Ids)
DISK    = _event("disk", stored=tuple[_N, _N, _N] | None)
ACK     = _event("ack", write=PositiveInt)
ANSWER  = _event("answer", read=PositiveInt, writes=_Ids)
PANIC   = _event("panic", text=str)
ERROR   = _event("error", text=str)
SEND    = _event("send", to=PositiveInt, id=int, text=str)
RECEIVE = _event("receive", id=int)
LOSE    = _event("lose", id=int)
# fmt: on

LINK_FAULTS = (DROP, DUPLICATE, REORDER)
NARRATION = (SEND, RECEIVE, LOSE)


class Description(Message):
    """A target's first line."""

    protocol: int
    library: str = Field(max_length=200)
    faults: frozenset[Fault]
    features: frozenset[Feature] = frozenset()
    election_ticks: int = Field(ge=2, le=40)
    options: dict[str, Annotated[list[Option], Field(min_length=1)]] = Field({})
    """The values to try for each setting of the library, its default first."""

    def takes(self, op: Op) -> bool:
        needs = OPERATIONS[op[0]].needs
        return needs is None or needs in self.faults or needs in self.features

    def defaults(self) -> dict[str, Option]:
        return {name: values[0] for name, values in self.options.items()}


def upgrade_events(events: list[Any]) -> None:
    """Turn an answer in protocol 1, where every log starts at index 1, into protocol 2."""
    for event in events:
        if type(event) is list and len(event) == len(STATE.fields) and event[0] == STATE:
            event.append(0)


def find_protocol_error(events: list[Any], nodes: int, ops: int) -> str | None:
    """The first way in which an answer breaks the protocol. Too slow for every episode."""
    for event in events:
        if not isinstance(event, list) or not event or str(event[0]) not in EVENTS:
            return f"{event!r:.200} is not a list that starts with one of {', '.join(EVENTS)}"
        kind = EVENTS[event[0]]
        try:
            kind.adapter.validate_json(orjson.dumps(event), strict=True)
        except ValidationError as error:
            form = f'["{kind}", {", ".join(kind.fields)}]'
            return f"{event!r:.200} is not {form}: item {explain(error)}"
        if event[1] > ops or event[2] > nodes:
            return f"{event!r:.200} names an operation or a node that the episode does not have"
        if kind in (PANIC, ERROR) and event is not events[-1]:
            return f"{event!r:.200} must be the episode's last event"
    return None
