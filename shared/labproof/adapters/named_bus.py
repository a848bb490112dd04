"""A role's connection, as the holder of a named token uses it."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass

from labproof.events import Envelope, Filter
from labproof.ports import Bus, Extent, Gap
from labproof.tokens import Credential


@dataclass(frozen=True)
class NamedBus:
    bus: Bus
    credential: Credential

    async def publish(self, *events: Envelope) -> list[int]:
        return await self.bus.publish(*map(self.credential.sign, events))

    async def extent(self) -> Extent:
        return await self.bus.extent()

    def follow(
        self, wanted: Filter, after: int, stream: str | None = None
    ) -> AsyncGenerator[Envelope | Gap, None]:
        return self.bus.follow(wanted, after, stream)

    async def request(self, name: str, question: bytes, timeout: float) -> bytes:
        return await self.bus.request(name, question, timeout, self.credential.model_dump_json())
