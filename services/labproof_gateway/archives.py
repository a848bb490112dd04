"""The files of an uploaded tar archive. Nothing is written to disk."""

import gzip
import io
import tarfile
import zlib

from labproof.errors import InputError
from labproof.trees import MAX_FILES
from labproof_gateway.errors import TooLargeError

_GZIP_MAGIC = b"\x1f\x8b"
_END_MARK = bytes(tarfile.BLOCKSIZE)
_HOW = "make one with `tar -cz -C FOLDER .`"
# What tarfile raises for headers that make no sense, beside its own errors.
_DAMAGE = (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError)


def unpack(archive: bytes, limit: int) -> dict[str, bytes]:
    """Each file's content by its path. `Tree.pack` refuses the paths that leave the folder."""
    data = _inflate(archive, limit) if archive.startswith(_GZIP_MAGIC) else archive
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="strict") as tar:
            files = _files(tar, data)
            # tarfile takes a damaged header for the end, and a review would call the rest deleted.
            if not data.startswith(_END_MARK, tar.offset):
                raise tarfile.ReadError("it is cut short or damaged")
            if data.count(0, tar.offset) < len(data) - tar.offset:
                raise tarfile.ReadError("there is more after its end")
    except _DAMAGE as error:
        raise InputError(f"the body is not a whole tar archive ({error}); {_HOW}") from None
    if not files:
        raise InputError(f"the archive holds no file; {_HOW}")
    return files


def _inflate(archive: bytes, limit: int) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the body is not whole gzip data ({error}); {_HOW}") from None
    if len(data) > limit:
        raise TooLargeError(f"the archive unpacks to more than the limit of {limit:,} bytes")
    return data


def _files(tar: tarfile.TarFile, data: bytes) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for count, member in enumerate(tar, 1):
        if count > MAX_FILES:
            raise TooLargeError(f"the archive has more than the limit of {MAX_FILES:,} entries")
        if member.size < 0:
            raise tarfile.ReadError("an entry has a negative size")
        if member.isdir():
            continue
        path = member.name.removeprefix("./")
        if not member.isfile() or member.issparse():
            raise InputError(
                f"{path!r} is a link or a special file; send plain files only, "
                "as `tar --dereference --hard-dereference` does"
            )
        if path in files:
            raise InputError(f"{path!r} is in the archive twice")
        files[path] = data[member.offset_data : member.offset_data + member.size]
    return files
