"""The lease book in the store, and the record of actions that it fences."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from weakref import WeakValueDictionary

from labproof.errors import ConflictError, DeniedError
from labproof.events.device import Ending
from labproof.ids import now_ms
from labproof.lab import Fence, Outcome
from labproof.messages import Message
from labproof.runtime import Ports
from labproof.runtime.parts import Effect
from labproof.tables import Table
from labproof.tasks import Bell
from labproof_landscape.agent.stored_book import StoredBook
from labproof_landscape.leases import LeaseBook, LeaseRecord, NotHeldError, stale

REMEMBERED_MS = 3600 * 1000
_BATCH = 500
_EDITS_AT_ONCE = 500
_LOOKUPS_AT_ONCE = 16


class _Ended(Message):
    epoch: int
    ending: Ending
    at: int


class Intent(Message):
    """Written before an action starts, so that no agent starts it again."""

    agent: str
    outcome: Outcome | None = None


_ENDED = Table("lab.ended", _Ended)
_INTENTS = Table("lab.actions", Intent)


@dataclass(eq=False)
class _Edit:
    apply: Callable[[LeaseBook], object]
    also: Sequence[Effect]
    error: Exception | None = None
    settled: asyncio.Event = field(default_factory=asyncio.Event)


class LeaseStore:
    """Every write expects the book's revision, so it is void if a lease changed meanwhile."""

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._stored = StoredBook(ports.store)
        self._lock = asyncio.Lock()
        self._pending: dict[_Edit, None] = {}
        self._writer: asyncio.Task[None] | None = None
        self._lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._bells: WeakValueDictionary[str, Bell] = WeakValueDictionary()
        self.changed = Bell()
        self.book = LeaseBook()
        self._names_on: dict[str, list[str]] = {}
        self.disturbed: set[str] = set()
        """The devices whose leases have changed. Whoever follows them empties it."""

    def holders(self, device: str) -> list[LeaseRecord]:
        """The leases on a device, the outermost first."""
        return [self.book.entries[name] for name in self._names_on.get(device, ())]

    async def refresh(self) -> None:
        async with self._lock:
            await self._load()

    async def change(self, edit: Callable[[LeaseBook], object], *also: Effect) -> None:
        """Apply an edit to the latest book, and announce what came of it.

        Edits that pile up during one commit share the next, so a busy agent catches up.
        """
        self._pending[mine := _Edit(edit, also)] = None
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        try:
            await mine.settled.wait()
        finally:
            self._pending.pop(mine, None)
            if self._writer and not self._pending:
                self._writer.cancel()
                self._writer = None
        if mine.error:
            raise mine.error

    async def wait_for_news(self, name: str, seconds: float) -> None:
        """Wait until that lease is granted, taken over or ended, or the time is up."""
        bell = self._bells.setdefault(name, Bell())
        await bell.wait(seconds)

    async def reopen(self, fence: Fence) -> Effect:
        """Refuse an epoch below that of an ended lease; else, what makes the name live again."""
        async with self._lookups:  # A crowd must leave the store's connections to the writer.
            ended = await _ENDED.get(self._ports.store, fence.name)
        if ended and fence.epoch < ended.epoch:
            raise stale(fence, ended.epoch)
        return _ENDED.delete(fence.name)

    async def check(self, fence: Fence, device: str | None = None) -> LeaseRecord:
        """The lease, or why it is refused. A refusal never rests on an old copy of the book."""
        with suppress(DeniedError):
            return self.book.check(fence, device)
        await self.refresh()
        try:
            return self.book.check(fence, device)
        except NotHeldError:
            if (ended := await _ENDED.get(self._ports.store, fence.name)) is None:
                raise
        how = "has expired" if ended.ending == "expired" else f"was {ended.ending}"
        raise DeniedError(f"the lease {fence.name} {how}")

    async def record_intent(self, fence: Fence, device: str, key: str) -> Intent | None:
        """Record an action under the fence. If it is on record already, give that record."""
        intent = Intent(agent=self._ports.replica)
        while True:
            await self.check(fence, device)
            with suppress(ConflictError):
                record = _INTENTS.absent(key), _INTENTS.put(key, intent)
                await self._ports.commit(self._stored.unchanged, *record)
                return None
            await self.refresh()
            await self.check(fence, device)
            if earlier := await _INTENTS.get(self._ports.store, key):
                return earlier

    async def save_outcome(self, key: str, outcome: Outcome) -> None:
        """Leave an outcome for the next agent to deliver."""
        intent = Intent(agent=self._ports.replica, outcome=outcome)
        await self._ports.commit(_INTENTS.put(key, intent))

    async def prune(self) -> None:
        store = self._ports.store
        async for name, ended in _ENDED.items(store):
            if now_ms() - ended.at < REMEMBERED_MS or name in self.book.entries:
                continue
            while old := await store.scan(_INTENTS.name, prefix=f"{name}/", limit=_BATCH):
                await self._ports.commit(*(_INTENTS.delete(record.key) for record in old))
            await self._ports.commit(_ENDED.delete(name))

    async def _write(self) -> None:
        while self._pending:
            try:
                async with self._lock:
                    edits = await self._commit_pending()
            except ConflictError:
                continue
            except Exception as error:
                for edit in (edits := list(self._pending)):
                    edit.error = error
            for edit in edits:
                self._pending.pop(edit, None)
                edit.settled.set()

    async def _commit_pending(self) -> list[_Edit]:
        await self._load()
        edits = list(islice(self._pending, _EDITS_AT_ONCE))
        book, effects = self.book, list[Effect]()
        changed: dict[str, None] = {}
        ended: set[str] = set()
        for count, edit in enumerate(edits):
            try:
                edit.error = None
                edit.apply(draft := book.draft())
            except Exception as error:
                edit.error = error
                continue
            if not ended.isdisjoint(draft.changed):
                del edits[count:]  # A commit says one thing of each name: this one is back.
                break
            if draft.changed:
                book, effects = draft, [*effects, *edit.also, *_effects(draft)]
                changed |= draft.changed
                ended.update(entry.name for entry, _ in draft.ended)
        if changed:
            await self._ports.commit(*self._stored.put(book, changed), *effects)
            await self._load()
        return edits

    async def _load(self) -> None:
        if (book := await self._stored.get_if_changed(self.book)) is None:
            return
        before, self.book = self.book.entries, book
        for name in book.changed:
            old, new = before.get(name), book.entries.get(name)
            if not (old and new) or _standing(old) != _standing(new):
                self._move(name, old.devices if old else (), new.devices if new else ())
                if bell := self._bells.get(name):
                    bell.ring()
        if self.disturbed:
            self.changed.ring()

    def _move(self, lease: str, held: Collection[str], holds: Collection[str]) -> None:
        for device in set(held).difference(holds):
            self._names_on[device].remove(lease)
        for device in set(holds).difference(held):
            self._names_on.setdefault(device, []).append(lease)
        self.disturbed.update(held, holds)


def _standing(entry: LeaseRecord) -> tuple[object, ...]:
    """All that a device's session goes by. A renewal leaves it as it is."""
    return entry.epoch, entry.via, entry.capture, entry.picks


def _effects(book: LeaseBook) -> list[Effect]:
    endings = (
        _ENDED.put(entry.name, _Ended(epoch=entry.epoch, ending=ending, at=now_ms()))
        for entry, ending in book.ended
    )
    return [*endings, *book.events]
