"""The plans that were refused for want of an approval, kept for an operator to find and read."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from labproof.callers import Caller
from labproof.calls import CHUNK_BYTES
from labproof.errors import InputError, NotFoundError
from labproof.events.testrun import RunRequested
from labproof.formats.evidence import timestamp
from labproof.ports import Store
from labproof.runs import calls
from labproof.runtime.policy import KEEP_SECONDS
from labproof.tables import Table
from labproof_executor.approvals import APPROVALS, load_procedure

REFUSALS = Table("runs.refusals", calls.Refusal)
"""The latest of each plan by each gate, and by no gate."""


@dataclass(frozen=True)
class Refusals:
    store: Store

    async def record(self, request: RunRequested, requested_by: str | None) -> None:
        """What was never uploaded, or is no plan, cannot be approved either."""
        with suppress(InputError, NotFoundError):
            procedure = await load_procedure(self.store, request.plan)
            refusal = calls.Refusal(
                plan=request.plan,
                scenario=procedure.name,
                source=request.source,
                refused_at=timestamp(),
                requested_by=requested_by,
                gate_id=request.gate.gate_id if request.gate else None,
            )
            key = f"{request.plan}/{refusal.gate_id or ''}"
            blobs = [request.plan, *procedure.file_digests()]
            await self.store.commit(REFUSALS.put(key, refusal, blobs))

    async def page(self, question: calls.ListRefusals, caller: Caller) -> calls.RefusalPage:
        prefix = f"{question.plan}/" if question.plan else ""
        found = [refusal async for _, refusal in REFUSALS.items(self.store, prefix)]
        found = [each for each in found if question.gate_id in (None, each.gate_id)]
        latest = {each.plan: each for each in sorted(found, key=_time)}
        async for plan, _ in APPROVALS.items(self.store):
            latest.pop(plan, None)
        shown, room = [], CHUNK_BYTES
        for refusal in sorted(latest.values(), key=_time, reverse=True)[: question.limit]:
            if (room := room - len(refusal.encode())) > 0:
                shown.append(refusal)
        return calls.RefusalPage(refusals=shown, total=len(latest))

    async def sweep(self) -> None:
        oldest = timestamp(datetime.now(UTC) - timedelta(seconds=KEEP_SECONDS))
        async for key, refusal in REFUSALS.items(self.store):
            if refusal.refused_at < oldest:
                await self.store.commit(REFUSALS.delete(key))


def _time(refusal: calls.Refusal) -> str:
    return refusal.refused_at
