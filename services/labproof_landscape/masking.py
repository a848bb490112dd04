"""Keeps secrets out of whatever a device prints."""

import re
from collections.abc import Iterable, Iterator

# Anything shorter turns up by chance, so it is masked only where it is a word of a text.
_UNMISTAKABLE_BYTES = 4
_SHORTEST_WORD = 2
# A dot or a dash joins two words into one, as in 10.0.0.1.
_AS_A_WORD = rb"(?<!\w)(?<!\w[.-])%s(?![.-]?\w)"
_WORD_CONTEXT = 2

_Bytes = bytes | bytearray


class Masker:
    """Puts an asterisk for each byte of a secret, so that offsets into a stream stay true."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        encoded = {secret.encode(errors="surrogateescape") for secret in secrets}
        self._secrets = {secret for secret in encoded if len(secret) >= _SHORTEST_WORD}
        self._words = {
            secret: re.compile(_AS_A_WORD % re.escape(secret))
            for secret in self._secrets
            if len(secret) < _UNMISTAKABLE_BYTES
        }
        self.reach = max((len(secret) + _WORD_CONTEXT for secret in self._secrets), default=0)
        """How far beyond a slice one must look to know a secret that straddles its edge."""

    def mask(
        self, data: _Bytes, start: int = 0, end: int | None = None, *, is_text: bool = True
    ) -> bytes:
        """`data[start:end]`, masked with what stands on both sides in mind."""
        end = len(data) if end is None else min(end, len(data))
        spans = sorted(self._spans(data, max(0, start - self.reach), end + self.reach, is_text))
        if not spans:
            return bytes(data[start:end])
        pieces: list[bytes | memoryview] = []
        view, at = memoryview(data), start
        for first, last in spans:
            if (first := max(first, at)) < (last := min(last, end)):
                pieces += view[at:first], b"*" * (last - first)
                at = last
        return b"".join([*pieces, view[at:end]])

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode(errors="replace")).decode(errors="replace")

    def undecided(self, data: _Bytes) -> int:
        """How many bytes at the end could be the start of a secret."""
        for length in range(min(len(data), self.reach), 0, -1):
            tail = data[-length:]
            if any(len(s) > length and s.startswith(tail) for s in self._secrets):
                return length
        return 0

    def _spans(
        self, data: _Bytes, start: int, end: int, is_text: bool
    ) -> Iterator[tuple[int, int]]:
        for secret in self._secrets if is_text else self._secrets - self._words.keys():
            word, at = self._words.get(secret), start - 1
            while (at := data.find(secret, at + 1, end)) >= 0:
                if word is None or word.match(data, at):
                    yield at, at + len(secret)
