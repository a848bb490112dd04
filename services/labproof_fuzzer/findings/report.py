"""Replays a trace, and writes up what it shows."""

from labproof.messages import Message
from labproof_fuzzer.episode import Outcome, run_episode
from labproof_fuzzer.findings.account import write_account
from labproof_fuzzer.findings.diagram import draw_diagram
from labproof_fuzzer.findings.shrink import shrink
from labproof_fuzzer.findings.timeline import build_timeline
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target

_LONGEST_SUMMARY = 300


class Report(Message):
    cause: str
    invariant: str
    summary: str
    follows: str | None
    operations: int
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


def investigate(target: Target, name: str, schedule: Schedule, cause: str) -> Report | None:
    """Shrink a schedule that showed a cause. None if the cause does not come back."""
    if (smallest := shrink(target, schedule, cause)) is None:
        return None
    target.stop()  # Whoever replays it starts with a fresh process.
    outcome = run_episode(target, smallest, narrate=True)
    if cause not in outcome.violations:
        return None
    trace = Trace(
        target=name, library=target.description.library, cause=cause, **smallest._asdict()
    )
    return write_up(trace, outcome, cause)


def write_up(trace: Trace, outcome: Outcome, cause: str) -> Report:
    violation = outcome.violations[cause]
    others = [other for other in outcome.violations.values() if other is not violation]
    first = next(iter(outcome.violations))
    timeline = build_timeline(trace.schedule, outcome)
    summary = violation.summary.splitlines()[0][:_LONGEST_SUMMARY]
    return Report(
        cause=cause,
        invariant=violation.invariant,
        summary=summary,
        follows=None if first == cause else first,
        operations=len(trace.ops),
        trace=trace.dumps(),
        account=write_account(trace, timeline, violation, others),
        diagram=draw_diagram(timeline, f"{violation.invariant}: {summary}"),
    )
