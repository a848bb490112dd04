"""Finds the things that share a key, in linear time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

MAX_PARTNERS = 16

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


def clashes(things: Iterable[T], key: Callable[[T], K]) -> Iterator[tuple[K, list[T]]]:
    """Each key that several things share, with those things."""
    first: dict[K, T] = {}
    shared: dict[K, list[T]] = {}
    for thing in things:
        if (own := key(thing)) in first:
            shared.setdefault(own, [first[own]]).append(thing)
        else:
            first[own] = thing
    return iter(shared.items())


def near_pairs(things: Sequence[T]) -> Iterator[tuple[T, T]]:
    """Every pair, up to `MAX_PARTNERS` for each thing, so that a crowd costs linear time."""
    for index, first in enumerate(things):
        yield from ((first, second) for second in things[index + 1 : index + 1 + MAX_PARTNERS])
