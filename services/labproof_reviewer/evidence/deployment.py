"""Whether a gate's `apply` or `restore` did its work.

They are there to act, not to prove, so they need no assertion. But each action must have succeeded,
unless an assertion says what its result should be.
"""

from collections import defaultdict
from typing import NamedTuple

from labproof.formats.assertions import NEGATIONS, Assertion
from labproof.formats.evidence import Item, StepRecord, Summary
from labproof.formats.plaintext import counted, shorten
from labproof.formats.plan import Plan, Step
from labproof.formats.verdict import Outcome, Verdict
from labproof_reviewer.evidence.sealed import SealedRun

_MAX_REASON = 400


class _Ruling(NamedTuple):
    verdict: Outcome
    reason: str
    step: str | None = None


def is_deployment(summary: Summary) -> bool:
    return summary.gate is not None and summary.gate.kind in ("apply", "restore")


async def as_deployment(verdict: Verdict, run: SealedRun, plan: Plan, summary: Summary) -> Verdict:
    """Amends the verdict on a run's assertions. Its evidence must be sound."""
    ruling = await _carried_out(run, plan, summary)
    is_unmet = any(step.verdict not in (None, "PASS") for step in verdict.steps)
    # An action that failed is also why its assertions could not be judged.
    if is_unmet and (ruling.verdict, verdict.verdict) != ("FAIL", "INCONCLUSIVE"):
        return verdict
    outcome = {"verdict": ruling.verdict, "reason": shorten(ruling.reason, _MAX_REASON)}
    steps = [
        step.model_copy(update=outcome) if step.step_id == ruling.step else step
        for step in verdict.steps
    ]
    return verdict.model_copy(update={**outcome, "steps": steps})


async def _carried_out(run: SealedRun, plan: Plan, summary: Summary) -> _Ruling:
    if summary.cancelled:
        return _Ruling("INCONCLUSIVE", "the run was cancelled")
    assertions, done = defaultdict(list), 0
    for assertion in plan.assertions:
        assertions[assertion.item].append(assertion)
    for step in (step for step in plan.steps if step.phase != "cleanup"):
        record = await run.load(StepRecord, step.file)
        assert record
        if record.status == "skipped" and step.id not in plan.optional:
            why = f"{step.id} was skipped: {record.execution_notes}"
            return _Ruling("INCONCLUSIVE", why, step.id)
        done += record.status != "skipped" and step.phase != "prerequisite"
        is_judged = any(assertions[capture.id] for capture in step.evidence)
        for capture in step.evidence:
            if capture.action and is_judged and not assertions[capture.id]:
                continue  # It only looks at what the step did.
            for item in record.items(capture.id):
                if failure := _failure(step, item, assertions[capture.id]):
                    return _Ruling(*failure, step.id)
    if not done:
        return _Ruling("INCONCLUSIVE", "every step was skipped")
    return _Ruling("PASS", f"{counted(len(plan.steps), 'step')} carried out")


def _failure(step: Step, item: Item, assertions: list[Assertion]) -> tuple[Outcome, str] | None:
    asserted = {assertion.field for assertion in assertions}
    where = f" on {item.device}" if item.device else ""
    if item.status_code and item.status_code // 100 != 2 and "status_code" not in asserted:
        return "FAIL", f"{step.id} got the HTTP status {item.status_code}"
    # That some text is absent says nothing for a command that failed.
    is_explained = any(a.field == "exit_code" or _claims_presence(a) for a in assertions)
    if item.exit_code and not is_explained:
        said = (item.stderr or "").strip().rpartition("\n")[2]
        return "FAIL", f"{step.id} exited {item.exit_code}{where}" + f": {said}" * bool(said)
    if item.error and not assertions:
        return "INCONCLUSIVE", f"{step.id}{where}: {item.error}"
    return None


def _claims_presence(assertion: Assertion) -> bool:
    """Whether it can fail on a command that printed nothing."""
    is_empty = assertion.operator == "EQUALS" and not (assertion.value or assertion.path)
    return not (is_empty or assertion.operator in (*NEGATIONS, "HUMAN_REVIEW"))
