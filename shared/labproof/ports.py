"""The two things a service stands on: a Bus that carries events and calls, a Store that is true.

Each has a real adapter and an embedded one, and one contract suite holds both to these words.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from labproof.events import Envelope, Filter
from labproof.formats.limits import MAX_BLOB_BYTES as MAX_BLOB_BYTES

MAX_CALL_BYTES = 1000 * 1000

WORK_PREFIX = "work."
"""Tables and claims named so track one bus's deliveries; an embedded store forgets them with it."""


@dataclass(frozen=True)
class Extent:
    """What the stream holds. It gets a new `stream` id if it is ever lost and made again."""

    stream: str
    first: int
    last: int

    def gap_after(self, after: int, stream: str | None) -> "Gap | None":
        """What a follower has lost, who had read up to `after` in `stream`."""
        if stream not in (None, self.stream) or after > self.last:
            return Gap("the event stream was lost and made again", self.stream, self.first - 1)
        if (after or stream) and after < self.first - 1:
            reason = f"events {after + 1} to {self.first - 1} have passed out of retention"
            return Gap(reason, self.stream, self.first - 1)
        return None


@dataclass(frozen=True)
class Gap:
    """Events that a follower was owed are gone. It goes on after `after`, in `stream`."""

    reason: str
    stream: str
    after: int


@dataclass(frozen=True)
class Delivery:
    """A message from a queue, unparsed. It comes again unless it is acknowledged."""

    sequence: int
    stored_at: int
    subject: str
    data: bytes
    ack: Callable[[], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Sender:
    """Who sent a question. The bus has checked the role, but not the credential."""

    role: str
    credential: str | None = field(default=None, repr=False)


Responder = Callable[[Sender, bytes], Awaitable[bytes]]
"""Takes a question and its sender. A `LabproofError` is raised again at the caller."""


class UserBus(Protocol):
    """The part of the bus that a user needs, which the gateway also carries over HTTP."""

    async def publish(self, *events: Envelope) -> list[int]:
        """Store the events in order and give their ids. A repeated key gives the first one's."""

    async def extent(self) -> Extent: ...

    def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        """Every matching event after that id (0: from the oldest), in order, across outages."""

    async def request(self, name: str, question: bytes, timeout: float) -> bytes:
        """Ask one responder, once. Raises `NoAnswerError` if there is none or it is late."""


class Bus(UserBus, Protocol):
    async def request(
        self, name: str, question: bytes, timeout: float, credential: str | None = None
    ) -> bytes:
        """A named token's credential is shown to the responder, and to no user."""

    def consume(self, queue: str, subject: str) -> AsyncGenerator[Delivery, None]:
        """A subject's messages from a durable queue that replicas share, taken one by one."""

    async def backlog(self) -> dict[str, int]:
        """How many messages wait in each queue."""

    def serve(self, name: str, responder: Responder) -> AbstractAsyncContextManager[None]:
        """Answer requests concurrently, sharing them with whoever else serves the name."""


@dataclass(frozen=True, slots=True)
class Record:
    key: str
    value: bytes
    revision: int


@dataclass(frozen=True, slots=True)
class Put:
    """Write a record. The blobs that it names are kept for as long as it is."""

    table: str
    key: str
    value: bytes
    blobs: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Delete:
    table: str
    key: str


@dataclass(frozen=True, slots=True)
class Expect:
    """Commit only if the record still has this revision; 0 means that it must not exist."""

    table: str
    key: str
    revision: int


@dataclass(frozen=True, slots=True)
class PutBlob:
    data: bytes


@dataclass(frozen=True, slots=True)
class Announce:
    """Add an event to an outbox, from which a relay publishes it."""

    outbox: str
    event: Envelope


@dataclass(frozen=True, slots=True)
class Claim:
    """The sole right to some work, for a time. In a commit, it is the fence."""

    name: str
    epoch: int


Change = Put | Delete | Expect | PutBlob | Announce | Claim


class Blobs(Protocol):
    """Content by its SHA-256."""

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]: ...

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        """Raises `NotFoundError` for a digest that was never uploaded."""

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        """Those that must be uploaded. The others count as just uploaded."""


class Store(Blobs, Protocol):
    async def commit(self, *changes: Change) -> None:
        """Apply all the changes, or none and raise `ConflictError` or `FencedError`."""

    async def get(self, table: str, key: str) -> Record | None: ...

    async def scan(
        self, table: str, *, prefix: str = "", after: str = "", limit: int, reverse: bool = False
    ) -> list[Record]:
        """Records in the order of their keys, going on from the key `after`."""

    async def count(self, table: str) -> int: ...

    async def claim(self, name: str, seconds: float) -> Claim | None:
        """Take a claim that nobody holds. Its epoch is higher than any before it."""

    async def renew(self, claim: Claim, seconds: float) -> bool:
        """Extend a claim unless it is lost. Zero seconds gives it up."""

    async def read_outbox(self, outbox: str, after: str, wait: float) -> list[tuple[str, bytes]]:
        """Some positions and events after a position ("": the start), waiting for the first."""

    async def trim_outbox(self, outbox: str, before: str, keep: float) -> None:
        """Drop the events before a position that are more than `keep` seconds old."""

    async def read_blob(self, digest: str, offset: int, length: int) -> tuple[bytes, int]:
        """A part of a blob, and the size of the whole."""

    async def expire_blobs(self, digests: Sequence[str], keep: float) -> None:
        """Make those that nobody has used for `keep` seconds old enough for any collection."""

    async def collect_blobs(self, keep: float) -> int:
        """Drop the blobs that no record names and nobody has uploaded for `keep` seconds."""

    async def has_room(self) -> bool:
        """Whether new work fits, leaving enough for accepted work to finish."""
