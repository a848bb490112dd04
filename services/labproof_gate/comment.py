"""A gate's summary as the body of a pull-request comment, with the review's below it."""

from collections.abc import Iterator, Mapping, Sequence

from labproof.formats.markdown import code, details, link, table, text
from labproof.formats.plaintext import counted, first_few, shorten
from labproof.gates import Coverage, Summary, TaskSummary, comment_marker

MAX_BYTES = 65_000
"""GitHub takes 65,536 characters. A review's comment has at most 60,000 bytes."""

_ICONS: Mapping[str | None, str] = {
    "PASS": "✅",
    "FAIL": "❌",
    "PARTIAL": "⚠️",
    "INCONCLUSIVE": "❔",
}
_JUDGED_BY = {
    "head": "It was judged by the weakened settings.",
    "base": "It was judged by the base's settings. Later changes get the weakened ones.",
}
_MOST_WEAKENED = 6
_MOST_ROWS = 100
_WIDTH = 300
_PATHS_WIDTH = 900


def as_comment(title: str, summary: Summary, review: str) -> str:
    """Shortened until it fits. The tasks that passed are the first to go."""
    review = review.partition("\n")[2].strip()  # Its own marker would make it two comments.
    rows = _MOST_ROWS
    while True:
        blocks = [*_heading(title, summary), *_unread(summary, rows), *_decisions(summary, rows)]
        blocks += [*_tasks(summary, rows), *_coverage(summary, rows)]
        comment = "\n\n".join([*blocks, *(["---", review] if review else [])]) + "\n"
        if len(comment.encode()) <= MAX_BYTES or not rows:
            return comment
        rows //= 2


def _heading(title: str, summary: Summary) -> Iterator[str]:
    yield comment_marker(title)
    yield f"## {_ICONS[summary.verdict]} {text(shorten(title, 100))}: {summary.verdict}"
    yield from _weakened(summary)
    yield f"**Why:** {_short_text(summary.reason)}"
    yield from (f"> {remark}" for remark in summary.remarks)
    page = summary.url and link("This gate in the dashboard", summary.url)
    asker = summary.requested_by and f"Asked for by {code(summary.requested_by)}"
    if page or asker:
        yield " · ".join(filter(None, (page, asker)))


def _weakened(summary: Summary) -> Iterator[str]:
    if not summary.weakened:
        return
    yield "⚠️ **This change weakens its own gate.** " + _JUDGED_BY[summary.policy]
    yield _bullets(summary.weakened, _MOST_WEAKENED, _WIDTH // 2, summary.more_weakened)


def _unread(summary: Summary, rows: int) -> Iterator[str]:
    if summary.unread and summary.unread != (summary.reason,):
        yield "**Not all of the change was read.**"
        yield _bullets(summary.unread, rows // 4, _WIDTH, summary.more_unread)


def _decisions(summary: Summary, rows: int) -> Iterator[str]:
    if said := [f"{task.name}: {line}" for task in summary.plans for line in task.decided_by()]:
        yield "**Decided by people:**"
        yield _bullets(said, rows // 4 + 1, _WIDTH + rows * 7)
    if summary.verdict == "PARTIAL":
        runs = first_few([code(task.id) for task in summary.waiting], rows // 4 + 1)
        yield (
            f"**A person must decide** on the run {runs}: on its page in the dashboard, or with "
            "`labproof judge --accept` or `--reject` on its evidence."
        )


def _bullets(lines: Sequence[str], most: int, width: int, left_out: int = 0) -> str:
    """`left_out` are those that the summary does not have either."""
    shown = [f"- {text(shorten(line, width))}" for line in lines[:most]]
    if more := len(lines) - len(shown) + left_out:
        where = f"of which {left_out:,} are not even in" if left_out else "in"
        shown.append(f"- and {more:,} more, {where} the JSON summary")
    return "\n".join(shown)


def _tasks(summary: Summary, rows: int) -> Iterator[str]:
    tasks = [*summary.plans, *summary.campaigns]
    kept = {
        task.id for task in sorted(tasks, key=lambda task: task.verdict in ("PASS", None))[:rows]
    }
    if shown := [task for task in tasks if task.id in kept]:
        yield table(["Result", "What", "Why it was chosen", "Outcome"], map(_row, shown))
    if left_out := len(tasks) - len(shown):
        yield f"{counted(left_out, 'more result')} can be found in the JSON summary."
    for task in shown:
        # The outcome in the table is a run's first problem, but has no room for a flow's paths.
        is_twins = task.kind in ("build", "probe")
        if len(task.problems) > (0 if is_twins else 1):
            width = _PATHS_WIDTH if is_twins else _WIDTH
            lines = [f"- {text(shorten(line, width))}" for line in task.problems[: rows // 4 + 1]]
            noun = "note" if is_twins and task.verdict == "PASS" else "problem"
            heading = f"{counted(len(task.problems), noun)} in the {task.kind}"
            yield details(heading, "\n".join([f"{code(task.name)}, {code(task.id)}", "", *lines]))


def _row(task: TaskSummary) -> list[str]:
    result = f"{_ICONS[task.verdict]} {task.verdict}" if task.verdict else "not run"
    return [
        result,
        f"{task.kind} {code(task.name)}"
        + " on the twin" * ((task.kind, task.lab) == ("plan", "twin")),
        _short_text(task.why),
        _short_text(task.reason),
    ]


def _coverage(summary: Summary, rows: int) -> Iterator[str]:
    if uncovered := _having("uncovered", summary.devices):
        yield f"#### {counted(len(uncovered), 'changed device')} that nothing covers"
        yield _device_list(uncovered, rows)
        yield "Add a plan that tests the device, or list it under `untested`."
    if on_trust := [entry for entry in summary.devices if entry.when_only]:
        yield f"#### {counted(len(on_trust), 'changed device')} covered only by a plan's `when`"
        yield "The plan ran, but has no step on the device that it asserts anything of."
        yield _device_list(on_trust, rows)
    if untested := [code(entry.device, 80) for entry in _having("untested", summary.devices)]:
        yield f"Changed, and `untested` on purpose: {first_few(untested, rows // 4 + 1)}."


def _device_list(entries: Sequence[Coverage], rows: int) -> str:
    def line(entry: Coverage) -> str:
        fields = first_few([code(path, 100) for path in entry.fields], 3)
        changed = f" (changed: {fields})" if fields and entry.fields[0] not in entry.detail else ""
        return f"- {code(entry.device)}: {_short_text(entry.detail)}{changed}"

    more = [f"- and {len(entries) - rows:,} more"] if len(entries) > rows else []
    return "\n".join([*map(line, entries[:rows]), *more])


def _having(status: str, devices: Sequence[Coverage]) -> list[Coverage]:
    return [entry for entry in devices if entry.status == status]


def _short_text(words: str) -> str:
    return text(shorten(words, _WIDTH))
