"""The store's side of uploads and downloads."""

from labproof import uploads
from labproof.callers import Caller
from labproof.calls import CHUNK_BYTES
from labproof.errors import InputError, UnavailableError
from labproof.ids import digest_of
from labproof.messages import Nothing
from labproof.ports import Store
from labproof.runtime.jobs import STORE_IS_FULL
from labproof.runtime.parts import Endpoint, Part
from labproof.uploads import Digests, Download, Join, Piece, Upload


def parts(store: Store) -> list[Part]:
    async def keep(blobs: dict[str, bytes]) -> Nothing:
        for digest, data in blobs.items():
            if (actual := digest_of(data)) != digest:
                raise InputError(f"the content sent as {digest} has the digest {actual}")
        if not await store.has_room():
            raise UnavailableError(STORE_IS_FULL)
        await store.put_blobs(list(blobs.values()))
        return Nothing()

    async def missing(question: Digests, _caller: Caller) -> Digests:
        return Digests(digests=await store.missing_blobs(question.digests))

    async def upload(question: Upload, _caller: Caller) -> Nothing:
        return await keep(question.blobs)

    async def join(question: Join, _caller: Caller) -> Nothing:
        pieces = [(await store.read_blob(piece, 0, CHUNK_BYTES))[0] for piece in question.pieces]
        return await keep({question.digest: b"".join(pieces)})

    async def download(question: Download, _caller: Caller) -> Piece:
        data, size = await store.read_blob(question.digest, question.offset, CHUNK_BYTES)
        return Piece(data=data, size=size)

    return [
        Endpoint(uploads.MISSING, missing),
        Endpoint(uploads.UPLOAD, upload),
        Endpoint(uploads.JOIN, join),
        Endpoint(uploads.DOWNLOAD, download),
    ]
