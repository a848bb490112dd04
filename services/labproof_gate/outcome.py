"""One verdict from a gate's parts, with the reason for it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from labproof.events.gate import Task
from labproof.formats.plaintext import counted, first_few
from labproof.formats.verdict import Outcome, worst
from labproof_gate.state import Gate

_NAMED = 5
_WORDS: dict[Outcome, str] = {
    "FAIL": "failed",
    "PARTIAL": "is partly proved",
    "INCONCLUSIVE": "is inconclusive",
}


def outcome(gate: Gate) -> tuple[Outcome, str]:
    if not (doubts := list(_doubts(gate))):
        return "PASS", _proof(gate)
    verdict = worst(found for found, _ in doubts)
    first, *others = (reason for found, reason in doubts if found == verdict)
    return verdict, first + (f" (and {len(others)} more)" if others else "")


def some_of(names: Sequence[str]) -> str:
    return first_few(names, _NAMED)


def title_of(task: Task) -> str:
    return "the review" if task.kind == "review" else f"{task.kind} {task.name}"


def _doubts(gate: Gate) -> Iterator[tuple[Outcome, str]]:
    if gate.stop:
        yield "INCONCLUSIVE", gate.stop.reason
    for task in gate.having("done"):
        explained_by_stop = gate.stop and task.verdict == "INCONCLUSIVE"
        if task.verdict and task.verdict != "PASS" and not explained_by_stop:
            yield task.verdict, f"{title_of(task)} {_WORDS[task.verdict]}: {task.reason}"
    if gate.uncovered and not gate.stop:
        yield "INCONCLUSIVE", f"no plan or check covers {some_of(gate.uncovered)}"


def _proof(gate: Gate) -> str:
    kinds = Counter(task.kind for task in gate.having("done"))
    tests = [counted(kinds[kind], kind) for kind in ("check", "plan", "campaign") if kinds[kind]]
    if not tests:
        return "the review passed, and the change calls for no test"
    return f"{', '.join(['the review', *tests[:-1]])} and {tests[-1]} passed"
