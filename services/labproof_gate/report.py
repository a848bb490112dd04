"""The three documents of a decided gate: the JSON summary, the JUnit file and the comment."""

from collections.abc import Iterator, Mapping
from itertools import islice

from labproof.dashboard import page_url
from labproof.events.fuzz import FuzzFinished
from labproof.events.gate import Documents, GateDecided, Task
from labproof.events.review import ReviewCompleted
from labproof.formats.junit import RESULTS, Case, Result, Suite, to_xml
from labproof.formats.plaintext import counted
from labproof.formats.verdict import DECISIONS_FILE, Decision, Decisions, Verdict
from labproof.gates import Summary, TaskSummary
from labproof.ports import Blobs
from labproof_gate import results
from labproof_gate.comment import as_comment
from labproof_gate.state import Gate
from labproof_gate.tasks import (
    BuildTask,
    CampaignTask,
    GateTask,
    LabTask,
    ProbeTask,
    RunTask,
    is_on_twin,
    title_of,
)

_MAX_PROBLEMS = 50
_ANNOUNCED = {"gate_id", "change", "verdict", "reason", "stop", "revision"}
_SUMMED_UP = (_ANNOUNCED - {"change"}) | {"devices", "twin", "origin", "requested_by"}
_COVERAGE: Mapping[str, Result] = {"covered": "passed", "untested": "skipped", "uncovered": "error"}


async def write_documents(gate: Gate, blobs: Blobs) -> Documents:
    review, review_comment = None, ""
    if digest := gate.review.result:
        review = ReviewCompleted.model_validate_json((await blobs.get_blobs([digest]))[0])
        review_comment = (await blobs.get_blobs([review.comment]))[0].decode()
    verdicts = {
        task.id: await results.read_verdict(task.result, blobs)
        for task in gate.tasks
        if isinstance(task, RunTask) and task.result
    }
    tasks = {t.id: await _with_problems(t, verdicts.get(t.id), blobs) for t in gate.tasks}
    caveats = dict(gate.caveats)
    if review:
        caveats["weakened"] += review.weakened
        caveats["more_weakened"] += review.more_weakened
    summary = Summary(
        **gate.model_dump(include=_SUMMED_UP),
        **caveats,
        applied=any(task.kind == "apply" and task.verdict == "PASS" for task in gate.tasks),
        review_id=gate.review_id,
        review=review.summary if review else None,
        plans=tuple(tasks[task.id] for task in gate.tasks if isinstance(task, LabTask)),
        campaigns=tuple(tasks[task.id] for task in gate.tasks if isinstance(task, CampaignTask)),
        uncovered=gate.uncovered,
        remarks=tuple(_remarks(gate)),
        url=page_url(f"gates/{gate.gate_id}", gate.dashboard),
    )
    comment = as_comment(gate.title, summary, review_comment).encode()
    junit = to_xml([_own_suite(gate), *_suites([*summary.plans, *summary.campaigns], verdicts)])
    digests = await blobs.put_blobs([comment, summary.encode(), junit])
    return Documents(comment=digests[0], summary=digests[1], junit=digests[2])


def announcement_of(gate: Gate) -> GateDecided:
    assert gate.documents
    return GateDecided(**gate.model_dump(include=_ANNOUNCED), **dict(gate.documents))


def _remarks(gate: Gate) -> Iterator[str]:
    ran = {task.kind: task.verdict for task in gate.tasks_with("done") if not is_on_twin(task)}
    on_twin = {task.verdict for task in gate.tasks if is_on_twin(task)}
    if on_twin == {"PASS"} and ran.keys() & {"check", "plan"}:
        yield "The flows were proved on the twin, before any real device was used."
    elif on_twin == {"PASS"}:
        is_whole = gate.verdict == "PASS" and all(e.status != "untested" for e in gate.devices)
        what = "The change was" if is_whole else "What passed was"
        yield f"{what} proved on the twin, not on real devices."
    if ran["review"] == "FAIL":
        yield "The review failed, so no device was touched."
    if "apply" not in ran and ran.keys() & {"check", "plan"}:
        yield "The lab was tested as it stood: there is no `apply` to put the change on it."
    if ran.get("restore", "PASS") != "PASS":
        yield "The restore did not pass, so the lab may not be as it was."
    skipped = list(gate.tasks_with("skipped"))
    if skipped and gate.verdict == "PARTIAL":
        yield (
            f"No decision can make this gate pass: it skipped {counted(len(skipped), 'task')} "
            "that had to follow a PASS. Put HUMAN_REVIEW only in the plans of the last lab."
        )
    if gate.caveat:
        yield gate.caveat


async def _with_problems(task: GateTask, verdict: Verdict | None, blobs: Blobs) -> TaskSummary:
    problems: Iterator[str] = iter(())
    if isinstance(task, BuildTask | ProbeTask):
        problems = iter(task.findings)
    elif verdict:
        problems = results.problems(task, verdict)
    elif isinstance(task, CampaignTask) and task.result:
        [data] = await blobs.get_blobs([task.result])
        problems = results.findings(FuzzFinished.model_validate_json(data))
    found = {
        "problems": tuple(islice(problems, _MAX_PROBLEMS)),
        "decisions": await _standing_decisions(task, verdict, blobs),
    }
    return TaskSummary(**dict(task) | found)


async def _standing_decisions(
    task: GateTask, verdict: Verdict | None, blobs: Blobs
) -> tuple[Decision, ...]:
    if not (isinstance(task, RunTask) and task.decisions and verdict):
        return ()
    [data] = await blobs.get_blobs([task.decisions])
    latest = {each.assertion: each for each in Decisions.decode(data, DECISIONS_FILE).decisions}
    asked = (result.id for result in verdict.results() if result.operator == "HUMAN_REVIEW")
    return tuple(latest[id] for id in dict.fromkeys(asked) if id in latest)


def _own_suite(gate: Gate) -> Suite:
    cases = [_case("review", gate.review)]
    cases += [
        Case(
            f"coverage of {entry.device}", _COVERAGE[entry.status], _why(entry.status, entry.detail)
        )
        for entry in gate.devices
        if entry.status in _COVERAGE
    ]
    cases += [Case("the whole change was read", "error", reason) for reason in gate.unread]
    if any(gate.tasks_with("skipped")) and not gate.stop:
        cases.append(Case("every task ran", "error", gate.reason))
    if gate.stop:
        cases.append(Case("the gate ran to its end", "error", gate.stop.reason))
    return Suite(gate.title, cases)


def _why(status: str, detail: str) -> str:
    return f"{status}: {detail}" if detail else status


def _suites(tasks: list[TaskSummary], verdicts: Mapping[str, Verdict]) -> Iterator[Suite]:
    """A run's steps, unless the gate made something else of the run than its judge did."""
    for task in tasks:
        if (verdict := verdicts.get(task.id)) and verdict.verdict == task.verdict:
            cases = Suite.of(verdict).cases
        else:
            cases = [_case(task.name, task, "\n".join(task.problems))]
        # A step's own case says whether it failed. A case that passes has only its name to show.
        yield Suite(title_of(task), [*cases, *map(Case, task.decided_by())])


def _case(name: str, task: Task, details: str = "") -> Case:
    result = RESULTS[task.verdict] if task.verdict else "skipped"
    milliseconds = task.ended_at - task.started_at if task.ended_at and task.started_at else 0
    return Case(name, result, task.reason, details, milliseconds / 1000)
