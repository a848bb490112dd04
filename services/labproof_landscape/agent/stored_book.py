"""The lease book in the store, written so that a change costs the same however large it is.

Every change rewrites one record, the head, whose revision fences all writes. A short book is in
the head itself. A long one is a snapshot and a journal of the changes since, and the head counts
these. Once the journal is a few times as long as the book, a new snapshot replaces both.

The device lists of large leases are in blobs. Each run of a gate borrows from the gate's lease,
and so writes the book twice, which must not cost the names of all the gate's devices each time.
"""

from collections.abc import Collection, Iterable

from pydantic import Field

from labproof.errors import LabproofError
from labproof.ids import digest_of, new_id
from labproof.messages import Digest, Message
from labproof.ports import Change, Expect, PutBlob, Store
from labproof.tables import Table
from labproof_landscape.leases import LeaseBook, LeaseRecord, Need

_MOST_INLINE_NAMES = 64
_MOST_IN_HEAD = 16
_CHANGES_PER_LEASE = 3
_KEY = "book"


class _Lists(Message):
    wanted: list[str]
    needs: list[Need]
    picks: list[list[str]]

    def belong_to(self, entry: LeaseRecord) -> bool:
        return (self.wanted, self.needs, self.picks) == (entry.wanted, entry.needs, entry.picks)


class _Page(Message):
    entries: list[LeaseRecord]
    lists: dict[str, Digest] = Field(default_factory=dict)
    """By lease. Its entry then has empty lists."""


class _JournalPage(_Page):
    """The first page of a journal is its snapshot."""

    dropped: list[str]
    follows: str
    """The `edition` of the head that it was added to."""


class _Head(_Page):
    journal: str | None = None
    edition: str = ""
    pages: int = 0
    changes: int = 0
    """How many leases the pages after the snapshot write or drop."""


_NO_LISTS = _Lists(wanted=[], needs=[], picks=[])
_HEAD = Table("lab.leases", _Head, version=3)
_HEAD_WITH_LISTS = Table("lab.leases", _Page, version=2)
_PLAIN_HEAD = Table("lab.leases", _Page)
"""An agent of the first release can read this one too."""
_JOURNAL = Table("lab.leases.journal", _JournalPage)


class StoredBook:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._head = _Head(entries=[])
        self._lists: dict[str, tuple[Digest, _Lists]] = {}
        self.unchanged: Expect = _HEAD.absent(_KEY)
        """The condition that the book is still as it was last read."""

    async def get_if_changed(self, known: LeaseBook) -> LeaseBook | None:
        """Given the book as last read, the latest. Its `changed` names all that may differ."""
        tried = None
        while True:
            head, unchanged = await _HEAD.watch(self._store, _KEY)
            if unchanged == self.unchanged:
                return None
            if unchanged == tried:
                raise LabproofError(f"records of {_JOURNAL.name} are missing; restore a backup")
            head, tried = head or _Head(entries=[]), unchanged
            if book := await self._read(head, known):
                self._lists = {n: found for n, found in self._lists.items() if n in book.entries}
                self._head, self.unchanged = head, unchanged
                return book

    def put(self, book: LeaseBook, changed: Collection[str]) -> list[Change]:
        """The changes are void if the book has changed since it was read."""
        old, entries = self._head, book.entries
        is_long, changes = len(entries) > _MOST_IN_HEAD, old.changes + len(changed)
        if is_long and old.journal and changes <= _CHANGES_PER_LEASE * len(entries):
            head = old.model_copy(update={"pages": old.pages + 1, "changes": changes})
            return [self.unchanged, *self._append(head, book, changed)]
        cleared = [_JOURNAL.delete(_page_key(old, number)) for number in range(old.pages)]
        if is_long:
            head = _Head(entries=[], journal=new_id(), pages=1)
            return [self.unchanged, *cleared, *self._append(head, book, entries)]
        page, blobs = self._pack(entries.values())
        table = _HEAD_WITH_LISTS if page.lists else _PLAIN_HEAD
        return [self.unchanged, *cleared, *blobs, table.put(_KEY, page, [*page.lists.values()])]

    def _append(self, head: _Head, book: LeaseBook, names: Collection[str]) -> list[Change]:
        page, blobs = self._pack(book.entries[name] for name in names if name in book.entries)
        dropped = [name for name in names if name not in book.entries]
        last = _JournalPage(**dict(page), dropped=dropped, follows=head.edition)
        key, head = _page_key(head, head.pages - 1), head.model_copy(update={"edition": new_id()})
        return [*blobs, _JOURNAL.put(key, last, [*page.lists.values()]), _HEAD.put(_KEY, head)]

    async def _read(self, head: _Head, known: LeaseBook) -> LeaseBook | None:
        """None if the journal has been replaced since the head was read."""
        if head.journal is None:
            return _replaced(known, await self._unpack(head))
        first = self._head.pages if head.journal == self._head.journal else 0
        pages = await self._pages(head, first) if first < head.pages else []
        # After a failover the store may have lost pages that we know, and have others instead.
        if first and not (pages and pages[0].follows == self._head.edition):
            first, pages = 0, await self._pages(head, 0)
        if len(pages) < head.pages - first:
            return None
        book = known.draft() if first else _replaced(known, await self._unpack(pages.pop(0)))
        for page in pages:
            for name in page.dropped:
                book.drop(name)
            for entry in await self._unpack(page):
                book.put(entry)
        return book

    async def _pages(self, head: _Head, first: int) -> list[_JournalPage]:
        prefix, after = f"{head.journal}/", _page_key(head, first - 1) if first else ""
        found = await _JOURNAL.page(
            self._store, prefix=prefix, after=after, limit=head.pages - first
        )
        return [page for _, page in found]

    def _pack(self, entries: Iterable[LeaseRecord]) -> tuple[_Page, list[PutBlob]]:
        packed, lists, blobs = [], {}, []
        for entry in entries:
            name = entry.name
            if (known := self._lists.get(name)) and known[1].belong_to(entry):
                lists[name] = known[0]
            elif _is_large(entry):
                data = _Lists(wanted=entry.wanted, needs=entry.needs, picks=entry.picks).encode()
                blobs.append(PutBlob(data))
                lists[name] = digest_of(data)
            packed.append(entry.model_copy(update=dict(_NO_LISTS)) if name in lists else entry)
        return _Page(entries=packed, lists=lists), blobs

    async def _unpack(self, page: _Page) -> list[LeaseRecord]:
        lists = {name: await self._get_lists(name, digest) for name, digest in page.lists.items()}
        return [
            entry.model_copy(update=dict(lists[entry.name])) if entry.name in lists else entry
            for entry in page.entries
        ]

    async def _get_lists(self, lease: str, digest: Digest) -> _Lists:
        if (known := self._lists.get(lease)) is None or known[0] != digest:
            [data] = await self._store.get_blobs([digest])
            self._lists[lease] = known = digest, _Lists.model_validate_json(data)
        return known[1]


def _page_key(head: _Head, number: int) -> str:
    return f"{head.journal}/{number:08}"


def _replaced(known: LeaseBook, entries: list[LeaseRecord]) -> LeaseBook:
    """The book of these entries. It starts from the known one, whose queues mostly still hold."""
    book, names = known.draft(), [entry.name for entry in entries]
    for name in known.entries.keys() - names:
        book.drop(name)
    for entry in entries:
        book.put(entry)
    if list(book.entries) != names:  # A name was used again, and so has a later place.
        book = LeaseBook(entries)
        book.changed |= dict.fromkeys(known.entries)
    return book


def _is_large(entry: LeaseRecord) -> bool:
    lists = (*entry.picks, *(need.candidates for need in entry.needs))
    return sum(map(len, lists)) > _MOST_INLINE_NAMES
