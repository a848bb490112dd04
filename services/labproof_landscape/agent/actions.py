"""Actions under a fence: each starts once at most, however often it is asked for."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from labproof.errors import LabproofError
from labproof.lab import Outcome, calls
from labproof.runtime import Ports
from labproof_landscape.agent.directory import Directory
from labproof_landscape.agent.ledger import Intent, Ledger
from labproof_landscape.agent.perform import Performance
from labproof_landscape.agent.station import Station, stop

DRAIN_SECONDS = 10

_KEPT_BYTES = 16 * 1024 * 1024
_OVERHEAD_BYTES = 4096
_NEVER_STARTED = Outcome(status="cancelled", error="the action was cancelled before it began")


@dataclass
class _Ticket:
    answer: "asyncio.Task[Outcome | None]" = field(init=False)
    work: asyncio.Task[Exception | None] | None = None
    cancelled: bool = False
    delivered: bool = False


class Actions:
    def __init__(self, ports: Ports, ledger: Ledger, directory: Directory) -> None:
        self._ports, self._ledger, self._directory = ports, ledger, directory
        self._tickets: dict[str, _Ticket] = {}
        self._finished: deque[tuple[str, int]] = deque()
        self._kept_bytes = 0

    async def act(self, station: Station, question: calls.Act) -> calls.Progress:
        await self._ledger.check(question.fence, question.device)
        return await self._progress(self._ticket(station, question), question, question.hold)

    async def cancel(self, station: Station, question: calls.Cancel) -> calls.Progress:
        await self._ledger.refresh()
        await self._ledger.check(question.fence, question.device)
        ticket = self._ticket(station, question)
        ticket.cancelled = True
        if ticket.work:
            await stop([ticket.work], "it was cancelled")
        return await self._progress(ticket, question, hold=1)

    async def drain(self, seconds: float) -> None:
        """Let the running actions end, and leave their outcomes for the next agent."""
        owed = {key: ticket for key, ticket in self._tickets.items() if not ticket.delivered}
        if not owed:
            return
        answers = [ticket.answer for ticket in owed.values()]
        try:
            await asyncio.wait(answers, timeout=seconds)
        finally:
            late = {key for key, ticket in owed.items() if not ticket.answer.done()}
            for key in late:
                owed[key].cancelled = True
            await stop([w for key in late if (w := owed[key].work)], "the agent is stopping")
            await asyncio.wait(answers, timeout=1)
            for answer in answers:
                answer.cancel()
        with suppress(LabproofError):
            for key in owed.keys() - late:
                if not owed[key].answer.exception() and (outcome := owed[key].answer.result()):
                    await self._ledger.bequeath(key, outcome)

    def _ticket(self, station: Station, question: calls.Act | calls.Cancel) -> _Ticket:
        key = f"{question.fence.name}/{question.device}/{question.action_id}"
        if key not in self._tickets:
            ticket = self._tickets[key] = _Ticket()
            ticket.answer = asyncio.create_task(self._see_through(station, question, key, ticket))
            ticket.answer.add_done_callback(lambda answer: self._file(key, answer))
        return self._tickets[key]

    async def _progress(
        self, ticket: _Ticket, question: calls.OnDevice, hold: float
    ) -> calls.Progress:
        if not ticket.answer.done():
            await asyncio.wait([ticket.answer], timeout=hold)
        await self._ledger.check(question.fence, question.device)
        if not ticket.answer.done() or ticket.answer.cancelled():
            return calls.Progress()
        ticket.delivered = True
        return calls.Progress(outcome=ticket.answer.result())

    async def _see_through(
        self, station: Station, question: calls.Act | calls.Cancel, key: str, ticket: _Ticket
    ) -> Outcome | None:
        fence, device = question.fence, question.device
        if earlier := await self._ledger.intend(fence, device, key):
            return await self._inherit(earlier, device)
        await station.align()
        await self._ledger.check(fence, device)
        if ticket.cancelled or isinstance(question, calls.Cancel):
            return _NEVER_STARTED
        performance = Performance(station.device, question.action, self._ports.store)
        work = ticket.work = asyncio.create_task(performance.run())
        station.working[work] = fence
        error: BaseException | None
        try:
            error = await work
        except asyncio.CancelledError as cancellation:
            error = cancellation
        finally:
            del station.working[work]
            ticket.work = None
        return await performance.outcome(error)

    async def _inherit(self, intent: Intent, device: str) -> Outcome | None:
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

    def _file(self, key: str, answer: "asyncio.Task[Outcome | None]") -> None:
        """Keep recent outcomes for a caller whose reply was lost."""
        if answer.cancelled() or answer.exception() or (outcome := answer.result()) is None:
            del self._tickets[key]
            return
        size = len(outcome.stdout.data) + len(outcome.stderr.data) + _OVERHEAD_BYTES
        self._finished.append((key, size))
        self._kept_bytes += size
        while self._kept_bytes > _KEPT_BYTES:
            oldest, size = self._finished.popleft()
            self._kept_bytes -= size
            del self._tickets[oldest]
