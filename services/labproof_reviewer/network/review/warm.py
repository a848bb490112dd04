"""Reviews one change after another, reusing what the earlier ones worked out."""

import gc
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

import msgspec

from labproof.events.review import MAX_REMARKS, ReviewCompleted, ReviewOptions, Summary
from labproof.ids import digest_of
from labproof_network.inventory import FileTree, ParseCache, collector_paused
from labproof_reviewer.network.review.describing import details_of
from labproof_reviewer.network.review.details import Drawing
from labproof_reviewer.network.review.devices import touched_devices
from labproof_reviewer.network.review.documents import Documents
from labproof_reviewer.network.review.drawings import page_drawing, small_drawing
from labproof_reviewer.network.review.engine import Snapshot, review
from labproof_reviewer.network.review.settings import Settings

REVIEWS_PER_COLLECTION = 24
_SIDES_KEPT = 3


class Answer(NamedTuple):
    completed: ReviewCompleted
    details: str
    blobs: dict[str, bytes]
    """By their digests, the documents that the other two name."""


class WarmReviewer:
    """Keeps each parsed file, and the last few sides whole: most changes share their base."""

    def __init__(self) -> None:
        self._files = ParseCache()
        self._sides: deque[Snapshot] = deque()
        self._turn = threading.Lock()
        self._reviews = count(1)

    def answer(
        self, review_id: str, base: FileTree | None, head: FileTree, options: ReviewOptions
    ) -> Answer:
        settings = Settings(**options.model_dump())
        blobs: dict[str, bytes] = {}

        def keep(document: str) -> str:
            data = document.encode()
            blobs[digest := digest_of(data)] = data
            return digest

        with self._turn, self._collecting_rarely():
            sides = self._side(base) if base else None, self._side(head)
            result = review(*sides, settings, with_paths=True)
            documents = Documents(result)
            plan, drawing = documents.plan(), small_drawing(result, documents)
            completed = ReviewCompleted(
                review_id=review_id,
                title=settings.heading,
                summary=Summary.model_validate(result.summary),
                weakened=tuple(result.weakened[:MAX_REMARKS]),
                more_weakened=len(result.weakened[MAX_REMARKS:]),
                comment=keep(documents.comment()),
                sarif=keep(documents.sarif()),
                new_findings=keep(documents.sarif(only_new=True)),
                plan=plan and keep(plan),
                drawing=drawing and keep(drawing),
                devices=keep(touched_devices(result).model_dump_json()),
            )
            page = page_drawing(result, documents)
            changes = documents.plan_document["changes"] if documents.plan_document else ()
            details = details_of(result, changes, page and Drawing(keep(page[0]), *page[1:]))
        return Answer(completed, keep(msgspec.json.encode(details).decode()), blobs)

    @contextmanager
    def _collecting_rarely(self) -> Iterator[None]:
        """Left to itself, the collector walks every kept side again and again, finding nothing.

        What is large is released as it falls out of use, so little waits for a collection.
        """
        with collector_paused():
            try:
                yield
            finally:
                if next(self._reviews) % REVIEWS_PER_COLLECTION == 0:
                    gc.unfreeze()
                    gc.collect()
                gc.freeze()

    def _side(self, tree: FileTree) -> Snapshot:
        side = next((side for side in self._sides if side.inventory.tree.ids == tree.ids), None)
        if side is None:
            side = Snapshot(tree, self._files)
        else:
            self._sides.remove(side)
        self._sides.append(side)
        if len(self._sides) > _SIDES_KEPT:
            self._sides.popleft().release()
        return side
