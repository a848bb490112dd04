"""What the other services' answers mean to a gate."""

import re
from collections.abc import Container, Iterator

from labproof.errors import NotFoundError
from labproof.events.fuzz import FuzzFinished
from labproof.events.review import Devices, ReviewCompleted
from labproof.events.testrun import VerdictRecorded
from labproof.formats.plaintext import counted, shorten
from labproof.formats.verdict import VERDICT_FILE, AssertionResult, Outcome, StepVerdict, Verdict
from labproof.ports import Blobs, Store
from labproof.runs.records import find_run
from labproof_gate.probes.flows import FlowList
from labproof_gate.probes.plan import read_answers
from labproof_gate.probes.ruling import rule
from labproof_gate.state import Ended
from labproof_gate.tasks import ApplyTask, CheckTask, GateTask, PlanTask, ProbeTask, RestoreTask

MAX_REASON = 400
_NOT_JUDGED = "an earlier release began it, so whether its steps succeeded was not judged"


async def of_review(task: GateTask, review: ReviewCompleted, blobs: Blobs) -> Ended:
    summary = review.summary
    found = [counted(summary.changes, "change")]
    found += [counted(summary.new.error, "new error")] * bool(summary.new.error)
    found += [counted(summary.new.warning, "new warning")] * bool(summary.new.warning)
    reason = "the inventory does not load, or is empty" if summary.broken else ", ".join(found)
    verdict: Outcome = "PASS" if summary.verdict in ("passed", "warned") else "FAIL"
    [result] = await blobs.put_blobs([review.encode()])
    facts = {"devices": await _devices_of(review, blobs)} if verdict == "FAIL" else {}
    return Ended(task.id, verdict, reason, result, review.review_id, facts=facts)


async def _devices_of(review: ReviewCompleted, blobs: Blobs) -> tuple[str, ...]:
    try:
        [data] = await blobs.get_blobs([review.devices])
    except NotFoundError:  # They only serve the search, which is not worth the verdict.
        return ()
    return tuple(device.qualified_name for device in Devices.model_validate_json(data).devices)


async def of_campaign(task: GateTask, campaign: FuzzFinished, blobs: Blobs) -> Ended:
    [result] = await blobs.put_blobs([campaign.encode()])
    episodes = counted(campaign.episodes, "episode")
    if campaign.violations:
        return Ended(task.id, "FAIL", _first_of(list(findings(campaign))), result)
    if campaign.status == "completed" and campaign.episodes > campaign.known:
        reason = f"no violation in {episodes} and {counted(campaign.states, 'state')}"
        if campaign.known:
            reason += f", but for known findings in {campaign.known:,}"
        return Ended(task.id, "PASS", reason, result)
    reason = campaign.reason or f"it was {campaign.status} after {episodes}"
    if campaign.known and campaign.known == campaign.episodes:
        reason = f"every one of its {episodes} ran into a known finding"
    return Ended(task.id, "INCONCLUSIVE", shorten(reason, MAX_REASON), result)


async def of_run(task: GateTask, document: str, store: Store) -> Ended:
    verdict = await read_verdict(document, store)
    outcome, reason = verdict.verdict, shorten(verdict.reason, MAX_REASON)
    if unmet := list(problems(task, verdict, only=outcome)):
        reason = _first_of(unmet)
    # The reviewer requires each action to succeed only of a run that says what it is for.
    is_deployment = isinstance(task, ApplyTask | RestoreTask)
    if outcome == "PASS" and is_deployment and not (await find_run(store, task.id)).run.gate:
        outcome, reason = "INCONCLUSIVE", _NOT_JUDGED
    observed = _observed(verdict) if isinstance(task, PlanTask) else ()
    return Ended(task.id, outcome, reason, document, observed=observed)


async def of_probes(
    task: ProbeTask, run: VerdictRecorded, worked: Container[int], blobs: Blobs, *, is_partial: bool
) -> Ended:
    """The reviewer says whether all is as expected. The evidence says what else it is."""
    verdict = await read_verdict(run.document, blobs)
    if verdict.problems:
        return Ended(task.id, "INCONCLUSIVE", shorten(verdict.reason, MAX_REASON), run.document)
    flows = FlowList.decode((await blobs.get_blobs([task.flows]))[0], "the gate's flows")
    answers = await read_answers(run.seal, blobs)
    is_head = task.lab == "twin"
    ruling = rule(flows, answers, is_head=is_head, worked_before=worked, is_partial=is_partial)
    outcome, reason = ruling.verdict, ruling.reason
    if verdict.verdict == "INCONCLUSIVE" or (verdict.verdict != "PASS" and outcome == "PASS"):
        outcome, reason = "INCONCLUSIVE", next(problems(task, verdict), verdict.reason)
    facts = {"findings": ruling.findings, "delivered": ruling.delivered}
    return Ended(task.id, outcome, shorten(reason, MAX_REASON), run.document, facts=facts)


def _observed(verdict: Verdict) -> tuple[str, ...]:
    steps = (step for step in verdict.steps if not step.step_id.startswith("PRE"))
    judged = (one for step in steps for one in step.assertions if one.verdict != "INCONCLUSIVE")
    return tuple(sorted({result.device for result in judged if result.device}))


async def read_verdict(digest: str, blobs: Blobs) -> Verdict:
    [data] = await blobs.get_blobs([digest])
    return Verdict.decode(data, VERDICT_FILE)


def findings(campaign: FuzzFinished) -> Iterator[str]:
    return (f"{finding.invariant}: {finding.summary}" for finding in campaign.violations)


def problems(task: GateTask, verdict: Verdict, only: Outcome | None = None) -> Iterator[str]:
    """A line for each step that did not pass. A check's description names the field."""
    for step in _unmet(verdict):
        if only not in (None, step.verdict):
            continue
        failed = [result for result in step.assertions if result.verdict == "FAIL"]
        if isinstance(task, CheckTask) and failed:
            yield f"{step.description}, {_what_was_found(failed[0])}"
        elif step.reason.startswith(step.step_id):
            yield step.reason
        else:
            name = f"{step.step_id} ({step.description})" if step.description else step.step_id
            yield f"{name}: {step.reason}"


def _what_was_found(result: AssertionResult) -> str:
    if flag := re.search(r"NOT_CONTAINS ([a-z]+)$", result.assertion):
        return f"but it is marked {flag[1]}"
    if result.operator.startswith("NOT_") or result.assertion.startswith("stdout $[?!"):
        return "but is not"
    if result.found == "no such text":
        return "but the device does not show that"
    return "found nothing" if result.found.startswith("nothing") else f"found {result.found}"


def _unmet(verdict: Verdict) -> list[StepVerdict]:
    return [step for step in verdict.steps if step.verdict not in (None, "PASS")]


def _first_of(lines: list[str]) -> str:
    return shorten(lines[0], MAX_REASON) + (f" (and {len(lines) - 1} more)" if lines[1:] else "")
