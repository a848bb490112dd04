"""The blobs of the Redis store. Where there is a file store, Redis only indexes the large ones."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from labproof.adapters.file_store import FileStore, StoredFile, new_path
from labproof.adapters.redis_link import RedisLink, Word
from labproof.adapters.storing import no_blob
from labproof.errors import InputError, NotFoundError, UnavailableError
from labproof.ids import digest_of, new_id

log = logging.getLogger(__name__)

T = TypeVar("T")

FORMAT_WITH_FILES = 2
LARGE_BYTES = 4096
_BATCH = 500
_AT_ONCE = 8
_RETRY_SECONDS = 0.5
# Longer than any write to the file store and the commit that follows it can take.
_STRAY_SECONDS = 24 * 3600
# Threads of their own, so that a file store which hangs holds up nothing else.
_THREADS = ThreadPoolExecutor(_AT_ONCE, "file-store")


async def _transfer(method: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, method, *arguments)


class RedisBlobs:
    def __init__(self, link: RedisLink) -> None:
        self._link, self._call, self._run = link, link.call, link.run
        self._files: FileStore | None = None

    async def attach_files(self, location: str | None) -> None:
        """Use the file store at `location` from now on; with None, the one that Redis names."""
        recorded = await self._call("HGET", "labproof:files", "location")
        if not (location := location or (recorded and recorded.decode())):
            return
        files, identity = FileStore(location), await self._run("files_identity", new_id())
        if (found := await _transfer(files.identity)) != identity.decode():
            await self._check_may_begin(files, found)
            await _transfer(files.label, identity.decode())
        await self._run("use_files", files.location, FORMAT_WITH_FILES)
        self._files = files

    async def words_to_put(self, data: bytes) -> tuple[Word, ...]:
        """Its part of a commit. A large blob is written to the file store first."""
        digest = digest_of(data)
        if not self._files or len(data) < LARGE_BYTES:
            return "blob", digest, data
        if not await self.missing_blobs([digest]) and not await self._is_damaged(digest):
            return ()
        path = new_path(digest)
        await self._run("expect_file", path)
        try:
            return "file", digest, (await _transfer(self._files.write, path, data)).encode()
        except (UnavailableError, NotFoundError) as error:
            log.warning("keeping a large file in Redis, because %s", error)
            return "blob", digest, data

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        keys = [f"labproof:blob:{digest}" for digest in digests]
        found = dict(zip(digests, await self._call("MGET", *keys) if keys else (), strict=True))
        if elsewhere := [digest for digest, data in found.items() if data is None]:
            entries = await self._call("HMGET", "labproof:filed", *elsewhere)
            if None in entries:
                raise no_blob(elsewhere[entries.index(None)])
            files = map(StoredFile.decode, entries)
            contents = await asyncio.gather(*(self._read(file, 0, file.size) for file in files))
            found.update(zip(elsewhere, contents, strict=True))
        return [found[digest] for digest in digests]

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        return [digest.decode() for digest in await self._run("missing", *digests)]

    async def read_blob(self, digest: str, offset: int, length: int) -> tuple[bytes, int]:
        match await self._run("read", digest, offset, offset + max(length, 1) - 1):
            case [data, size]:
                return data[:length], size
            case bytes(entry):
                file = StoredFile.decode(entry)
                return await self._read(file, offset, length), file.size
        raise no_blob(digest)

    async def expire_blobs(self, digests: Sequence[str], keep: float) -> None:
        cutoff = await self._microseconds_ago(keep)
        for start in range(0, len(digests), _BATCH):
            await self._run("expire", cutoff, *digests[start : start + _BATCH])

    async def collect_blobs(self, keep: float) -> int:
        cutoff = await self._microseconds_ago(keep)
        unused = set(await self._call("ZRANGEBYSCORE", "labproof:blobs", "-inf", cutoff))
        cursor = 0
        while unused:
            cursor, pins = await self._call("HSCAN", "labproof:pins", cursor, "COUNT", _BATCH)
            unused.difference_update(*(digests.split() for digests in pins.values()))
            if not cursor:
                break
        doomed = list(unused)
        batches = (doomed[start : start + _BATCH] for start in range(0, len(doomed), _BATCH))
        dropped: int = sum([await self._run("sweep", cutoff, *batch) for batch in batches])
        await self._delete_strays()
        return dropped

    async def _check_may_begin(self, files: FileStore, identity: str | None) -> None:
        if identity:
            raise InputError(f"{files.name} belongs to another installation; give an empty one")
        if await self._call("HLEN", "labproof:filed"):
            raise InputError(
                f"{self._link.name} has evidence in a file store, and {files.location} does not "
                "hold it. Give every service the same file store, or restore it there. If it is "
                "lost, run `DEL labproof:filed` in Redis to go on without that evidence"
            )

    async def _file_store(self) -> FileStore:
        """Another service may have begun to use one since this one started."""
        if not self._files:
            await self.attach_files(None)
        assert self._files, "Redis names the file store before it indexes a file"
        return self._files

    async def _is_damaged(self, digest: str) -> bool:
        """Content that is at hand must not be dropped for a copy that no longer holds it."""
        try:
            if entry := await self._call("HGET", "labproof:filed", digest):
                file = StoredFile.decode(entry)
                await self._read(file, 0, file.size, wait=False)
        except (NotFoundError, UnavailableError) as error:
            return isinstance(error, NotFoundError)
        return False

    async def _read(self, file: StoredFile, offset: int, length: int, wait: bool = True) -> bytes:
        deadline = time.monotonic() + self._link.patience * wait
        while True:
            try:
                return await _transfer((await self._file_store()).read, file, offset, length)
            except NotFoundError:
                # Else the same content would count as stored for ever, and never be written again.
                await self._run("distrust_file", file.digest, file.path)
                raise
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def _delete_strays(self) -> None:
        """The files of blobs that were dropped, or whose commit never came."""
        old = "-inf", await self._microseconds_ago(_STRAY_SECONDS), "LIMIT", 0, _AT_ONCE
        while paths := await self._call("ZRANGEBYSCORE", "labproof:strays", *old):
            files = await self._file_store()
            await asyncio.gather(*(_transfer(files.delete, path.decode()) for path in paths))
            await self._call("ZREM", "labproof:strays", *paths)

    async def _microseconds_ago(self, seconds: float) -> int:
        return round((await self._link.now() - seconds) * 1e6)
