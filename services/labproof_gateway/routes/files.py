"""Uploads and downloads, by content."""

import asyncio
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.responses import StreamingResponse

from labproof.calls import CHUNK_BYTES
from labproof.errors import InputError
from labproof.ids import digest_of
from labproof.trees import Tree
from labproof.uploads import DOWNLOAD, Download, RemoteBlobs
from labproof_gateway import archives, openapi
from labproof_gateway.callers import User

router = APIRouter(tags=["files"])

_Digest = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$", description="The content's SHA-256.")]
_BINARY = "application/octet-stream"


@router.post(
    "/trees",
    response_model_exclude_none=True,
    openapi_extra=openapi.takes(openapi.BYTES, "application/x-tar"),
)
async def upload_tree(caller: User) -> Tree:
    """Upload a folder as a tar archive, gzipped or not. The answer stands for it in a request."""
    caller.require_write_access()
    limits = caller.gateway.limits
    with caller.gateway.uploads.take(caller.role):
        archive = await caller.body(limits.upload_bytes)
        files = await asyncio.to_thread(archives.unpack, archive, limits.unpacked_bytes)
        return await caller.wait_for(Tree.pack(RemoteBlobs(caller.bus), files))


@router.put(
    "/blobs/{digest}",
    status_code=HTTPStatus.NO_CONTENT,
    openapi_extra=openapi.takes(openapi.BYTES, _BINARY),
)
async def upload_blob(caller: User, digest: _Digest) -> None:
    """Upload one file."""
    caller.require_write_access()
    with caller.gateway.uploads.take(caller.role):
        content = await caller.body(caller.gateway.limits.upload_bytes)
        if (actual := digest_of(content)) != digest:
            raise InputError(f"the content sent as {digest} has the digest {actual}")
        await caller.wait_for(RemoteBlobs(caller.bus).put_blobs([content]))


@router.get(
    "/blobs/{digest}", response_class=Response, responses=openapi.gives(_BINARY, openapi.BYTES)
)
async def download_blob(caller: User, digest: _Digest) -> Response:
    """Download a comment, a drawing, a trace or a piece of evidence."""
    start = await caller.wait_for(DOWNLOAD(caller.bus, Download(digest=digest), patience=0))

    async def pieces() -> AsyncIterator[bytes]:
        yield start.data
        for offset in range(len(start.data), start.size, CHUNK_BYTES):
            yield (await DOWNLOAD(caller.bus, Download(digest=digest, offset=offset))).data

    headers = {"Content-Disposition": "attachment", "Content-Length": str(start.size)}
    return StreamingResponse(pieces(), media_type=_BINARY, headers=headers)
