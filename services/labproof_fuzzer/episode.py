"""One episode: a schedule goes to the target, and its events to the referee."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from labproof.ids import digest_of
from labproof_fuzzer.protocol import ERROR, PANIC, REQUEST, Event, Op, find_protocol_error
from labproof_fuzzer.referee import Referee, Violation
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target, TargetLost

_PATIENCE = 5
"""A cluster that seems stuck gets so many times as long before it is blamed."""


class Outcome(NamedTuple):
    ops: list[Op]
    """All that the target was given, the calm included."""
    events: list[Event]
    violations: dict[str, Violation]
    """By cause, in the order in which they showed."""
    has_committed: bool = False
    """Without a commit, most promises hold only because nothing happened."""


def run_episode(target: Target, schedule: Schedule, *, narrate: bool = False) -> Outcome:
    """With `narrate` the events include each message, and their form is checked in full."""
    outcome = run_once(target, schedule, narrate)
    if any(violation.invariant == "progress" for violation in outcome.violations.values()):
        return run_once(target, schedule._replace(calm=schedule.calm * _PATIENCE), narrate)
    return outcome


def run_once(target: Target, schedule: Schedule, narrate: bool = False) -> Outcome:
    """Without patience: a cluster that is only slow may be taken for stuck."""
    ops = schedule.with_calm(target.description.election_ticks)
    episode = {"nodes": schedule.nodes, "config": schedule.config, "ops": ops, "narrate": narrate}
    try:
        events = target.run(episode)
    except TargetLost as loss:
        violation = Violation(loss.invariant, f"the target was lost: {loss}", len(ops))
        events = [] if find_protocol_error(loss.events, schedule.nodes, len(ops)) else loss.events
        return Outcome(ops, events, {violation.cause: violation})
    if narrate and (problem := find_protocol_error(events, schedule.nodes, len(ops))):
        raise target.broke_protocol(problem)
    with protocol_errors(target, events, schedule.nodes, len(ops)):
        if events and events[-1][0] == ERROR:
            raise target.failed(events[-1][3])
        return _judge(schedule, ops, events)


@contextmanager
def protocol_errors(target: Target, events: list[Event], nodes: int, ops: int) -> Iterator[None]:
    """Read events on trust, and if that fails, tell the user what is wrong with them."""
    try:
        yield
    except (TypeError, ValueError, LookupError):
        if problem := find_protocol_error(events, nodes, ops):
            raise target.broke_protocol(problem) from None
        raise


def _judge(schedule: Schedule, ops: list[Op], events: list[Event]) -> Outcome:
    referee = Referee(schedule.nodes)
    panicked = bool(events) and events[-1][0] == PANIC
    referee.follow(events[:-1] if panicked else events)
    if panicked:
        panic = _panic(events[-1])
        referee.violations[panic.cause] = panic
    elif schedule.calm:
        writes = sum(op[0] == REQUEST for op in schedule.ops)
        first_calm_read = len(schedule.ops) + 1 if "read" in schedule.needs() else 0
        referee.judge_progress(len(ops), writes + 1, first_calm_read)
    return Outcome(ops, events, referee.violations, referee.history.has_committed)


def _panic(event: Event) -> Violation:
    """Panics have one cause if their message and innermost frame differ only in numbers."""
    _, op, node, text = event
    wording = re.sub(r"0x[0-9a-f]+|\d+", "N", "\n".join(text.splitlines()[:2]))
    return Violation(
        "panic", f"n{node} panicked: {text}", op, event, digest_of(wording.encode())[:6]
    )
