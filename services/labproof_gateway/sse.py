"""The event stream as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import asdict
from typing import NoReturn

import orjson
from fastapi import Response
from starlette.types import Receive, Scope, Send

from labproof.adapters.http import GAP_EVENT, HEARTBEAT_SECONDS
from labproof.errors import NoAnswerError
from labproof.events import Envelope
from labproof.ports import Gap
from labproof.tasks import first
from labproof_gateway.callers import AdmittedRequest
from labproof_gateway.errors import UnauthenticatedError

_HEARTBEAT = b": alive\n\n"
# JSON allows these in a string, but many clients take them for the end of a line.
_LINE_BREAKS = {mark.encode(): b"\\u%04x" % ord(mark) for mark in "\x85\u2028\u2029"}


def frame(item: Envelope | Gap) -> bytes:
    if isinstance(item, Gap):
        data = orjson.dumps(asdict(item))
        return b"event: %b\nid: %d\ndata: %b\n\n" % (GAP_EVENT.encode(), item.after, data)
    data = item.model_dump_json().encode()
    for raw, escaped in _LINE_BREAKS.items():
        data = data.replace(raw, escaped)
    return b"id: %d\ndata: %b\n\n" % (item.event_id or 0, data)


class EventStream(Response):
    """Takes from the bus only as fast as its subscriber reads, so a slow one delays no other."""

    media_type = "text/event-stream"

    def __init__(
        self,
        caller: AdmittedRequest,
        items: AsyncGenerator[Envelope | Gap, None],
        headers: dict[str, str],
    ) -> None:
        super().__init__(headers={**headers, "X-Accel-Buffering": "no"})
        del self.headers["Content-Length"]
        self._caller, self._items = caller, items

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = self._caller
        with caller.gateway.streams.take(caller.role):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            with suppress(NoAnswerError, UnauthenticatedError):
                await caller.wait_for(self._flow(send))
            await _write(send, b"", more=False)

    async def _flow(self, send: Send) -> None:
        await first(_heartbeat(send), self._relay(send))

    async def _relay(self, send: Send) -> None:
        async with aclosing(self._items) as items:
            async for item in items:
                await _write(send, frame(item))


async def _heartbeat(send: Send) -> NoReturn:
    while True:
        await _write(send, _HEARTBEAT)
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def _write(send: Send, data: bytes, more: bool = True) -> None:
    await send({"type": "http.response.body", "body": data, "more_body": more})
