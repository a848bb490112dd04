"""The stream and its consumers, through JetStream's request API."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import orjson
from nats.aio.msg import Msg

from labproof.adapters.jetstream.link import Link, Outgoing, status_of
from labproof.adapters.jetstream.names import STREAM, consumer_api, stream_api
from labproof.adapters.storing import FORMAT, check_format
from labproof.errors import DeniedError, NoAnswerError, NotFoundError
from labproof.events.envelope import MAX_EVENT_BYTES, SUBJECT_PREFIX
from labproof.ids import new_id
from labproof.ports import Extent
from labproof.tasks import background

NANOSECONDS = 1_000_000_000
PULL_SECONDS = 2
_API_SECONDS = 3
_HEADER_BYTES = 4096
_DEDUPLICATION_HOURS = 24
_STREAM_NOT_FOUND = 10059
_DESCRIPTION = re.compile(r"labproof events, format (\d+)")


@dataclass(frozen=True)
class Retention:
    """How the stream is made when it is missing. An existing stream is left as it is."""

    hours: float = 7 * 24
    megabytes: int = 1024
    replicas: int = 1


class Stamp(NamedTuple):
    """What the server tells of a delivery, in the subject for its acknowledgement."""

    sequence: int
    nth: int
    stored_at: int

    @classmethod
    def of(cls, message: Msg) -> Self:
        tokens = message.reply.split(".")
        sequence, nth, nanoseconds = tokens[5:8] if len(tokens) == 9 else tokens[7:10]
        return cls(int(sequence), int(nth), int(nanoseconds) // 1_000_000)


class Stream:
    def __init__(self, link: Link, retention: Retention) -> None:
        self.link, self._retention = link, retention

    async def extent(self) -> Extent:
        """Makes the stream if it is missing and this role may."""
        try:
            info = await self.ask(stream_api("INFO"))
        except NotFoundError:
            info = await self._create()
        description = info["config"].get("description", "")
        if described := _DESCRIPTION.match(description):
            check_format(f"the stream {STREAM}", int(described[1]))
        state = info["state"]
        # The time of creation changes when some servers restart, so the identity is our own.
        identity = description.rpartition(" ")[2] if described else info["created"]
        return Extent(identity, max(state["first_seq"], 1), state["last_seq"])

    async def add_consumer(self, name: str, subject: str, **config: object) -> None:
        """Make a pull consumer, or bring an existing one's settings up to date."""
        config |= {"name": name, "filter_subject": subject}
        request = {"stream_name": STREAM, "config": config}
        try:
            await self.ask(consumer_api("CREATE", name, subject), request)
        except NotFoundError as error:
            raise NoAnswerError(str(error)) from None

    async def ask(self, subject: str, request: object = None) -> dict[str, Any]:
        where = f"JetStream at {self.link.address}"
        message = Outgoing(subject, orjson.dumps(request) if request else b"")
        try:
            [reply] = await self.link.request([message], _API_SECONDS)
        except TimeoutError:
            raise NoAnswerError(f"{where} does not answer") from None
        if status_of(reply):
            raise NoAnswerError(f"{where} is not running; start nats-server with --jetstream")
        answer: dict[str, Any] = orjson.loads(reply.data)
        if error := answer.get("error"):
            kind = NotFoundError if error.get("err_code") == _STREAM_NOT_FOUND else NoAnswerError
            raise kind(f"{where}: {error['description']}")
        return answer

    async def _create(self) -> dict[str, Any]:
        hours = self._retention.hours
        config = {
            "name": STREAM,
            "description": f"labproof events, format {FORMAT}, id {new_id()}",
            "subjects": [f"{SUBJECT_PREFIX}.>"],
            "storage": "file",
            "num_replicas": self._retention.replicas,
            "max_age": round(hours * 3600 * NANOSECONDS),
            "max_bytes": self._retention.megabytes * 1024 * 1024,
            "max_msg_size": MAX_EVENT_BYTES + _HEADER_BYTES,
            "duplicate_window": round(min(hours, _DEDUPLICATION_HOURS) * 3600 * NANOSECONDS),
        }
        try:
            return await self.ask(stream_api("CREATE"), config)
        except DeniedError:
            raise NoAnswerError("there is no event stream yet; start a labproof service") from None
        except NoAnswerError as refusal:
            try:
                return await self.ask(stream_api("INFO"))  # Another replica may have been first.
            except NotFoundError:
                raise refusal from None


class Puller:
    """Fetches from one consumer. Raises `NoAnswerError` when the consumer must be made again."""

    def __init__(self, link: Link, consumer: str) -> None:
        self._link, self._consumer, self._inbox = link, consumer, link.new_inbox()
        self._arrived: asyncio.Queue[Msg | None] = asyncio.Queue()

    @classmethod
    @asynccontextmanager
    async def open(cls, link: Link, consumer: str) -> AsyncIterator[Self]:
        puller = cls(link, consumer)
        async with link.listen(puller._inbox, puller._arrived.put), background(puller._watch()):
            yield puller

    async def pull(self, batch: int) -> None:
        request = orjson.dumps({"batch": batch, "expires": PULL_SECONDS * NANOSECONDS})
        subject = consumer_api("MSG.NEXT", self._consumer)
        await self._link.send(Outgoing(subject, request), self._inbox)

    async def next(self) -> Msg | None:
        """The next message of the batch, or None when it has expired with no more to give.

        The server says when a pull expires, so silence means that the consumer is gone.
        """
        if not self._arrived.empty():
            message = self._arrived.get_nowait()
        else:
            try:
                async with asyncio.timeout(2 * PULL_SECONDS):
                    message = await self._arrived.get()
            except TimeoutError:
                message = None
        if message and message.reply:
            return message
        if message and status_of(message) == "408":
            return None
        raise NoAnswerError(f"the consumer {self._consumer} is gone")

    async def _watch(self) -> None:
        await self._link.lost.wait()
        self._arrived.put_nowait(None)
