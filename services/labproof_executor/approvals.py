"""Which plans may run. A request shows no role, so an operator vouches for the digest."""

from dataclasses import dataclass

from labproof.callers import Caller
from labproof.errors import DeniedError, NotFoundError
from labproof.events.testrun import RunRequested
from labproof.formats.evidence import timestamp
from labproof.formats.plan import Procedure
from labproof.ids import now_ms
from labproof.messages import Digest, Message, Nothing
from labproof.ports import Store
from labproof.runs import calls
from labproof.tables import Table

_PAGE = 500


class Allowance(Message):
    """Leave to run one plan once."""

    plan: Digest
    at: int


APPROVALS = Table("runs.approvals", calls.Approval)
ALLOWANCES = Table("runs.allowances", Allowance)


async def load_procedure(store: Store, digest: str) -> Procedure:
    """A plan without its assertions: the model has no field for them."""
    [data] = await store.get_blobs([digest])
    return Procedure.decode(data, f"the plan {digest}")


@dataclass(frozen=True)
class Approvals:
    store: Store

    async def is_allowed(self, request: RunRequested) -> bool:
        """Whether an operator or the gate has vouched for this very run."""
        allowance = await ALLOWANCES.get(self.store, request.run_id)
        return allowance is not None and allowance.plan == request.plan

    async def require(self, request: RunRequested) -> None:
        if not await APPROVALS.get(self.store, request.plan):
            raise DeniedError(
                f"the plan {request.plan} is not approved; an operator can approve it with "
                "`labproof runs approve PLAN`, giving its file and the same --var options, "
                "or this digest, or on the dashboard's Plans page"
            )

    async def allow(self, question: calls.Allow, caller: Caller) -> Nothing:
        allowance = Allowance(plan=question.plan, at=now_ms())
        await self.store.commit(ALLOWANCES.put(question.run_id, allowance, [question.plan]))
        return Nothing()

    async def approve(self, question: calls.PlanDigest, caller: Caller) -> calls.Approval:
        procedure = await load_procedure(self.store, question.plan)
        approval = calls.Approval(
            plan=question.plan,
            scenario=procedure.name,
            approved_at=timestamp(),
            approved_by=str(caller),
        )
        blobs = [question.plan, *procedure.file_digests()]
        await self.store.commit(APPROVALS.put(question.plan, approval, blobs))
        return approval

    async def revoke(self, question: calls.PlanDigest, caller: Caller) -> Nothing:
        if not await APPROVALS.get(self.store, question.plan):
            raise NotFoundError(f"{question.plan} is not approved; see labproof runs approvals")
        await self.store.commit(APPROVALS.delete(question.plan))
        return Nothing()

    async def page(self, question: calls.ListApprovals, caller: Caller) -> calls.ApprovalPage:
        found = await APPROVALS.page(self.store, after=question.cursor, limit=_PAGE)
        more = found[-1][0] if len(found) == _PAGE else None
        return calls.ApprovalPage(approvals=[approval for _, approval in found], next=more)
