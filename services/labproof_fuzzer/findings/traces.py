"""Trace files: ours, and the choice lists of "Model-guided Fuzzing of Distributed Systems"."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from labproof.errors import SourceError
from labproof.events.fuzz import MAX_NODES, Option
from labproof.formats.models import explain
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import read_text
from labproof_fuzzer.protocol import ALL, AMOUNTS, FEATURES, LEADER, OPERATIONS, Op
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.steps import StepChoices

FORMAT = "labproof-fuzz-trace"
VERSION = 2

_MAX_STEP = 100_000
_SPEC_TARGET, _SPEC_NODES = "etcd", 3


def _well_formed(op: Op) -> Op:
    kind = str(op[0]) if op else ""
    if kind not in OPERATIONS:
        raise ValueError(f"{kind!r} is no operation{did_you_mean(kind, OPERATIONS)}")
    names = OPERATIONS[kind].arguments
    if len(op) != 1 + len(names) or not all(type(n) is int and 0 <= n <= ALL for n in op[1:]):
        raise ValueError(f'write ["{kind}", {", ".join(names)}], with whole numbers up to {ALL}')
    return (kind, *op[1:])


class Trace(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: str = FORMAT
    version: Literal[1, 2] = 1
    target: str
    library: str = ""
    cause: str | None = Field(None, description="The finding that it was saved to show.")
    nodes: int = Field(ge=1, le=MAX_NODES)
    config: dict[str, Option] = {}
    calm: int = Field(0, ge=0, le=100)
    ops: list[Annotated[Op, AfterValidator(_well_formed)]]

    @model_validator(mode="after")
    def _names_only_its_nodes(self) -> Self:
        for at, (kind, *values) in enumerate(self.ops):
            for name, value in zip(OPERATIONS[kind].arguments, values, strict=True):
                lowest = LEADER if name == "at" else 1
                if name not in AMOUNTS and not lowest <= value <= self.nodes:
                    raise ValueError(f"ops.{at}: no node {value}; they are 1 to {self.nodes}")
        return self

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.nodes, self.config, self.ops, self.calm)

    def dumps(self) -> bytes:
        """JSON with one operation a line, for people and for diffs."""
        # The lowest version that has all its operations, so that more releases can read it.
        version = 2 if self.schedule.needs().intersection(FEATURES) else 1
        fields = (
            b"  %b: %b" % (orjson.dumps(name), orjson.dumps(value))
            for name, value in (dict(self) | {"version": version}).items()
            if name != "ops"
        )
        ops = b",\n".join(b"    " + orjson.dumps(op).replace(b",", b", ") for op in self.ops)
        return b'{\n%b,\n  "ops": [\n%b\n  ]\n}\n' % (b",\n".join(fields), ops)


def read_trace(path: Path, nodes: int | None = None) -> Trace:
    """`nodes` is the size of the cluster, which a list of choices does not state."""
    try:
        data = orjson.loads(read_text(path))
        if isinstance(data, dict) and "trace" in data:
            data = data["trace"]
        if isinstance(data, list):
            return _from_choices(data, nodes)
        _check_format(data)
        return Trace.model_validate(data | ({"nodes": nodes} if nodes else {}))
    except orjson.JSONDecodeError as error:
        raise SourceError(str(path), f"is not JSON: {error.msg}", error.lineno) from None
    except ValidationError as error:
        raise SourceError(str(path), explain(error)) from None
    except ValueError as error:
        raise SourceError(str(path), str(error)) from None


def traces_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.json"))


def _check_format(data: Any) -> None:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(
            "is not a trace; give a trace.json from `labproof fuzz run`, or a JSON list of choices"
        )
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise ValueError(
            f"has format {version}, and this labproof reads up to {VERSION}; upgrade labproof"
        )


_NodeId = Annotated[int, Field(ge=0, le=MAX_NODES)]


class _Choice(BaseModel):
    """As Go writes it: every field may be there, and one that is zero may be left out."""

    model_config = ConfigDict(extra="forbid")

    Type: Literal[
        "Node", "RandomBoolean", "RandomInteger", "StartNode", "StopNode", "ClientRequest"
    ]
    Node: _NodeId = 0
    From: _NodeId = 0
    To: _NodeId = 0
    MaxMessages: NonNegativeInt = 0
    BooleanChoice: bool = False
    IntegerChoice: int = 0
    Step: int = Field(0, ge=0, le=_MAX_STEP)
    Request: int = 0

    def add_to(self, choices: StepChoices) -> None:
        if self.Type == "Node":
            # Node 0 is the clients' id, and nothing ever waits on its links.
            count = min(self.MaxMessages, ALL) if self.From and self.To else 0
            choices.deliveries.append((self.From, self.To, count))
        elif self.Type == "RandomBoolean":
            choices.booleans.append(int(self.BooleanChoice))
        elif self.Type == "RandomInteger":
            choices.integers.append(self.IntegerChoice % (ALL + 1))
        elif self.Type == "ClientRequest":
            choices.requests.add(self.Step)
        elif self.Node:
            (choices.starts if self.Type == "StartNode" else choices.stops)[self.Step] = self.Node


def _from_choices(data: list[Any], nodes: int | None) -> Trace:
    choices, highest = StepChoices(), 0
    for number, item in enumerate(data, 1):
        try:
            choice = _Choice.model_validate(item)
        except ValidationError as error:
            raise ValueError(f"choice {number}: {explain(error)}") from None
        choice.add_to(choices)
        highest = max(highest, choice.Node, choice.From, choice.To)
    if nodes and highest > nodes:
        raise ValueError(f"names node {highest}, which a cluster of {nodes} does not have")
    nodes = nodes or max(highest, _SPEC_NODES)
    if not (ops := list(choices.ops(nodes))):
        raise ValueError("has no step to replay; it needs a Node choice for each step")
    return Trace(target=_SPEC_TARGET, nodes=nodes, ops=ops)
