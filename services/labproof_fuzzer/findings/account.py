"""A finding in words, as Markdown that also reads well in a terminal."""

from collections.abc import Iterator

import orjson

from labproof.events.fuzz import KnownFinding
from labproof.formats.plaintext import counted
from labproof_fuzzer.findings.known import entry_text
from labproof_fuzzer.findings.timeline import Timeline, log_text
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.referee import PROMISES, Violation


def write_account(
    trace: Trace,
    timeline: Timeline,
    violation: Violation,
    others: list[Violation],
    entry: KnownFinding,
) -> str:
    return "\n".join(_lines(trace, timeline, violation, others, entry)) + "\n"


def _lines(
    trace: Trace,
    timeline: Timeline,
    violation: Violation,
    others: list[Violation],
    entry: KnownFinding,
) -> Iterator[str]:
    headline, *details = violation.summary.splitlines()
    yield f"# {violation.invariant}: {headline}\n"
    if details:
        yield from (f"    {line}" for line in details)
        yield ""
    yield f"- Promise: {PROMISES[violation.invariant]}"
    yield f"- Library: {trace.library}, on {counted(trace.nodes, 'node')}"
    if trace.config:
        settings = (
            f"{name}={orjson.dumps(value).decode()}" for name, value in trace.config.items()
        )
        yield f"- Settings: {', '.join(settings)}"
    yield from (f"- Also: {other.invariant}: {other.summary.splitlines()[0]}" for other in others)
    yield "\n## What happens\n"
    yield "An entry `t2:w1` is the client's write 1, in term 2. A message is shown when it arrives."
    yield "One that is not shown is still on its way.\n"
    for number, moment in enumerate(timeline.moments, 1):
        yield f"{number}. {moment.text}"
        indent = " " * len(f"{number}. ")
        yield from (f"{indent}- {effect}" for effect in moment.effects)
        yield from (f"{indent}- **Violation: {name}**" for name in moment.violations)
    if any(view.log or view.role != "down" for view in timeline.ending.values()):
        yield "\n## How it ends\n"
        yield "| Node | Role | Term | Vote | Commit | Log |\n|---|---|---|---|---|---|"
        for node, (role, term, vote, commit, log, offset) in timeline.ending.items():
            voted = f"n{vote}" if vote else "-"
            yield f"| n{node} | {role} | {term} | {voted} | {commit} | {log_text(log, offset)} |"
    yield "\n## Until it is fixed\n"
    yield "To go on fuzzing past it, list this under `known:` in the file that `--known` names.\n"
    yield f"    {entry_text(entry)}"
