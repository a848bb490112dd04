"""Users' regular expressions, with a bound on the memory and the time that one may take."""

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from labproof.formats.limits import MATCH_SECONDS, MAX_PATTERN_SIZE

if TYPE_CHECKING:
    import regex

_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]])*+\]|\{(?P<least>[0-9]+)(?:,[0-9]*)?\}|.", re.DOTALL
)
# Comments, free spacing and nested sets can each hide where a group ends.
_HIDES_GROUPS = re.compile(r"\(\?(#|[\w-]*(x|V1))")


@lru_cache(maxsize=16)
def compile_pattern(pattern: str, *, multiline: bool = True) -> "regex.Pattern[str]":
    """Raises `PatternSizeError`, or `ValueError` if it is no regular expression."""
    import regex  # slow to import, and often not needed

    if _size(pattern) > MAX_PATTERN_SIZE:
        raise PatternSizeError(
            f"the pattern {pattern[:80]!r} repeats to over the limit of {MAX_PATTERN_SIZE:,} "
            "parts; use smaller counts, or *"
        )
    try:
        return regex.compile(pattern, regex.MULTILINE if multiline else 0, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


def search(pattern: str, text: str) -> "regex.Match[str] | None":
    """`^` and `$` match at each line. Raises `TimeoutError` after `MATCH_SECONDS`."""
    return compile_pattern(pattern).search(text, timeout=MATCH_SECONDS, concurrent=True)


class PatternSizeError(ValueError):
    """Compiling the pattern would take too much memory."""


def _size(pattern: str) -> float:
    """The compiler writes a repeated part out as often as it must match, and once more."""
    if len(pattern) > MAX_PATTERN_SIZE:
        return len(pattern)
    if _HIDES_GROUPS.search(pattern):
        return _size_if_all_repeats_nest(pattern)
    groups, last = [0.0], 0.0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            last = 0
        elif token["least"] or token[0] == "+":
            copies = last * float(token["least"] or 1)
            groups[-1] += copies
            last += copies
        else:
            last = groups.pop() + 2 if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > MAX_PATTERN_SIZE:
            break
    return sum(groups)


def _size_if_all_repeats_nest(pattern: str) -> float:
    spellings = (re.sub(r"\s", "", text) for text in (pattern, re.sub("#.*", "", pattern)))
    repeats = (re.findall(r"\{([0-9]+)|\)\+", text) for text in spellings)
    return len(pattern) * max(math.prod(float(n or 1) + 1 for n in each) for each in repeats)
