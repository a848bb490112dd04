"""The Bus port on a NATS connection."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self

import orjson
from nats.aio.msg import Msg

from labproof import roles
from labproof.adapters.jetstream import names
from labproof.adapters.jetstream.address import Address
from labproof.adapters.jetstream.follower import RETRY_SECONDS, Follower
from labproof.adapters.jetstream.link import Link, Outgoing, status_of
from labproof.adapters.jetstream.stream import NANOSECONDS, Puller, Retention, Stamp, Stream
from labproof.adapters.responding import check_call_size, respond, unanswered
from labproof.calls import patiently
from labproof.errors import DeniedError, LabproofError, NoAnswerError, error_of, kind_of
from labproof.events import Envelope, Filter
from labproof.ports import Delivery, Extent, Gap, Responder, Sender
from labproof.tasks import cancel, first

log = logging.getLogger(__name__)

_PUBLISH_SECONDS = 3
_PIPELINE = 1000
_ACK_SECONDS = 10
_MAX_ERROR_BYTES = 64 * 1024

_HEDGE_SECONDS = 0.25
_HEDGED = re.compile(
    r"core\.(ping|status|blobs|cursors)\b.*|(?!lab\.).*\.(list|show|check|allow|cancel)"
)
"""The quick calls that any of several replicas can answer, also two of them at once."""


class NatsBus:
    def __init__(self, link: Link, retention: Retention) -> None:
        self._link, self._stream = link, Stream(link, retention)

    @classmethod
    @asynccontextmanager
    async def connect(
        cls, url: str, *, role: str = roles.OPERATOR, retention: Retention | None = None
    ) -> AsyncIterator[Self]:
        """`role` counts where the URL names none, as on a server with no users."""
        link = Link(Address.parse(url, role))
        await link.open()
        try:
            yield cls(link, retention or Retention())
        finally:
            await link.close()

    async def publish(self, *events: Envelope) -> list[int]:
        messages = [outgoing(event) for event in events]
        ids: list[int] = []
        try:
            for start in range(0, len(messages), _PIPELINE):
                batch = messages[start : start + _PIPELINE]
                ids += map(_stored_id, await self._link.request(batch, _PUBLISH_SECONDS))
        except (TimeoutError, LookupError):
            await self._stream.extent()  # Makes the stream again, or says what is wrong.
            raise NoAnswerError(f"NATS at {self._link.address} did not store the event") from None
        return ids

    async def extent(self) -> Extent:
        return await self._stream.extent()

    def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        return Follower(self._stream, wanted, after, stream).events()

    async def request(
        self, name: str, question: bytes, timeout: float, credential: str | None = None
    ) -> bytes:
        subject = names.call_subject(self._link.address.role, name)
        headers = {names.CREDENTIAL_HEADER: credential} if credential else None
        message = Outgoing(subject, check_call_size(name, question), headers)
        try:
            ask = self._ask_any if _HEDGED.fullmatch(name) else self._ask_one
            reply = await ask(message, timeout)
        except TimeoutError:
            raise unanswered(name, f"none came in {timeout:g} s") from None
        if status_of(reply):
            raise unanswered(name, "no service that answers it is running")
        if reply.headers and (kind := reply.headers.get(names.ERROR_HEADER)):
            raise error_of(kind, reply.data.decode(errors="replace"))
        return reply.data

    async def consume(self, queue: str, subject: str) -> AsyncGenerator[Delivery, None]:
        while True:
            try:
                await self._add_queue(queue, subject)
                async with Puller.open(self._link, queue) as puller:
                    while True:
                        await puller.pull(1)
                        if message := await puller.next():
                            yield self._delivery(message)
            except NoAnswerError as error:
                log.debug("the queue %s is away: %s", queue, error)
                await asyncio.sleep(RETRY_SECONDS)

    async def backlog(self) -> dict[str, int]:
        consumers: list[dict[str, Any]] = []
        while True:
            page = await self._stream.ask(names.consumer_api("LIST"), {"offset": len(consumers)})
            consumers += page["consumers"] or ()
            if not page["consumers"] or len(consumers) >= page["total"]:
                break
        return {
            consumer["name"]: consumer["num_pending"] + consumer["num_ack_pending"]
            for consumer in consumers
            if consumer["config"].get("durable_name")
        }

    @asynccontextmanager
    async def serve(self, name: str, responder: Responder) -> AsyncIterator[None]:
        calls: set[asyncio.Task[None]] = set()

        async def receive(message: Msg) -> None:
            # A stranger could otherwise have the server or this service publish in their stead.
            if message.subject.startswith(names.CALLS) and message.reply.startswith(names.INBOX):
                calls.add(call := asyncio.create_task(self._answer(name, responder, message)))
                call.add_done_callback(calls.discard)

        try:
            async with self._link.listen(names.call_subject("*", name), receive, queue="labproof"):
                await self._link.settle()
                yield
        finally:
            await cancel(calls)

    async def _ask_one(self, message: Outgoing, timeout: float) -> Msg:
        [reply] = await self._link.request([message], timeout)
        return reply

    async def _ask_any(
        self, message: Outgoing, timeout: float, pause: float = _HEDGE_SECONDS
    ) -> Msg:
        """NATS goes on giving a paused replica its share of the calls for minutes."""

        async def ask_again() -> Msg:
            await asyncio.sleep(pause)
            # This queues behind the call, so a slow link is not given a second copy to carry.
            await patiently(self.extent, timeout)
            await asyncio.sleep(pause)
            return await self._ask_any(message, timeout, 1.25 * pause)

        return await first(self._ask_one(message, timeout), ask_again())

    async def _answer(self, name: str, responder: Responder, message: Msg) -> None:
        role = message.subject.removeprefix(names.CALLS).split(".")[1]
        sender = Sender(role, (message.headers or {}).get(names.CREDENTIAL_HEADER))
        answer = await respond(name, responder, sender, message.data)
        if isinstance(answer, LabproofError):
            text = str(answer).encode(errors="replace")[:_MAX_ERROR_BYTES]
            reply = Outgoing(message.reply, text, {names.ERROR_HEADER: kind_of(answer)})
        else:
            reply = Outgoing(message.reply, answer)
        await self._send_if_connected(reply)

    async def _add_queue(self, queue: str, subject: str) -> None:
        await self._stream.extent()
        try:
            await self._stream.add_consumer(
                queue,
                subject,
                durable_name=queue,
                deliver_policy="all",
                ack_policy="explicit",
                ack_wait=_ACK_SECONDS * NANOSECONDS,
            )
        except DeniedError as error:
            raise DeniedError(f"{error}; write the NATS configuration again") from None

    def _delivery(self, message: Msg) -> Delivery:
        stamp, ack = Stamp.of(message), partial(self._send_if_connected, Outgoing(message.reply))
        return Delivery(stamp.sequence, stamp.stored_at, message.subject, message.data, ack)

    async def _send_if_connected(self, message: Outgoing) -> None:
        """For a reply or an acknowledgement, whose loss only makes the other side try again."""
        with suppress(NoAnswerError):
            await self._link.send(message)


def outgoing(event: Envelope) -> Outgoing:
    headers = {"Nats-Msg-Id": event.idempotency_key} if event.idempotency_key else None
    return Outgoing(event.subject, event.encode(), headers)


def _stored_id(reply: Msg) -> int:
    """Raises `LookupError` unless the stream took the event."""
    acknowledgement = orjson.loads(reply.data or b"{}")
    if "error" in acknowledgement:
        raise NoAnswerError(
            f"JetStream refused an event: {acknowledgement['error']['description']}"
        )
    return int(acknowledgement["seq"])
