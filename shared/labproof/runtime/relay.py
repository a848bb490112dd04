"""Publishes a service's outbox, in order, from one replica at a time."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence

from labproof.errors import FencedError, NoAnswerError
from labproof.events import Envelope
from labproof.messages import Message
from labproof.ports import WORK_PREFIX, Claim
from labproof.runtime import claims
from labproof.runtime.parts import Ports
from labproof.runtime.policy import Policy
from labproof.tables import Table

log = logging.getLogger(__name__)

KEEP_SECONDS = 3600
"""How far back events are announced again after the stream is lost."""
_CHECK_SECONDS = 1
_RETRY_SECONDS = 0.2


class Progress(Message):
    """The outbox is published up to `position`, which `stream` held by its event `sequence`."""

    position: str = ""
    stream: str = ""
    sequence: int = 0


PROGRESS = Table(f"{WORK_PREFIX}relays", Progress)


class Relay:
    def __init__(self, ports: Ports, policy: Policy) -> None:
        self._bus, self._store, self._outbox = ports.bus, ports.store, ports.service
        self._claim_seconds = policy.claim_seconds / 3
        self._claim: Claim | None = None
        self._progress = self._saved = Progress()
        self.published = 0

    async def run(self) -> None:
        while True:
            self._claim = None
            name = f"{WORK_PREFIX}relay.{self._outbox}"
            if not (claim := await self._store.claim(name, self._claim_seconds)):
                await asyncio.sleep(min(self._claim_seconds / 10, 0.5))
                continue
            try:
                await claims.under(self._store, claim, self._claim_seconds, self._relay(claim))
            except FencedError as error:
                log.info("another replica may relay now: %s", error)

    async def finish(self) -> None:
        """After `run` is cancelled: publish what is left, and make way for another replica."""
        if self._claim:
            await self._check_stream()
            while await self._publish_some(wait=0):
                pass
            await self._save(self._claim)
            await claims.release(self._store, self._claim)

    async def _relay(self, claim: Claim) -> None:
        self._progress = self._saved = await PROGRESS.get(self._store, self._outbox) or Progress()
        self._claim = claim
        while True:
            try:
                await self._check_stream()
                next_check = time.monotonic() + _CHECK_SECONDS
                while (left := next_check - time.monotonic()) > 0:
                    await self._publish_some(wait=left)
            except NoAnswerError as error:
                log.debug("events wait in the outbox: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
            await self._save(claim)

    async def _check_stream(self) -> None:
        extent, progress = await self._bus.extent(), self._progress
        if extent.stream != progress.stream or extent.last < progress.sequence:
            if progress.position:
                log.warning("the event stream was lost; announcing recent events again")
            self._progress = Progress(stream=extent.stream)

    async def _publish_some(self, wait: float) -> bool:
        entries = await self._store.read_outbox(self._outbox, self._progress.position, wait)
        for position, events in _waves(entries):
            sequence = max(self._progress.sequence, *await self._bus.publish(*events))
            stream = self._progress.stream
            self._progress = Progress(position=position, stream=stream, sequence=sequence)
            self.published += len(events)
        return bool(entries)

    async def _save(self, claim: Claim) -> None:
        """Seldom, since an event that is published again has the same key and is dropped."""
        if (progress := self._progress) != self._saved:
            await self._store.commit(claim, PROGRESS.put(self._outbox, progress))
            await self._store.trim_outbox(self._outbox, progress.position, KEEP_SECONDS)
            self._saved = progress


def _waves(entries: Sequence[tuple[str, bytes]]) -> Iterator[tuple[str, list[Envelope]]]:
    """Runs of events that may be in flight together, each with its last position.

    During an election a cluster can drop one message and store the next, so two events of one
    piece of work never are.
    """
    wave: dict[str | None, Envelope] = {}
    last = ""
    for position, data in entries:
        event = Envelope.decode(data)
        if event.correlation_id in wave:
            yield last, list(wave.values())
            wave = {}
        wave[event.correlation_id], last = event, position
    if wave:
        yield last, list(wave.values())
