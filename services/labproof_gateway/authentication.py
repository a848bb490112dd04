"""Whose a token is. The services know the named ones, so every replica gives the same answer."""

import asyncio
import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from labproof import roles, tokens
from labproof.adapters.named_bus import NamedBus
from labproof.errors import InputError, LabproofError, NoAnswerError
from labproof.ports import Bus, UserBus
from labproof.tokens import Credential
from labproof_gateway.errors import UnauthenticatedError

_CHECK_SECONDS = 5
_RECHECK_SECONDS = 2


@dataclass(frozen=True)
class Identity:
    role: str
    credential: Credential | None = None

    @property
    def name(self) -> str | None:
        return self.credential.name if self.credential else None


class Authenticator:
    def __init__(self, buses: Mapping[str, Bus], role_tokens: Mapping[str, str]) -> None:
        if len(set(role_tokens.values())) < len(role_tokens):
            raise InputError("two roles have the same token; give each its own")
        self._buses = buses
        self._role_tokens = {role: token.encode() for role, token in role_tokens.items() if token}

    async def identify(self, token: str) -> Identity:
        for role, known in self._role_tokens.items():
            if hmac.compare_digest(token.encode(), known):
                return Identity(role)
        if not (credential := Credential.of(token)):
            raise UnauthenticatedError(tokens.UNKNOWN)
        return await self._check(credential)

    def bus_of(self, identity: Identity) -> UserBus:
        bus = self._buses[identity.role]
        return NamedBus(bus, identity.credential) if identity.credential else bus

    async def revocation(self, identity: Identity) -> NoReturn:
        """Raises once the token no longer works. While no service answers, none is revoked."""
        while True:
            await asyncio.sleep(_RECHECK_SECONDS)
            if identity.credential:
                with suppress(NoAnswerError):
                    await self._check(identity.credential)

    async def _check(self, credential: Credential) -> Identity:
        bus = self._buses[roles.OPERATOR]
        try:
            checked = await tokens.CHECK(bus, credential, timeout=_CHECK_SECONDS, patience=0)
        except LabproofError as error:
            raise NoAnswerError(f"the gateway cannot check the token just now: {error}") from None
        if checked.caller is None:
            raise UnauthenticatedError(checked.problem)
        return Identity(checked.caller.role, credential)
