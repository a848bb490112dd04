"""Reading the stored runs."""

from dataclasses import dataclass

from labproof.callers import Caller
from labproof.calls import CHUNK_BYTES
from labproof.formats.evidence import StepRecord
from labproof.formats.plaintext import shorten
from labproof.formats.plan import Step
from labproof.formats.verdict import VERDICT_FILE, StepVerdict, Verdict
from labproof.ids import now_ms
from labproof.ports import Store
from labproof.runs import calls
from labproof.runs.holds import RUN_HOLDS
from labproof.runs.records import RUNS, STEPS, RunInfo, StepEntry, find_run, step_key
from labproof.runtime.policy import KEEP_SECONDS
from labproof_executor.approvals import ALLOWANCES, load_procedure
from labproof_executor.search import find_runs
from labproof_executor.signals import CANCELS, is_stalled

_MAX_TEXT = 2_000


@dataclass(frozen=True)
class Archive:
    store: Store

    async def page(self, question: calls.ListRuns, caller: Caller, *, depth: int) -> calls.RunPage:
        found = await find_runs(self.store, question, depth)
        runs = [await self.as_it_stands(run) for run in found.runs]
        return calls.RunPage(runs=runs, next=found.next, total=await self.store.count(RUNS.name))

    async def show(self, question: calls.ShowRun, caller: Caller) -> calls.RunDetail:
        run = await self.as_it_stands((await find_run(self.store, question.run_id)).run)
        steps = await self._steps(run, question.offset, question.limit) if question.limit else []
        end = question.offset + len(steps)
        return calls.RunDetail(run=run, steps=steps, next=end if end < run.steps else None)

    async def sweep(self) -> None:
        """Drop the allowances and cancellations of runs that never came, and lapsed holds."""
        oldest = now_ms() - KEEP_SECONDS * 1000
        for table in (ALLOWANCES, CANCELS):
            async for key, record in table.items(self.store):
                if record.at < oldest:
                    await self.store.commit(table.delete(key))
        async for key, hold in RUN_HOLDS.items(self.store):
            if hold.until < now_ms():
                await self.store.commit(RUN_HOLDS.delete(key))

    async def as_it_stands(self, run: RunInfo) -> RunInfo:
        if run.state != "running":
            return run
        state = "stalled" if await is_stalled(self.store, run.run_id) else run.state
        wish = await CANCELS.get(self.store, run.run_id)
        return run.model_copy(update={"state": state, "cancelled_by": wish.by if wish else None})

    async def _steps(self, run: RunInfo, offset: int, limit: int) -> list[calls.StepDetail]:
        planned = (await load_procedure(self.store, run.plan)).steps[offset : offset + limit]
        after = step_key(run.run_id, offset - 1) if offset else ""
        page = await STEPS.page(self.store, prefix=f"{run.run_id}/", after=after, limit=limit)
        entries = {entry.step: entry for _, entry in page}
        verdicts = await self.verdicts(run)
        details: list[calls.StepDetail] = []
        room = CHUNK_BYTES
        for step in planned:
            detail = _fitted(await self._detail(step, entries.get(step.id), verdicts.get(step.id)))
            if (room := room - len(detail.encode())) < 0 and details:
                break
            details.append(detail)
        return details

    async def verdicts(self, run: RunInfo) -> dict[str, StepVerdict]:
        if not run.document:
            return {}
        [data] = await self.store.get_blobs([run.document])
        return {step.step_id: step for step in Verdict.decode(data, VERDICT_FILE).steps}

    async def _detail(
        self, step: Step, entry: StepEntry | None, verdict: StepVerdict | None
    ) -> calls.StepDetail:
        record = None
        if entry:
            [data] = await self.store.get_blobs([entry.sha256])
            record = StepRecord.decode(data, entry.file)
        return calls.StepDetail(
            step=step.id,
            description=shorten(step.description, _MAX_TEXT),
            action=shorten(str(step.action), _MAX_TEXT),
            status=entry.status if entry else None,
            file=step.file,
            sha256=entry.sha256 if entry else None,
            record=record,
            verdict=verdict,
        )


def _fitted(detail: calls.StepDetail) -> calls.StepDetail:
    """What is too large for an answer is left to be fetched by its digest."""
    if len(detail.encode()) > CHUNK_BYTES:
        detail = detail.model_copy(update={"record": None})
    if detail.verdict and len(detail.encode()) > CHUNK_BYTES:
        verdict = detail.verdict.model_copy(update={"assertions": []})
        return detail.model_copy(update={"verdict": verdict})
    return detail
