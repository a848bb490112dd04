"""One verdict from a gate's parts, with the reason for it."""

from collections import Counter
from collections.abc import Iterator

from labproof.formats.plaintext import counted, first_few
from labproof.formats.verdict import Outcome, worst
from labproof.gates import Coverage
from labproof_gate.cover import Cover, Need, assess
from labproof_gate.state import Gate
from labproof_gate.tasks import BuildTask, PlanTask, title_of

MAX_NAMED = 5
"""How many names a reason lists before it says how many more there are."""

_WORDS: dict[Outcome, str] = {
    "FAIL": "failed",
    "PARTIAL": "is partly proved",
    "INCONCLUSIVE": "is inconclusive",
}


def final_coverage(gate: Gate) -> tuple[Coverage, ...]:
    """A task covers only what it observed. A dry run keeps what would have been covered."""
    if not gate.needs or gate.dry_run:
        return gate.devices
    tasks = {task.id: task for task in gate.tasks}
    observed = {task.id: set(task.observed) for task in gate.tasks if isinstance(task, PlanTask)}

    def objection(cover: Cover) -> str | None:
        task = tasks[cover.task]
        if task.status != "done":
            return f"{title_of(task)} did not run: {task.reason}"
        if task.verdict == "INCONCLUSIVE":
            return f"{title_of(task)} was inconclusive"
        if cover.by == "step" and cover.lab_name not in observed[task.id]:
            return f"{title_of(task)} skipped its steps on it"
        return None

    builds = [task for task in gate.tasks if isinstance(task, BuildTask)]

    def unbuilt(need: Need) -> set[str]:
        if builds and need.action == "delete" and builds[0].lab != "base-twin":
            return set(need.fields)
        return {path for build in builds for path in build.unbuilt.get(need.device, ())}

    return assess([need.without_on_twin(unbuilt(need)) for need in gate.needs], objection)


def outcome(gate: Gate) -> tuple[Outcome, str]:
    if not (objections := [*_objections(gate)] or [*_never_run(gate)]):
        return "PASS", _what_passed(gate)
    verdict = worst(found for found, _ in objections)
    first, *others = (reason for found, reason in objections if found == verdict)
    more = len(others) + gate.more_unread * (verdict == "INCONCLUSIVE")
    return verdict, first + (f" (and {more:,} more)" if more else "")


def _objections(gate: Gate) -> Iterator[tuple[Outcome, str]]:
    if gate.stop:
        yield "INCONCLUSIVE", gate.stop.reason
    yield from (("INCONCLUSIVE", reason) for reason in gate.unread)
    for task in gate.tasks_with("done"):
        explained_by_stop = gate.stop and task.verdict == "INCONCLUSIVE"
        if task.verdict and task.verdict != "PASS" and not explained_by_stop:
            yield task.verdict, f"{title_of(task)} {_WORDS[task.verdict]}: {task.reason}"
    if gate.uncovered and not gate.stop:
        yield "INCONCLUSIVE", f"no plan or check covers {first_few(gate.uncovered, MAX_NAMED)}"


def _never_run(gate: Gate) -> Iterator[tuple[Outcome, str]]:
    """What was skipped for a run that waited for a person is not proved by their accepting it."""
    for task in gate.tasks_with("skipped"):
        yield "INCONCLUSIVE", f"{title_of(task)} was skipped before the decision, and never ran"


def _what_passed(gate: Gate) -> str:
    kinds = Counter(task.kind for task in gate.tasks_with("done"))
    tests = [counted(kinds[kind], kind) for kind in ("check", "plan", "campaign") if kinds[kind]]
    tests[:0] = ["the twin's probes"] * bool(kinds["probe"])
    if not tests:
        return "the review passed, and the change calls for no test"
    return f"{', '.join(['the review', *tests[:-1]])} and {tests[-1]} passed"
