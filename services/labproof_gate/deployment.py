"""Whether an `apply` or a `restore` did its work.

They are there to act, not to prove, so they need no assertion. But each action must have succeeded,
unless an assertion says what its result should be.
"""

from collections import defaultdict

from labproof.formats.assertions import NEGATIONS, Assertion
from labproof.formats.evidence import (
    PLAN_FILE,
    SEAL_FILE,
    SUMMARY_FILE,
    Item,
    Seal,
    StepRecord,
    Summary,
)
from labproof.formats.plaintext import counted
from labproof.formats.plan import Plan, Step
from labproof.formats.verdict import Outcome, Verdict
from labproof.ports import Blobs

_Ruling = tuple[Outcome, str]


async def carried_out(verdict: Verdict, seal: str, blobs: Blobs) -> _Ruling:
    """For a run whose evidence is sound. Its assertions are for the reviewer to judge."""
    files = Seal.decode((await blobs.get_blobs([seal]))[0], SEAL_FILE).files

    async def read(name: str) -> bytes:
        return (await blobs.get_blobs([files[name]]))[0]

    if Summary.decode(await read(SUMMARY_FILE), SUMMARY_FILE).cancelled:
        return "INCONCLUSIVE", "the run was cancelled"
    plan, done = Plan.decode(await read(PLAN_FILE), PLAN_FILE), 0
    assertions = defaultdict(list)
    for assertion in plan.assertions:
        assertions[assertion.item].append(assertion)
    for step in (step for step in plan.steps if step.phase != "cleanup"):
        record = StepRecord.decode(await read(step.file), step.file)
        if record.status == "skipped" and step.id not in plan.optional:
            return "INCONCLUSIVE", f"{step.id} was skipped: {record.execution_notes}"
        done += record.status != "skipped" and step.phase != "prerequisite"
        is_judged = any(assertions[capture.id] for capture in step.evidence)
        for capture in step.evidence:
            if capture.action and is_judged and not assertions[capture.id]:
                continue  # It only looks at what the step did.
            for item in record.items(capture.id):
                if ruling := _failure(step, item, assertions[capture.id]):
                    return ruling
    if not done:
        return "INCONCLUSIVE", "every step was skipped"
    return "PASS", f"{counted(len(verdict.steps), 'step')} carried out"


def _failure(step: Step, item: Item, assertions: list[Assertion]) -> _Ruling | None:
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
