"""From a queue's deliveries to finished jobs.

A delivery is acknowledged as soon as the store has it. From then on the store decides: whoever
holds the job's claim runs it, and any replica takes over a job whose claim has expired.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from labproof import roles
from labproof.admin import DeadLetter
from labproof.errors import (
    ConflictError,
    DeniedError,
    FencedError,
    InputError,
    LabproofError,
    UnavailableError,
)
from labproof.events import Envelope
from labproof.events.request import RequestRejected
from labproof.ids import now_ms
from labproof.ports import Claim, Delivery, PutBlob
from labproof.runtime import claims, logs
from labproof.runtime.ledger import (
    DEAD_LETTERS,
    Accepted,
    Buried,
    Ledger,
    dead_letter_key,
    job_id_of,
    salvage,
)
from labproof.runtime.parts import HandOver, Job, Ports, Worker
from labproof.runtime.policy import Policy
from labproof.runtime.token_store import TokenStore
from labproof.tasks import Bell

log = logging.getLogger(__name__)

STORE_IS_FULL = (
    "the store is full, so no new work is taken; free some with `labproof runs prune`, "
    "or give it more room"
)
MAX_WAITING = 500
_MAX_REASON = 4000


class JobRunner:
    def __init__(self, worker: Worker[Any], ports: Ports, policy: Policy) -> None:
        self._worker, self._ports, self._policy = worker, ports, policy
        self._ledger = Ledger(worker.kind.queue(ports.service))
        self._room, self._waiting = Bell(), 0
        self.running: dict[str, asyncio.Task[None]] = {}
        self.stopping = asyncio.Event()
        self.outcomes: Counter[str] = Counter()

    @property
    def queue(self) -> str:
        return self._ledger.queue

    async def take_deliveries(self) -> None:
        subject = self._worker.kind.subject()
        async with aclosing(self._ports.bus.consume(self.queue, subject)) as deliveries:
            while True:
                while self._load() >= 1:
                    await self._room.wait()
                await self._accept(await anext(deliveries))

    async def take_orphans(self) -> None:
        """These may go over the concurrency, or a busy replica would never take one over."""
        async for job_id, job in self._ledger.jobs.items(self._ports.store):
            if self._load() >= 2:
                return
            if job.not_before <= now_ms():
                await self._start(job_id)

    def _load(self) -> float:
        busy = len(self.running) - min(self._waiting, MAX_WAITING)
        return busy / self._worker.concurrency

    @contextmanager
    def _stand_aside(self) -> Iterator[None]:
        self._waiting += 1
        self._room.ring()
        try:
            yield
        finally:
            self._waiting -= 1

    async def _accept(self, delivery: Delivery) -> None:
        sender = salvage(delivery.data).delivered(delivery.sequence, delivery.stored_at)
        job_id = job_id_of(delivery, sender)
        if not sender.mirrored:
            with suppress(ConflictError):  # It is known already.
                if self._is_new_work(sender) and not await self._ports.store.has_room():
                    await self._refuse(job_id, sender)
                else:
                    await self._record(job_id, delivery)
                    await self._start(job_id)
        await delivery.ack()

    def _is_new_work(self, sender: Envelope) -> bool:
        """What a service asks for, as a gate asks for its restore, is part of accepted work."""
        asker = (sender.producer_id or "").partition("/")[0]
        return self._worker.kind.is_request() and asker not in roles.SERVICES

    async def _record(self, job_id: str, delivery: Delivery) -> None:
        signer = await TokenStore(self._ports.store).signer_of(delivery.data)
        # Other replicas leave it alone for a moment, so that it runs where there is room for it.
        accepted = Accepted.of(delivery).but(not_before=now_ms() + 1000, requested_by=signer)
        job = self._ledger.put(job_id, accepted)
        await self._ports.store.commit(*self._ledger.unknown(job_id), PutBlob(delivery.data), job)

    async def _refuse(self, job_id: str, sender: Envelope) -> None:
        """Published directly, because the outbox is in the store that is full."""
        await self._ports.store.commit(*self._ledger.unknown(job_id))
        await self._ports.bus.publish(self._ports.envelope(self._rejection(STORE_IS_FULL), sender))
        self.outcomes["refused"] += 1

    async def _start(self, job_id: str) -> None:
        if job_id in self.running:
            return
        name = self._ledger.claim_name(job_id)
        claim = await self._ports.store.claim(name, self._policy.claim_seconds)
        if claim and job_id not in self.running:
            self.running[job_id] = task = asyncio.create_task(self._run(job_id, claim))
            task.add_done_callback(lambda _: self._forget(job_id))

    def _forget(self, job_id: str) -> None:
        del self.running[job_id]
        self._room.ring()

    async def _run(self, job_id: str, claim: Claim) -> None:
        store = self._ports.store
        try:
            work = self._attempt(job_id, claim)
            outcome = await claims.under(store, claim, self._policy.claim_seconds, work)
        except (FencedError, UnavailableError) as error:
            log.warning("left a job of %s to be taken over: %s", self.queue, error)
            outcome = "lost"
        except Exception:
            log.exception("cannot run a job of %s", self.queue)
            return
        if outcome:
            self.outcomes[outcome] += 1
        await claims.release(store, claim)

    async def _attempt(self, job_id: str, claim: Claim) -> str | None:
        store = self._ports.store
        if (before := await self._ledger.jobs.get(store, job_id)) is None:
            return None
        [data] = await store.get_blobs([before.message])
        sender = salvage(data).delivered(before.sequence, before.stored_at)
        logs.correlation_id.set(sender.correlation_id)
        record = before.but(started=True, running=True, crashes=before.crashes + before.running)
        if record.crashes >= self._policy.crashes:
            reason = f"the {self._ports.service} died {record.crashes} times while working on it"
            return await self._bury(job_id, record, claim, sender, reason)
        await store.commit(claim, self._ledger.put(job_id, record))
        try:
            await self._handle(job_id, before, claim, data)
        except FencedError:
            raise
        except HandOver:
            await store.commit(claim, self._ledger.put(job_id, record.but(running=False)))
            return "handed over"
        except Exception as error:
            return await self._fail(job_id, record, claim, sender, error)
        return "finished"

    async def _handle(self, job_id: str, record: Accepted, claim: Claim, data: bytes) -> None:
        event = Envelope.decode(data, record.subject).delivered(record.sequence, record.stored_at)
        if event.signed_by != record.requested_by:
            raise DeniedError(
                f"it names the token {event.signed_by}, which is revoked or did not sign it"
            )
        log.info("%s %s", "resuming" if record.started else "starting", event.event_type)
        job = Job(
            id=job_id,
            event=event,
            payload=event.read(self._worker.kind),
            ports=self._ports,
            claim=claim,
            resumed=record.started,
            stopping=self.stopping,
            closing=self._ledger.finish(job_id),
            waiting=self._stand_aside,
            requested_by=record.requested_by,
        )
        try:
            await self._worker.handle(job)
        except Exception:
            if not job.finished:
                raise
            log.exception("failed after finishing %s", event.event_type)
        if not job.finished:
            await job.finish()
        log.info("finished %s", event.event_type)

    async def _fail(
        self, job_id: str, record: Accepted, claim: Claim, sender: Envelope, error: Exception
    ) -> str:
        record, reason = record.but(running=False, failures=record.failures + 1), str(error)
        if not isinstance(error, LabproofError):
            log.error("a job of %s failed", self.queue, exc_info=error)
            reason = f"the {self._ports.service} failed with {type(error).__name__}: {error}"
        if isinstance(error, InputError | DeniedError) or record.failures >= self._policy.attempts:
            return await self._bury(job_id, record, claim, sender, reason)
        pause = self._policy.backoff_seconds * 2 ** (record.failures - 1)
        log.warning("trying again in %g s: %s", pause, reason)
        later = record.but(not_before=now_ms() + round(pause * 1000))
        await self._ports.store.commit(claim, self._ledger.put(job_id, later))
        return "retried"

    async def _bury(
        self, job_id: str, record: Accepted, claim: Claim, sender: Envelope, reason: str
    ) -> str:
        # No two claims have one epoch, which makes it a fine id.
        rejection = self._rejection(reason, dead_letter=claim.epoch)
        letter = DeadLetter(
            dl_id=claim.epoch,
            plugin=self._ports.service,
            cursor_id=self.queue,
            event_id=record.sequence,
            event_type=self._worker.kind.event_type,
            correlation_id=sender.correlation_id,
            attempts=record.failures + record.crashes,
            last_error=rejection.reason,
            dead_lettered_at=now_ms(),
            message=record.message,
        )
        buried = Buried(job_id=job_id, job=record, letter=letter)
        grave = DEAD_LETTERS.put(dead_letter_key(letter.dl_id), buried, [record.message])
        await self._ports.commit(
            claim, *self._ledger.finish(job_id), grave, rejection, cause=sender
        )
        log.info("rejected %s: %s", letter.event_type, rejection.reason)
        return "rejected"

    def _rejection(self, reason: str, dead_letter: int | None = None) -> RequestRejected:
        return RequestRejected(
            reason=reason.encode(errors="replace")[:_MAX_REASON].decode(errors="ignore"),
            service=self._ports.service,
            request_type=self._worker.kind.event_type,
            dead_letter=dead_letter,
        )
