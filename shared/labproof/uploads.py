"""Blobs for those who have the bus but no store. Any service answers these calls."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from labproof import roles
from labproof.calls import CHUNK_BYTES, Call
from labproof.errors import LabproofError
from labproof.formats.limits import MAX_BLOB_BYTES, check_blob_size
from labproof.ids import digest_of
from labproof.messages import Digest, Message, Nothing
from labproof.ports import UserBus

_MAX_DIGESTS = 10_000
_ENTRY_OVERHEAD = 64


class Digests(Message):
    digests: list[Digest] = Field(max_length=_MAX_DIGESTS)


class Upload(Message):
    blobs: dict[Digest, bytes]


class Join(Message):
    """Make one large blob of pieces that were uploaded as blobs."""

    digest: Digest
    pieces: list[Digest] = Field(max_length=MAX_BLOB_BYTES // CHUNK_BYTES)


class Download(Message):
    digest: Digest
    offset: int = Field(0, ge=0, le=MAX_BLOB_BYTES)


class Piece(Message):
    data: bytes
    size: int


MISSING = Call("core.blobs.missing", Digests, Digests, roles.REQUESTERS)
UPLOAD = Call("core.blobs.upload", Upload, Nothing, roles.REQUESTERS)
JOIN = Call("core.blobs.join", Join, Nothing, roles.REQUESTERS)
DOWNLOAD = Call("core.blobs.download", Download, Piece, roles.EVERYONE)


class RemoteBlobs:
    def __init__(self, bus: UserBus) -> None:
        self._bus = bus

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]:
        for batch in _batches([data for data in contents if len(data) <= CHUNK_BYTES]):
            await UPLOAD(self._bus, Upload(blobs={digest_of(data): data for data in batch}))
        for data in contents:
            if len(data) > CHUNK_BYTES:
                await self._put_in_pieces(data)
        return [digest_of(data) for data in contents]

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        return [await self._get(digest) for digest in digests]

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        missing: list[str] = []
        for start in range(0, len(digests), _MAX_DIGESTS):
            question = Digests(digests=list(digests[start : start + _MAX_DIGESTS]))
            missing += (await MISSING(self._bus, question)).digests
        return missing

    async def _put_in_pieces(self, data: bytes) -> None:
        check_blob_size(len(data))
        pieces: list[str] = []
        for start in range(0, len(data), CHUNK_BYTES):
            pieces += await self.put_blobs([data[start : start + CHUNK_BYTES]])
        await JOIN(self._bus, Join(digest=digest_of(data), pieces=pieces))

    async def _get(self, digest: str) -> bytes:
        data = bytearray()
        while True:
            piece = await DOWNLOAD(self._bus, Download(digest=digest, offset=len(data)))
            data += piece.data
            if len(data) >= piece.size:
                break
        if digest_of(content := bytes(data)) != digest:
            raise LabproofError(f"the stored file {digest} does not match its digest")
        return content


def _batches(contents: Sequence[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for data in contents:
        if batch and size + len(data) > CHUNK_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(data)
        size += len(data) + _ENTRY_OVERHEAD
    if batch:
        yield batch
