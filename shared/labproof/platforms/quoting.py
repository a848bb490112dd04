"""Quoting for a Unix device, whose login shell may be sh, fish or tcsh."""

import re
import shlex
from collections.abc import Sequence

# Inside single quotes, fish still acts on a backslash and tcsh on an exclamation mark.
_ESCAPED_OUTSIDE_QUOTES = re.compile(r"([\\'!])")


def quote(word: str) -> str:
    pieces = _ESCAPED_OUTSIDE_QUOTES.split(word)
    quoted = (
        f"\\{piece}" if at % 2 else shlex.quote(piece) for at, piece in enumerate(pieces) if piece
    )
    return "".join(quoted) or "''"


def join(words: Sequence[str]) -> str:
    return " ".join(map(quote, words))
