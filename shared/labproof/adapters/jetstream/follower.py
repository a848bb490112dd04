"""Reading the stream in order, with no event skipped in silence."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from labproof.adapters.jetstream.link import Outgoing
from labproof.adapters.jetstream.names import consumer_api
from labproof.adapters.jetstream.stream import NANOSECONDS, Puller, Stamp, Stream
from labproof.errors import InputError, NoAnswerError
from labproof.events import Envelope, Filter
from labproof.ports import Extent, Gap

_BATCH = 256
_IDLE_SECONDS = 30
RETRY_SECONDS = 0.2


class Follower:
    """Keeps its own position, and reads through a throwaway consumer that it can make again."""

    def __init__(self, stream: Stream, wanted: Filter, after: int, identity: str | None) -> None:
        self._stream, self._wanted, self._after, self._identity = stream, wanted, after, identity

    async def events(self) -> AsyncGenerator[Envelope | Gap, None]:
        while True:
            name = f"follow_{secrets.token_hex(10)}"
            try:
                async with aclosing(self._through(name)) as items:
                    async for item in items:
                        yield item
            except NoAnswerError:
                await asyncio.sleep(RETRY_SECONDS)
            finally:
                with suppress(NoAnswerError):
                    link = self._stream.link
                    await link.send(Outgoing(consumer_api("DELETE", name)), link.new_inbox())

    async def _through(self, consumer: str) -> AsyncGenerator[Envelope | Gap, None]:
        """Read until there is a gap, or the consumer fails."""
        async with Puller.open(self._stream.link, consumer) as puller:
            count, made = 0, False
            while isinstance(extent := await self._survey(), Extent):
                if not made:
                    await self._make(consumer)
                    made = True
                await puller.pull(_BATCH)
                for _ in range(_BATCH):
                    if (message := await puller.next()) is None:
                        # Nothing wanted was passed over, so its expiry would be no loss.
                        self._after = max(self._after, extent.last)
                        break
                    stamp, count = Stamp.of(message), count + 1
                    if stamp.nth != count:
                        raise NoAnswerError("a delivery was dropped on the way")
                    self._after = stamp.sequence
                    if event := _decode(message.data, message.subject):
                        yield event.delivered(stamp.sequence, stamp.stored_at)
            yield extent

    async def _survey(self) -> Extent | Gap:
        extent = await self._stream.extent()
        if extent.stream == self._identity and extent.last < self._after:
            await asyncio.sleep(1)  # A cluster's new leader may still be catching up.
            extent = await self._stream.extent()
        gap = extent.gap_after(self._after, self._identity)
        self._identity = extent.stream
        self._after = gap.after if gap else max(self._after, extent.first - 1)
        return gap or extent

    async def _make(self, consumer: str) -> None:
        await self._stream.add_consumer(
            consumer,
            self._wanted.subject,
            deliver_policy="by_start_sequence",
            opt_start_seq=self._after + 1,
            ack_policy="none",
            inactive_threshold=_IDLE_SECONDS * NANOSECONDS,
            mem_storage=True,
            num_replicas=1,
        )


def _decode(data: bytes, subject: str) -> Envelope | None:
    """What is no envelope, or lies about its type, is not an event."""
    try:
        return Envelope.decode(data, subject)
    except InputError:
        return None
