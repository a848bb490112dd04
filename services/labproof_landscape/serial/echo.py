"""Telling a console's answer from its echo of what was typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from labproof_landscape.serial.noise import Pattern, find

# What a line editor adds between two characters: blanks, and where it wraps, a character again.
_BETWEEN = rb"(?:[ \t\r\n\x08]*|[ \t]*[^ \t\r\n]\r)"
_LINE_END = rb"(?=[ \t\r\x08]*\n)"
# A line that is typed while the shell is busy is shown again after the next prompt.
_PROMPT = rb"(?<=[#$>%] )"
_LINE = re.compile(rb"([^\r\n]*)[\r\n]")
_UNSEEN = re.compile(rb"[\x00-\x20\x7f]")

Span = tuple[int, int]


@dataclass(frozen=True)
class Echo:
    """The echo of one write. Its methods take what the console has printed since."""

    sent: bytes = b""
    at: int = 0
    expected: bool = True
    """False if the console was seen to echo nothing, as when it asks for a password."""

    def spans(self, printed: bytes) -> list[Span]:
        """Where the lines that were entered came back."""
        spans, start = [], 0
        for line in self._lines():
            if span := _find_from(start, _shown(line) + _LINE_END, printed):
                spans.append(span)
                start = span[1]
                spans += _find_all(start, _PROMPT + _shown(line) + _LINE_END, printed)
        return sorted(spans)

    def could_match(self, pattern: Pattern) -> bool:
        return any(find(pattern, line + b"\r\n") for line in self._lines())

    def find_answer(self, pattern: Pattern, printed: bytes, start: int) -> Span | None:
        """The first match from `start` on that is no part of an echo, whole or still arriving."""
        after, repeats = 0, []
        for line in self._lines():
            if not (own := find(pattern, line + b"\r\n")):
                continue
            repeats.append(_PROMPT + _shown(line[: own[1]]))
            if span := _find_from(after, _shown(line) + _LINE_END, printed):
                after = printed.find(b"\n", span[1]) + 1 or span[1]
            elif self.expected:
                return None
        shown = [span for repeat in repeats for span in _find_all(after, repeat, printed)]
        start = max(start, after)
        while span := find(pattern, printed[start:]):
            first, last = start + span[0], start + span[1]
            if not (ends := [end for begin, end in shown if begin < last and end > first]):
                return first, last
            start = min(ends)
        return None

    def _lines(self) -> list[bytes]:
        return [line for line in _LINE.findall(self.sent) if _UNSEEN.sub(b"", line)]


def _shown(line: bytes) -> bytes:
    return _BETWEEN.join(re.escape(bytes([byte])) for byte in _UNSEEN.sub(b"", line))


def _find_all(start: int, pattern: bytes, printed: bytes) -> Iterator[Span]:
    while (span := _find_from(start, pattern, printed)) and span[1] > start:
        yield span
        start = span[1]


def _find_from(start: int, pattern: bytes, printed: bytes) -> Span | None:
    span = find(re.compile(pattern), printed[start:])
    return span and (start + span[0], start + span[1])
