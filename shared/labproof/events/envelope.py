"""What every event is wrapped in. The fields are those of wicked-bus."""

import uuid
from typing import Annotated, Any, ClassVar, Self, TypeVar

import orjson
from pydantic import Field, StringConstraints, ValidationError

from labproof.errors import InputError
from labproof.formats.models import explain
from labproof.ids import now_ms
from labproof.messages import Digest, Message

MAX_EVENT_BYTES = 256 * 1024
SUBJECT_PREFIX = "labproof.events"
REQUEST_SUFFIX = ".requested"
TYPE_PATTERN = r"wicked(\.[a-z0-9_]+)+"
DOMAIN_PATTERN = r"[A-Za-z0-9_-]{1,64}"

# A key travels in a NATS header, where a line break would start another header.
_Key = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]{1,256}$")]
P = TypeVar("P", bound="Payload")


class Payload(Message):
    """The body of one type of event."""

    event_type: ClassVar[str]
    domain: ClassVar[str] = "labproof"
    published_by: ClassVar[tuple[str, ...]] = ()
    """The services that may publish it."""
    handled_by: ClassVar[tuple[str, ...]] = ()
    """The services that work on it. A request is answered only while they all run."""

    @classmethod
    def subject(cls) -> str:
        return f"{SUBJECT_PREFIX}.{cls.domain}.{cls.event_type}"

    @classmethod
    def is_request(cls) -> bool:
        return cls.event_type.endswith(REQUEST_SUFFIX)

    @classmethod
    def queue(cls, service: str) -> str:
        """The name of the queue from which a service's replicas take these events."""
        return f"{service}_{cls.event_type.replace('.', '_')}"


class Envelope(Message):
    """One event. A publisher must give only `event_type`, `domain` and `payload`."""

    event_type: str = Field(pattern=f"^{TYPE_PATTERN}$", max_length=128)
    domain: str = Field(pattern=f"^{DOMAIN_PATTERN}$")
    subdomain: str | None = Field("", max_length=64)
    payload: dict[str, Any]
    schema_version: str = Field("1.0.0", pattern=r"^1\.\d+\.\d+$")
    metadata: dict[str, Any] | None = None
    idempotency_key: _Key | None = Field(None, description="The same key twice is one event.")
    event_id: int | None = Field(None, description="The stream sequence, filled in on delivery.")
    emitted_at: int | None = Field(None, description="Epoch milliseconds.")
    expires_at: int | None = Field(None, description="Subscribers pass over it after this time.")
    correlation_id: _Key | None = Field(None, description="An answer carries its request's.")
    parent_event_id: int | None = Field(None, description="The event that caused this one.")
    parent_key: _Key | None = Field(None, description="That event's idempotency key.")
    producer_id: _Key | None = None
    signed_by: _Key | None = Field(None, description="A token's name. The gateway sets it.")
    signature: Digest | None = Field(None, description="By which a service checks `signed_by`.")

    @classmethod
    def of(cls, payload: Payload, *, cause: "Envelope | None" = None, **fields: Any) -> Self:
        """Wrap a payload, with a key of its own so that sending it again is harmless."""
        if cause:
            fields = {
                "correlation_id": cause.correlation_id,
                "parent_event_id": cause.event_id,
                "parent_key": cause.idempotency_key,
                **fields,
            }
        fields.setdefault("idempotency_key", uuid.uuid4().hex)
        return cls(
            event_type=payload.event_type,
            domain=payload.domain,
            payload=payload.model_dump(mode="json", by_alias=True),
            emitted_at=now_ms(),
            **fields,
        )

    @classmethod
    def decode(cls, data: bytes | str, subject: str | None = None) -> Self:
        """Parse an event. Permissions go by subject, so one that came on another is refused."""
        _check_size(data)
        try:
            event = cls.model_validate_json(data)
        except ValidationError as error:
            raise InputError(f"not an event envelope: {explain(error)}") from None
        if subject is not None and subject != event.subject:
            raise InputError(f"the envelope belongs on {event.subject}, but came on {subject}")
        return event

    def encode(self) -> bytes:
        data = self.__pydantic_serializer__.to_json(self, exclude_none=True)
        _check_size(data)
        return data

    @property
    def subject(self) -> str:
        return f"{SUBJECT_PREFIX}.{self.domain}.{self.event_type}"

    @property
    def mirrored(self) -> bool:
        """It tells of work that an embedded run did elsewhere, so no service acts on it."""
        return bool(self.metadata and self.metadata.get("embedded"))

    def delivered(self, sequence: int, stored_at: int) -> Self:
        stamps = {"event_id": sequence, "emitted_at": self.emitted_at or stored_at}
        return self.model_copy(update=stamps)

    def holds(self, kind: type[Payload]) -> bool:
        return self.event_type == kind.event_type and self.domain == kind.domain

    def read(self, kind: type[P]) -> P:
        try:
            return kind.model_validate_json(orjson.dumps(self.payload))
        except ValidationError as error:
            raise InputError(f"bad payload for {kind.event_type}: {explain(error)}") from None
        except orjson.JSONEncodeError as error:
            raise InputError(f"bad payload for {kind.event_type}: {error}") from None


def _check_size(data: bytes | str) -> None:
    if len(data) > MAX_EVENT_BYTES:
        raise InputError(
            f"the event is {len(data):,} bytes, over the limit of {MAX_EVENT_BYTES:,}; "
            "upload large content and send its digest"
        )
