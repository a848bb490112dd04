"""The one model that every kind of plan file is read into.

A `Procedure` is what to do and capture; a `Plan` adds what must be true. The executor decodes a
stored plan as a `Procedure`, so the assertions never enter it.
"""

from collections.abc import Container, Iterator
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from labproof.formats.actions import (
    Action,
    EvidenceType,
    Http,
    Prose,
    PutFile,
    Seconds,
    Sleep,
)
from labproof.formats.assertions import LATER_OPERATORS, Assertion, Extraction
from labproof.formats.versioned import SCHEMA_VERSION, Versioned
from labproof.messages import Message

DEFAULT_TIMEOUT = 120.0
MAX_STEPS = 5_000

Phase = Literal["prerequisite", "setup", "step", "cleanup"]
# Both become parts of file names.
StepId = Annotated[
    str, StringConstraints(pattern=r"^(PRE|SETUP|STEP|CLEANUP)-[0-9][0-9a-z.]{0,15}$")
]
EVIDENCE_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
EvidenceId = Annotated[str, StringConstraints(pattern=f"^{EVIDENCE_ID}$")]

_PHASES: dict[str, Phase] = {
    "PRE": "prerequisite",
    "SETUP": "setup",
    "STEP": "step",
    "CLEANUP": "cleanup",
}

# The fields of format 1. Its readers pass over any other, and so would run or judge less than the
# plan says. A plan that uses another is therefore written as format 2, which they refuse.
_FIRST_FORMAT = {
    *("name", "description", "variables", "steps", "assertions", "optional"),
    *("id", "line", "device", "action", "timeout", "evidence", "tools"),
}
_FIRST_ACTIONS = {
    "shell": ("command", "exports"),
    "poll": ("command", "every"),
    "sleep": ("seconds",),
    "power": ("switch",),
    "serial": ("send", "expect"),
    "serial-shell": ("command",),
    "put": ("source", "sha256", "path", "mode"),
    "get": ("path",),
    "find": ("path",),
    "invoke": ("extension", "name", "arguments"),
    "http": ("url", "method", "headers", "body", "verify"),
    "prose": ("text", "reason"),
}


class Selector(Message):
    """Every device that has all the given properties."""

    name: str | None = None
    role: str | None = None
    group: str | None = None
    platform: str | None = None

    def __str__(self) -> str:
        return self.name or ", ".join(f"{key} {value}" for key, value in self if value)


class Capture(Message):
    """One item of evidence."""

    id: EvidenceId
    type: EvidenceType
    action: Action | None = Field(None, description="Left out, it is the step's own output.")


class Step(Message):
    id: StepId
    description: str = ""
    line: int | None = Field(None, description="Where the plan file names the step's device.")
    device: Selector | None = None
    action: Action
    timeout: Seconds = DEFAULT_TIMEOUT
    evidence: list[Capture]
    tools: list[str] = Field(default_factory=list, description="It is skipped without these.")
    credential: str | None = Field(None, description="One of the device's, if not the first.")
    secrets: dict[str, str] = Field(
        default_factory=dict, description="The credential behind each secret that it reads."
    )
    captures: dict[str, Extraction] = Field(default_factory=dict, description="By name.")
    required: bool = Field(False, description="If it fails, only the cleanup follows.")
    stop_on: list[str] = Field(default_factory=list, description="Patterns that make it fail.")

    @property
    def phase(self) -> Phase:
        return _PHASES[self.id.partition("-")[0]]

    @property
    def file(self) -> str:
        return f"{self.id.lower()}.json"

    @property
    def actions(self) -> list[Action]:
        return [self.action, *(item.action for item in self.evidence if item.action)]

    @property
    def uses_host(self) -> bool:
        """Whether it uses the shell, files or network of the executor's own host."""
        if self.device:
            return any(isinstance(action, Http) for action in self.actions)
        return not all(isinstance(action, Sleep | Prose) for action in self.actions)


class Procedure(Versioned):
    name: str = Field(min_length=1, max_length=200)
    description: str = ""
    variables: dict[str, str] = Field(default_factory=dict, description="As they were filled in.")
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)

    newest_major = 2

    @model_validator(mode="after")
    def _names_each_step_once(self) -> Self:
        if len({step.id for step in self.steps}) < len(self.steps):
            raise ValueError("two steps have the same id")
        return self

    def file_digests(self) -> Iterator[str]:
        for step in self.steps:
            yield from (action.sha256 for action in step.actions if isinstance(action, PutFile))


class Plan(Procedure):
    assertions: list[Assertion] = Field(default_factory=list)
    optional: list[StepId] = Field(default_factory=list, description="Skipping these is no fault.")
    fail_on: list[str] = Field(default_factory=list, description="What no console may print.")

    def encode(self) -> bytes:
        """The bytes whose digest names the plan. A field added later leaves them as they are."""
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True, indent=2) + b"\n"

    def _version(self) -> str:
        actions = (action for step in self.steps for action in step.actions)
        is_first = (
            all(_uses_only(part, _FIRST_FORMAT) for part in (self, *self.steps))
            and all(_uses_only(each, _FIRST_ACTIONS.get(each.kind, ())) for each in actions)
            and not any(each.operator in LATER_OPERATORS for each in self.assertions)
        )
        return SCHEMA_VERSION if is_first else "2.0"


def _uses_only(part: Message, known: Container[str]) -> bool:
    later = (name for name in part.model_fields_set if name not in known)
    return all(getattr(part, name) == _default(type(part), name) for name in later)


@cache
def _default(model: type[Message], name: str) -> object:
    """pydantic inspects a default factory's signature each time that it is asked."""
    return model.model_fields[name].get_default(call_default_factory=True)
