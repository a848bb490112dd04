"""What the readers have in common: steps are gathered first, then checked against each other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from labproof.errors import InputError, SourceError
from labproof.formats.actions import MAX_SECONDS, Action, EvidenceType
from labproof.formats.assertions import (
    Assertion,
    Extraction,
    Scope,
    parse_assertion,
    parse_extraction,
)
from labproof.formats.limits import MAX_CAPTURES, MAX_MATRIX_STEPS
from labproof.formats.models import explain
from labproof.formats.plan import MAX_STEPS, Capture, Plan, Step
from labproof.formats.plans.context import Context
from labproof.formats.variables import names_in

_MAX_PROBLEMS = 10
_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hour": 3600}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?) *(ms|second|sec|s|minute|min|m|hour|h)s? *"
_OUTPUT_ID = re.compile(r"(pre|step|cleanup)-[0-9]+-output")

# What a prerequisite with no assertion must show.
_SUCCESS: dict[EvidenceType, str] = {
    "command_output": "exit_code EQUALS 0",
    "file_content": "file EXISTS",
    "api_response": 'status MATCHES "^[23]"',
}


class Line(NamedTuple):
    text: str
    number: int
    source: str | None = None
    """The included file that it is in, if any."""


@dataclass
class Draft:
    context: Context
    name: str
    description: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    optional: list[str] = field(default_factory=list)
    fail_on: list[str] = field(default_factory=list)
    tags: Sequence[str] = ()
    variant: str = ""
    """The plan's place in its matrix."""
    moved: set[str] = field(default_factory=set)
    """The steps whose numbers depend on an included file."""
    _captures: int = 0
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
        captures: Mapping[str, Line] | None = None,
        **settings: Any,
    ) -> None:
        """Add a step. Its own output is always among its evidence, and comes first."""
        if id in self._steps:
            raise self.context.error(line, f"there is already a {id}; number this one anew")
        if len(self._steps) == MAX_STEPS:
            raise self.context.error(line, f"a plan may have at most {MAX_STEPS:,} steps")
        self.context.budget.steps += 1
        if self.context.budget.steps > MAX_MATRIX_STEPS:
            raise self.context.error(line, f"a matrix may have at most {MAX_MATRIX_STEPS:,} steps")
        output = output_id(id)
        evidence = [Capture(id=output, type=action.evidence_type), *evidence]
        for item in evidence:
            if item.id in self._types:
                raise self.context.error(line, f"the evidence id {item.id!r} is used twice")
            self._types[item.id] = item.type
        if captures:
            settings["captures"] = self._extractions(captures, evidence)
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
        name = " ".join(self.name.split())[:200] or self.context.stem or "plan"
        variant = " ".join(self.variant.split())[:150]
        return Plan(
            name=f"{name[: 199 - len(variant)]} {variant}" if variant else name,
            description=self.description.strip(),
            variables=self.variables,
            steps=steps,
            assertions=self._assertions(steps),
            optional=self.optional,
            fail_on=list(dict.fromkeys(self.fail_on)),
        )

    @property
    def captured(self) -> set[str]:
        return {name for step, _ in self._steps.values() for name in step.captures}

    def _extractions(
        self, captures: Mapping[str, Line], evidence: Sequence[Capture]
    ) -> dict[str, Extraction]:
        scope, found = Scope({item.id: item.type for item in evidence}, self._types), {}
        for name, line in captures.items():
            self._captures += 1
            if self._captures > MAX_CAPTURES:
                raise self._error(line, f"a plan may capture at most {MAX_CAPTURES:,} values")
            try:
                found[name] = parse_extraction(line.text, scope)
            except ValueError as error:
                raise self._error(line, str(error)) from None
        return found

    def _assertions(self, steps: Sequence[Step]) -> list[Assertion]:
        """Goes through the steps as they will run, since a value is read only once captured."""
        by_step: dict[str, list[Assertion]] = {id: [] for id in self._steps}
        problems: list[SourceError] = []
        so_far: set[str] = set()
        captured, moved = self.captured, {output_id(id) for id in self.moved}
        for step in steps:
            problems += self._read_too_early(step, captured - so_far)
            scope = Scope({item.id: item.type for item in step.evidence}, self._types, so_far)
            for number, line in enumerate(self._steps[step.id][1], 1):
                try:
                    assertion = parse_assertion(line.text, f"{step.id}:{number}", step.id, scope)
                    _refuse_moved_number(assertion, line, moved)
                    by_step[step.id].append(assertion)
                except ValueError as error:
                    problems.append(self._error(line, str(error)))
            so_far.update(step.captures)
        if problems:
            raise InputError("\n".join(map(str, problems[:_MAX_PROBLEMS])))
        return [assertion for found in by_step.values() for assertion in found]

    def _read_too_early(self, step: Step, not_yet: set[str]) -> Iterator[SourceError]:
        for name in names_in([vars(action) for action in step.actions]) if not_yet else ():
            if name in not_yet:
                yield self.context.error(step.line, f"{step.id} reads {name} before it is captured")

    def _error(self, line: Line, problem: str) -> SourceError:
        return SourceError(line.source or self.context.source, problem, line.number)


def _refuse_moved_number(assertion: Assertion, line: Line, moved: set[str]) -> None:
    """An include renumbers steps, so a number could come to mean another step unnoticed."""
    item = assertion.item
    is_by_number = _OUTPUT_ID.fullmatch(item) and item in assertion.text.partition(" ")[0]
    if is_by_number and (line.source or item in moved):
        raise ValueError(
            f"an include decides which step {item} is; assert in that step, or capture a value"
        )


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
