"""Campaigns in the store."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

from labproof.errors import ConflictError, NotFoundError
from labproof.events.fuzz import Ending
from labproof.ids import now_ms
from labproof.messages import Message
from labproof.ports import WORK_PREFIX, Delete, Put
from labproof.runtime.parts import Effect, Ports
from labproof.tables import Table
from labproof_fuzzer.campaign.ledger import Ledger
from labproof_fuzzer.campaign.lessons import Schedules, States

M = TypeVar("M", bound=Message)

_PAGE = 200
_KEEP_MS = 30 * 24 * 3600 * 1000


class Pointer(Message):
    campaign_id: str


LEDGERS = Table("fuzz.campaigns", Ledger)
BY_TIME = Table("fuzz.by-time", Pointer)
RUNNING = Table(f"{WORK_PREFIX}fuzz.running", Pointer)
"""Private to an embedded process, which so never takes up another's campaign."""
COVERAGE = Table("fuzz.coverage", States)
CORPUS = Table("fuzz.corpus", Schedules)

Edit = Callable[[Ledger], Awaitable[list[Effect] | None]]
"""Changes a ledger, and gives what is to be committed with it; or None to commit nothing."""


def time_key(ledger: Ledger) -> str:
    return f"{ledger.campaign.requested_at:015d}-{ledger.id}"


def merge_key(campaign_id: str, merge: int) -> str:
    return f"{campaign_id}/{merge:010d}"


def save(ledger: Ledger) -> Put:
    blobs = [blob for f in ledger.findings.values() for blob in (f.trace, f.account, f.diagram)]
    return LEDGERS.put(ledger.id, ledger, blobs)


class Records:
    def __init__(self, ports: Ports) -> None:
        self.ports, self._store = ports, ports.store
        self._turn = asyncio.Lock()  # Spares this replica's own workers their conflicts.

    async def get(self, campaign_id: str) -> Ledger:
        return _found(await LEDGERS.get(self._store, campaign_id), campaign_id)

    async def edit(self, campaign_id: str, edit: Edit) -> Ledger:
        """Apply an edit to the ledger as it is, again if another replica got in between."""
        async with self._turn:
            while True:
                ledger, unchanged = await LEDGERS.watch(self._store, campaign_id)
                ledger = _found(ledger, campaign_id)
                cause = ledger.requests[-1]
                if (effects := await edit(ledger)) is None:
                    return ledger
                try:
                    await self.ports.commit(unchanged, save(ledger), *effects, cause=cause)
                    return ledger
                except ConflictError:
                    await asyncio.sleep(random.uniform(0, 0.02))

    async def stop(self, campaign_id: str, status: Ending, reason: str | None = None) -> Ledger:
        async def stop_if_running(ledger: Ledger) -> list[Effect] | None:
            return list(self.ending(ledger, status, reason)) if ledger.running else None

        return await self.edit(campaign_id, stop_if_running)

    async def wind_up(self, campaign_id: str) -> None:
        """Tidy up after a campaign. If another embedded process ended it, tell ours too."""

        async def tell(ledger: Ledger) -> list[Effect] | None:
            status = ledger.campaign.status
            if status == "running" or await RUNNING.get(self._store, time_key(ledger)) is None:
                return None
            return list(self.ending(ledger, status, ledger.campaign.reason))

        if (await self.edit(campaign_id, tell)).campaign.status == "completed":
            await self._forget_search(campaign_id)

    def ending(self, ledger: Ledger, status: Ending, reason: str | None = None) -> Iterator[Effect]:
        ledger.end(status, reason)
        yield RUNNING.delete(time_key(ledger))
        yield from (self.ports.envelope(ledger.finished(), asker) for asker in ledger.requests)
        if status == "completed":
            yield from (CORPUS.delete(merge_key(ledger.id, merge)) for merge, _ in ledger.corpus)

    async def lessons(self, table: Table[M], ledger: Ledger, after: int) -> AsyncIterator[M]:
        """What the merges after that one, and up to the ledger's last, put in a table."""
        cursor, last = merge_key(ledger.id, after), merge_key(ledger.id, ledger.merges)
        while cursor < last:
            page = await table.page(self._store, prefix=f"{ledger.id}/", after=cursor, limit=_PAGE)
            for cursor, lesson in page:
                if cursor <= last:
                    yield lesson
            if len(page) < _PAGE:
                return

    async def _forget_search(self, campaign_id: str) -> None:
        for table in (COVERAGE.name, CORPUS.name):
            while page := await self._store.scan(table, prefix=f"{campaign_id}/", limit=_PAGE):
                await self._store.commit(*(Delete(table, record.key) for record in page))

    async def forget_old(self) -> None:
        async for key, pointer in BY_TIME.items(self._store):
            ledger, unchanged = await LEDGERS.watch(self._store, pointer.campaign_id)
            if ledger is None or ledger.campaign.requested_at > now_ms() - _KEEP_MS:
                return
            if await RUNNING.get(self._store, key) is None:
                await self._forget_search(ledger.id)
                await self._store.commit(unchanged, LEDGERS.delete(ledger.id), BY_TIME.delete(key))


def _found(ledger: Ledger | None, campaign_id: str) -> Ledger:
    if ledger is None:
        raise NotFoundError(f"no campaign has the id {campaign_id!r}; see `labproof fuzz list`")
    return ledger
