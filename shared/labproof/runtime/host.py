"""One running replica: a service's parts, and those that every service has."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Self

from labproof import roles
from labproof.errors import LabproofError, kind_of
from labproof.ports import Responder, Sender
from labproof.rates import RateLimit
from labproof.runtime import blob_calls, cursor_calls, dead_letter_calls, janitor, presence
from labproof.runtime.jobs import JobRunner
from labproof.runtime.parts import Endpoint, Every, Lifespan, Part, Ports, Worker
from labproof.runtime.policy import Policy
from labproof.runtime.relay import Relay
from labproof.runtime.token_store import TokenStore
from labproof.tasks import Bell, cancel

log = logging.getLogger(__name__)

CALLS_PER_SECOND = 2000
_RESTART_SECONDS = 1
_LAST_EVENTS_SECONDS = 3


class Host:
    def __init__(
        self,
        ports: Ports,
        parts: Sequence[Part],
        policy: Policy | None = None,
        monitor: str | None = None,
    ) -> None:
        self.ports, self._policy = ports, policy or Policy()
        self._tokens = TokenStore(ports.store)
        self._parts = [
            *parts,
            *self._tokens.parts(),
            *blob_calls.parts(ports.store),
            *cursor_calls.parts(ports.store),
            *dead_letter_calls.parts(ports.store),
            *presence.parts(ports, lambda: len(self._jobs()), monitor),
            Every(janitor.CHECK_SECONDS, partial(janitor.tidy_if_due, ports.store)),
        ]
        workers = (part for part in parts if isinstance(part, Worker))
        self.runners = [JobRunner(worker, ports, self._policy) for worker in workers]
        self.relay = Relay(ports, self._policy)
        self.calls: Counter[tuple[str, str]] = Counter()
        self.accepting = False
        self._rate = RateLimit("calls", CALLS_PER_SECOND, burst=5 * CALLS_PER_SECOND)
        self._calls_in_flight, self._answered = 0, Bell()
        self._lifespans, self._endpoints = AsyncExitStack(), AsyncExitStack()
        self._intake: list[asyncio.Task[None]] = []
        self._chores: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        try:
            await self._start()
        except BaseException:
            await self.abort()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def stop(self) -> None:
        """Take nothing new, let jobs finish or hand them over, and publish their last events."""
        if not self.accepting:
            return
        self.accepting = False
        try:
            await cancel(self._intake)
            await self._drain()
            await self._endpoints.aclose()
            await cancel([*self._jobs(), *self._chores])
            await self._lifespans.aclose()
            with suppress(LabproofError, TimeoutError):
                async with asyncio.timeout(_LAST_EVENTS_SECONDS):
                    await self.relay.finish()
        finally:
            await self.abort()

    async def abort(self) -> None:
        """Stop at once, leaving the claims to expire."""
        self.accepting = False
        await cancel([*self._intake, *self._jobs(), *self._chores])
        await self._endpoints.aclose()
        await self._lifespans.__aexit__(asyncio.CancelledError, asyncio.CancelledError(), None)

    async def _start(self) -> None:
        for part in self._parts:
            if isinstance(part, Lifespan):
                await self._lifespans.enter_async_context(part.context)
        self._chores.append(_repeat(_RESTART_SECONDS, self.relay.run))
        for part in self._parts:
            if isinstance(part, Endpoint):
                serving = self.ports.bus.serve(part.call.name, self._responder(part))
                await self._endpoints.enter_async_context(serving)
            elif isinstance(part, Every):
                self._chores.append(_repeat(part.seconds, part.act))
        for runner in self.runners:
            self._intake.append(_repeat(_RESTART_SECONDS, runner.take_deliveries))
            self._intake.append(_repeat(self._policy.sweep_seconds, runner.take_orphans))
        self.accepting = True

    async def _drain(self) -> None:
        await self._until_idle(self._policy.finish_seconds)
        for runner in self.runners:
            runner.stopping.set()
        await self._until_idle(self._policy.hand_over_seconds)

    async def _until_idle(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if jobs := self._jobs():
                    await asyncio.wait(jobs)
                while self._calls_in_flight:
                    await self._answered.wait()

    def _jobs(self) -> list[asyncio.Task[None]]:
        return [task for runner in self.runners for task in runner.running.values()]

    def _responder(self, endpoint: Endpoint[Any, Any]) -> Responder:
        async def respond(sender: Sender, data: bytes) -> bytes:
            outcome = "failed"
            self._calls_in_flight += 1
            try:
                if sender.role in (roles.VIEWER, roles.PIPELINE):
                    self._rate.spend(f"the {sender.role} role")
                question = endpoint.call.admit(sender.role, data)
                answer = await endpoint.handle(question, await self._tokens.caller_of(sender))
                outcome = "answered"
                return bytes(answer.encode())
            except LabproofError as error:
                outcome = kind_of(error)
                raise
            finally:
                self.calls[endpoint.call.name, outcome] += 1
                self._calls_in_flight -= 1
                self._answered.ring()

        return respond


def _repeat(pause: float, act: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
    async def forever() -> None:
        while True:
            try:
                await act()
            except LabproofError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("a background task failed")
            await asyncio.sleep(pause)

    return asyncio.create_task(forever())
