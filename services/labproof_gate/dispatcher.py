"""Asks the other services to carry out a gate's tasks, and listens for their answers."""

from collections.abc import Callable
from contextlib import aclosing, suppress

from labproof import campaigns
from labproof.errors import NotFoundError, UnavailableError
from labproof.events import Envelope, Filter, Payload
from labproof.events.fuzz import FuzzFinished, FuzzRequested
from labproof.events.gate import GateRequested
from labproof.events.request import RequestRejected
from labproof.events.review import ReviewCompleted, ReviewRequested
from labproof.events.testrun import RunRequested, VerdictRecorded
from labproof.formats.plaintext import shorten
from labproof.lab.lending import lease_proof
from labproof.messages import GateRef
from labproof.runs import calls
from labproof.runtime import Job
from labproof_gate import results
from labproof_gate.creation import gate_id_of
from labproof_gate.records import Anchor, find
from labproof_gate.state import Ended, Gate
from labproof_gate.tasks import CampaignTask, GateTask, ProbeTask, ReviewTask, RunTask

_MAX_REJECTION = 2000


class TaskDispatcher:
    """An answer counts only if it descends from the gate's own request, whatever id it bears."""

    def __init__(self, job: Job[GateRequested], anchor: Anchor) -> None:
        self._job, self._anchor = job, anchor
        self._bus, self._store = job.ports.bus, job.ports.store
        self._start: tuple[int, str | None] = anchor.after, anchor.stream
        self._lineage: dict[str | None, GateTask] = {}
        # After the stream is lost, the reviewer can announce a verdict again before the executor
        # does the evidence that it answers.
        self._early: dict[str | None, Envelope] = {}

    def expect(self, task: GateTask) -> str:
        """Listen for the task's answer, and give the key of its request."""
        key = self._anchor.key_of(task.id)
        self._lineage[key] = task
        return key

    def request(self, gate: Gate, task: GateTask) -> Envelope:
        payload = self._payload(gate, task)
        return self._job.ports.envelope(payload, self._job.event, idempotency_key=self.expect(task))

    async def cancel(self, task: GateTask) -> None:
        if isinstance(task, CampaignTask):
            await campaigns.CANCEL(self._bus, campaigns.CampaignQuestion(campaign_id=task.id))
        else:
            await calls.CANCEL(self._bus, calls.Cancel(run_id=task.id, queued=True))

    async def skip_past_events(self) -> None:
        """For when no task runs: what the stream holds by now answers no later request."""
        with suppress(UnavailableError):
            extent = await self._bus.extent()
            self._start = extent.last, extent.stream

    async def listen(self, report: Callable[[Ended], None]) -> None:
        """From the same start each time, since `decide` ignores what it has heard before.

        A gap loses nothing for good: the services announce their recent events again.
        """
        following = self._bus.follow(Filter(), *self._start)
        async with aclosing(following) as events:
            async for event in events:
                if isinstance(event, Envelope):
                    await self._receive(event, report)

    async def _receive(self, event: Envelope, report: Callable[[Ended], None]) -> None:
        if task := self._lineage.get(event.parent_key):
            if ended := await self._as_ended(task, event):
                report(ended)
            if key := event.idempotency_key:
                self._lineage[key] = task
                if child := self._early.pop(key, None):
                    await self._receive(child, report)
        elif (
            event.holds(VerdictRecorded) and event.correlation_id == self._job.event.correlation_id
        ):
            self._early[event.parent_key] = event

    def _payload(self, gate: Gate, task: GateTask) -> Payload:
        match task:
            case ReviewTask():
                asked = self._job.payload
                return ReviewRequested(
                    base=asked.base,
                    head=asked.head,
                    options=asked.options,
                    origin=gate.origin,
                    for_gate=gate.gate_id,
                )
            case RunTask():
                twin = gate.twin_of(task.lab)
                lease = gate.twin_lease_name if twin else gate.lease_name if gate.wanted else None
                proof = lease and lease_proof(self._anchor.secret, task.id, task.plan)
                return RunRequested(
                    run_id=task.id,
                    plan=task.plan,
                    source=task.name,
                    lease=lease,
                    lease_proof=proof,
                    twin=twin,
                    gate=GateRef(gate_id=gate.gate_id, kind=task.kind),
                )
            case CampaignTask():
                return FuzzRequested(**task.campaign.model_dump(), campaign_id=task.id)
        raise AssertionError(f"no service takes a request for a {task.kind}")

    async def _as_ended(self, task: GateTask, event: Envelope) -> Ended | None:
        if event.holds(ReviewCompleted):
            return await results.of_review(task, event.read(ReviewCompleted), self._store)
        if event.holds(VerdictRecorded):
            try:
                return await self._of_run(task, event.read(VerdictRecorded))
            except NotFoundError as error:  # Pruned before it was read. The restore must still run.
                return Ended(task.id, "INCONCLUSIVE", f"its evidence is gone: {error}")
        if event.holds(FuzzFinished):
            return await results.of_campaign(task, event.read(FuzzFinished), self._store)
        if event.holds(RequestRejected):
            reason = shorten(event.read(RequestRejected).reason, _MAX_REJECTION)
            return Ended(task.id, "INCONCLUSIVE", reason)
        return None

    async def _of_run(self, task: GateTask, run: VerdictRecorded) -> Ended:
        if not isinstance(task, ProbeTask):
            return await results.of_run(task, run.document, self._store)
        gate = await find(self._store, gate_id_of(self._job))
        before = (t for t in gate.tasks if isinstance(t, ProbeTask) and t.lab == "base-twin")
        worked = {place for probe in before for place in probe.delivered}
        is_partial = gate.build_of(task.lab).is_partial
        return await results.of_probes(task, run, worked, self._store, is_partial=is_partial)
