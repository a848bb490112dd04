"""The feedback that workers share, packed for the store: states reached and schedules kept."""

import struct
import zlib
from collections.abc import Collection, Sequence
from typing import Self

from labproof.messages import Message


class States(Message):
    packed: bytes = b""

    @classmethod
    def of(cls, states: Collection[int]) -> Self:
        return cls(packed=struct.pack(f"<{len(states)}q", *states))

    def unpack(self) -> tuple[int, ...]:
        return struct.unpack(f"<{len(self.packed) // 8}q", self.packed)


class Schedules(Message):
    count: int
    packed: bytes

    @classmethod
    def of(cls, entries: Sequence[bytes]) -> Self:
        return cls(count=len(entries), packed=zlib.compress(b"\n".join(entries), level=1))

    def unpack(self) -> list[bytes]:
        return zlib.decompress(self.packed).splitlines()
