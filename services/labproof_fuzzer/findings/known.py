"""Findings that the user knows of, and which must not hide others that break the same promise.

A violation is a known finding only if it could have that cause: it breaks the same rule, on the
same kind of message, in an episode with every fault, feature and option that the known bug needs.
Episodes draw those at random, so another bug soon shows in one where the known bug cannot.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

from labproof.events.fuzz import MAX_KNOWN, KnownFinding
from labproof.findings import KnownEntry
from labproof.formats.models import parse_model
from labproof.formats.text import read_text
from labproof.formats.yaml import load_document
from labproof_fuzzer.episode import Outcome, run_once
from labproof_fuzzer.protocol import RECEIVE, SEND, Description
from labproof_fuzzer.referee import Violation
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target

_USUAL_NODES = 3


class _KnownFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    known: list[KnownEntry] | None = Field(max_length=MAX_KNOWN)


def read_known(path: Path) -> tuple[KnownFinding, ...]:
    entries = parse_model(_KnownFile, load_document(read_text(path), str(path))).known
    return tuple(KnownFinding(**dict(entry)) for entry in entries or ())


def signature(
    schedule: Schedule, narrated: Outcome, cause: str, description: Description
) -> KnownFinding:
    """The entry that makes a finding known. Once shrunk, a schedule holds only what it needs."""
    options = description.options
    return KnownFinding(
        finding=cause,
        trigger=_trigger(narrated, narrated.violations[cause]),
        needs=tuple(sorted(schedule.needs())),
        options={
            name: value for name, value in schedule.config.items() if value != options[name][0]
        },
        # Shrinking keeps the nodes, so nothing shows that the usual cluster has this bug too.
        min_nodes=schedule.nodes if schedule.nodes > _USUAL_NODES else 1,
    )


def entry_text(entry: KnownFinding) -> str:
    """As an item of the file's list. JSON is YAML too, and keeps any text as it is."""
    return "- " + orjson.dumps(entry.model_dump(exclude_defaults=True)).decode()


def unknown_violations(
    target: Target, schedule: Schedule, outcome: Outcome, known: Sequence[KnownFinding]
) -> dict[str, Violation]:
    """Those before the first known one, since what follows may be no more than its effects."""
    unknown = {}
    for cause, violation in outcome.violations.items():
        triggers = {e.trigger for e in known if e.finding == cause and _allows(schedule, e)}
        if None in triggers or (triggers and _retold(target, schedule, outcome, cause) in triggers):
            break
        unknown[cause] = violation
    return unknown


def _allows(schedule: Schedule, entry: KnownFinding) -> bool:
    return (
        schedule.nodes >= entry.min_nodes
        and entry.options.items() <= schedule.config.items()
        and schedule.needs().issuperset(entry.needs)
    )


def _retold(target: Target, schedule: Schedule, outcome: Outcome, cause: str) -> str | None:
    """The trigger of a violation in an episode that was not narrated."""
    way = schedule._replace(ops=outcome.ops[: outcome.violations[cause].op], calm=0)
    narrated = run_once(target, way, narrate=True)
    violation = narrated.violations.get(cause)
    return _trigger(narrated, violation) if violation else None


def _trigger(narrated: Outcome, violation: Violation) -> str | None:
    """The first word of the message that was being handled, or else the kind of operation."""
    if violation.event is None or not violation.op:
        return None
    trigger, texts = str(narrated.ops[violation.op - 1][0]), {}
    for event in narrated.events:
        if event is violation.event:
            break
        if event[0] == SEND:
            texts[event[4]] = event[5]
        elif event[0] == RECEIVE and event[1] == violation.op:
            trigger = texts.get(event[3], "").partition(" ")[0][:100] or trigger
    return trigger
