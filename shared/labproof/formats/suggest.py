"""The did-you-mean at the end of an error message."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """`; did you mean 'x'?` for the closest choice, or nothing when no other is close."""
    by_fold = {choice.casefold(): choice for choice in choices if choice != word}
    close = get_close_matches(word.casefold(), by_fold, n=1)
    return f"; did you mean {by_fold[close[0]]!r}?" if close else ""
