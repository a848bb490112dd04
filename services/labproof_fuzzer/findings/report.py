"""Replays a trace, and writes up what it shows."""

import time
from collections.abc import Sequence

from labproof.events.fuzz import KnownFinding
from labproof.messages import Message
from labproof_fuzzer.episode import Outcome, run_episode
from labproof_fuzzer.findings.account import write_account
from labproof_fuzzer.findings.diagram import draw_diagram
from labproof_fuzzer.findings.known import signature
from labproof_fuzzer.findings.shrink import Goal, shrink
from labproof_fuzzer.findings.timeline import build_timeline
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.protocol import Description
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target


class Report(Message):
    cause: str
    invariant: str
    summary: str
    follows: str | None
    operations: int
    shrunk: bool = True
    signature: KnownFinding
    trace: bytes
    account: str
    diagram: str

    def files(self) -> dict[str, bytes]:
        """By the field of `Finding` that names each."""
        return {
            "trace": self.trace,
            "account": self.account.encode(),
            "diagram": self.diagram.encode(),
        }


def confirm(target: Target, name: str, schedule: Schedule, cause: str) -> Report | None:
    """Write up a schedule as it is. None if the cause does not come back."""
    outcome = run_episode(target, schedule, narrate=True)
    if cause not in outcome.violations:
        return None
    trace = Trace(
        target=name, library=target.description.library, cause=cause, **schedule._asdict()
    )
    return write_up(trace, outcome, cause, target.declared)


def investigate(
    target: Target,
    name: str,
    schedule: Schedule,
    cause: str,
    known: Sequence[KnownFinding] = (),
    seconds: float = float("inf"),
) -> Report | None:
    """Shrink a schedule that showed a cause, for at most so long, and confirm what is left."""
    goal = Goal(cause, known, time.monotonic() + seconds)
    if (smallest := shrink(target, schedule, goal)) is None:
        return None
    target.stop()  # Whoever replays it starts with a fresh process.
    shrunk = time.monotonic() <= goal.deadline
    report = confirm(target, name, smallest, cause)
    return report and report.model_copy(update={"shrunk": shrunk})


def write_up(trace: Trace, outcome: Outcome, cause: str, declared: Description) -> Report:
    entry = signature(trace.schedule, outcome, cause, declared)
    violation = outcome.violations[cause]
    others = [other for other in outcome.violations.values() if other is not violation]
    first = next(iter(outcome.violations))
    timeline = build_timeline(trace.schedule, outcome)
    return Report(
        cause=cause,
        invariant=violation.invariant,
        summary=violation.headline,
        follows=None if first == cause else first,
        operations=len(trace.ops),
        signature=entry,
        trace=trace.dumps(),
        account=write_account(trace, timeline, violation, others, entry),
        diagram=draw_diagram(timeline, f"{violation.invariant}: {violation.headline}"),
    )
