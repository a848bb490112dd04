"""Sets of numbers, such as addresses or ports, as sorted ranges."""

from bisect import bisect_left
from collections.abc import Iterable

Range = tuple[int, int]
Ranges = tuple[Range, ...]
"""Inclusive, sorted and disjoint."""


def merged(ranges: Iterable[Range]) -> Ranges:
    result: list[Range] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return tuple(result)


def points(values: Iterable[int]) -> Ranges:
    return merged((value, value) for value in values)


def overlaps(ranges: Ranges, first: int, last: int) -> bool:
    index = bisect_left(ranges, (last + 1,))
    return index > 0 and ranges[index - 1][1] >= first


def meet(few: Ranges, many: Ranges) -> bool:
    return any(overlaps(many, first, last) for first, last in few)


def subtract(ranges: Ranges, others: Ranges) -> Ranges:
    result = []
    for first, last in ranges:
        start = first
        index = max(bisect_left(others, (first,)) - 1, 0)
        for low, high in others[index : bisect_left(others, (last + 1,))]:
            if low > start:
                result.append((start, low - 1))
            start = max(start, high + 1)
        if start <= last:
            result.append((start, last))
    return tuple(result)


def intersect(ranges: Ranges, others: Ranges) -> Ranges:
    return subtract(ranges, subtract(ranges, others))


def size(ranges: Ranges) -> int:
    return sum(last - first + 1 for first, last in ranges)
