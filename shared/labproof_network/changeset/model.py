"""A changeset: an ordered list of changes, each to one addressed element."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from labproof_network.inventory import Device, Element

Action = Literal["create", "update", "delete", "rename"]


class _Absent(Enum):
    ABSENT = "absent"


ABSENT = _Absent.ABSENT
"""The value of a field on the side that does not have it, which is not the same as null."""


def address_of(element: Element) -> str:
    """Every kind of device is `device.`, so that a switch can become a router by an update."""
    return f"{'device' if isinstance(element, Device) else element.kind}.{element.name}"


@dataclass(frozen=True, slots=True)
class Field:
    path: str
    """For people and scripts: `spec.interfaces[name=eth0].mtu`."""
    steps: tuple[str | int, ...]
    """The way to it in the head's document, or as near as that still goes."""
    before: Any
    after: Any


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    element: Element
    """As the head declares it; for a deletion, as the base did."""
    previous: Element | None = None
    fields: tuple[Field, ...] = ()
    references: tuple[str, ...] = ()
    """For a rename, the addresses of the elements whose references followed it."""

    @property
    def address(self) -> str:
        renamed = self.previous if self.action == "rename" else None
        return address_of(renamed or self.element)

    def matches(self, pattern: str) -> bool:
        elements = [self.element]
        if self.action == "rename" and self.previous:
            elements.append(self.previous)
        spellings = (s for e in elements for s in (address_of(e), e.name, e.metadata.name))
        return any(fnmatchcase(spelling, pattern) for spelling in spellings)


@dataclass(frozen=True)
class Changeset:
    changes: Sequence[Change]
    renames: Mapping[str, str]
    """Each renamed element's qualified name in the base, and in the head."""

    def counts(self) -> Counter[Action]:
        return Counter(change.action for change in self.changes)

    def select(self, patterns: Sequence[str]) -> Self:
        """The changes that any of the globs selects; with no glob, all of them."""
        if not patterns:
            return self
        return replace(self, changes=[c for c in self.changes if any(map(c.matches, patterns))])
