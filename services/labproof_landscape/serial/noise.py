"""Finding text on a console, where the kernel and the terminal cut in wherever they like."""

import re

KERNEL_LINE = re.compile(rb"(?:<\d>)?\[ *\d+\.\d{3,6}\][^\n]*\n")
_ESCAPE = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[78=>])|\0"

# Whether the line break before a kernel line is the kernel's own cannot be told, so try both.
_NOISES = (
    re.compile(KERNEL_LINE.pattern + b"|" + _ESCAPE),
    re.compile(rb"(?:\r*\n)?" + KERNEL_LINE.pattern + b"|" + _ESCAPE),
)


def without_noise(data: bytes) -> bytes:
    return _NOISES[1].sub(b"", data)


def find(pattern: re.Pattern[bytes], data: bytes) -> tuple[int, int] | None:
    """Where in `data` the pattern first matches, as it stands or with the noise taken out."""
    spans = [match.span()] if (match := pattern.search(data)) else []
    for noise in _NOISES:
        clean = noise.sub(b"", data)
        if len(clean) < len(data) and (match := pattern.search(clean)):
            gaps = [gap.span() for gap in noise.finditer(data)]
            first, last = match.start(), max(match.start(), match.end() - 1)
            spans.append((_restore(first, gaps), _restore(last, gaps) + 1))
    return min(spans, key=lambda span: span[1], default=None)


def was_echoed(typed: bytes, echo: bytes) -> bool:
    """Whether every byte came back in order. A terminal adds its own where a line wraps."""
    remaining = iter(without_noise(echo))
    return all(byte in remaining for byte in typed)


def _restore(index: int, gaps: list[tuple[int, int]]) -> int:
    for start, end in gaps:
        if start > index:
            break
        index += end - start
    return index
