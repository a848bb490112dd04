"""One attempt at a run, from wherever the last one stopped to the seal."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from labproof.errors import DeniedError, InputError, NoAnswerError
from labproof.events.testrun import RunWaiting
from labproof.formats.plan import Step
from labproof.lab import Lab, LeaseRequest, Want
from labproof.lab.client import Lease
from labproof.lab.models import LeaseInfo
from labproof.tasks import background, first
from labproof.twins import bus_of
from labproof_executor.consoles import Consoles
from labproof_executor.devices import leased_devices
from labproof_executor.engine import CANCELLED, Engine
from labproof_executor.hints import Hints
from labproof_executor.host import Host, LocalEnvironment
from labproof_executor.journal import Journal
from labproof_executor.signals import CancelWatcher

_TAKEN_OVER = (
    "the executor stopped during this step, so whether it took effect is not known; "
    "it was not repeated"
)
_AGENT_PATIENCE = 120
_MAX_HOLDER_PLAN = 120


@dataclass
class Runner:
    journal: Journal
    environment: LocalEnvironment
    lease_seconds: float
    _lease_error: str | None = None

    async def run(self) -> None:
        journal, job = self.journal, self.journal.job
        store, progress = job.ports.store, journal.progress
        watcher = CancelWatcher(job, asyncio.get_running_loop().create_future())
        await watcher.look()
        async with background(watcher.keep()), self._leased(watcher) as lease:
            devices = leased_devices(lease, store, progress.targets.templates) if lease else {}
            consoles = Consoles(lease, progress.targets)
            with Host.open(self.environment, progress.exports, store) as host:
                hints = Hints.from_environment()
                engine = Engine(
                    journal.run.run_id,
                    progress.targets,
                    host,
                    devices,
                    store,
                    hints,
                    journal.captured,
                    consoles,
                )
                taken_over = bool(journal.has_acted or journal.run.current_step)
                async with consoles.recording(taken_over=taken_over):
                    await self._run_steps(engine, watcher.cancelled)
        logs = await consoles.save(store)
        await journal.seal(*watcher.leftovers(), logs=logs, cancelled_by=watcher.cancelled_by)

    async def _run_steps(self, engine: Engine, cancelled: asyncio.Future[None]) -> None:
        journal, job, steps = self.journal, self.journal.job, self.journal.remaining
        in_flight = journal.run.current_step
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            if step.id == in_flight:
                record = await engine.record_interrupted(step, _TAKEN_OVER)
            elif reason := self._reason_to_skip(step, cancelled):
                record = await engine.skip(step, reason)
            else:
                if journal.run.current_step != step.id:
                    job.checkpoint()
                    await journal.intend(step)
                record = await engine.perform(step, None if step.phase == "cleanup" else cancelled)
            await engine.consoles.end_step(step)
            goes_on = not (job.stopping.is_set() or cancelled.done() or self._lease_error)
            await journal.record(step, record, engine.host.exports, following if goes_on else None)

    def _reason_to_skip(self, step: Step, cancelled: asyncio.Future[None]) -> str | None:
        """Once anything has been done, the cleanup runs whatever else happens."""
        halt = CANCELLED if cancelled.done() else self._lease_error or self.journal.halted
        return None if step.phase == "cleanup" and self.journal.has_acted else halt

    @asynccontextmanager
    async def _leased(self, watcher: CancelWatcher) -> AsyncIterator[Lease | None]:
        if not (lease := await self._lease(watcher)):
            yield None
            return
        try:
            yield lease
        except BaseException:
            lease.abandon()  # Whoever goes on with the run takes it over, with nobody in between.
            raise
        await lease.release()

    async def _lease(self, watcher: CancelWatcher) -> Lease | None:
        run = self.journal.run
        if not run.devices or not self.journal.remaining:
            return None
        try:
            if self.journal.has_acted or run.current_step:
                return await self._acquire()
            return await first(self._acquire(), _until(watcher.cancelled))
        except (InputError, DeniedError, NoAnswerError) as error:
            self._lease_error = f"the devices could not be leased: {error}"
            return None

    async def _acquire(self) -> Lease:
        job, run = self.journal.job, self.journal.run
        request = LeaseRequest(
            name=f"run-{job.id}",
            epoch=job.claim.epoch,
            holder=f"{run.scenario[:_MAX_HOLDER_PLAN]} (run {run.run_id})",
            requested_by=run.requested_by,
            wants=[Want(name=name) for name in run.devices],
            within=job.payload.lease,
            ttl=self.lease_seconds,
        )
        queued: asyncio.Future[LeaseInfo] = asyncio.get_running_loop().create_future()

        async def free_slot_while_queued() -> None:
            """A queued run gives up its slot, which the holder's own runs may need."""
            behind = (await queued).behind
            with job.waiting():
                await job.commit(
                    RunWaiting(run_id=run.run_id, scenario=run.scenario, behind=behind)
                )
                await asyncio.Event().wait()

        async with background(free_slot_while_queued()):
            lab = Lab(bus_of(job.ports.bus, job.payload.twin), patience=_AGENT_PATIENCE)
            return await lab.acquire(request, on_queued=queued.set_result)


async def _until(done: asyncio.Future[None]) -> None:
    await asyncio.shield(done)
