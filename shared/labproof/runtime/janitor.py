"""Forgets what has outlived its use."""

from collections.abc import Callable

from labproof.ids import now_ms
from labproof.ports import Store
from labproof.runtime.ledger import DEAD_LETTERS, FINISHED
from labproof.runtime.policy import KEEP_SECONDS
from labproof.runtime.presence import REPLICAS
from labproof.tables import M, Table

CHECK_SECONDS = 10
_TIDY_SECONDS = 3600
_KEEP_SECONDS_WHEN_FULL = 600


async def tidy_if_due(store: Store) -> None:
    """The claims are never given up, so all the replicas together act once a period."""
    if await store.claim("janitor", _TIDY_SECONDS):
        await tidy(store, KEEP_SECONDS)
    if not await store.has_room() and await store.claim("janitor.full", CHECK_SECONDS):
        await store.collect_blobs(_KEEP_SECONDS_WHEN_FULL)


async def tidy(store: Store, keep: float) -> None:
    cutoff = now_ms() - keep * 1000

    async def expire(table: Table[M], time_of: Callable[[M], int]) -> None:
        async for key, record in table.items(store):
            if time_of(record) <= cutoff:
                await store.commit(table.delete(key))

    await expire(FINISHED, lambda marker: marker.at)
    await expire(DEAD_LETTERS, lambda buried: buried.letter.dead_lettered_at)
    await expire(REPLICAS, lambda replica: replica.seen_at)
    await store.collect_blobs(keep)
