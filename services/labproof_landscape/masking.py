"""Keeps secrets out of whatever a device prints."""

from collections.abc import Iterable

SHORTEST_SECRET = 4


class Masker:
    """Puts an asterisk for each byte of a secret, so that offsets into a stream stay true."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        encoded = (secret.encode(errors="surrogateescape") for secret in secrets)
        self._secrets = {secret for secret in encoded if len(secret) >= SHORTEST_SECRET}
        self.reach = max(map(len, self._secrets), default=0)
        """How far beyond a slice one must look to know a secret that straddles its edge."""

    def mask(self, data: bytes | bytearray, start: int = 0, end: int | None = None) -> bytes:
        """`data[start:end]`, masked with what stands on both sides in mind."""
        end = len(data) if end is None else end
        first = max(0, start - self.reach)
        present = [s for s in self._secrets if data.find(s, first, end + self.reach) >= 0]
        if not present:
            return bytes(memoryview(data)[start:end])
        window = bytearray(memoryview(data)[first : end + self.reach])
        for secret in present:
            at = data.find(secret, first, end + self.reach)
            while at >= 0:
                window[at - first : at - first + len(secret)] = b"*" * len(secret)
                at = data.find(secret, at + 1, end + self.reach)
        return bytes(memoryview(window)[start - first : end - first])

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def undecided(self, data: bytes | bytearray) -> int:
        """How many bytes at the end could be the start of a secret."""
        for length in range(min(len(data), self.reach - 1), 0, -1):
            tail = data[-length:]
            if any(len(s) > length and s.startswith(tail) for s in self._secrets):
                return length
        return 0
