"""One connection to NATS that never blocks, never gives up, and says why a message failed."""

import asyncio
import itertools
import logging
import re
import secrets
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from labproof.adapters.jetstream.address import Address
from labproof.adapters.jetstream.names import inbox_prefix
from labproof.errors import DeniedError, LabproofError, NoAnswerError, UnavailableError
from labproof.tasks import Bell, heeding_cancellation

log = logging.getLogger(__name__)

_DENIAL = re.compile(r'permissions violation for publish to "([^"]+)"')
_RECONNECT_SECONDS = 0.25
_CLOSE_SECONDS = 1

Receiver = Callable[[Msg], Awaitable[None]]


class Outgoing(NamedTuple):
    subject: str
    data: bytes = b""
    headers: dict[str, str] | None = None


@dataclass(eq=False)
class _Interest:
    subject: str
    queue: str
    receiver: Receiver
    subscription: Subscription | None = None


def status_of(message: Msg) -> str | None:
    """The code of a message from the server itself, such as 503 for "nobody listens"."""
    return message.headers.get("Status") if message.headers and not message.data else None


class Link:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.lost = Bell()
        self._client = Client()
        self._inbox = self.new_inbox()
        self._numbers = itertools.count()
        self._waiting: dict[str, tuple[str, asyncio.Future[Msg | LabproofError]]] = {}
        self._interests = [_Interest(f"{self._inbox}.*", "", self._on_reply)]
        self._errors: deque[Exception] = deque(maxlen=16)
        self._reopening: asyncio.Task[None] | None = None
        self._wanted = True

    def new_inbox(self) -> str:
        return f"{inbox_prefix(self.address.role)}.{secrets.token_hex(12)}"

    async def open(self, resets: int = 5) -> None:
        """Fail at once if no server is there. Once connected, reconnect for ever."""
        address, client = self.address, Client()
        self._errors.clear()
        try:
            await client.connect(
                address.servers,
                user=address.user,
                password=address.password,
                tls=address.tls,
                name=f"labproof {address.role}",
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=3,
                ping_interval=3,
                max_outstanding_pings=3,
                # With no buffer, a publish fails while the server is away instead of blocking.
                pending_size=0,
                error_cb=self._on_error,
                disconnected_cb=self._on_disconnect,
                closed_cb=self._on_close,
            )
        except (OSError, errors.Error) as error:
            causes = [error, *self._errors]
            if any("authorization" in str(cause).lower() for cause in causes):
                raise DeniedError(f"NATS at {address} refused the user or password") from None
            # A server that refuses us hangs up at once, and the reset can overtake its reason.
            if resets and isinstance(causes[-1], ConnectionResetError | BrokenPipeError):
                await self.open(resets - 1)
                return
            cause = str(causes[-1]) or "it does not answer"
            raise UnavailableError(f"cannot reach NATS at {address}: {cause}") from None
        client.options.update(max_reconnect_attempts=-1, reconnect_time_wait=_RECONNECT_SECONDS)
        self._client = client
        for interest in self._interests:
            await self._subscribe(interest)

    async def close(self) -> None:
        self._wanted = False
        if self._reopening:
            self._reopening.cancel()
        # Closing waits for a frozen server, and may swallow a cancellation.
        closing = asyncio.create_task(self._client.close())
        closing.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([closing], timeout=_CLOSE_SECONDS)
        closing.cancel()

    async def send(self, message: Outgoing, reply: str = "") -> None:
        try:
            await self._client.publish(message.subject, message.data, reply, message.headers)
        except (errors.OutboundBufferLimitError, errors.ConnectionClosedError):
            raise self._disconnected() from None

    async def settle(self) -> None:
        """Wait until the server has seen everything that was sent, if it is there."""
        with suppress(errors.Error), heeding_cancellation():
            for _ in range(2):  # The first ping overtakes what nats-py still has in its buffer.
                await self._client.flush(_CLOSE_SECONDS)

    async def request(self, messages: Sequence[Outgoing], timeout: float) -> list[Msg]:
        """Send them all without waiting, then gather the replies. Raises `TimeoutError`."""
        loop = asyncio.get_running_loop()
        replies = {f"{self._inbox}.{next(self._numbers)}": loop.create_future() for _ in messages}
        try:
            for message, (inbox, reply) in zip(messages, replies.items(), strict=True):
                self._waiting[inbox] = message.subject, reply
                await self.send(message, inbox)
            async with asyncio.timeout(timeout):
                return [_unless_error(await reply) for reply in replies.values()]
        finally:
            for inbox in replies:
                self._waiting.pop(inbox, None)

    @asynccontextmanager
    async def listen(
        self, subject: str, receiver: Receiver, queue: str = ""
    ) -> AsyncIterator[None]:
        self._interests.append(interest := _Interest(subject, queue, receiver))
        try:
            await self._subscribe(interest)
            yield
        finally:
            self._interests.remove(interest)
            if interest.subscription:
                with suppress(errors.Error):
                    await interest.subscription.unsubscribe()

    async def _subscribe(self, interest: _Interest) -> None:
        with suppress(errors.ConnectionClosedError):
            interest.subscription = await self._client.subscribe(
                interest.subject, interest.queue, interest.receiver
            )

    def _disconnected(self) -> NoAnswerError:
        return NoAnswerError(f"the connection to NATS at {self.address} is down")

    def _fail(self, error: LabproofError, subject: str | None = None) -> None:
        for sent_to, reply in self._waiting.values():
            if subject in (None, sent_to.lower()) and not reply.done():
                reply.set_result(error)

    async def _on_reply(self, message: Msg) -> None:
        if (waiting := self._waiting.get(message.subject)) and not waiting[1].done():
            waiting[1].set_result(message)

    async def _on_error(self, error: Exception) -> None:
        # A denied publish is reported nowhere else; its sender would only time out.
        self._errors.append(error)
        if denial := _DENIAL.search(str(error)):
            problem = f"the {self.address.role} role may not publish to {denial[1]}"
            self._fail(DeniedError(problem), denial[1])
        level = logging.WARNING if isinstance(error, errors.SlowConsumerError) else logging.DEBUG
        log.log(level, "NATS: %r", error)

    async def _on_disconnect(self) -> None:
        if self._wanted:
            log.info("lost the connection to NATS at %s", self.address)
        self._fail(self._disconnected())
        self.lost.ring()

    async def _on_close(self) -> None:
        # nats-py closes for good on most errors that the server reports.
        if self._wanted:
            self._reopening = asyncio.create_task(self._reopen())

    async def _reopen(self) -> None:
        while True:
            await asyncio.sleep(_RECONNECT_SECONDS)
            with suppress(LabproofError):
                return await self.open()


def _unless_error(reply: Msg | LabproofError) -> Msg:
    if isinstance(reply, LabproofError):
        raise reply
    return reply
