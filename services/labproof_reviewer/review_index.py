"""Finds stored reviews by parts of names, without reading the reviews themselves."""

from labproof.events.origin import Origin, matches
from labproof.events.review import Devices, ListReviews, StoredReview
from labproof.messages import Message
from labproof.ports import Put, Store
from labproof.tables import Table

MOST_SEARCHED = 20_000
"""One call looks at so many reviews, and then says where the next can go on."""
_BATCH = 500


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


async def search(store: Store, question: ListReviews) -> tuple[list[str], str | None]:
    """The ids of a page of reviews, the newest first, and the key to go on from."""
    found: list[str] = []
    after = question.after
    for _ in range(MOST_SEARCHED // _BATCH):
        batch = await INDEX.page(store, after=after, limit=_BATCH, reverse=True)
        found += (key for key, entry in batch if _is_wanted(entry, question))
        if len(found) > question.limit:
            return found[: question.limit], found[question.limit - 1]
        if len(batch) < _BATCH:
            return found, None
        after = batch[-1][0]
    return found, after


def _is_wanted(entry: Entry, question: ListReviews) -> bool:
    has_verdict = question.verdict in (None, entry.verdict)
    return has_verdict and matches(question.search, entry.origin, entry.names)
