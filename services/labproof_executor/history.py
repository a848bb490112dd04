"""A plan's runs side by side, step by step."""

from collections.abc import Sequence
from itertools import pairwise

from labproof.callers import Caller
from labproof.formats.plaintext import shorten
from labproof.formats.verdict import Outcome
from labproof.ports import Store
from labproof.runs import calls
from labproof.runs.records import RunInfo
from labproof_executor.approvals import load_procedure
from labproof_executor.archive import Archive
from labproof_executor.search import LONG_SEARCH, find_runs

_MAX_STEPS = 300
_MAX_TITLE = 100


async def history(store: Store, question: calls.ShowHistory, caller: Caller) -> calls.History:
    found = await find_runs(store, calls.ListRuns(**question.model_dump()), LONG_SEARCH)
    archive = Archive(store)
    titles: dict[str, dict[str, str]] = {}
    # A step whose title changed is another step, or two plans' results would pass for one's.
    rows: dict[tuple[str, str], list[Outcome | None]] = {}
    for column, run in enumerate(found.runs):
        if run.plan not in titles:
            titles[run.plan] = await _titles(store, run.plan)
        verdicts = await archive.verdicts(run)
        for step in titles[run.plan].items():
            judged = verdicts.get(step[0])
            row = rows.setdefault(step, [None] * len(found.runs))
            row[column] = judged.verdict if judged else None
    steps = [
        calls.StepHistory(step=step, title=title, verdicts=row, flips=_flips(row, found.runs))
        for (step, title), row in rows.items()
    ]
    steps.sort(key=lambda each: (-each.flips, set(each.verdicts) <= {"PASS", None}))
    return calls.History(
        runs=[await archive.as_it_stands(run) for run in found.runs],
        steps=steps[:_MAX_STEPS],
        steps_left_out=len(steps[_MAX_STEPS:]),
        next=found.next,
    )


async def _titles(store: Store, plan: str) -> dict[str, str]:
    steps = (await load_procedure(store, plan)).steps
    return {step.id: shorten(step.description or str(step.action), _MAX_TITLE) for step in steps}


def _flips(row: Sequence[Outcome | None], runs: Sequence[RunInfo]) -> int:
    """A cancelled run says nothing of its steps."""
    passed = [
        verdict == "PASS"
        for verdict, run in zip(row, runs, strict=True)
        if verdict not in (None, "PARTIAL") and not run.cancelled
    ]
    return sum(before != after for before, after in pairwise(passed))
