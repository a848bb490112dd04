"""Folders are namespaces, and a reference is resolved outwards from the one that it stands in."""

from collections.abc import Container
from typing import Generic, TypeVar

T = TypeVar("T")

_MAX_CANDIDATES = 8


def qualify(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


class Names(Generic[T]):
    """Things by name. A rejected document keeps its name, so nothing else answers to it."""

    def __init__(self) -> None:
        self.qualified: dict[str, T] = {}
        self.rejected: set[str] = set()
        self._short: dict[str, list[T]] = {}
        self._short_rejected: set[str] = set()

    def claim(self, name: str, short: str, thing: T) -> T | None:
        """Give the name to `thing`, or return what holds it already."""
        if (holder := self.qualified.setdefault(name, thing)) is not thing:
            return holder
        self._short.setdefault(short, []).append(thing)
        return None

    def reject(self, namespace: str, short: str) -> None:
        self.rejected.add(qualify(namespace, short))
        self._short_rejected.add(short)

    def resolve(self, reference: str, namespace: str) -> T | None:
        candidates = self._short.get(reference, ())
        if len(candidates) == 1 and reference not in self._short_rejected:
            return candidates[0]
        if name := _nearest(reference, namespace, self.qualified, self.rejected):
            return self.qualified.get(name)
        return candidates[0] if len(candidates) == 1 else None

    def candidates(self, reference: str) -> list[T]:
        """The first few with this short name: more than one makes a reference ambiguous."""
        return self._short.get(reference, [])[:_MAX_CANDIDATES]

    def is_rejected(self, reference: str, namespace: str) -> bool:
        """Whether a reference that does not resolve may mean a rejected document."""
        nearest = _nearest(reference, namespace, self.rejected)
        return nearest is not None or reference in self._short_rejected


def _nearest(reference: str, namespace: str, *known: Container[str]) -> str | None:
    while True:
        name = qualify(namespace, reference)
        if any(name in names for names in known):
            return name
        if not namespace:
            return None
        namespace = "" if "/" in reference else namespace.rpartition("/")[0]
