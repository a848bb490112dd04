"""Actions under a fence: each starts once at most, however often it is asked for."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from labproof.errors import LabproofError
from labproof.lab import Outcome, calls
from labproof.runtime import Ports
from labproof_landscape.agent.directory import DeviceDirectory
from labproof_landscape.agent.execution import ActionExecution
from labproof_landscape.agent.lease_store import Intent, LeaseStore
from labproof_landscape.agent.session import DeviceSession, stop

DRAIN_SECONDS = 10

_KEPT_BYTES = 16 * 1024 * 1024
_OVERHEAD_BYTES = 4096
_NEVER_STARTED = Outcome(status="cancelled", error="the action was cancelled before it began")


@dataclass
class _TrackedAction:
    answer: "asyncio.Task[Outcome | None]" = field(init=False)
    work: asyncio.Task[Exception | None] | None = None
    cancelled: bool = False
    delivered: bool = False


class ActionDispatcher:
    def __init__(self, ports: Ports, lease_store: LeaseStore, directory: DeviceDirectory) -> None:
        self._ports, self._leases, self._directory = ports, lease_store, directory
        self._tracked: dict[str, _TrackedAction] = {}
        self._finished: deque[tuple[str, int]] = deque()
        self._kept_bytes = 0

    async def act(self, session: DeviceSession, question: calls.Act) -> calls.Progress:
        await self._leases.check(question.fence, question.device)
        return await self._progress(self._track(session, question), question, question.hold)

    async def cancel(self, session: DeviceSession, question: calls.Cancel) -> calls.Progress:
        await self._leases.refresh()
        await self._leases.check(question.fence, question.device)
        tracked = self._track(session, question)
        tracked.cancelled = True
        if tracked.work:
            await stop([tracked.work], "it was cancelled")
        return await self._progress(tracked, question, hold=1)

    async def drain(self, seconds: float) -> None:
        """Let the running actions end, and leave their outcomes for the next agent."""
        undelivered = {
            key: tracked for key, tracked in self._tracked.items() if not tracked.delivered
        }
        if not undelivered:
            return
        answers = [tracked.answer for tracked in undelivered.values()]
        try:
            await asyncio.wait(answers, timeout=seconds)
        finally:
            late = {key for key, tracked in undelivered.items() if not tracked.answer.done()}
            for key in late:
                undelivered[key].cancelled = True
            await stop([w for key in late if (w := undelivered[key].work)], "the agent is stopping")
            await asyncio.wait(answers, timeout=1)
            for answer in answers:
                answer.cancel()
        with suppress(LabproofError):
            for key in undelivered.keys() - late:
                answer = undelivered[key].answer
                if not answer.exception() and (outcome := answer.result()):
                    await self._leases.save_outcome(key, outcome)

    def _track(self, session: DeviceSession, question: calls.Act | calls.Cancel) -> _TrackedAction:
        key = f"{question.fence.name}/{question.device}/{question.action_id}"
        if key not in self._tracked:
            tracked = self._tracked[key] = _TrackedAction()
            tracked.answer = asyncio.create_task(self._run_once(session, question, key, tracked))
            tracked.answer.add_done_callback(lambda answer: self._retain(key, answer))
        return self._tracked[key]

    async def _progress(
        self, tracked: _TrackedAction, question: calls.OnDevice, hold: float
    ) -> calls.Progress:
        if not tracked.answer.done():
            await asyncio.wait([tracked.answer], timeout=hold)
        await self._leases.check(question.fence, question.device)
        if not tracked.answer.done() or tracked.answer.cancelled():
            return calls.Progress()
        tracked.delivered = True
        return calls.Progress(outcome=tracked.answer.result())

    async def _run_once(
        self,
        session: DeviceSession,
        question: calls.Act | calls.Cancel,
        key: str,
        tracked: _TrackedAction,
    ) -> Outcome | None:
        fence, device = question.fence, question.device
        if earlier := await self._leases.record_intent(fence, device, key):
            return await self._earlier_outcome(earlier, device)
        await session.sync()
        await self._leases.check(fence, device)
        if tracked.cancelled or isinstance(question, calls.Cancel):
            return _NEVER_STARTED
        execution = ActionExecution(session.device, question.action, self._ports.store)
        work = tracked.work = asyncio.create_task(execution.run())
        session.working[work] = fence
        error: BaseException | None
        try:
            error = await work
        except asyncio.CancelledError as cancellation:
            error = cancellation
        finally:
            del session.working[work]
            tracked.work = None
        return await execution.outcome(error)

    async def _earlier_outcome(self, intent: Intent, device: str) -> Outcome | None:
        """What is known of an action that was begun before. None while its agent may yet tell."""
        if intent.outcome:
            return intent.outcome
        await self._directory.refresh()
        if intent.agent != self._ports.replica and intent.agent in self._directory.alive:
            await asyncio.sleep(0.5)
            return None
        return Outcome(
            status="interrupted",
            error=f"the action began on {device}, but the landscape agent lost track of it, as "
            "when it restarts; it is not repeated",
        )

    def _retain(self, key: str, answer: "asyncio.Task[Outcome | None]") -> None:
        """Keep recent outcomes for a caller whose reply was lost."""
        if answer.cancelled() or answer.exception() or (outcome := answer.result()) is None:
            del self._tracked[key]
            return
        size = len(outcome.stdout.data) + len(outcome.stderr.data) + _OVERHEAD_BYTES
        self._finished.append((key, size))
        self._kept_bytes += size
        while self._kept_bytes > _KEPT_BYTES:
            oldest, size = self._finished.popleft()
            self._kept_bytes -= size
            del self._tracked[oldest]
