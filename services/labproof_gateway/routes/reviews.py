"""A review in one request, for a pipeline that has only curl."""

import asyncio

from fastapi import APIRouter, Response
from pydantic import ValidationError

from labproof.client import Client
from labproof.errors import InputError, UnavailableError
from labproof.events.envelope import MAX_EVENT_BYTES
from labproof.events.review import ReviewCompleted, ReviewRequested
from labproof.formats.models import explain
from labproof_gateway import openapi
from labproof_gateway.callers import User

router = APIRouter(tags=["reviews"])

_MARKDOWN = "text/markdown"


@router.post(
    "/reviews",
    response_model=ReviewCompleted,
    responses=openapi.gives(_MARKDOWN, {"type": "string"}),
    openapi_extra=openapi.takes(openapi.schema_of(ReviewRequested)),
)
async def review_change(caller: User) -> Response:
    """Ask for a review and wait for it. With `Accept: text/markdown` the answer is the comment.
    The header `Labproof-Verdict` says passed, warned, failed or broken."""
    caller.require_write_access()
    try:
        request = ReviewRequested.model_validate_json(await caller.body(MAX_EVENT_BYTES))
    except ValidationError as error:
        raise InputError(f"not a review request: {explain(error)}") from None
    client, seconds = Client(caller.bus), caller.gateway.limits.review_seconds
    try:
        async with asyncio.timeout(seconds):
            review = await caller.wait_for(client.ask(request, ReviewCompleted))
    except TimeoutError:
        raise UnavailableError(
            f"no review came in {seconds:g} s; `labproof status` shows the reviewer's queue"
        ) from None
    headers = {"Labproof-Verdict": review.summary.verdict}
    if _MARKDOWN in caller.request.headers.get("Accept", ""):
        [comment] = await caller.wait_for(client.blobs.get_blobs([review.comment]))
        return Response(comment, headers=headers, media_type=_MARKDOWN)
    return Response(review.encode(), headers=headers, media_type="application/json")
