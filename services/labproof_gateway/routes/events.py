"""Following and publishing events."""

import logging
from dataclasses import asdict
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from labproof.adapters.http import STREAM_HEADER, Published, StreamExtent
from labproof.events import Envelope, Filter
from labproof.events.envelope import MAX_EVENT_BYTES, REQUEST_SUFFIX
from labproof.runtime.logs import correlation_id
from labproof_gateway import openapi
from labproof_gateway.callers import Subscriber, User
from labproof_gateway.sse import EventStream

log = logging.getLogger(__name__)
router = APIRouter(tags=["events"])

_MAX_EVENT_ID = 2**63 - 1


@router.get(
    "/events",
    response_class=Response,
    responses=openapi.gives(EventStream.media_type, {"type": "string"}),
)
async def follow_events(
    caller: Subscriber,
    wanted: Annotated[str, Query(alias="filter", max_length=256)] = "*",
    last_event_id: Annotated[int | None, Header(ge=0, le=_MAX_EVENT_ID)] = None,
    after: Annotated[int | None, Query(ge=0, le=_MAX_EVENT_ID)] = None,
    stream: Annotated[str, Query(max_length=64)] = "",
) -> Response:
    """Server-sent events, each a whole envelope. They resume after `Last-Event-ID`, else after
    `after` (0 is the oldest), else start with the next one. An event of the type `gap` says that
    some are gone. Give the `stream` of an earlier answer to learn if that stream was lost."""
    chosen = Filter.parse(wanted or "*")
    extent = await caller.bus.extent()
    start = next(
        position for position in (last_event_id, after, extent.last) if position is not None
    )
    items = caller.bus.follow(chosen, start, stream or extent.stream)
    return EventStream(caller, items, {STREAM_HEADER: extent.stream})


@router.post(
    "/events",
    status_code=HTTPStatus.ACCEPTED,
    openapi_extra=openapi.takes(openapi.schema_of(Envelope)),
)
async def publish_event(caller: User) -> Published:
    """Publish an envelope. A pipeline may publish requests, and an operator anything."""
    caller.require_write_access()
    event = Envelope.decode(await caller.body(MAX_EVENT_BYTES))
    unsigned = event.model_copy(update={"signed_by": None, "signature": None})
    [event_id] = await caller.bus.publish(unsigned)
    correlation_id.set(event.correlation_id)
    level = logging.INFO if event.event_type.endswith(REQUEST_SUFFIX) else logging.DEBUG
    who = caller.identity.name or f"the {caller.role} role"
    log.log(level, "%s published %s as event %d", who, event.event_type, event_id)
    return Published(event_id=event_id)


@router.get("/stream")
async def show_stream(caller: User) -> StreamExtent:
    """Which events the stream holds."""
    return StreamExtent(**asdict(await caller.bus.extent()))
