"""The lab for anyone who has the bus."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from labproof.calls import A, Call, Q, patiently
from labproof.errors import DeniedError, LabproofError, NoAnswerError, UnavailableError
from labproof.lab import calls
from labproof.lab.actions import Action, Outcome
from labproof.lab.models import DeviceInfo, Fence, Health, LeaseInfo, LeaseRequest
from labproof.ports import UserBus
from labproof.tasks import first

_HOLD = 2.0
_LEEWAY = 3.0
_TIMEOUT = _HOLD + _LEEWAY
_PROBE_TIMEOUT = 30.0
_PARTING_TIMEOUT = 5.0
_BACKOFF = 4
_BUSY_SECONDS = 60.0

OnQueued = Callable[[LeaseInfo], object]


class Lab:
    """Every call rides out `patience` seconds without an agent."""

    def __init__(self, bus: UserBus, *, patience: float = 30) -> None:
        self.bus, self.patience = bus, patience

    async def devices(self, *, names: list[str] | None = None) -> list[DeviceInfo]:
        """With `names`, the agent may leave out the others."""
        found: list[DeviceInfo] = []
        while True:
            page = await self._ask(calls.DEVICES, calls.DevicePage(offset=len(found), names=names))
            found += page.devices
            if len(found) >= page.total:
                return found

    async def leases(self) -> list[LeaseInfo]:
        found: list[LeaseInfo] = []
        while True:
            page = await self._ask(calls.LEASES, calls.Page(offset=len(found)))
            found += page.leases
            if len(found) >= page.total:
                return found

    async def acquire(
        self, request: LeaseRequest, *, wait: float | None = None, on_queued: OnQueued | None = None
    ) -> "Lease":
        """Queue for up to `wait` seconds. The lease renews itself until released or abandoned."""
        fence = Fence(name=request.name, epoch=request.epoch)
        try:
            grant = await self._ask_in_a_crowd(calls.ACQUIRE, request, _TIMEOUT)
            if grant.lease.state == "waiting" and on_queued:
                on_queued(grant.lease)
            return Lease(self, await self._granted(grant, wait), request.secret)
        except (asyncio.CancelledError, _StillBusy):
            await self.release(fence)
            raise

    @asynccontextmanager
    async def lease(
        self, request: LeaseRequest, *, wait: float | None = None, on_queued: OnQueued | None = None
    ) -> AsyncIterator["Lease"]:
        lease = await self.acquire(request, wait=wait, on_queued=on_queued)
        try:
            yield lease
        finally:
            await lease.release()

    def observe(self, lease: LeaseInfo, device: DeviceInfo) -> "Lease":
        """Someone else's lease, to watch a console by. It is not kept alive."""
        observed = Lease(self, calls.Grant(lease=lease, agents={device.name: device.agent}))
        observed.abandon()
        return observed

    async def release(self, fence: Fence) -> None:
        """Never fails: a lease that no agent hears the end of expires."""
        with suppress(UnavailableError):
            await calls.RELEASE(self.bus, fence, timeout=_PARTING_TIMEOUT, patience=2)

    async def revoke(self, name: str) -> None:
        await self._ask(calls.REVOKE, calls.Revoke(name=name))

    async def check_loan(self, loan: calls.Loan) -> None:
        """Raises `DeniedError` unless the proof was made with the lease's secret."""
        await self._ask(calls.CHECK_LOAN, loan)

    async def probe(self, device: DeviceInfo, *, power_only: bool = False) -> Health:
        question = calls.Probe(device=device.name, power_only=power_only)
        return await self._ask(calls.PROBE.at(device.agent), question, _PROBE_TIMEOUT)

    async def trust(self, device: DeviceInfo, fingerprint: str | None = None) -> calls.HostKey:
        question = calls.Trust(device=device.name, fingerprint=fingerprint)
        return await self._ask(calls.TRUST.at(device.agent), question, _PROBE_TIMEOUT)

    async def _ask_in_a_crowd(self, call: Call[Q, A], question: Q, expected: float) -> A:
        """A question may be lost, so it is asked again, ever more seldom. But it may only be
        behind many others, so the earlier tries are not given up: a busy agent would then answer
        only questions that nobody waits for."""
        timeout = expected + min(2 * self.patience, _BUSY_SECONDS)

        async def attempt(pause: float = expected) -> A:
            async def ask_again() -> A:
                await asyncio.sleep(pause)
                return await attempt(_BACKOFF * pause)

            return await first(call(self.bus, question, timeout=timeout, patience=0), ask_again())

        try:
            return await patiently(attempt, self.patience)
        except NoAnswerError as error:
            raise _no_agent(error) from None

    async def _granted(self, grant: calls.Grant, wait: float | None) -> calls.Grant:
        clock = asyncio.get_running_loop().time
        deadline = float("inf") if wait is None else clock() + wait
        while (lease := grant.lease).state == "waiting":
            if (left := deadline - clock()) <= 0:
                raise _StillBusy(
                    f"{'; '.join(lease.wanted)} is still in use by {', '.join(lease.behind)} "
                    f"after {wait:g} s; see labproof lab lease"
                )
            # The agent answers as soon as it grants, so a waiter asks only to stay alive.
            hold = min(left, min(calls.USUAL_HOLD, lease.ttl / 3) + grant.slack)
            question = calls.Renew(fence=lease.fence, hold=hold)
            grant = await self._ask_in_a_crowd(calls.RENEW, question, max(_TIMEOUT, hold + _LEEWAY))
        return grant

    async def _ask(self, call: Call[Q, A], question: Q, timeout: float = _TIMEOUT) -> A:
        try:
            return await call(self.bus, question, timeout=timeout, patience=self.patience)
        except NoAnswerError as error:
            raise _no_agent(error) from None


class _StillBusy(UnavailableError):
    pass


class Lease:
    """Devices that are held. Once the lease is lost, every method raises `DeniedError`."""

    def __init__(self, lab: Lab, grant: calls.Grant, secret: str = "") -> None:
        self.secret = secret
        """Hand it on with the name, to a pipeline that is to borrow the devices."""
        self._lab, self._agents = lab, grant.agents
        self.info = grant.lease
        self.fence = grant.lease.fence
        self._renewing = asyncio.create_task(self._renew_until_lost())

    async def act(self, device: str, action: Action, action_id: str | None = None) -> Outcome:
        """Carry out the action at most once for its id. Cancelling this call stops it."""
        action_id = action_id or uuid.uuid4().hex
        question = calls.Act(
            fence=self.fence, device=device, action_id=action_id, action=action, hold=_HOLD
        )
        try:
            while (outcome := (await self._ask(calls.ACT, question, device)).outcome) is None:
                pass
        except asyncio.CancelledError:
            with suppress(LabproofError, TimeoutError):
                await asyncio.wait_for(self.cancel(device, action_id), _PARTING_TIMEOUT)
            raise
        return outcome

    async def cancel(self, device: str, action_id: str) -> Outcome | None:
        """Stop the action, or see that it never starts. Whoever awaits it gets `cancelled`."""
        question = calls.Cancel(fence=self.fence, device=device, action_id=action_id)
        return (await self._ask(calls.CANCEL, question, device)).outcome

    async def console_log(self, device: str) -> bytes:
        """What the device's console has printed since the lease began: the last 4 MiB."""
        piece = await self.read_console(device, 0, 0)
        log, end = bytearray(piece.data), piece.end
        while piece.data and (offset := piece.offset + len(piece.data)) < end:
            piece = await self.read_console(device, offset, 0)
            log += piece.data
        return bytes(log)

    async def watch_console(self, device: str) -> AsyncIterator[calls.ConsoleOutput]:
        """The console from the start of the lease, as it comes."""
        piece = await self.read_console(device, 0, 0)
        while True:
            yield piece
            capture = piece.capture
            piece = await self.read_console(device, piece.offset + len(piece.data), _HOLD)
            if piece.capture != capture:
                piece = await self.read_console(device, 0, 0)

    async def lost(self) -> str:
        """Wait until the lease is taken away, and say why."""
        return await asyncio.shield(self._renewing)

    def abandon(self) -> None:
        """Stop renewing. The devices stay held for the ttl, for a successor to take over."""
        self._renewing.cancel()

    async def release(self) -> None:
        self.abandon()
        await self._lab.release(self.fence)

    async def read_console(self, device: str, offset: int, hold: float) -> calls.ConsoleOutput:
        """A piece from `offset` on. If there is none yet, wait up to `hold` seconds for one."""
        question = calls.ReadConsole(fence=self.fence, device=device, offset=offset, hold=hold)
        return await self._ask(calls.CONSOLE, question, device)

    async def _renew_until_lost(self) -> str:
        pause = usual = min(self.info.ttl / 3, calls.USUAL_HOLD)
        while True:
            await asyncio.sleep(pause)
            try:
                await self._renew()
                pause = usual
            except DeniedError as error:
                return str(error)
            except LabproofError:
                pause = usual / 5

    async def _renew(self) -> dict[str, str]:
        question = calls.Renew(fence=self.fence)
        return (await calls.RENEW(self._lab.bus, question, timeout=_TIMEOUT, patience=0)).agents

    async def _ask(self, call: Call[Q, A], question: Q, device: str) -> A:
        if device not in self.info.devices:
            held = ", ".join(self.info.devices)
            raise DeniedError(f"the lease {self.fence.name} holds {held}, not {device}")

        async def attempt() -> A:
            if device not in self._agents:
                self._agents = await self._renew() | self._agents
            if (agent := self._agents.get(device)) is None:
                raise NoAnswerError(f"none serves {device} any more")
            try:
                return await call.at(agent)(self._lab.bus, question, timeout=_TIMEOUT, patience=0)
            except UnavailableError as error:
                # An agent that has restarted has a new address.
                self._agents.pop(device, None)
                raise NoAnswerError(str(error)) from None

        try:
            return await patiently(attempt, self._lab.patience)
        except NoAnswerError as error:
            raise _no_agent(error) from None


def _no_agent(error: NoAnswerError) -> NoAnswerError:
    return NoAnswerError(
        f"no landscape-agent answers ({error}); start one with labproof serve landscape-agent, "
        "or labproof up --landscape FILE"
    )
