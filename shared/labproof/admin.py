"""Calls about labproof itself: who is running, dead letters and named cursors."""

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.messages import Digest, Identifier, Message, Nothing


class Replica(Message):
    service: str
    id: str
    host: str
    pid: int
    version: str
    started_at: int
    seen_at: int
    jobs: int
    monitor: str | None = None
    """The URL of its health checks and metrics."""


class Cursor(Message):
    """How far a subscriber has read. It belongs to the role that made it."""

    cursor_id: Identifier
    plugin: str = Field(max_length=128)
    filter: str = Field(max_length=256)
    stream: str = Field(max_length=64)
    last_event_id: int = Field(ge=0)
    owner: str = ""


class CursorStatus(Cursor):
    lag: int
    """How many events of any type lie ahead of it."""


class CursorName(Message):
    cursor_id: Identifier


class Status(Message):
    replicas: list[Replica]
    queues: dict[str, int]
    """Requests that no replica has accepted yet."""
    cursors: list[CursorStatus]
    stream: str
    first_event_id: int
    last_event_id: int
    dead_letters: int
    store_has_room: bool
    store_takes_writes: bool = True
    """If not, no replica can report, so those that seem to be missing may well run."""


class DeadLetter(Message):
    """An event that a service gave up on. `message` is the digest of its bytes."""

    dl_id: int
    plugin: str
    cursor_id: str
    """The queue that it came from."""
    event_id: int
    event_type: str
    correlation_id: str | None
    attempts: int
    last_error: str
    dead_lettered_at: int
    message: Digest


class DeadLetterQuery(Message):
    plugin: str | None = None
    cursor_id: str | None = None
    limit: int = Field(100, ge=1, le=200)


class DeadLetters(Message):
    dead_letters: list[DeadLetter]


class DeadLetterChoice(Message):
    dl_id: int
    dry_run: bool = False


PING = Call("core.ping", Nothing, Nothing, roles.EVERYONE)
"""Asked `at` a service's name."""
STATUS = Call("core.status", Nothing, Status, roles.EVERYONE)
GET_CURSOR = Call("core.cursors.get", CursorName, Cursor, roles.EVERYONE)
SAVE_CURSOR = Call("core.cursors.save", Cursor, Nothing, roles.EVERYONE)
DROP_CURSOR = Call("core.cursors.drop", CursorName, Nothing, roles.EVERYONE)
LIST_DEAD_LETTERS = Call("core.dlq.list", DeadLetterQuery, DeadLetters, roles.EVERYONE)
REPLAY_DEAD_LETTER = Call("core.dlq.replay", DeadLetterChoice, DeadLetter, roles.OPERATORS)
DROP_DEAD_LETTER = Call("core.dlq.drop", DeadLetterChoice, DeadLetter, roles.OPERATORS)
