"""Finds the stretches of a sequence that repeat."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LONGEST = 150
_FEWEST_TIMES = 3
_FEWEST_SPARED = 12
"""A short loop is quicker to read than a note about it."""


class Loop(NamedTuple):
    start: int
    length: int
    times: int


def find_loops(items: Sequence[object]) -> Iterator[Loop]:
    """From the left, the shortest loop at each place. They do not overlap."""
    start = 0
    while start < len(items):
        if loop := _loop_at(items, start):
            yield loop
        start += loop.length * loop.times if loop else 1


def _loop_at(items: Sequence[object], start: int) -> Loop | None:
    for length in range(1, min(_LONGEST, (len(items) - start) // _FEWEST_TIMES) + 1):
        end = start + length
        while end < len(items) and items[end] == items[end - length]:
            end += 1
        times = (end - start) // length
        if times >= _FEWEST_TIMES and length * (times - 1) >= _FEWEST_SPARED:
            return Loop(start, length, times)
    return None
