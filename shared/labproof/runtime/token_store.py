"""The named tokens in the store. Every service answers for them, and checks names against them."""

import hmac
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from labproof import roles, tokens
from labproof.callers import Caller
from labproof.errors import ConflictError, DeniedError, InputError, NotFoundError
from labproof.events import Envelope
from labproof.ids import now_ms
from labproof.messages import Digest, Message
from labproof.ports import Sender, Store
from labproof.runtime.parts import Endpoint, Part
from labproof.tables import Table
from labproof.tokens import UNKNOWN, Checked, Credential, TokenInfo

_PAGE = 500


class StoredToken(Message):
    """A revoked one is kept, so that its holder can be told, until its name is used again."""

    info: TokenInfo
    digest: Digest


TOKENS = Table("tokens", StoredToken)


@dataclass(frozen=True)
class TokenStore:
    store: Store

    def parts(self) -> list[Part]:
        return [
            Endpoint(tokens.ADD, self._add),
            Endpoint(tokens.LIST, self._page),
            Endpoint(tokens.REVOKE, self._revoke),
            Endpoint(tokens.CHECK, lambda credential, _: self._check(credential)),
        ]

    async def caller_of(self, sender: Sender) -> Caller:
        if sender.credential is None:
            return Caller(role=sender.role)
        try:
            checked = await self._check(Credential.model_validate_json(sender.credential))
        except ValidationError:
            raise DeniedError(UNKNOWN) from None
        if checked.caller is None:
            raise DeniedError(checked.problem)
        if checked.caller.role != sender.role:
            raise DeniedError(f"the token {checked.caller} does not have the {sender.role} role")
        return checked.caller

    async def signer_of(self, message: bytes) -> str | None:
        """The name on an event, if a token of that name has signed it and still works."""
        try:
            event = Envelope.decode(message)
        except InputError:
            return None
        if not event.signed_by or not (token := await TOKENS.get(self.store, event.signed_by)):
            return None
        is_genuine = Credential(name=token.info.name, digest=token.digest).has_signed(event)
        return event.signed_by if is_genuine and not token.info.revoked_at else None

    async def _check(self, credential: Credential) -> Checked:
        token = await TOKENS.get(self.store, credential.name)
        if not (token and hmac.compare_digest(token.digest, credential.digest)):
            return Checked(problem=UNKNOWN)
        if (info := token.info).revoked_at:
            revoked = f"the token {info.name} was revoked by {info.revoked_by}"
            return Checked(problem=f"{revoked}; ask an operator for a new one")
        return Checked(caller=Caller(role=info.role, name=info.name))

    async def _add(self, new: tokens.NewToken, caller: Caller) -> TokenInfo:
        if new.name.lower() in roles.EVERYONE:
            raise InputError(f"{new.name} is the name of a role; name the token after its holder")
        info = TokenInfo(name=new.name, role=new.role, created_at=now_ms(), created_by=str(caller))
        while True:
            known, unchanged = await TOKENS.watch(self.store, new.name)
            if known and known.digest == new.digest:
                return known.info
            if known and not known.info.revoked_at:
                raise InputError(
                    f"a token is named {new.name} already; choose another name, or first run "
                    f"`labproof tokens revoke {new.name}`"
                )
            with suppress(ConflictError):
                token = StoredToken(info=info, digest=new.digest)
                await self.store.commit(unchanged, TOKENS.put(new.name, token))
                return info

    async def _page(self, question: tokens.ListTokens, _caller: Caller) -> tokens.TokenPage:
        found = await TOKENS.page(self.store, after=question.after, limit=_PAGE)
        return tokens.TokenPage(
            tokens=[token.info for _, token in found if not token.info.revoked_at],
            next=found[-1][0] if len(found) == _PAGE else None,
        )

    async def _revoke(self, question: tokens.TokenName, caller: Caller) -> TokenInfo:
        while True:
            known, unchanged = await TOKENS.watch(self.store, question.name)
            if known is None:
                raise NotFoundError(f"no token is named {question.name}; see labproof tokens list")
            if known.info.revoked_at:
                return known.info
            info = known.info.model_copy(update={"revoked_at": now_ms(), "revoked_by": str(caller)})
            with suppress(ConflictError):
                token = StoredToken(info=info, digest=known.digest)
                await self.store.commit(unchanged, TOKENS.put(info.name, token))
                return info
