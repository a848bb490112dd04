"""Following events from a named cursor, which outlives its subscriber."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import NoReturn, Self

from labproof import admin
from labproof.admin import Cursor
from labproof.errors import InputError, LabproofError
from labproof.events import Envelope, Filter
from labproof.ids import now_ms
from labproof.ports import Gap, UserBus
from labproof.tasks import background

log = logging.getLogger(__name__)

_LAST_SAVE_SECONDS = 3
_REMEMBERED_KEYS = 100_000


def behind_retention(cursor_id: str, gap: Gap) -> InputError:
    return InputError(
        f"WB-003 CURSOR_BEHIND_TTL_WINDOW: {gap.reason}; to go on without them, run "
        f"`labproof events replay --cursor-id {cursor_id} --from-event-id {gap.after + 1}`"
    )


class Subscription:
    """An event counts as read once the next is asked for, so each is given at least once."""

    def __init__(self, bus: UserBus, cursor: Cursor, *, strict: bool = True) -> None:
        """If `strict`, events lost to retention are an `InputError`, and otherwise a warning."""
        self._strict = strict
        self._bus, self._cursor, self._wanted = bus, cursor, Filter.parse(cursor.filter)
        self._moved = asyncio.Event()
        # When the stream is lost, services announce their recent events again.
        self._given: deque[str] = deque(maxlen=_REMEMBERED_KEYS)
        self._given_before_loss: frozenset[str] = frozenset()

    @asynccontextmanager
    async def saved(self) -> AsyncIterator[Self]:
        """Keep the stored cursor up to date for as long as the block lasts."""
        try:
            async with background(self._keep_saving()):
                yield self
        finally:
            with suppress(LabproofError):
                await admin.SAVE_CURSOR(
                    self._bus, self._cursor, timeout=_LAST_SAVE_SECONDS, patience=0
                )

    async def events(self, limit: int | None = None) -> AsyncIterator[Envelope]:
        # Unfiltered, so that the cursor moves past unwanted events before they expire.
        items = self._bus.follow(Filter(), self._cursor.last_event_id, self._cursor.stream)
        given = 0
        async with aclosing(items):
            while given != limit:
                if isinstance(item := await anext(items), Gap):
                    self._cross(item)
                    continue
                if self._is_due(item):
                    given += 1
                    if item.idempotency_key:
                        self._given.append(item.idempotency_key)
                    yield item
                self._move(last_event_id=item.event_id)

    def _is_due(self, event: Envelope) -> bool:
        is_live = event.expires_at is None or event.expires_at >= now_ms()
        is_new = event.idempotency_key not in self._given_before_loss
        return self._wanted.matches(event) and is_live and is_new

    def _cross(self, gap: Gap) -> None:
        expired = gap.stream == self._cursor.stream and gap.after > self._cursor.last_event_id
        if expired and self._strict:
            raise behind_retention(self._cursor.cursor_id, gap)
        log.warning("%s; going on from event %d", gap.reason, gap.after + 1)
        self._given_before_loss = frozenset(self._given)
        self._move(stream=gap.stream, last_event_id=gap.after)

    def _move(self, **position: object) -> None:
        self._cursor = self._cursor.model_copy(update=position)
        self._moved.set()

    async def _keep_saving(self) -> NoReturn:
        while True:
            await self._moved.wait()
            self._moved.clear()
            try:
                await admin.SAVE_CURSOR(self._bus, self._cursor)
            except LabproofError as error:
                log.warning("the cursor is not saved: %s", error)
                self._moved.set()
                await asyncio.sleep(1)
