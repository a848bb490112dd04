"""Finding text on a console, where the kernel and the terminal cut in wherever they like."""

import re

import regex

from labproof.errors import InputError
from labproof.formats import terminal

# Matching holds up every lease of the agent, so a user's pattern gets only this long.
_MATCH_SECONDS = 1.0

Pattern = re.Pattern[bytes] | regex.Pattern[bytes]

KERNEL_LINE = re.compile(terminal.KERNEL_LINE.encode())
_ESCAPE = terminal.ESCAPE.encode()

# Whether the line break before a kernel line is the kernel's own cannot be told, so try both.
_NOISES = (
    re.compile(KERNEL_LINE.pattern + b"|" + _ESCAPE),
    re.compile(rb"(?:\r*\n)?" + KERNEL_LINE.pattern + b"|" + _ESCAPE),
)


def without_noise(data: bytes) -> bytes:
    return _NOISES[1].sub(b"", data)


def timed_pattern(pattern: re.Pattern[str] | re.Pattern[bytes], within: bytes = b"%s") -> Pattern:
    """A user's regular expression for bytes, which `find` can give up on."""
    source = pattern.pattern.encode() if isinstance(pattern.pattern, str) else pattern.pattern
    flags = sum(getattr(regex, name) for name in "IMSX" if pattern.flags & getattr(re, name))
    try:
        # `regex` would take an escape that only text has for plain letters.
        re.compile(source, pattern.flags & ~re.UNICODE)
        return regex.compile(within % source, flags)
    except (re.error, regex.error) as error:
        raise InputError(f"{pattern.pattern!r} cannot be matched on a console: {error}") from None


def find(pattern: Pattern, data: bytes) -> tuple[int, int] | None:
    """Where in `data` the pattern first matches, as it stands or with the noise taken out."""
    spans = [span] if (span := _search(pattern, data)) else []
    for noise in _NOISES:
        clean = noise.sub(b"", data)
        if len(clean) < len(data) and (span := _search(pattern, clean)):
            gaps = [gap.span() for gap in noise.finditer(data)]
            first, last = span[0], max(span[0], span[1] - 1)
            spans.append((_restore(first, gaps), _restore(last, gaps) + 1))
    return min(spans, key=lambda span: span[1], default=None)


def was_echoed(typed: bytes, echo: bytes) -> bool:
    """Whether every byte came back in order. A terminal adds its own where a line wraps."""
    remaining = iter(without_noise(echo))
    return all(byte in remaining for byte in typed)


def _search(pattern: Pattern, data: bytes) -> tuple[int, int] | None:
    try:
        match = (
            pattern.search(data)
            if isinstance(pattern, re.Pattern)
            else pattern.search(data, timeout=_MATCH_SECONDS)
        )
    except TimeoutError:
        raise InputError(
            f"the pattern {pattern.pattern.decode(errors='replace')!r} takes over "
            f"{_MATCH_SECONDS:g} s to match; simplify it, as by not repeating a repetition"
        ) from None
    return match.span() if match else None


def _restore(index: int, gaps: list[tuple[int, int]]) -> int:
    for start, end in gaps:
        if start > index:
            break
        index += end - start
    return index
