"""Small helpers for putting other people's text into a report."""

import re
from collections.abc import Sequence

# Control characters, line separators, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: str) -> str:
    """Text that cannot start a line of its own, steer a terminal or command a CI runner."""
    return _UNPRINTABLE.sub(" ", text).replace("##[", "## [")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    """`1 host`, `2 switches`, `1,200 files`."""
    plural = f"{noun}es" if noun.endswith("ch") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def first_lines(lines: Sequence[str], limit: int) -> tuple[str, ...]:
    """At most `limit` lines. If some are left out, the last says how many."""
    if len(lines) <= limit:
        return tuple(lines)
    return (*lines[: limit - 1], f"and {len(lines) - limit + 1:,} more")


def first_few(
    items: Sequence[object], limit: int, *, total: int | None = None, last: str = ", "
) -> str:
    """`a, b, c`, or `a, b and 7 more` when they are over the limit or `total` says there are more.

    `last` goes before the last item of a whole list.
    """
    shown = [str(item) for item in items[:limit]]
    rest = (len(items) if total is None else total) - len(shown)
    if rest > 0:
        return f"{', '.join(shown)} and {rest:,} more"
    return last.join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)
