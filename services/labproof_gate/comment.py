"""A gate's summary as the body of a pull-request comment, with the review's below it."""

from collections.abc import Iterator, Mapping, Sequence

from labproof.formats.markdown import code, details, table, text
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
        blocks = [*_heading(title, summary), *_tasks(summary, rows), *_coverage(summary, rows)]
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


def _weakened(summary: Summary) -> Iterator[str]:
    if not summary.weakened:
        return
    yield "⚠️ **This change weakens its own gate.** " + _JUDGED_BY[summary.policy]
    lines = [f"- {text(shorten(line, _WIDTH // 2))}" for line in summary.weakened[:_MOST_WEAKENED]]
    more = len(summary.weakened) - len(lines)
    yield "\n".join([*lines, *[f"- and {more} more, in the JSON summary"] * bool(more)])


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
