"""A gate's result, and a dry run's, for a person at a terminal."""

import io
import re
import shutil
from collections.abc import Iterator, Mapping

from rich.console import Console
from rich.markdown import Markdown

from labproof.formats.plaintext import counted, one_line
from labproof.formats.plan import Procedure
from labproof.gates import Summary, TaskSummary
from labproof_cli.runs.display import styled

_FOR_BROWSERS = re.compile(
    r"^#### The change, drawn$.*|^</?(details|summary|sub)\b[^\n]*$|\u200b",
    re.MULTILINE | re.DOTALL,
)
_SHOWN_PROBLEMS = 10


def review(comment: str) -> Iterator[str]:
    """The review's own comment, which holds only inert text."""
    console = Console(file=(out := io.StringIO()), width=shutil.get_terminal_size((120, 0)).columns)
    markdown = _FOR_BROWSERS.sub("", comment).replace("<br>", "; ")
    console.print(Markdown(markdown, hyperlinks=False))
    text = "\n".join(line.rstrip() for line in out.getvalue().splitlines())
    yield re.sub(r"\n{3,}", "\n\n", text).strip("\n")
    yield ""


def weakened(summary: Summary) -> Iterator[str]:
    if summary.weakened:
        yield f"This change weakens its own gate. It is judged by the {summary.policy}'s settings."
        yield from (f"    {one_line(line)}" for line in summary.weakened)


def result(summary: Summary) -> Iterator[str]:
    for task in (*summary.plans, *summary.campaigns):
        verdict = styled(task.verdict) if task.verdict else "not run"
        several = len(task.problems) > 1 and task.verdict != "PASS"
        reason = counted(len(task.problems), "problem") if several else task.reason
        if task.kind in ("build", "probe"):  # Their reason sums up what the lines say in full.
            several, reason = True, task.reason
        yield f"{verdict}  {_named(task)}: {one_line(reason)}"
        yield from (f"    {one_line(line)}" for line in task.problems[:_SHOWN_PROBLEMS] * several)
        if task.evidence_dir:
            yield f"    evidence: {task.evidence_dir}"
    yield from _coverage(summary)
    yield from summary.remarks
    yield f"{styled(summary.verdict)}: {one_line(summary.reason)}"


def dry_run(summary: Summary, checks: Mapping[str, Procedure]) -> Iterator[str]:
    tasks = (*summary.plans, *summary.campaigns)
    for task in tasks:
        yield f"would run {_named(task)}: {one_line(task.why)}"
        for step in checks[task.id].steps if task.id in checks else ():
            yield f"    {step.description}  ({step.action})"
    yield from _coverage(summary)
    yield from summary.remarks
    if not tasks:
        yield "Nothing would run."
    if summary.uncovered:
        yield "With a changed device uncovered, the verdict would be INCONCLUSIVE at best."


def _named(task: TaskSummary) -> str:
    where = " on the twin" if (task.kind, task.lab) == ("plan", "twin") else ""
    return one_line(f"{task.kind} {task.name}{where}")


def _coverage(summary: Summary) -> Iterator[str]:
    for entry in summary.devices:
        if entry.status == "uncovered":
            yield one_line(f"uncovered  {entry.device}: {entry.detail}")
        elif entry.when_only:
            yield one_line(f"covered only by a plan's when  {entry.device}: no step tests it")
        elif entry.status == "untested":
            yield one_line(f"untested  {entry.device}: labproof.yaml says so")
