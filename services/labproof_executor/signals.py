"""What passes between a running run and everyone else: a wish to stop, and a sign of life."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from labproof import roles
from labproof.callers import Caller
from labproof.errors import DeniedError, NotFoundError, UnavailableError
from labproof.events.testrun import RunRequested
from labproof.ids import digest_of, now_ms
from labproof.messages import Message
from labproof.ports import Delete, Put, Store
from labproof.runs import calls
from labproof.runs.records import RUN_KEYS, find_run
from labproof.runtime import Job
from labproof.tables import Table

STALLED_AFTER_MS = 60_000
_HEARTBEAT_MS = 15_000
_POLL_SECONDS = 0.25


class Timestamp(Message):
    at: int


class CancelRequest(Timestamp):
    by: str = "someone"
    """Release 0.1.0 did not record who."""


CANCELS = Table("runs.cancels", CancelRequest)
HEARTBEATS = Table("runs.pulses", Timestamp)


def heartbeat(run_id: str) -> Put:
    return HEARTBEATS.put(run_id, Timestamp(at=now_ms()))


async def is_stalled(store: Store, run_id: str) -> bool:
    last = await HEARTBEATS.get(store, run_id)
    return last is not None and now_ms() - last.at > STALLED_AFTER_MS


async def cancel_run(store: Store, question: calls.Cancel, caller: Caller) -> calls.Cancelled:
    """A pipeline shows that a run is its own by its name, or by the run's key.

    A wish with a key is filed under the key's digest, where only the right run looks.
    """
    key = question.run_id
    if caller.role == roles.PIPELINE and question.key:
        key += f"/{digest_of(question.key.encode())}"
    elif caller.role == roles.PIPELINE:
        known = await RUN_KEYS.get(store, question.run_id)
        if not (known and known.owner and known.owner == caller.name):
            raise DeniedError(
                "a pipeline may cancel only a run that it is waiting for, "
                "or that its named token asked for"
            )
    try:
        if (await find_run(store, question.run_id)).run.seal:
            return calls.Cancelled(already_over=True)
    except NotFoundError:
        if not question.queued:
            raise
    await store.commit(CANCELS.put(key, CancelRequest(at=now_ms(), by=str(caller))))
    return calls.Cancelled(already_over=False)


@dataclass
class CancelWatcher:
    """`cancelled` is done once someone who may has asked the run to stop."""

    job: Job[RunRequested]
    cancelled: asyncio.Future[None]
    cancelled_by: str | None = None

    async def look(self) -> None:
        for key in self._keys():
            if not self.cancelled.done() and (wish := await CANCELS.get(self.job.ports.store, key)):
                self.cancelled_by = wish.by
                self.cancelled.set_result(None)

    async def keep(self) -> None:
        last_heartbeat = 0 if self.job.resumed else now_ms()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(UnavailableError):
                await self.look()
                if now_ms() - last_heartbeat > _HEARTBEAT_MS:
                    await self.job.commit(heartbeat(self.job.payload.run_id))
                    last_heartbeat = now_ms()

    def leftovers(self) -> list[Delete]:
        return [HEARTBEATS.delete(self.job.payload.run_id), *map(CANCELS.delete, self._keys())]

    def _keys(self) -> list[str]:
        run_id, lock = self.job.payload.run_id, self.job.payload.cancel_lock
        return [run_id, f"{run_id}/{lock}"] if lock else [run_id]
