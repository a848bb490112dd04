"""Large blobs as compressed files, in a folder or an S3-compatible bucket.

A file is a series of gzip members, each of one frame of the blob, so that a part can be read
without the rest. `gunzip` gives the whole blob back.
"""

import gzip
import hashlib
import re
import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from gzip import GzipFile
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from labproof.adapters.storing import check_format
from labproof.errors import InputError, NotFoundError, UnavailableError
from labproof.ids import digest_of

FORMAT = 1
_FRAME_BYTES = 256 * 1024
_LABEL = "labproof-files"
_PATH = re.compile(r"[0-9a-f]{2}/[0-9a-f]{64}\.[0-9a-f]+\.gz")
_NOT_GZIP = OSError, EOFError, zlib.error


class StoredFile(NamedTuple):
    """Where a blob is: its file, its size, and the offset at which each frame ends."""

    path: str
    size: int
    ends: Sequence[int]

    @property
    def digest(self) -> str:
        return _digest_in(self.path)

    def encode(self) -> str:
        return " ".join(map(str, (self.path, self.size, *self.ends)))

    @classmethod
    def decode(cls, text: bytes) -> Self:
        path, size, *ends = text.decode().split()
        return cls(path, int(size), [*map(int, ends)])


class Copied(NamedTuple):
    files: int
    damaged: list[str]
    """The paths that were left out, so that none replaces a sound copy."""


def new_path(digest: str) -> str:
    """No path is used twice, so deleting an old copy of a blob can never hit a new one."""
    return f"{digest[:2]}/{digest}.{secrets.token_hex(4)}.gz"


def _digest_in(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _is_sound(path: str, packed: bytes) -> bool:
    with suppress(*_NOT_GZIP):
        found = hashlib.file_digest(GzipFile(fileobj=BytesIO(packed)), "sha256")
        return found.hexdigest() == _digest_in(path)
    return False


class FileStore:
    """Its methods block. obstore's own coroutines can abort a process as it exits."""

    def __init__(self, location: str) -> None:
        """A folder, or `s3://BUCKET[/PREFIX][?endpoint=URL&region=NAME]`."""
        self.location = location if "://" in location else str(Path(location).absolute())
        self.name = f"the file store {self.location}"
        with self._explained():
            self._objects = _open(self.location)

    def identity(self) -> str | None:
        """What tells it from every other file store. None if nothing has used it yet."""
        with suppress(NotFoundError):
            if not (label := re.fullmatch(rb"([0-9]{1,9}) ([!-~]+)\s*", self._get(_LABEL))):
                raise InputError(
                    f"{_LABEL} in {self.name} is damaged; copy it from a backup, or write in it "
                    f"{FORMAT}, a space, and what `HGET labproof:files identity` gives in Redis"
                )
            check_format(self.name, int(label[1]), FORMAT)
            return label[2].decode()
        return None

    def label(self, identity: str) -> None:
        self._put(_LABEL, f"{FORMAT} {identity}\n".encode())

    def write(self, path: str, data: bytes) -> StoredFile:
        starts = range(0, len(data), _FRAME_BYTES)
        frames = [gzip.compress(data[at : at + _FRAME_BYTES], 3, mtime=0) for at in starts]
        self._put(path, b"".join(frames))
        return StoredFile(path, len(data), [*accumulate(map(len, frames))])

    def read(self, file: StoredFile, offset: int, length: int) -> bytes:
        if (end := min(offset + length, file.size)) <= offset:
            return b""
        first, last = offset // _FRAME_BYTES, (end - 1) // _FRAME_BYTES
        start = file.ends[first - 1] if first else 0
        packed, data = self._get_range(file.path, start, file.ends[last]), b""
        with suppress(*_NOT_GZIP):
            # One byte more, since a frame's checksum is read only on the way to the next.
            data = GzipFile(fileobj=BytesIO(packed)).read((last + 1 - first) * _FRAME_BYTES + 1)
        part = data[offset - first * _FRAME_BYTES : end - first * _FRAME_BYTES]
        is_altered = len(part) == file.size and digest_of(part) != file.digest
        if len(part) != end - offset or is_altered:
            raise NotFoundError(f"{file.path} in {self.name} is damaged")
        return part

    def delete(self, path: str) -> None:
        with suppress(NotFoundError), self._explained():
            self._objects.delete(path)

    def sizes(self) -> dict[str, int]:
        """By path. Other files, such as those that a file manager leaves, are not listed."""
        with self._explained():
            listed = (entry for page in self._objects.list() for entry in page)
            return {e["path"]: e["size"] for e in listed if _PATH.fullmatch(e["path"])}

    def copy_to(self, other: "FileStore") -> Copied:
        """Copy the files that the other lacks, or has at another size."""
        if (identity := self.identity()) is None:
            raise InputError(f"{self.location} is not a labproof file store")
        if other.identity() not in (None, identity):
            raise InputError(f"{other.name} belongs to another installation; give an empty one")
        other.label(identity)
        copied, damaged = 0, []
        for path, _ in sorted(self.sizes().items() - other.sizes().items()):
            try:
                data = self._get(path)
            except NotFoundError:  # It has been collected since it was listed.
                continue
            if _is_sound(path, data):
                other._put(path, data)
                copied += 1
            else:
                damaged.append(path)
        return Copied(copied, damaged)

    def _get_range(self, path: str, start: int, end: int) -> bytes:
        with self._explained():
            try:
                return self._objects.get_range(path, start=start, end=end).to_bytes()
            except BaseError:
                # A range beyond a file that was cut short is refused, and waiting cannot help.
                if self._objects.head(path)["size"] < end:
                    return b""
                raise

    def _get(self, path: str) -> bytes:
        with self._explained():
            return self._objects.get(path).bytes().to_bytes()

    def _put(self, path: str, data: bytes) -> None:
        with self._explained():
            self._objects.put(path, data, use_multipart=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise NotFoundError(f"{self.name} has lost a file: {_first_line(error)}") from None
        except (BaseError, OSError) as error:
            raise UnavailableError(f"{self.name} cannot be used: {_first_line(error)}") from None


def _open(location: str) -> LocalStore | S3Store:
    if "://" not in location:
        Path(location).mkdir(mode=0o700, parents=True, exist_ok=True)
        return LocalStore(location)
    url = urlsplit(location)
    options = dict(parse_qsl(url.query))
    if url.scheme != "s3" or "@" in url.netloc or options.keys() - {"endpoint", "region"}:
        raise InputError(
            "the file store must be a folder or s3://BUCKET/PREFIX?endpoint=URL&region=NAME, with "
            "its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    return S3Store(
        url.netloc,
        prefix=url.path.strip("/") or None,
        config=options,  # type: ignore[arg-type]
        client_options={"allow_http": True, "connect_timeout": "3s", "timeout": "60s"},
        retry_config={"max_retries": 1, "retry_timeout": timedelta(seconds=5)},
    )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
