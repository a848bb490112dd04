"""From a token to the bus connection of its role, within that role's limits."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Coroutine, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from labproof import roles
from labproof.errors import DeniedError, InputError, NoAnswerError, UnavailableError
from labproof.ports import UserBus
from labproof.rates import RateLimit
from labproof.tasks import first
from labproof_gateway.errors import BusyError, TooLargeError, UnauthenticatedError
from labproof_gateway.limits import Limits, Slots

T = TypeVar("T")

_BEARER = HTTPBearer(auto_error=False, description="The token of a viewer, pipeline or operator.")


class Gateway:
    """What all requests share."""

    def __init__(
        self,
        buses: Mapping[str, UserBus],
        tokens: Mapping[str, str],
        stop: asyncio.Event,
        limits: Limits,
    ) -> None:
        if len(set(tokens.values())) < len(tokens):
            raise InputError("two roles have the same token; give each its own")
        self.buses, self.stop, self.limits = buses, stop, limits
        self.requests = Slots("requests in progress", limits.requests)
        self.streams = Slots("open event streams", limits.streams)
        self.uploads = Slots("uploads in progress", limits.uploads)
        self._tokens = {role: token.encode() for role, token in tokens.items() if token}
        self._rate = RateLimit("requests", limits.requests_per_second, limits.request_burst)

    def admit(self, token: str) -> str:
        """The role that the token proves."""
        given = token.encode()
        proved = [role for role, known in self._tokens.items() if hmac.compare_digest(given, known)]
        if not proved:
            raise UnauthenticatedError("the token is unknown; ask an operator for the current one")
        try:
            self._rate.spend(proved[0])
        except UnavailableError as error:
            raise BusyError(str(error)) from None
        return proved[0]


@dataclass(frozen=True)
class Caller:
    """One request, and the role that makes it."""

    role: str
    request: Request
    gateway: Gateway

    @property
    def bus(self) -> UserBus:
        return self.gateway.buses[self.role]

    def require_write_access(self) -> None:
        """The bus would refuse a viewer too, but only after the whole body had come."""
        if self.role not in roles.REQUESTERS:
            raise DeniedError(f"the {self.role} role only reads; use a pipeline's token")

    async def body(self, limit: int) -> bytes:
        """The body, whatever its Content-Type says: curl calls everything a form."""
        _check_size(int(self.request.headers.get("Content-Length", 0)), limit)
        seconds = self.gateway.limits.body_seconds
        try:
            async with asyncio.timeout(seconds):
                return await first(self._read(limit), self._stopping())
        except TimeoutError:
            raise InputError(f"the body took more than {seconds:g} s to arrive") from None
        except ClientDisconnect:
            raise InputError("the body was cut short") from None

    async def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """Give the work up if the caller leaves or the gateway stops. Read the body first."""
        return await first(work, self._stopping(), self._leaving())

    async def _read(self, limit: int) -> bytes:
        body = bytearray()
        async for chunk in self.request.stream():
            body += chunk
            _check_size(len(body), limit)
        return bytes(body)

    async def _stopping(self) -> NoReturn:
        await self.gateway.stop.wait()
        raise NoAnswerError("the gateway is stopping; try again")

    async def _leaving(self) -> NoReturn:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        raise NoAnswerError("the caller has gone")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"the body is over the limit of {limit:,} bytes")


async def _identify(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Caller:
    if credentials is None:
        raise UnauthenticatedError("send a token in the header `Authorization: Bearer TOKEN`")
    gateway: Gateway = request.app.state.gateway
    return Caller(gateway.admit(credentials.credentials), request, gateway)


Subscriber = Annotated[Caller, Depends(_identify)]
"""A caller who is counted by open streams, not by requests in progress."""


async def _hold_request_slot(caller: Subscriber) -> AsyncIterator[Caller]:
    with caller.gateway.requests.take(caller.role):
        yield caller


User = Annotated[Caller, Depends(_hold_request_slot)]
