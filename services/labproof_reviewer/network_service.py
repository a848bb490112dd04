"""Answers requests to review a change to the network, and serves the reviews that it keeps."""

import asyncio
from collections.abc import Sequence
from itertools import islice

import msgspec

from labproof.callers import Caller
from labproof.errors import NotFoundError
from labproof.events.review import (
    LIST_REVIEWS,
    REVIEW_DETAILS,
    SHOW_REVIEW,
    ListReviews,
    ReviewDetails,
    ReviewPage,
    ReviewRequested,
    ShowReview,
    StoredReview,
)
from labproof.ids import new_id, now_ms
from labproof.ports import Blobs, PutBlob, Store
from labproof.runtime import Endpoint, Every, Job, Part, Ports, Worker
from labproof.tables import Table
from labproof.trees import Tree
from labproof_network.inventory import FileTree
from labproof_reviewer.network.review.recovering import recovered_details
from labproof_reviewer.network.review.warm import WarmReviewer
from labproof_reviewer.review_index import INDEX, ReviewIndex, indexed

REVIEWS = Table("reviews", StoredReview)
KEEP_MS = 90 * 24 * 3600 * 1000
"""As long as a gate, whose report quotes its review."""
_TIDY_SECONDS = 3600
_INDEX_SECONDS = 60


def parts(ports: Ports, *, concurrency: int = 2) -> list[Part]:
    reviewer, index = WarmReviewer(), ReviewIndex(ports.store)

    async def review(job: Job[ReviewRequested]) -> None:
        request = job.payload
        base = await _file_tree(request.base, ports.store) if request.base else None
        head = await _file_tree(request.head, ports.store)
        completed, details, blobs = await asyncio.to_thread(
            reviewer.answer, new_id(), base, head, request.options
        )
        stored = StoredReview(
            completed_at=now_ms(),
            correlation_id=job.event.correlation_id,
            review=completed,
            origin=request.origin,
            gate_id=request.for_gate,
            details=details,
        )
        record = REVIEWS.put(completed.review_id, stored, list(blobs))
        entry = indexed(stored, blobs[completed.devices])
        await job.finish(*map(PutBlob, blobs.values()), record, entry, completed)

    async def list_reviews(question: ListReviews, caller: Caller) -> ReviewPage:
        if question.search.strip() or question.verdict:
            return await _search(ports.store, index, question)
        return await _newest(ports.store, question)

    async def show_review(question: ShowReview, caller: Caller) -> StoredReview:
        if (stored := await REVIEWS.get(ports.store, question.review_id)) is None:
            raise NotFoundError(f"there is no review {question.review_id}")
        return stored

    async def review_details(question: ShowReview, caller: Caller) -> ReviewDetails:
        stored = await show_review(question, caller)
        if stored.details:
            return ReviewDetails(digest=stored.details)
        details = await recovered_details(stored.review, ports.store)
        [digest] = await ports.store.put_blobs([msgspec.json.encode(details)])
        return ReviewDetails(digest=digest)

    return [
        Worker(ReviewRequested, review, concurrency),
        Endpoint(LIST_REVIEWS, list_reviews),
        Endpoint(SHOW_REVIEW, show_review),
        Endpoint(REVIEW_DETAILS, review_details),
        Every(_INDEX_SECONDS, lambda: _index_earlier(ports.store, index)),
        Every(_TIDY_SECONDS, lambda: _forget_old(ports.store)),
    ]


async def _newest(store: Store, question: ListReviews) -> ReviewPage:
    found = await REVIEWS.page(store, after=question.after, limit=question.limit + 1, reverse=True)
    page = found[: question.limit]
    more = len(found) > len(page)
    return ReviewPage(reviews=tuple(r for _, r in page), next=page[-1][0] if more else None)


async def _search(store: Store, index: ReviewIndex, question: ListReviews) -> ReviewPage:
    unsearched = await _count_unindexed(store)
    ids = list(islice(await index.search(question), question.limit + 1))
    page = ids[: question.limit]
    found = await asyncio.gather(*(REVIEWS.get(store, review_id) for review_id in page))
    last = page[-1] if len(ids) > len(page) else None
    return ReviewPage(reviews=tuple(filter(None, found)), next=last, unsearched=unsearched)


async def _count_unindexed(store: Store) -> int:
    return max(0, await store.count(REVIEWS.name) - await store.count(INDEX.name))


async def _index_earlier(store: Store, index: ReviewIndex) -> None:
    """An earlier release kept no index. This also has the copy ready before anybody searches."""
    known = await index.entries()
    if not await _count_unindexed(store):
        return
    async for review_id, stored in REVIEWS.items(store):
        if review_id not in known and stored.completed_at > now_ms() - KEEP_MS:
            [devices] = await store.get_blobs([stored.review.devices])
            await store.commit(indexed(stored, devices))


async def _forget_old(store: Store) -> None:
    async for review_id, stored in REVIEWS.items(store):
        if stored.completed_at > now_ms() - KEEP_MS:
            return
        await store.commit(REVIEWS.delete(review_id), INDEX.delete(review_id))


async def _file_tree(tree: Tree, blobs: Blobs) -> FileTree:
    """The reviewing thread fetches through this only the files that it has not parsed yet."""
    digests, loop = await tree.digests(blobs), asyncio.get_running_loop()

    def read(paths: Sequence[str]) -> list[bytes]:
        reading = tree.read(blobs, {path: digests[path] for path in paths})
        content = asyncio.run_coroutine_threadsafe(reading, loop).result()
        return [content[path] for path in paths]

    return FileTree(digests, read)
