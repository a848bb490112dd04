"""Campaigns in the store."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

from labproof.callers import Caller
from labproof.errors import ConflictError, NotFoundError
from labproof.events.fuzz import Ending
from labproof.ids import now_ms
from labproof.messages import Message
from labproof.ports import WORK_PREFIX, Delete, Put
from labproof.runtime.parts import Effect, Ports
from labproof.tables import Table
from labproof_fuzzer.campaign.feedback import Schedules, States
from labproof_fuzzer.campaign.state import CampaignState

M = TypeVar("M", bound=Message)

_PAGE = 200
_KEEP_MS = 30 * 24 * 3600 * 1000


class Pointer(Message):
    campaign_id: str


CAMPAIGNS = Table("fuzz.campaigns", CampaignState)
BY_TIME = Table("fuzz.by-time", Pointer)
RUNNING = Table(f"{WORK_PREFIX}fuzz.running", Pointer)
"""Private to an embedded process, which so never takes up another's campaign."""
COVERAGE = Table("fuzz.coverage", States)
CORPUS = Table("fuzz.corpus", Schedules)

Edit = Callable[[CampaignState], Awaitable[list[Effect] | None]]
"""Changes a campaign's state, and gives what to commit with it, or None to commit nothing."""


def time_key(state: CampaignState) -> str:
    return f"{state.campaign.requested_at:015d}-{state.id}"


def merge_key(campaign_id: str, merge: int) -> str:
    return f"{campaign_id}/{merge:010d}"


def save(state: CampaignState) -> Put:
    findings = [*state.findings.values(), *(d for lease in state.leases for d in lease.drafts)]
    blobs = [blob for f in findings for blob in (f.trace, f.account, f.diagram)]
    return CAMPAIGNS.put(state.id, state, blobs)


class CampaignStore:
    def __init__(self, ports: Ports) -> None:
        self.ports, self._store = ports, ports.store
        self._lock = asyncio.Lock()  # Spares this replica's own workers their conflicts.

    async def get(self, campaign_id: str) -> CampaignState:
        return _found(await CAMPAIGNS.get(self._store, campaign_id), campaign_id)

    async def edit(self, campaign_id: str, edit: Edit) -> CampaignState:
        """Apply an edit to the state as it is, again if another replica got in between."""
        async with self._lock:
            while True:
                state, unchanged = await CAMPAIGNS.watch(self._store, campaign_id)
                state = _found(state, campaign_id)
                cause = state.requests[-1]
                if (effects := await edit(state)) is None:
                    return state
                try:
                    await self.ports.commit(unchanged, save(state), *effects, cause=cause)
                    return state
                except ConflictError:
                    await asyncio.sleep(random.uniform(0, 0.02))

    async def stop(
        self, campaign_id: str, status: Ending, reason: str | None = None
    ) -> CampaignState:
        async def stop_if_running(state: CampaignState) -> list[Effect] | None:
            return list(self.ending(state, status, reason)) if state.running else None

        return await self.edit(campaign_id, stop_if_running)

    async def cancel(self, campaign_id: str, caller: Caller) -> CampaignState:
        async def cancel_if_running(state: CampaignState) -> list[Effect] | None:
            if not state.running:
                return None
            caller.require_owner(state.campaign.requested_by, f"the campaign {campaign_id}")
            state.note_cancel(str(caller))
            return list(self.ending(state, "cancelled"))

        return await self.edit(campaign_id, cancel_if_running)

    async def clean_up(self, campaign_id: str) -> None:
        """Tidy up after a campaign. If another embedded process ended it, tell ours too."""

        async def tell(state: CampaignState) -> list[Effect] | None:
            status = state.campaign.status
            if status == "running" or await RUNNING.get(self._store, time_key(state)) is None:
                return None
            return list(self.ending(state, status, state.campaign.reason))

        if (await self.edit(campaign_id, tell)).campaign.status == "completed":
            await self._forget_search(campaign_id)

    def ending(
        self, state: CampaignState, status: Ending, reason: str | None = None
    ) -> Iterator[Effect]:
        yield from map(state.violated, state.adopt_drafts())
        state.end(status, reason)
        yield RUNNING.delete(time_key(state))
        yield from (self.ports.envelope(state.finished(), asker) for asker in state.requests)
        if status == "completed":
            yield from (CORPUS.delete(merge_key(state.id, merge)) for merge, _ in state.corpus)

    async def feedback(self, table: Table[M], state: CampaignState, after: int) -> AsyncIterator[M]:
        """What the merges after that one, and up to the campaign's last, put in a table."""
        cursor, last = merge_key(state.id, after), merge_key(state.id, state.merges)
        while cursor < last:
            page = await table.page(self._store, prefix=f"{state.id}/", after=cursor, limit=_PAGE)
            for cursor, entry in page:
                if cursor <= last:
                    yield entry
            if len(page) < _PAGE:
                return

    async def _forget_search(self, campaign_id: str) -> None:
        for table in (COVERAGE.name, CORPUS.name):
            while page := await self._store.scan(table, prefix=f"{campaign_id}/", limit=_PAGE):
                await self._store.commit(*(Delete(table, record.key) for record in page))

    async def forget_old(self) -> None:
        async for key, pointer in BY_TIME.items(self._store):
            state, unchanged = await CAMPAIGNS.watch(self._store, pointer.campaign_id)
            if state is None or state.campaign.requested_at > now_ms() - _KEEP_MS:
                return
            if await RUNNING.get(self._store, key) is None:
                await self._forget_search(state.id)
                await self._store.commit(unchanged, CAMPAIGNS.delete(state.id), BY_TIME.delete(key))


def _found(state: CampaignState | None, campaign_id: str) -> CampaignState:
    if state is None:
        raise NotFoundError(f"no campaign has the id {campaign_id!r}; see `labproof fuzz list`")
    return state
