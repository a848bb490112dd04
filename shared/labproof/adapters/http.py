"""The user's part of the bus, carried over HTTP by a gateway."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import Self, TypeVar
from urllib.parse import quote

import httpx
import orjson
from pydantic import Field, ValidationError

from labproof import settings
from labproof.adapters.responding import check_call_size
from labproof.errors import (
    DeniedError,
    InputError,
    LabproofError,
    NoAnswerError,
    NotFoundError,
    UnavailableError,
    error_of,
)
from labproof.events import Envelope, Filter
from labproof.messages import Message
from labproof.ports import Extent, Gap

M = TypeVar("M", bound=Message)

STREAM_HEADER = "Labproof-Stream"
GAP_EVENT = "gap"
HEARTBEAT_SECONDS = 5
MAX_CALL_SECONDS = 300

_TIMEOUT_SECONDS = 3 * HEARTBEAT_SECONDS
_RETRY_SECONDS = 0.25
_TOKEN = re.compile(r"[!-~]+")
_PASSING_TROUBLE = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


class Problem(Message):
    """Why a request was refused."""

    error: str = Field(description="input, not-found, denied, unavailable, no-answer or failed.")
    message: str


class Session(Message):
    """Whose token it is, and the gateway's version."""

    role: str
    name: str | None = Field(None, description="Null for the token of a role.")
    version: str


class Published(Message):
    """The stream has stored the event. A repeated idempotency key gives the first one's id."""

    event_id: int


class StreamExtent(Message):
    """The ids of the oldest and the newest event. `stream` changes if the stream is lost."""

    stream: str
    first: int
    last: int


class HttpBus:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http
        self._where = f"the gateway at {str(http.base_url).rstrip('/')}"

    @classmethod
    @asynccontextmanager
    async def connect(cls, url: str, token: str | None) -> AsyncIterator[Self]:
        """Fail at once if no gateway is there or the token is wrong."""
        async with httpx.AsyncClient(
            base_url=_checked_url(url),
            headers={"Authorization": f"Bearer {_checked_token(token)}"},
            timeout=_TIMEOUT_SECONDS,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=16),
            # What is meant for this machine must not go, token and all, to a proxy.
            mounts={"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None},
        ) as http:
            bus = cls(http)
            try:
                await bus._ask(Session, "GET", "api/session")
            except NotFoundError:
                raise bus._stranger("404 Not Found") from None
            yield bus

    async def publish(self, *events: Envelope) -> list[int]:
        bodies = [event.encode() for event in events]
        return [(await self._ask(Published, "POST", "api/events", b)).event_id for b in bodies]

    async def extent(self) -> Extent:
        found = await self._ask(StreamExtent, "GET", "api/stream")
        return Extent(found.stream, found.first, found.last)

    async def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        while True:
            try:
                async with self._subscribe(wanted, after, stream) as response:
                    stream = stream or response.headers[STREAM_HEADER]
                    async with aclosing(_items(response)) as items:
                        async for item in items:
                            if isinstance(item, Gap):
                                after, stream = item.after, item.stream
                            else:
                                after = item.event_id or after
                            yield item
            except UnavailableError:
                pass  # The gateway is away; the stream keeps what happens meanwhile.
            await asyncio.sleep(_RETRY_SECONDS)

    async def request(self, name: str, question: bytes, timeout: float) -> bytes:
        timeout = min(timeout, MAX_CALL_SECONDS)
        path = f"api/calls/{quote(name, safe='')}?timeout={timeout:.3f}"
        return await self._send("POST", path, check_call_size(name, question), timeout)

    async def _ask(self, answer: type[M], method: str, path: str, body: bytes | None = None) -> M:
        try:
            return answer.model_validate_json(await self._send(method, path, body))
        except ValidationError:
            raise self._stranger("something else") from None

    async def _send(self, method: str, path: str, body: bytes | None, wait: float = 0) -> bytes:
        timeout = httpx.Timeout(_TIMEOUT_SECONDS, read=wait + _TIMEOUT_SECONDS)
        with self._reaching():
            response = await self._http.request(method, path, content=body, timeout=timeout)
        if not response.is_success:
            raise self._refusal(response)
        return response.content

    @asynccontextmanager
    async def _subscribe(
        self, wanted: Filter, after: int, stream: str | None
    ) -> AsyncIterator[httpx.Response]:
        query = {"filter": str(wanted), "after": str(after), "stream": stream or ""}
        with self._reaching():
            async with self._http.stream("GET", "api/events", params=query) as response:
                if not response.is_success or STREAM_HEADER not in response.headers:
                    await response.aread()
                    raise self._refusal(response)
                yield response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            cause = str(error) or "it does not answer"
            raise NoAnswerError(f"cannot reach {self._where}: {cause}") from None

    def _refusal(self, response: httpx.Response) -> LabproofError:
        status = f"{response.status_code} {response.reason_phrase}"
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            if response.status_code in _PASSING_TROUBLE:  # As a proxy answers during a restart.
                return NoAnswerError(f"{self._where} answered {status}")
            return self._stranger(status)
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            return DeniedError(
                f"{self._where} refused the token; check {settings.TOKEN}: {problem.message}"
            )
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            return NoAnswerError(problem.message)  # It was not acted on, so callers try again.
        return error_of(problem.error, problem.message)

    def _stranger(self, answer: str) -> InputError:
        return InputError(f"expected {self._where}, but got {answer}; check {settings.URL}")


def _checked_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    has_address = url.host and (url.port or 0) <= 65535
    if not has_address or url.userinfo or url.query or url.fragment:
        raise InputError(
            f"{settings.URL} must look like http://HOST:PORT, with the token in {settings.TOKEN}"
        )
    return url


def _checked_token(token: str | None) -> str:
    if not (token := (token or "").strip()):
        raise InputError(f"the gateway needs a token; set {settings.TOKEN}")
    if not _TOKEN.fullmatch(token):
        raise InputError(f"{settings.TOKEN} must be one word of printable ASCII")
    return token


async def _items(response: httpx.Response) -> AsyncGenerator[Envelope | Gap, None]:
    """Read the gateway's server-sent events. One that was cut short is left out."""
    rest = b""
    async for chunk in response.aiter_bytes():
        *frames, rest = (rest + chunk).split(b"\n\n")
        for frame in frames:
            fields = dict(line.partition(b": ")[::2] for line in frame.split(b"\n"))
            if fields.get(b"event") == GAP_EVENT.encode():
                gap = orjson.loads(fields[b"data"])
                yield Gap(gap["reason"], gap["stream"], gap["after"])
            elif b"data" in fields and b"event" not in fields:
                yield Envelope.model_validate_json(fields[b"data"])
