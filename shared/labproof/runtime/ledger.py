"""The records of accepted work. A job is in its queue's table, finished, or a dead letter."""

from contextlib import suppress
from typing import Any, Self

import orjson

from labproof.admin import DeadLetter
from labproof.events import Envelope
from labproof.ids import digest_of, now_ms
from labproof.messages import Digest, Message
from labproof.ports import WORK_PREFIX, Change, Delivery, Put
from labproof.tables import Table


class Accepted(Message):
    """A message as it was delivered, and how the attempts at it have gone."""

    subject: str
    sequence: int
    stored_at: int
    message: Digest
    started: bool = False
    running: bool = False
    crashes: int = 0
    failures: int = 0
    not_before: int = 0
    requested_by: str | None = None

    @classmethod
    def of(cls, delivery: Delivery) -> Self:
        return cls(
            subject=delivery.subject,
            sequence=delivery.sequence,
            stored_at=delivery.stored_at,
            message=digest_of(delivery.data),
        )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Finished(Message):
    at: int


class Buried(Message):
    job_id: str
    job: Accepted
    letter: DeadLetter


FINISHED = Table(f"{WORK_PREFIX}finished", Finished)
DEAD_LETTERS = Table(f"{WORK_PREFIX}dead-letters", Buried)


def dead_letter_key(dl_id: int) -> str:
    return f"{dl_id:020d}"


class Ledger:
    """The changes that move one queue's jobs from state to state."""

    def __init__(self, queue: str) -> None:
        self.queue = queue
        self.jobs = Table(f"{WORK_PREFIX}jobs.{queue}", Accepted)

    def claim_name(self, job_id: str) -> str:
        return f"{self.jobs.name}.{job_id}"

    def unknown(self, job_id: str) -> list[Change]:
        return [self.jobs.absent(job_id), FINISHED.absent(f"{self.queue}/{job_id}")]

    def put(self, job_id: str, job: Accepted) -> Put:
        return self.jobs.put(job_id, job, [job.message])

    def finish(self, job_id: str) -> list[Change]:
        marker = FINISHED.put(f"{self.queue}/{job_id}", Finished(at=now_ms()))
        return [self.jobs.delete(job_id), marker]

    def revive(self, buried: Buried) -> list[Change]:
        fresh = buried.job.but(running=False, crashes=0, failures=0, not_before=0)
        return [FINISHED.delete(f"{self.queue}/{buried.job_id}"), self.put(buried.job_id, fresh)]


def job_id_of(delivery: Delivery, event: Envelope) -> str:
    """The same key is the same job, even when it comes again in a new stream."""
    name = event.idempotency_key or f"\0{delivery.sequence}@{delivery.stored_at}"
    return digest_of(name.encode())[:32]


def salvage(data: bytes) -> Envelope:
    """What can be told of a message's sender, even if it is no envelope, so as to answer them."""
    event = Envelope(event_type="wicked.unknown", domain="unknown", payload={})
    try:
        fields = orjson.loads(data)
    except orjson.JSONDecodeError:
        return event
    for name in ("correlation_id", "idempotency_key", "metadata", "producer_id"):
        with suppress(ValueError, LookupError, TypeError):
            event = Envelope.model_validate({**dict(event), name: fields[name]})
    return event
