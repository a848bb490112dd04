"""The store on Redis. `store.lua` has the layout, and everything that must be one act."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Self

from labproof.adapters.redis_blobs import FORMAT_WITH_FILES, RedisBlobs
from labproof.adapters.redis_link import SOCKET_SECONDS, RedisLink, Word
from labproof.adapters.storing import FORMAT, OUTBOX_BATCH, check_format, unmet
from labproof.errors import DeniedError, InputError
from labproof.ids import digest_of
from labproof.ports import Announce, Change, Claim, Delete, Expect, Put, PutBlob, Record

log = logging.getLogger(__name__)

_LONGEST_BLOCK_SECONDS = SOCKET_SECONDS / 2
_FULL_AT = 0.9


class RedisStore(RedisBlobs):
    """Every command is safe to repeat, so each is tried again while Redis is away."""

    def __init__(self, link: RedisLink) -> None:
        super().__init__(link)
        self._name, self._may_ask_info = link.name, True

    @classmethod
    @asynccontextmanager
    async def connect(
        cls, url: str, *, files: str | None = None, patience: float = 60
    ) -> AsyncIterator[Self]:
        """Fail at once if Redis is not there; later, ride out `patience` seconds without it.

        `files` is where large blobs go. By default that is where they went before, if anywhere.
        """
        async with RedisLink.open(url) as link:
            store = cls(link)
            await store._check_server()
            await store.attach_files(files)
            link.patience = patience
            yield store

    async def commit(self, *changes: Change) -> None:
        conditions = [change for change in changes if isinstance(change, Claim | Expect)]
        writes = [change for change in changes if not isinstance(change, Claim | Expect | PutBlob)]
        words = [word for change in (*conditions, *writes) for word in _words(change)]
        puts = [self.words_to_put(change.data) for change in changes if isinstance(change, PutBlob)]
        for put in await asyncio.gather(*puts) if len(puts) > 1 else [await each for each in puts]:
            words += put
        if failed := await self._run("commit", secrets.token_hex(12), len(conditions), *words):
            raise unmet(conditions[failed - 1])

    async def get(self, table: str, key: str) -> Record | None:
        stored = await self._call("HGET", f"labproof:values:{table}", key)
        return None if stored is None else _record(key, stored)

    async def scan(
        self, table: str, *, prefix: str = "", after: str = "", limit: int, reverse: bool = False
    ) -> list[Record]:
        start, end, last = prefix.encode(), prefix.encode() + b"\xff", after.encode()
        if reverse:
            span = ("ZREVRANGEBYLEX", b"(" + min(end, last or end), b"[" + start)
        else:
            span = (
                "ZRANGEBYLEX",
                b"(" + last if after and last >= start else b"[" + start,
                b"(" + end,
            )
        found = await self._run("scan", table, *span, limit)
        return [_record(key.decode(), stored) for key, stored in found]

    async def count(self, table: str) -> int:
        return int(await self._call("HLEN", f"labproof:values:{table}"))

    async def claim(self, name: str, seconds: float) -> Claim | None:
        epoch = await self._run("claim", name, secrets.token_hex(12), round(seconds * 1000))
        return Claim(name, int(epoch)) if epoch else None

    async def renew(self, claim: Claim, seconds: float) -> bool:
        return bool(await self._run("renew", claim.name, claim.epoch, round(seconds * 1000)))

    async def read_outbox(self, outbox: str, after: str, wait: float) -> list[tuple[str, bytes]]:
        milliseconds = round(min(wait, _LONGEST_BLOCK_SECONDS) * 1000)
        block = ("BLOCK", milliseconds) if milliseconds else ()
        streams = ("STREAMS", f"labproof:outbox:{outbox}", after or 0)
        found = await self._call("XREAD", "COUNT", OUTBOX_BATCH, *block, *streams)
        return [(at.decode(), entry[b"event"]) for _, entries in found for at, entry in entries]

    async def trim_outbox(self, outbox: str, before: str, keep: float) -> None:
        position = tuple(map(int, (before or "0-0").split("-")))
        oldest = min(position, (round((await self._link.now() - keep) * 1000) + 1, 0))
        await self._call("XTRIM", f"labproof:outbox:{outbox}", "MINID", "{}-{}".format(*oldest))

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]:
        if contents:
            await self.commit(*map(PutBlob, contents))
        return [digest_of(data) for data in contents]

    async def has_room(self) -> bool:
        if not self._may_ask_info:
            return bool(await self._run("takes_writes"))
        memory = await self._call("INFO", "memory")
        return not memory["maxmemory"] or memory["used_memory"] < _FULL_AT * memory["maxmemory"]

    async def _check_server(self) -> None:
        # First, because this fails while Redis loads its log, when INFO says that it keeps none.
        found = await self._call("GET", "labproof:format")
        await self._check_settings()
        if found:
            check_format(self._name, int(found), FORMAT_WITH_FILES)
            await self._call("DEL", "labproof:nothing")  # A replica refuses; a full primary not.
        else:
            await self._call("SET", "labproof:format", FORMAT, "NX")

    async def _check_settings(self) -> None:
        name = self._name
        try:
            info = await self._call("INFO")
        except DeniedError:
            self._may_ask_info = False
            log.warning(
                "%s denies INFO, so it is not known whether it evicts evidence or keeps a log, "
                "and new work is refused only once it is quite full; add +info to its ACL",
                name,
            )
            return
        if info["maxmemory"] and info["maxmemory_policy"] != "noeviction":
            raise InputError(f"{name} would evict evidence; set maxmemory-policy noeviction")
        if not info["aof_enabled"]:
            log.warning("%s loses its latest writes if it is killed; set appendonly yes", name)


def _words(change: Claim | Expect | Put | Delete | Announce) -> tuple[Word, ...]:
    match change:
        case Claim(name, epoch):
            return "claim", name, epoch
        case Expect(table, key, revision):
            return "expect", table, key, revision
        case Put(table, key, value, blobs):
            return "put", table, key, value, " ".join(blobs)
        case Delete(table, key):
            return "delete", table, key
        case Announce(outbox, event):
            return "announce", outbox, event.encode()


def _record(key: str, stored: bytes) -> Record:
    revision, _, value = stored.partition(b":")
    return Record(key, value, int(revision))
