"""Named tokens, and the calls that manage them.

A token is made by whoever adds it, and goes no further than the gateway. The services know its
digest. A call carries that digest, since only services can read calls. Every role can read events,
so an event carries a signature that is keyed with it.
"""

import hmac
import re
import secrets
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints

from labproof import roles
from labproof.callers import Caller
from labproof.calls import Call
from labproof.events import Envelope
from labproof.ids import digest_of, new_id
from labproof.messages import Digest, Message

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}"
UNKNOWN = "the token is unknown; ask an operator for the current one"
_PREFIX = "lpt_"
_TOKEN = re.compile(rf"{_PREFIX}({NAME_PATTERN})_[0-9a-f]{{64}}")
_SIGNED = {"event_type", "domain", "payload", "idempotency_key", "correlation_id", "signed_by"}

Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
UserRole = Literal["viewer", "pipeline", "operator"]


def new_token(name: str) -> str:
    return f"{_PREFIX}{name}_{secrets.token_hex(32)}"


def is_named(token: str) -> bool:
    """Whether it is meant as a named token, even if it was cut short."""
    return token.strip().startswith(_PREFIX)


class Credential(Message):
    """What stands for a named token behind the gateway."""

    name: Name
    digest: Digest = Field(repr=False)

    @classmethod
    def of(cls, token: str) -> Self | None:
        """None unless it has the form of a named token."""
        named = _TOKEN.fullmatch(token)
        return cls(name=named[1], digest=digest_of(token.encode())) if named else None

    def sign(self, event: Envelope) -> Envelope:
        """With a key, a copy that someone else publishes is the same event and starts no work."""
        key = event.idempotency_key or new_id()
        event = event.model_copy(update={"signed_by": self.name, "idempotency_key": key})
        return event.model_copy(update={"signature": self._signature(event)})

    def has_signed(self, event: Envelope) -> bool:
        return hmac.compare_digest(event.signature or "", self._signature(event))

    def _signature(self, event: Envelope) -> str:
        content = event.model_dump_json(include=_SIGNED).encode()
        return hmac.new(self.digest.encode(), content, "sha256").hexdigest()


class NewToken(Credential):
    role: UserRole


class TokenName(Message):
    name: Name


class TokenInfo(TokenName):
    role: UserRole
    created_at: int = Field(description="Epoch milliseconds.")
    created_by: str
    revoked_at: int | None = None
    revoked_by: str | None = None


class ListTokens(Message):
    after: str = Field("", max_length=64, description="The `next` of the page before.")


class TokenPage(Message):
    """Those that work, by name. A page can be short, or empty, and still have a `next`."""

    tokens: list[TokenInfo]
    next: str | None


class Checked(Message):
    """Either whose token it is, or why it does not work."""

    caller: Caller | None = None
    problem: str = ""


ADD = Call("core.tokens.add", NewToken, TokenInfo, roles.OPERATORS)
LIST = Call("core.tokens.list", ListTokens, TokenPage, roles.OPERATORS)
REVOKE = Call("core.tokens.revoke", TokenName, TokenInfo, roles.OPERATORS)
CHECK = Call("core.tokens.check", Credential, Checked, roles.OPERATORS)
