"""The three documents of a decided gate: the JSON summary, the JUnit file and the comment."""

from collections.abc import Iterator, Mapping
from itertools import islice

from labproof.events.fuzz import FuzzFinished
from labproof.events.gate import Documents, Task
from labproof.events.review import ReviewCompleted
from labproof.formats.junit import RESULTS, Case, Result, Suite, to_xml
from labproof.formats.verdict import Verdict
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
    summary = Summary(
        **gate.model_dump(include={"gate_id", "verdict", "reason", "stop", "devices"}),
        applied=any(task.kind == "apply" and task.verdict == "PASS" for task in gate.tasks),
        review_id=gate.review_id,
        review=review.summary if review else None,
        plans=tuple(tasks[task.id] for task in gate.tasks if isinstance(task, LabTask)),
        campaigns=tuple(tasks[task.id] for task in gate.tasks if isinstance(task, CampaignTask)),
        uncovered=gate.uncovered,
        remarks=tuple(_remarks(gate)),
        twin=gate.twin,
        policy=gate.policy,
        weakened=gate.weakened + (review.weakened if review else ()),
    )
    comment = as_comment(gate.title, summary, review_comment).encode()
    junit = to_xml([_own_suite(gate), *_suites([*summary.plans, *summary.campaigns], verdicts)])
    digests = await blobs.put_blobs([comment, summary.encode(), junit])
    return Documents(comment=digests[0], summary=digests[1], junit=digests[2])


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
    return TaskSummary(**dict(task), problems=tuple(islice(problems, _MAX_PROBLEMS)))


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
    if gate.stop:
        cases.append(Case("the gate ran to its end", "error", gate.stop.reason))
    return Suite(gate.title, cases)


def _why(status: str, detail: str) -> str:
    return f"{status}: {detail}" if detail else status


def _suites(tasks: list[TaskSummary], verdicts: Mapping[str, Verdict]) -> Iterator[Suite]:
    """A run's steps, unless the gate made something else of the run than its judge did."""
    for task in tasks:
        if (verdict := verdicts.get(task.id)) and verdict.verdict == task.verdict:
            yield Suite(title_of(task), Suite.of(verdict).cases)
        else:
            yield Suite(title_of(task), [_case(task.name, task, "\n".join(task.problems))])


def _case(name: str, task: Task, details: str = "") -> Case:
    result = RESULTS[task.verdict] if task.verdict else "skipped"
    milliseconds = task.ended_at - task.started_at if task.ended_at and task.started_at else 0
    return Case(name, result, task.reason, details, milliseconds / 1000)
