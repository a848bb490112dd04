"""From a token to the bus connection of its role, within that role's limits."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from labproof import roles
from labproof.errors import DeniedError, InputError, NoAnswerError, UnavailableError
from labproof.ports import Bus, UserBus
from labproof.rates import RateLimit
from labproof.tasks import first
from labproof_gateway.authentication import Authenticator, Identity
from labproof_gateway.errors import BusyError, TooLargeError, UnauthenticatedError
from labproof_gateway.limits import Limits, Slots

T = TypeVar("T")

_BEARER = HTTPBearer(auto_error=False, description="A named token, or that of a role.")


class Gateway:
    """What all requests share."""

    def __init__(
        self,
        buses: Mapping[str, Bus],
        tokens: Mapping[str, str],
        stop: asyncio.Event,
        limits: Limits,
    ) -> None:
        self.authenticator = Authenticator(buses, tokens)
        self.buses, self.stop, self.limits = buses, stop, limits
        self.requests = Slots("requests in progress", limits.requests)
        self.streams = Slots("open event streams", limits.streams)
        self.uploads = Slots("uploads in progress", limits.uploads)
        self._rate = RateLimit("requests", limits.requests_per_second, limits.request_burst)

    async def admit(self, token: str) -> Identity:
        identity = await self.authenticator.identify(token)
        try:
            self._rate.spend(identity.role)
        except UnavailableError as error:
            raise BusyError(str(error)) from None
        return identity


@dataclass(frozen=True)
class AdmittedRequest:
    """One request, and who makes it."""

    identity: Identity
    request: Request
    gateway: Gateway

    @property
    def role(self) -> str:
        return self.identity.role

    @property
    def bus(self) -> UserBus:
        return self.gateway.authenticator.bus_of(self.identity)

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
        """Give the work up if the caller leaves, its token is revoked or the gateway stops.

        Read the body first.
        """
        revoked = self.gateway.authenticator.revocation(self.identity)
        return await first(work, self._stopping(), self._leaving(), revoked)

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
) -> AdmittedRequest:
    if credentials is None:
        raise UnauthenticatedError("send a token in the header `Authorization: Bearer TOKEN`")
    gateway: Gateway = request.app.state.gateway
    return AdmittedRequest(await gateway.admit(credentials.credentials), request, gateway)


Subscriber = Annotated[AdmittedRequest, Depends(_identify)]
"""A caller who is counted by open streams, not by requests in progress."""


async def _hold_request_slot(caller: Subscriber) -> AsyncIterator[AdmittedRequest]:
    with caller.gateway.requests.take(caller.role):
        yield caller


User = Annotated[AdmittedRequest, Depends(_hold_request_slot)]
