"""Questions to the services."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from labproof import __version__
from labproof.adapters.http import MAX_CALL_SECONDS, Session
from labproof.ports import MAX_CALL_BYTES
from labproof_gateway import openapi
from labproof_gateway.callers import User

router = APIRouter(tags=["calls"])

# A name becomes part of a NATS subject, where spaces and wildcards have meanings.
_CALL_NAME = r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$"
_OBJECT = {"type": "object"}


@router.get("/session")
async def show_session(caller: User) -> Session:
    """The role of the token, and its name if it has one."""
    return Session(role=caller.role, name=caller.identity.name, version=__version__)


@router.post(
    "/calls/{name}",
    response_class=Response,
    responses=openapi.gives("application/json", _OBJECT),
    openapi_extra=openapi.takes(_OBJECT),
)
async def call_service(
    caller: User,
    name: Annotated[str, Path(pattern=_CALL_NAME, max_length=200)],
    timeout: Annotated[float, Query(ge=0, le=MAX_CALL_SECONDS)] = 10,
) -> Response:
    """Ask a service one question, such as `core.status` or `reviews.list`."""
    question = await caller.body(MAX_CALL_BYTES) or b"{}"
    answer = await caller.wait_for(caller.bus.request(name, question, timeout))
    return Response(answer, media_type="application/json")
