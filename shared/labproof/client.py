"""The typed Python client."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from typing import NoReturn, Self, TypeVar

from labproof import admin, settings
from labproof.calls import patiently
from labproof.errors import InputError, NoAnswerError, UnavailableError
from labproof.events import Envelope, Filter, Payload
from labproof.events.request import RequestRejected
from labproof.ids import new_id
from labproof.messages import Nothing
from labproof.ports import Blobs, Gap, UserBus
from labproof.tasks import first
from labproof.tokens import is_named
from labproof.uploads import RemoteBlobs

A = TypeVar("A", bound=Payload)

OUTAGE_SECONDS = 60
"""How long a waiting client bears with a server or a service that is away."""
_STARTING_SECONDS = 10
_PING_SECONDS = 3
_STILL_QUEUED = "The request goes on when all is back, so sending it again would do its work twice"


class Client:
    def __init__(self, bus: UserBus, blobs: Blobs | None = None) -> None:
        self.bus = bus
        self.blobs = blobs or RemoteBlobs(bus)

    @classmethod
    @asynccontextmanager
    async def connect(cls, url: str | None = None, token: str | None = None) -> AsyncIterator[Self]:
        """Connect to NATS or to a gateway; by default, as LABPROOF_BUS or LABPROOF_URL says.

        A named token is always used, so that its holder never acts as a bus URL's role instead.
        """
        found = settings.connection()
        token = token or found.get(settings.TOKEN)
        if not url and is_named(token or "") and not (url := found.get(settings.URL)):
            raise InputError(f"a named token works through the gateway; set {settings.URL}")
        if not (url := url or found.get(settings.BUS) or found.get(settings.URL)):
            raise InputError(
                f"no services are configured; start `labproof up` here, or set {settings.BUS}, "
                f"or {settings.URL} and {settings.TOKEN}"
            )
        if url.startswith(("http://", "https://")):
            from labproof.adapters.http import HttpBus

            async with HttpBus.connect(url, token) as gateway:
                yield cls(gateway)
        else:
            from labproof.adapters.jetstream.bus import NatsBus

            async with NatsBus.connect(url) as bus:
                yield cls(bus)

    async def ask(
        self,
        request: Payload,
        answer: type[A],
        *,
        on_event: Callable[[Envelope], object] | None = None,
        correlation_id: str | None = None,
    ) -> A:
        """Publish a request and wait for its answer, giving `on_event` each event on the way.

        Raises `InputError` if it is rejected, and `UnavailableError` if a service is missing.
        """
        await self._require(request.handled_by, _STARTING_SECONDS)
        conversation = _Conversation(self.bus, request, correlation_id)
        return await first(conversation.hold(answer, on_event), self._watch(request.handled_by))

    async def _watch(self, services: Iterable[str]) -> NoReturn:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            try:
                await self._require(services, OUTAGE_SECONDS)
            except UnavailableError as error:
                raise type(error)(f"{error}. {_STILL_QUEUED}") from None

    async def _require(self, services: Iterable[str], patience: float) -> None:
        for service in services:
            while not await _is_answered(
                admin.PING.at(service)(self.bus, Nothing(), patience=patience)
            ):
                if await _is_answered(self.bus.extent()):
                    raise UnavailableError(
                        f"no {service} is running to take the request; "
                        f"start one with `labproof serve {service}`"
                    )
                await patiently(self.bus.extent, OUTAGE_SECONDS)


async def _is_answered(question: Awaitable[object]) -> bool:
    try:
        await question
    except NoAnswerError:
        return False
    return True


class _Conversation:
    """A request, and the events that follow from it."""

    def __init__(self, bus: UserBus, request: Payload, correlation_id: str | None) -> None:
        self._bus, self._services = bus, request.handled_by
        self._request = Envelope.of(request, correlation_id=correlation_id or new_id())
        self._id_is_shared = correlation_id is not None
        self._keys = {self._request.idempotency_key}

    async def hold(self, answer: type[A], on_event: Callable[[Envelope], object] | None) -> A:
        extent = await patiently(self._bus.extent, OUTAGE_SECONDS)
        await self._publish()
        async with aclosing(self._bus.follow(Filter(), extent.last, extent.stream)) as events:
            while True:
                if isinstance(event := await anext(events), Gap):
                    await self._publish()  # It may have been lost before a service accepted it.
                elif self._admit(event):
                    if on_event:
                        on_event(event)
                    if event.holds(answer):
                        return event.read(answer)
                    self._raise_if_rejected(event)

    async def _publish(self) -> None:
        await patiently(lambda: self._bus.publish(self._request), OUTAGE_SECONDS)

    def _admit(self, event: Envelope) -> bool:
        """Whether it is ours and new. A caller's own id may be on other requests too."""
        if event.correlation_id != self._request.correlation_id:
            return False
        if self._id_is_shared and event.parent_key not in self._keys:
            return False
        is_new = event.idempotency_key not in self._keys
        if event.idempotency_key:
            self._keys.add(event.idempotency_key)
        return is_new

    def _raise_if_rejected(self, event: Envelope) -> None:
        if event.holds(RequestRejected):
            rejection = event.read(RequestRejected)
            if rejection.service in self._services:
                raise InputError(rejection.reason)
