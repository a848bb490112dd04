"""Finds stored reviews by parts of names, without reading the reviews themselves."""

import asyncio
from collections.abc import Iterator, Mapping

from labproof.events.origin import Origin, matches
from labproof.events.review import Devices, ListReviews, StoredReview
from labproof.messages import Message
from labproof.ports import Put, Store
from labproof.tables import Table

_NEWEST = 100


class Entry(Message):
    verdict: str
    origin: Origin | None
    names: str
    """The title and the devices, a line each."""


INDEX = Table("reviews.index", Entry)


def indexed(stored: StoredReview, devices: bytes) -> Put:
    review, touched = stored.review, Devices.model_validate_json(devices).devices
    names = [review.title, *(n for d in touched for n in (d.qualified_name, d.previous_name) if n)]
    entry = Entry(verdict=review.summary.verdict, origin=stored.origin, names="\n".join(names))
    return INDEX.put(review.review_id, entry)


class ReviewIndex:
    """A replica's copy of the index. An entry never changes, so a search reads only the newest."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries: dict[str, Entry] = {}
        self._reading = asyncio.Lock()

    async def search(self, question: ListReviews) -> Iterator[str]:
        """The ids of the reviews that match, the newest first."""
        entries = await self.entries()
        older = (key for key in entries if not question.after or key < question.after)
        return (key for key in sorted(older, reverse=True) if _is_wanted(entries[key], question))

    async def entries(self) -> Mapping[str, Entry]:
        async with self._reading:
            count = await self._store.count(INDEX.name)
            newest = await INDEX.page(self._store, limit=_NEWEST, reverse=True)
            self._entries = self._entries | dict(newest)
            # Reviews have been forgotten, or more were added than were just read.
            if len(self._entries) != count:
                self._entries = {key: entry async for key, entry in INDEX.items(self._store)}
            return self._entries


def _is_wanted(entry: Entry, question: ListReviews) -> bool:
    has_verdict = question.verdict in (None, entry.verdict)
    return has_verdict and matches(question.search, entry.origin, entry.names)
