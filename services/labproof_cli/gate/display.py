"""A gate's result, and a dry run's, for a person at a terminal."""

import io
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console
from rich.markdown import Markdown

from labproof import settings
from labproof.dashboard import page_url
from labproof.formats.plaintext import counted, one_line
from labproof.formats.plan import Procedure
from labproof.gates import Caveats, Summary, TaskSummary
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


def weakened(summary: Caveats) -> Iterator[str]:
    if summary.weakened:
        yield f"This change weakens its own gate. It is judged by the {summary.policy}'s settings."
        yield from _indented(summary.weakened, summary.more_weakened)


def _indented(lines: Sequence[str], left_out: int = 0) -> Iterator[str]:
    yield from (f"    {one_line(line)}" for line in lines)
    if left_out:
        yield f"    and {left_out:,} more"


def result(summary: Summary) -> Iterator[str]:
    for task in (*summary.plans, *summary.campaigns):
        verdict = styled(task.verdict) if task.verdict else "not run"
        several = len(task.problems) > 1 and task.verdict != "PASS"
        reason = counted(len(task.problems), "problem") if several else task.reason
        if task.kind in ("build", "probe"):  # Their reason sums up what the lines say in full.
            several, reason = True, task.reason
        yield f"{verdict}  {_named(task)}: {one_line(reason)}"
        yield from (f"    {one_line(line)}" for line in task.problems[:_SHOWN_PROBLEMS] * several)
        yield from _indented(task.decided_by())
        if task.evidence_dir:
            yield f"    evidence: {task.evidence_dir}"
    yield from _coverage(summary)
    if summary.unread and summary.unread != (summary.reason,):
        yield "Not all of the change was read."
        yield from _indented(summary.unread, summary.more_unread)
    yield from summary.remarks
    if summary.url:
        yield f"In the dashboard: {one_line(summary.url)}"
    yield f"{styled(summary.verdict)}: {one_line(summary.reason)}"


def how_to_decide(summary: Summary, remote: bool) -> Iterator[str]:
    """An embedded run is in the store of one folder, wherever its evidence is judged."""
    where = "" if remote else f"LABPROOF_DIR={shlex.quote(str(settings.data_dir().absolute()))} "
    flag = " --remote" * remote
    for task in summary.waiting if summary.verdict == "PARTIAL" else ():
        yield f"{_named(task)} waits for a person. To decide, with --accept or --reject:"
        # Whoever decides for the services is seldom on the machine that has the evidence.
        if remote or not (folder := task.evidence_dir):
            yield f"    {where}labproof runs export {task.id} evidence{flag}"
            folder = f"evidence/{task.id}"
        yield f"    {where}labproof judge {shlex.quote(folder)} --accept --note WHY{flag}"
        if summary.url:
            gateway = one_line(summary.url.partition("#")[0])
            yield f"    or, as an operator, at {page_url(f'runs/{task.id}', gateway)}"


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
