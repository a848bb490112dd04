"""From assertions to steps to the run. Nothing passes for want of a reason to fail it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from labproof.formats import required
from labproof.formats.actions import Poll, Power, Reboot, Serial, WaitForSsh
from labproof.formats.assertions import Assertion
from labproof.formats.captures import CapturedValues
from labproof.formats.evidence import PLAN_FILE, SUMMARY_FILE, Item, StepRecord, Summary
from labproof.formats.plan import Plan, Step
from labproof.formats.variables import names_in
from labproof.formats.verdict import (
    AssertionResult,
    Decision,
    Outcome,
    StepVerdict,
    Verdict,
    worst,
)
from labproof_reviewer.evidence.binding import bind
from labproof_reviewer.evidence.consoles import ConsoleVerdict, judge_consoles
from labproof_reviewer.evidence.deployment import as_deployment, is_deployment
from labproof_reviewer.evidence.doubts import Source, lacks_status, weigh
from labproof_reviewer.evidence.findings import Finding, clip, expectation, holds, unknown
from labproof_reviewer.evidence.misreadings import misreading
from labproof_reviewer.evidence.sealed import SealedRun
from labproof_reviewer.evidence.subjects import examine

_MAX_REASON = 500
_MAX_PROBLEMS = 100

_Ruling = tuple[Outcome, str]


async def judge(run: SealedRun, decisions: Sequence[Decision] = ()) -> Verdict:
    plan = await run.load(Plan, PLAN_FILE)
    summary = await run.load(Summary, SUMMARY_FILE)
    steps, consoles = [], ConsoleVerdict()
    if plan:
        standing = {each.assertion: each for each in decisions if each.seal == run.digest}
        consoles = await judge_consoles(run, plan)
        steps = await _Bench(run, plan, standing, consoles).judge_steps()
    await run.check_the_rest()
    if run.problems or not (plan and summary):
        ruling: _Ruling = "INCONCLUSIVE", "; ".join(run.problems.values())
    else:
        ruling = _rule_on_run(plan, summary, steps, consoles)
    verdict = Verdict(
        run_id=run.seal.run_id,
        scenario=plan.name if plan else summary.scenario if summary else "unknown",
        verdict=ruling[0],
        reason=clip(ruling[1], _MAX_REASON),
        seal=run.digest,
        problems=list(run.problems.values())[:_MAX_PROBLEMS],
        steps=steps,
    )
    if plan and summary and is_deployment(summary) and not run.problems:
        return await as_deployment(verdict, run, plan, summary)
    return verdict


def _rule_on_run(
    plan: Plan, summary: Summary, steps: Sequence[StepVerdict], consoles: ConsoleVerdict
) -> _Ruling:
    prerequisites = {step.id for step in plan.steps if step.phase == "prerequisite"}
    for step in steps:
        if step.step_id in prerequisites and step.verdict in ("FAIL", "INCONCLUSIVE"):
            return "INCONCLUSIVE", f"the prerequisite {step.step_id} was not met: {step.reason}"
    outcome = worst(step.verdict for step in steps if step.verdict)
    if summary.cancelled and outcome != "FAIL":
        return "INCONCLUSIVE", "the run was cancelled"
    asserts = any(assertion.step not in prerequisites for assertion in plan.assertions)
    if not (asserts or consoles.saw_output or consoles.objections):
        return "INCONCLUSIVE", "the plan has no assertion, so it proves nothing"
    culprits = [step for step in steps if step.verdict == outcome != "PASS"]
    if culprits:
        others = f" (and {len(culprits) - 1} more)" if len(culprits) > 1 else ""
        return outcome, f"{culprits[0].step_id}{others}: {culprits[0].reason}"
    held = sum(len(step.assertions) for step in steps if step.step_id not in prerequisites)
    if not asserts:
        return "PASS", consoles.summary
    if not held:
        return "INCONCLUSIVE", "every step with an assertion was skipped"
    reason = "its one assertion holds" if held == 1 else f"all {held:,} assertions hold"
    return "PASS", f"{reason}, and {consoles.summary}" if consoles.summary else reason


@dataclass
class _Bench:
    run: SealedRun
    plan: Plan
    decisions: dict[str, Decision]
    consoles: ConsoleVerdict
    _owners: dict[str, Step] = field(init=False)
    _asserted: dict[str, set[str | None]] = field(init=False)
    _captured: CapturedValues = field(init=False)

    def __post_init__(self) -> None:
        self._captured = CapturedValues(lambda artifact: self.run.read(artifact.path))
        self._owners = {item.id: step for step in self.plan.steps for item in step.evidence}
        self._asserted = defaultdict(set)
        for assertion in self.plan.assertions:
            self._asserted[assertion.item].add(assertion.field)

    async def judge_steps(self) -> list[StepVerdict]:
        by_step = defaultdict(list)
        for assertion in self.plan.assertions:
            by_step[assertion.step].append(assertion)
        return [await self._judge_step(step, by_step[step.id]) for step in self.plan.steps]

    async def _judge_step(self, step: Step, assertions: Sequence[Assertion]) -> StepVerdict:
        record = await self.run.load(StepRecord, step.file)
        results: list[AssertionResult] = []
        rulings: list[_Ruling] = []
        if not (record and record.status == "skipped" and step.id in self.plan.optional):
            for assertion in assertions:
                results += await self._check(assertion, step, record)
            rulings = [(result.verdict, str(result)) for result in results]
            rulings = [*self._flaws(step, assertions, record), *rulings]
            rulings += [("INCONCLUSIVE", why) for why in await self._captured.take(step, record)]
        objections = self.consoles.objections.get(step.id, [])
        results += objections
        rulings = [*((result.verdict, str(result)) for result in objections), *rulings]
        outcome = worst(verdict for verdict, _ in rulings) if rulings else None
        reason = next((why for verdict, why in rulings if verdict == outcome != "PASS"), "")
        remarks = [_remark(step, record, outcome) if record else ""]
        remarks += [
            f"warning: {each.assertion}: {each.warning}" for each in results if each.warning
        ]
        return StepVerdict(
            step_id=step.id,
            description=step.description,
            status=record.status if record else None,
            duration_ms=record.duration_ms if record else 0,
            verdict=outcome,
            reason=clip(reason or "; ".join(filter(None, dict.fromkeys(remarks))), _MAX_REASON),
            assertions=results,
        )

    def _flaws(
        self, step: Step, assertions: Sequence[Assertion], record: StepRecord | None
    ) -> list[_Ruling]:
        """What keeps a step from passing, whatever its assertions find."""
        if record is None:
            return [("INCONCLUSIVE", self.run.problems.get(step.file, "it has no record"))]
        if record.status == "interrupted":
            return [("INCONCLUSIVE", f"interrupted: {record.execution_notes}")]
        if step.phase in ("setup", "cleanup") and not assertions:
            return []
        if record.status == "skipped":
            return [("INCONCLUSIVE", f"skipped: {record.execution_notes}")]
        return [*_stops(step, self._asserted, record), *_gaps(step, assertions, record)]

    async def _check(
        self, assertion: Assertion, step: Step, record: StepRecord | None
    ) -> list[AssertionResult]:
        owner = self._owners.get(assertion.item)
        if owner is not step:
            record = await self.run.load(StepRecord, owner.file) if owner else None
        items = record.items(assertion.item) if record else []
        if not items:
            return [_result(assertion, None, unknown(f"no sound record of {assertion.item}"))]
        # A device that is out of service is no part of "every device of a role".
        present = [item for item in items if not item.skipped] or items
        return [await self._check_item(assertion, owner, item) for item in present]

    async def _check_item(
        self, assertion: Assertion, owner: Step | None, item: Item
    ) -> AssertionResult:
        try:
            bound = self._bound(assertion, item)
        except ValueError as error:
            return _result(assertion, item.device, unknown(f"nothing to compare: {error}"))
        finding = await examine(bound, item, self.run)
        if owner and not item.skipped:
            finding = weigh(finding, bound, item, self._source(owner, assertion.item))
        finding = self._settled(assertion, finding)
        result = _result(bound, item.device, finding, misreading(bound, item))
        if bound is assertion:
            return result
        return result.model_copy(update={"expected": clip(result.expected, _MAX_REASON)})

    def _source(self, owner: Step, item: str) -> Source:
        capture = next(capture for capture in owner.evidence if capture.id == item)
        return Source(capture.action or owner.action, self._asserted[item])

    def _bound(self, assertion: Assertion, item: Item) -> Assertion:
        if "${{" not in assertion.text:
            return assertion
        builtins = {"run_id": self.run.seal.run_id} | (
            {"device": item.device} if item.device else {}
        )
        return bind(
            assertion, builtins, self._captured.among(names_in(assertion.text), item.device)
        )

    def _settled(self, assertion: Assertion, finding: Finding) -> Finding:
        decision = self.decisions.get(assertion.id)
        if finding.verdict != "PARTIAL" or not decision:
            return finding
        note = f": {decision.note}" if decision.note else ""
        deed = "accepted" if decision.accepted else "rejected"
        return holds(decision.accepted, f"it {deed} by {decision.by}{note}", finding.excerpt)


def _stops(
    step: Step, asserted: Mapping[str, set[str | None]], record: StepRecord
) -> Iterator[_Ruling]:
    """A required step that failed counts, though it may be the last and have no assertion."""
    output = step.evidence[0].id
    is_foreseen = bool(asserted[output] & {"exit_code", "status_code"})
    for item in record.items(output) if step.required else ():
        why = required.stop(item) or (None if is_foreseen else required.bad_status(item))
        if why:
            yield "FAIL", f"a required step failed: {required.on_device(item, why)}"
        elif lacks_status(item) and not (item.error or item.skipped):
            yield "INCONCLUSIVE", "it is required, and how it ended was not recorded"
        elif step.stop_on and (item.truncated or item.left_open):
            yield "INCONCLUSIVE", "a stop pattern may be in the output that was not seen"


def _gaps(step: Step, assertions: Sequence[Assertion], record: StepRecord) -> Iterator[_Ruling]:
    """Evidence that is not whole, unless an assertion is there to say what that means."""
    waits = isinstance(step.action, Poll | WaitForSsh | Serial | Reboot)
    for capture in step.evidence:
        fields = {each.field for each in assertions if each.item == capture.id}
        if not (items := record.items(capture.id)):
            yield "INCONCLUSIVE", f"{capture.id} is missing"
        for item in items:
            foreseen = (item.exists is False and fields) or (
                item.timed_out and "timed_out" in fields
            )
            if item.error and not foreseen:
                in_vain = waits and item.timed_out and not capture.action
                why = f"{item.device}: {item.error}" if item.device else item.error
                yield "FAIL" if in_vain else "INCONCLUSIVE", why


def _result(
    assertion: Assertion, device: str | None, finding: Finding, warning: str = ""
) -> AssertionResult:
    return AssertionResult(
        id=assertion.id,
        assertion=assertion.text,
        operator=assertion.operator,
        device=device,
        verdict=finding.verdict,
        expected=expectation(assertion),
        found=finding.found,
        excerpt=finding.excerpt,
        warning=warning,
    )


def _remark(step: Step, record: StepRecord, outcome: Outcome | None) -> str:
    """What a reader should know of a step, though it does not count against it."""
    notes = [item.skipped or item.error for item in record.evidence.values()]
    if isinstance(step.action, Power):
        unread = (item for item in record.items(step.evidence[0].id) if item.stdout == "unknown")
        notes += [f"the outlet of {item.device} does not tell its state" for item in unread]
    if outcome is None:
        codes = (item.exit_code for item in record.evidence.values())
        notes += [f"exited {code}, and nothing is asserted" for code in codes if code]
    return "; ".join(filter(None, dict.fromkeys(notes)))
