"""What the readers have in common: steps are gathered first, then checked against each other."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from pydantic import ValidationError

from labproof.errors import InputError, SourceError
from labproof.formats.actions import MAX_SECONDS, Action, EvidenceType
from labproof.formats.assertions import Assertion, Scope, parse_assertion
from labproof.formats.limits import check_blob_size
from labproof.formats.models import explain
from labproof.formats.plan import MAX_STEPS, Capture, Plan, Step
from labproof.ids import digest_of

_MAX_PROBLEMS = 10
_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hour": 3600}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?) *(ms|second|sec|s|minute|min|m|hour|h)s? *"

# What a prerequisite with no assertion must show.
_SUCCESS: dict[EvidenceType, str] = {
    "command_output": "exit_code EQUALS 0",
    "file_content": "file EXISTS",
    "api_response": 'status MATCHES "^[23]"',
}


class Line(NamedTuple):
    text: str
    number: int


@dataclass
class Context:
    """What a reader is given besides the text."""

    source: str
    variables: Mapping[str, str]
    read_file: Callable[[str], bytes]
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        return PurePath(self.source).stem

    def error(self, line: int | None, problem: str) -> SourceError:
        return SourceError(self.source, problem, line)

    def attach(self, name: str, line: int) -> str:
        """Take a file along with the plan, and give its digest."""
        try:
            data = self.read_file(name)
            check_blob_size(len(data))
        except (InputError, ValueError) as error:
            raise self.error(line, str(error)) from None
        self.files[digest := digest_of(data)] = data
        return digest


@dataclass
class Draft:
    context: Context
    name: str
    description: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    optional: list[str] = field(default_factory=list)
    _steps: dict[str, tuple[Step, Sequence[Line]]] = field(default_factory=dict)
    _types: dict[str, EvidenceType] = field(default_factory=dict)

    def add(
        self,
        id: str,
        line: int,
        action: Action,
        *,
        evidence: Sequence[Capture] = (),
        assertions: Sequence[Line] = (),
        **settings: Any,
    ) -> None:
        """Add a step. Its own output is always among its evidence, and comes first."""
        if id in self._steps:
            raise self.context.error(line, f"there is already a {id}; number this one anew")
        if len(self._steps) == MAX_STEPS:
            raise self.context.error(line, f"a plan may have at most {MAX_STEPS:,} steps")
        output = output_id(id)
        evidence = [Capture(id=output, type=action.evidence_type), *evidence]
        for item in evidence:
            if item.id in self._types:
                raise self.context.error(line, f"the evidence id {item.id!r} is used twice")
            self._types[item.id] = item.type
        try:
            step = Step(id=id, line=line, action=action, evidence=evidence, **settings)
        except ValidationError as error:
            raise self.context.error(line, explain(error)) from None
        if step.phase == "prerequisite" and not assertions:
            assertions = [Line(_SUCCESS[action.evidence_type], line)]
        self._steps[id] = step, assertions

    def finish(self) -> Plan:
        order = ("prerequisite", "setup", "step", "cleanup")
        steps = sorted((s for s, _ in self._steps.values()), key=lambda s: order.index(s.phase))
        return Plan(
            name=" ".join(self.name.split())[:200] or self.context.stem or "plan",
            description=self.description.strip(),
            variables=self.variables,
            steps=steps,
            assertions=self._assertions(),
            optional=self.optional,
        )

    def _assertions(self) -> list[Assertion]:
        assertions, problems = [], []
        for step, lines in self._steps.values():
            scope = Scope({item.id: item.type for item in step.evidence}, self._types)
            for number, line in enumerate(lines, 1):
                try:
                    id = f"{step.id}:{number}"
                    assertions.append(parse_assertion(line.text, id, step.id, scope))
                except ValueError as error:
                    problems.append(str(self.context.error(line.number, str(error))))
        if problems:
            raise InputError("\n".join(problems[:_MAX_PROBLEMS]))
        return assertions


def output_id(step: str) -> str:
    return f"{step.lower().replace('.', '-')}-output"


def parse_seconds(value: object) -> float:
    """A duration such as `90`, `250ms` or `1m30s`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))
    else:
        raise ValueError(f"{value!r} is not a duration; write one such as 500ms, 10s or 2m")
    if not 0 < seconds <= MAX_SECONDS:
        raise ValueError(f"a duration must be more than 0 and at most 24h, not {value}")
    return seconds
