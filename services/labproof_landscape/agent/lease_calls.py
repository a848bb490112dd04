"""The calls that any agent answers for the whole lab: its devices and its leases."""

import asyncio
import time

from labproof import roles
from labproof.callers import Caller
from labproof.errors import DeniedError, NotFoundError
from labproof.formats.suggest import did_you_mean
from labproof.ids import now_ms
from labproof.lab import DeviceInfo, Fence, LeaseRequest, calls
from labproof.messages import Nothing
from labproof.runtime import Ports
from labproof_landscape.agent.directory import DeviceDirectory
from labproof_landscape.agent.lease_store import LeaseStore
from labproof_landscape.leases import LeaseBook, LeaseRecord, NotHeldError

_DISCONNECTED_SECONDS = 4
_GRACE_SECONDS = 8


class LeaseCalls:
    def __init__(self, ports: Ports, lease_store: LeaseStore, directory: DeviceDirectory) -> None:
        self._ports, self._leases, self._directory = ports, lease_store, directory
        self._connected_since = self._last_contact = time.monotonic()
        self._acquiring: dict[bytes, asyncio.Task[calls.Grant]] = {}

    async def devices(self, page: calls.DevicePage) -> calls.Devices:
        await self._directory.refresh()
        await self._leases.refresh()
        known = self._directory.devices
        names = known if page.names is None else [name for name in page.names if name in known]
        devices = [known[name] for name in names]
        shown = [self._with_lease(d) for d in devices[page.offset : page.offset + page.limit]]
        return calls.Devices(devices=shown, total=len(devices))

    async def leases(self, page: calls.Page) -> calls.Leases:
        await self._leases.refresh()
        book = self._leases.book
        shown = list(book.entries.values())[page.offset : page.offset + page.limit]
        return calls.Leases(leases=list(map(book.describe, shown)), total=len(book.entries))

    async def acquire(self, request: LeaseRequest, caller: Caller) -> calls.Grant:
        if caller.role not in roles.SERVICES:
            request = request.model_copy(update={"requested_by": caller.name})
        # A client that tires of waiting asks again, which must not add to a busy agent's work.
        if (key := request.encode()) not in self._acquiring:
            self._acquiring[key] = task = asyncio.create_task(self._acquire(request))
            task.add_done_callback(lambda _: self._acquiring.pop(key))
        return await self._acquiring[key]

    async def _acquire(self, request: LeaseRequest) -> calls.Grant:
        fence = Fence(name=request.name, epoch=request.epoch)
        await self._directory.refresh()
        devices = list(self._directory.devices.values())

        def edit(book: LeaseBook) -> None:
            book.acquire(request, devices, now_ms(), self._ports.replica)
            entry = book.entries[request.name]
            self._directory.check_unambiguous([*sorted(entry.candidates), *entry.devices])

        await self._leases.change(edit, await self._leases.reopen(fence))
        return await self._grant(fence)

    async def renew(self, question: calls.Renew) -> calls.Grant:
        fence, deadline = question.fence, time.monotonic() + question.hold

        def edit(book: LeaseBook) -> None:
            book.renew(fence, now_ms(), self._ports.replica, question.hold)

        try:
            await self._leases.change(edit)
        except NotHeldError:
            await self._leases.check(fence)
        while (await self._leases.check(fence)).needs and (left := deadline - time.monotonic()) > 0:
            await self._leases.wait_for_news(fence.name, left)
        if (await self._leases.check(fence)).picks:
            await self._directory.refresh()
        return await self._grant(fence)

    async def release(self, fence: Fence, caller: Caller) -> Nothing:
        """A lease that has ended or passed to another is left as it is."""

        def edit(book: LeaseBook) -> None:
            try:
                book.check(fence)
            except DeniedError:
                return
            book.end(fence.name, "released", now_ms(), str(caller))

        await self._leases.change(edit)
        return Nothing()

    async def revoke(self, question: calls.Revoke, caller: Caller) -> Nothing:
        def edit(book: LeaseBook) -> None:
            if question.name not in book.entries:
                hint = did_you_mean(question.name, book.entries) or "; see labproof lab lease"
                raise NotFoundError(f"no lease is named {question.name!r}{hint}")
            book.end(question.name, "revoked", now_ms(), str(caller))

        await self._leases.change(edit)
        return Nothing()

    async def check_loan(self, loan: calls.Loan) -> Nothing:
        await self._leases.refresh()
        self._leases.book.check_loan(loan)
        return Nothing()

    async def check_bus(self) -> None:
        """Prove that a renewal could get through, by asking a question over the bus."""
        await calls.LEASES(self._ports.bus, calls.Page(limit=1), timeout=2, patience=0)
        if time.monotonic() - self._last_contact > _DISCONNECTED_SECONDS:
            self._connected_since = time.monotonic()
        self._last_contact = time.monotonic()

    async def expire(self) -> None:
        """End the leases whose holders are silent, unless it is we who could not hear."""

        def edit(book: LeaseBook) -> None:
            for name in self._lapsed(book):
                book.end(name, "expired", now_ms())

        if self._lapsed(self._leases.book):
            await self._leases.change(edit)

    def _could_hear(self, entry: LeaseRecord) -> bool:
        if entry.via not in self._directory.known:
            return True  # Its holder is on another process's embedded bus, which has no outages.
        now = time.monotonic()
        connected = now - self._last_contact < _DISCONNECTED_SECONDS
        return connected and now - self._connected_since > min(entry.ttl, _GRACE_SECONDS)

    def _lapsed(self, book: LeaseBook) -> list[str]:
        now = now_ms()
        lapsed = [e for e in book.entries.values() if e.expires_at < now and self._could_hear(e)]
        # Those that wait go first, or they would be granted what the others leave.
        return [entry.name for entry in sorted(lapsed, key=lambda entry: not entry.needs)]

    async def _grant(self, fence: Fence) -> calls.Grant:
        entry, known = await self._leases.check(fence), self._directory.devices
        agents = {name: known[name].agent for name in entry.devices if name in known}
        book = self._leases.book
        return calls.Grant(lease=book.describe(entry), agents=agents, slack=book.slack(entry))

    def _with_lease(self, device: DeviceInfo) -> DeviceInfo:
        if not (leases := self._leases.holders(device.name)):
            return device
        return device.model_copy(update={"lease": leases[0].name, "holder": leases[0].title})
