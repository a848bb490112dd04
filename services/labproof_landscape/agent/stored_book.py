"""The lease book as one record, with the device lists of large leases in blobs beside it.

Each run of a gate borrows from the gate's lease, and so writes the book twice. That must not cost
the names of all the gate's devices each time.
"""

from pydantic import Field

from labproof.ids import digest_of
from labproof.messages import Digest, Message
from labproof.ports import Change, Expect, PutBlob, Store
from labproof.tables import Table
from labproof_landscape.leases import LeaseBook, LeaseRecord, Need

_MOST_INLINE_NAMES = 64
_KEY = "book"


class _Lists(Message):
    wanted: list[str]
    needs: list[Need]
    picks: list[list[str]]

    def belong_to(self, entry: LeaseRecord) -> bool:
        return (self.wanted, self.needs, self.picks) == (entry.wanted, entry.needs, entry.picks)


class _Book(Message):
    entries: list[LeaseRecord]
    lists: dict[str, Digest] = Field(default_factory=dict)
    """By lease. Its entry then has empty lists."""


_NO_LISTS = _Lists(wanted=[], needs=[], picks=[])
_BOOK = Table("lab.leases", _Book, version=2)
_PLAIN_BOOK = Table("lab.leases", _Book)
"""With no `lists`, an agent of the first release can read it too."""


class StoredBook:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists: dict[str, tuple[Digest, _Lists]] = {}
        self.unchanged: Expect = _BOOK.absent(_KEY)
        """The condition that the book is still as it was last read."""

    async def get_if_changed(self) -> LeaseBook | None:
        stored, unchanged = await _BOOK.watch(self._store, _KEY)
        if unchanged == self.unchanged:
            return None
        stored = stored or _Book(entries=[])
        lists = {name: await self._get_lists(name, digest) for name, digest in stored.lists.items()}
        self._lists, self.unchanged = lists, unchanged
        return LeaseBook(
            entry.model_copy(update=dict(lists[entry.name][1])) if entry.name in lists else entry
            for entry in stored.entries
        )

    def put(self, book: LeaseBook) -> list[Change]:
        """The changes are void if the book has changed since it was read."""
        changes: list[Change] = [self.unchanged]
        entries, lists = [], {}
        for name, entry in book.entries.items():
            if (known := self._lists.get(name)) and known[1].belong_to(entry):
                lists[name] = known[0]
            elif _is_large(entry):
                data = _Lists(wanted=entry.wanted, needs=entry.needs, picks=entry.picks).encode()
                changes.append(PutBlob(data))
                lists[name] = digest_of(data)
            entries.append(entry.model_copy(update=dict(_NO_LISTS)) if name in lists else entry)
        table = _BOOK if lists else _PLAIN_BOOK
        return [*changes, table.put(_KEY, _Book(entries=entries, lists=lists), [*lists.values()])]

    async def _get_lists(self, lease: str, digest: Digest) -> tuple[Digest, _Lists]:
        if (known := self._lists.get(lease)) and known[0] == digest:
            return known
        [data] = await self._store.get_blobs([digest])
        return digest, _Lists.model_validate_json(data)


def _is_large(entry: LeaseRecord) -> bool:
    lists = (*entry.picks, *(need.candidates for need in entry.needs))
    return sum(map(len, lists)) > _MOST_INLINE_NAMES
