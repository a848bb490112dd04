"""A gate's requests to the other services, and the answers to them."""

from collections.abc import Callable
from contextlib import aclosing

from labproof import campaigns
from labproof.events import Envelope, Filter, Payload
from labproof.events.fuzz import FuzzFinished, FuzzRequested
from labproof.events.gate import GateRequested, Task
from labproof.events.request import RequestRejected
from labproof.events.review import ReviewCompleted, ReviewRequested
from labproof.events.testrun import RunRequested, VerdictRecorded
from labproof.formats.plaintext import shorten
from labproof.ids import digest_of
from labproof.runs import calls
from labproof.runtime import Job
from labproof_gate import results
from labproof_gate.records import Origin
from labproof_gate.state import Ended, Gate

_MAX_REJECTION = 2000


class Errands:
    """An answer counts only if it descends from the gate's own request, whatever id it bears."""

    def __init__(self, job: Job[GateRequested], origin: Origin) -> None:
        self._job, self._origin = job, origin
        self._bus, self._store = job.ports.bus, job.ports.store
        self._lineage: dict[str | None, Task] = {}
        # After the stream is lost, the reviewer can announce a verdict again before the executor
        # does the evidence that it answers.
        self._early: dict[str | None, Envelope] = {}

    def expect(self, task: Task) -> str:
        """Listen for the task's answer, and give the key of its request."""
        key = digest_of(f"{self._origin.secret}/{task.id}".encode())[:32]
        self._lineage[key] = task
        return key

    def request(self, gate: Gate, task: Task) -> Envelope:
        payload = self._payload(gate, task)
        return self._job.ports.envelope(payload, self._job.event, idempotency_key=self.expect(task))

    async def cancel(self, task: Task) -> None:
        if task.campaign:
            await campaigns.CANCEL(self._bus, campaigns.CampaignQuestion(campaign_id=task.id))
        else:
            await calls.CANCEL(self._bus, calls.Cancel(run_id=task.id, queued=True))

    async def listen(self, tell: Callable[[Ended], None]) -> None:
        """From the gate's start each time, since `decide` ignores what it has heard before.

        A gap loses nothing for good: the services announce their recent events again.
        """
        following = self._bus.follow(Filter(), self._origin.after, self._origin.stream)
        async with aclosing(following) as events:
            async for event in events:
                if isinstance(event, Envelope):
                    await self._hear(event, tell)

    async def _hear(self, event: Envelope, tell: Callable[[Ended], None]) -> None:
        if task := self._lineage.get(event.parent_key):
            if ended := await self._ending(task, event):
                tell(ended)
            if key := event.idempotency_key:
                self._lineage[key] = task
                if child := self._early.pop(key, None):
                    await self._hear(child, tell)
        elif (
            event.holds(VerdictRecorded) and event.correlation_id == self._job.event.correlation_id
        ):
            self._early[event.parent_key] = event

    def _payload(self, gate: Gate, task: Task) -> Payload:
        if task.campaign:
            return FuzzRequested(**task.campaign.model_dump(), campaign_id=task.id)
        if task.plan:
            lease = gate.lease_name if gate.wanted else None
            return RunRequested(run_id=task.id, plan=task.plan, source=task.name, lease=lease)
        request = self._job.payload
        return ReviewRequested(base=request.base, head=request.head, options=request.options)

    async def _ending(self, task: Task, event: Envelope) -> Ended | None:
        if event.holds(ReviewCompleted):
            return await results.of_review(task, event.read(ReviewCompleted), self._store)
        if event.holds(VerdictRecorded):
            return await results.of_run(task, event.read(VerdictRecorded), self._store)
        if event.holds(FuzzFinished):
            return await results.of_campaign(task, event.read(FuzzFinished), self._store)
        if event.holds(RequestRejected):
            reason = shorten(event.read(RequestRejected).reason, _MAX_REJECTION)
            return Ended(task.id, "INCONCLUSIVE", reason)
        return None
