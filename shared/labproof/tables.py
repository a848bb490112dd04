"""Typed, versioned records in a Store."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from labproof.errors import LabproofError
from labproof.ports import Delete, Expect, Put, Record, Store

M = TypeVar("M", bound=BaseModel)

_PAGE = 500


@dataclass(frozen=True)
class Table(Generic[M]):
    """Records of one model, each stored as `v<version>:<JSON>`."""

    name: str
    model: type[M]
    version: int = 1

    def put(self, key: str, value: M, blobs: Sequence[str] = ()) -> Put:
        data = f"v{self.version}:{value.model_dump_json(by_alias=True)}".encode()
        return Put(self.name, key, data, blobs)

    def delete(self, key: str) -> Delete:
        return Delete(self.name, key)

    def absent(self, key: str) -> Expect:
        return Expect(self.name, key, 0)

    async def get(self, store: Store, key: str) -> M | None:
        return (await self.watch(store, key))[0]

    async def watch(self, store: Store, key: str) -> tuple[M | None, Expect]:
        """The value, and the condition for a commit that it has not changed since."""
        if (record := await store.get(self.name, key)) is None:
            return None, self.absent(key)
        return self._decode(record), Expect(self.name, key, record.revision)

    async def page(
        self, store: Store, *, prefix: str = "", after: str = "", limit: int, reverse: bool = False
    ) -> list[tuple[str, M]]:
        found = await store.scan(
            self.name, prefix=prefix, after=after, limit=limit, reverse=reverse
        )
        return [(record.key, self._decode(record)) for record in found]

    async def items(self, store: Store, prefix: str = "") -> AsyncIterator[tuple[str, M]]:
        after = ""
        while True:
            page = await self.page(store, prefix=prefix, after=after, limit=_PAGE)
            for item in page:
                yield item
            if len(page) < _PAGE:
                return
            after = page[-1][0]

    def _decode(self, record: Record) -> M:
        version, _, data = record.value.partition(b":")
        if int(version[1:]) > self.version:
            raise LabproofError(
                f"{self.name}/{record.key} has format {int(version[1:])}, and this labproof reads "
                f"up to {self.version}; upgrade labproof"
            )
        return self.model.model_validate_json(data)
