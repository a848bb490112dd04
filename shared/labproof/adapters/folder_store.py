"""A store in one SQLite file, which the embedded commands of several processes can share."""

import logging
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from labproof.adapters.storing import FORMAT, OUTBOX_BATCH, check_format, no_blob, unmet
from labproof.errors import UnavailableError
from labproof.ids import digest_of
from labproof.ports import (
    WORK_PREFIX,
    Announce,
    Change,
    Claim,
    Delete,
    Expect,
    Put,
    PutBlob,
    Record,
)
from labproof.settings import make_data_dir
from labproof.tasks import Bell

log = logging.getLogger(__name__)

T = TypeVar("T")

_SPARE_BYTES = 64 * 1024 * 1024
_LAST_KEY = "\U0010ffff"

# `temp` lasts as long as this process, like the embedded bus whose deliveries it tracks.
_IN_BOTH = """
CREATE TABLE IF NOT EXISTS {0}.records (
    name TEXT, key TEXT, revision INTEGER, blobs TEXT, value BLOB, PRIMARY KEY (name, key));
CREATE TABLE IF NOT EXISTS {0}.claims (name TEXT PRIMARY KEY, epoch INTEGER, expires REAL);
"""
_SCHEMA = f"""
BEGIN IMMEDIATE;
{_IN_BOTH.format("main")}
{_IN_BOTH.format("temp")}
CREATE TABLE IF NOT EXISTS counter AS SELECT 0 AS value;
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS touches (digest TEXT PRIMARY KEY, at REAL) WITHOUT ROWID;
CREATE TABLE temp.outbox (position INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, at REAL, event);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A table in `temp` hides the one of its name in `main`. Blobs are too large to copy.
_SPILL = """
INSERT INTO temp.records SELECT * FROM main.records;
INSERT INTO temp.claims SELECT * FROM main.claims;
CREATE TABLE temp.counter AS SELECT * FROM main.counter;
CREATE TABLE temp.blobs (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE temp.touches (digest TEXT PRIMARY KEY, at REAL) WITHOUT ROWID;
INSERT INTO temp.touches SELECT * FROM main.touches;
"""


class FolderStore:
    def __init__(self, folder: Path | None) -> None:
        """Open the store in a folder, or with None one in memory."""
        self._folder, self._announced = folder, defaultdict[str, Bell](Bell)
        self._path = str(folder / "store.sqlite3") if folder else ":memory:"
        self._written = "main"
        """Where lasting data is written: `temp`, which is in memory, once the disk is full."""
        if folder:
            make_data_dir(folder)
        with self._explained():
            self._db = sqlite3.connect(self._path, timeout=30, isolation_level=None)
            check_format(self._path, self._one("PRAGMA user_version"))
            self._db.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA temp_store = MEMORY;"
                "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000;"
            )
            self._use_write_ahead_log()
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    async def commit(self, *changes: Change) -> None:
        def apply_all() -> None:
            for change in changes:
                if isinstance(change, Claim | Expect) and not self._holds(change):
                    raise unmet(change)
            revision = self._next_number()
            for change in changes:
                self._apply(change, revision)

        self._write(apply_all)
        for outbox in {change.outbox for change in changes if isinstance(change, Announce)}:
            self._announced[outbox].ring()

    async def get(self, table: str, key: str) -> Record | None:
        query = (
            f"SELECT key, value, revision FROM {self._part(table)}.records WHERE name=? AND key=?"
        )
        return next((Record(*row) for row in self._all(query, table, key)), None)

    async def scan(
        self, table: str, *, prefix: str = "", after: str = "", limit: int, reverse: bool = False
    ) -> list[Record]:
        low, high = prefix, prefix + _LAST_KEY
        if after:
            low, high = (low, min(high, after)) if reverse else (max(low, after), high)
        query = (
            f"SELECT key, value, revision FROM {self._part(table)}.records WHERE name=? "
            f"AND key BETWEEN ? AND ? AND key IS NOT ? ORDER BY key {'DESC' * reverse} LIMIT ?"
        )
        return [Record(*row) for row in self._all(query, table, low, high, after or None, limit)]

    async def count(self, table: str) -> int:
        return int(
            self._one(f"SELECT count(*) FROM {self._part(table)}.records WHERE name=?", table)
        )

    async def claim(self, name: str, seconds: float) -> Claim | None:
        def take() -> Claim | None:
            claims, now = f"{self._part(name)}.claims", time.time()
            self._all(f"DELETE FROM {claims} WHERE expires<=?", now)
            if self._one(f"SELECT 1 FROM {claims} WHERE name=?", name):
                return None
            claim = Claim(name, self._next_number())
            self._all(f"INSERT INTO {claims} VALUES (?, ?, ?)", name, claim.epoch, now + seconds)
            return claim

        return self._write(take)

    async def renew(self, claim: Claim, seconds: float) -> bool:
        def extend() -> bool:
            if held := self._holds(claim):
                query = f"UPDATE {self._part(claim.name)}.claims SET expires=? WHERE name=?"
                self._all(query, time.time() + seconds, claim.name)
            return held

        return self._write(extend)

    async def read_outbox(self, outbox: str, after: str, wait: float) -> list[tuple[str, bytes]]:
        query = "SELECT position, event FROM outbox WHERE position>? AND name=? ORDER BY 1 LIMIT ?"
        deadline = time.monotonic() + wait
        while not (rows := self._all(query, int(after or 0), outbox, OUTBOX_BATCH)):
            if (left := deadline - time.monotonic()) <= 0:
                break
            await self._announced[outbox].wait(left)
        return [(str(position), event) for position, event in rows]

    async def trim_outbox(self, outbox: str, before: str, keep: float) -> None:
        query = "DELETE FROM outbox WHERE position<? AND name=? AND at<=?"
        self._all(query, int(before or 0), outbox, time.time() - keep)

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]:
        return self._write(lambda: [self._put_blob(data) for data in contents])

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        return [self._of_blob("data", digest)[1] for digest in digests]

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        return self._write(lambda: [digest for digest in digests if not self._touch(digest)])

    async def read_blob(self, digest: str, offset: int, length: int) -> tuple[bytes, int]:
        part, row = self._of_blob("rowid", digest)
        with (
            self._explained(),
            self._db.blobopen("blobs", "data", row, readonly=True, name=part) as blob,
        ):
            blob.seek(min(offset, len(blob)))
            return blob.read(length), len(blob)

    async def expire_blobs(self, digests: Sequence[str], keep: float) -> None:
        rows = [(digest, time.time() - keep) for digest in digests]
        query = "UPDATE touches SET at=0 WHERE digest=? AND at<=?"
        self._write(lambda: self._db.executemany(query, rows))

    async def collect_blobs(self, keep: float) -> int:
        def drop_unused() -> int:
            pins = self._all("SELECT blobs FROM main.records UNION SELECT blobs FROM temp.records")
            named = {digest for (blobs,) in pins for digest in blobs.split()}
            old = self._all("SELECT digest FROM touches WHERE at<=?", time.time() - keep)
            unused = [row for row in old if row[0] not in named]
            self._db.executemany("DELETE FROM blobs WHERE digest=?", unused)
            self._db.executemany("DELETE FROM touches WHERE digest=?", unused)
            return len(unused)

        dropped = self._write(drop_unused)
        with self._explained():
            self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return dropped

    async def has_room(self) -> bool:
        if self._written != "main":
            return False
        return not self._folder or shutil.disk_usage(self._folder).free > _SPARE_BYTES

    def _use_write_ahead_log(self) -> None:
        # Two processes that make the file at once get "locked" here, whatever the timeout.
        for tries_left in reversed(range(50)):
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                    raise
                time.sleep(0.1)

    def _holds(self, condition: Claim | Expect) -> bool:
        if isinstance(condition, Claim):
            query = (
                f"SELECT epoch FROM {self._part(condition.name)}.claims WHERE name=? AND expires>?"
            )
            return bool(self._one(query, condition.name, time.time()) == condition.epoch)
        query = f"SELECT revision FROM {self._part(condition.table)}.records WHERE name=? AND key=?"
        return (self._one(query, condition.table, condition.key) or 0) == condition.revision

    def _apply(self, change: Change, revision: int) -> None:
        match change:
            case Put(table, key, value, blobs):
                query = f"REPLACE INTO {self._part(table)}.records VALUES (?, ?, ?, ?, ?)"
                self._all(query, table, key, revision, " ".join(blobs), value)
            case Delete(table, key):
                self._all(
                    f"DELETE FROM {self._part(table)}.records WHERE name=? AND key=?", table, key
                )
            case PutBlob(data):
                self._put_blob(data)
            case Announce(outbox, event):
                query = "INSERT INTO outbox (name, at, event) VALUES (?, ?, ?)"
                self._all(query, outbox, time.time(), event.encode())

    def _next_number(self) -> int:
        self._all("UPDATE counter SET value = value + 1")
        return int(self._one("SELECT value FROM counter"))

    def _put_blob(self, data: bytes) -> str:
        if not self._touch(digest := digest_of(data)):
            # Bound as a value, a large file would be copied twice.
            row = self._db.execute("INSERT INTO blobs VALUES (?, zeroblob(?))", (digest, len(data)))
            with self._db.blobopen("blobs", "data", row.lastrowid or 0, name=self._written) as blob:
                blob.write(data)
            self._all("INSERT INTO touches VALUES (?, ?)", digest, time.time())
        return digest

    def _touch(self, digest: str) -> bool:
        query = "UPDATE touches SET at=? WHERE digest=?"
        return self._db.execute(query, (time.time(), digest)).rowcount > 0

    def _of_blob(self, column: str, digest: str) -> tuple[str, Any]:
        for part in {self._written, "main"}:
            found = self._one(f"SELECT {column} FROM {part}.blobs WHERE digest=?", digest)
            if found is not None:
                return part, found
        raise no_blob(digest)

    def _part(self, name: str) -> str:
        return "temp" if name.startswith(WORK_PREFIX) else self._written

    def _one(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self._all(query, *values)), None)

    def _all(self, query: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def _write(self, work: Callable[[], T]) -> T:
        """Run `work` as one transaction. Accepted work must end, and restore the lab, even if the
        disk fills up, so from then on this process writes to memory."""
        try:
            with self._explained(), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                return work()
        except UnavailableError as error:
            code = getattr(error.__cause__, "sqlite_errorcode", None)
            if code != sqlite3.SQLITE_FULL or self._written != "main":
                raise
        with self._explained():
            self._db.executescript(_SPILL)
        self._written = "temp"
        log.warning("the disk of %s is full; what follows is only kept in memory", self._path)
        return self._write(work)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.Error) -> UnavailableError:
        return UnavailableError(f"the store {self._path} cannot be used: {error}")
