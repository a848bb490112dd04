"""A run's files, each believed only if it has the digest that the seal gives it."""

from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

from labproof.errors import SourceError
from labproof.formats.evidence import SEAL_FILE, Seal
from labproof.formats.versioned import Versioned
from labproof.ids import digest_of

V = TypeVar("V", bound=Versioned)

Fetch = Callable[[str, str | None], Awaitable[bytes | None]]
"""Gives a file, if it is there, by its path and the digest that it ought to have."""


class SealedRun:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._sound: set[str] = set()
        self.seal = Seal(run_id="unknown", files={})
        self.digest: str | None = None
        self.problems: dict[str, str] = {}

    @classmethod
    async def open(cls, fetch: Fetch, expected: str | None) -> Self:
        """`expected` is the seal's digest, if that is known from elsewhere."""
        run = cls(fetch)
        if (data := await fetch(SEAL_FILE, expected)) is None:
            run.problems[SEAL_FILE] = f"{SEAL_FILE} is missing, so the run may not have finished"
        elif expected not in (None, digest_of(data)):
            run.problems[SEAL_FILE] = f"{SEAL_FILE} was altered: its digest is not {expected}"
        elif seal := run._decode(Seal, data, SEAL_FILE):
            run.seal, run.digest = seal, digest_of(data)
        return run

    async def read(self, path: str) -> bytes | None:
        if self.digest is None:
            return None
        if (digest := self.seal.files.get(path)) is None:
            self.problems[path] = f"{path} is not in the seal"
        elif (data := await self._fetch(path, digest)) is None:
            self.problems[path] = f"{path} is missing"
        elif digest_of(data) != digest:
            self.problems[path] = f"{path} was altered after it was sealed"
        else:
            self._sound.add(path)
            return data
        return None

    async def load(self, kind: type[V], path: str) -> V | None:
        data = await self.read(path)
        return None if data is None else self._decode(kind, data, path)

    async def check_the_rest(self) -> None:
        for path in self.seal.files:
            if path not in self._sound:
                await self.read(path)

    def _decode(self, kind: type[V], data: bytes, path: str) -> V | None:
        try:
            return kind.decode(data, path)
        except SourceError as error:
            self.problems[path] = str(error)
            return None
