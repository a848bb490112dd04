"""Builds the changeset, in the order in which its changes would have to be made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from labproof_network.changeset.fields import differing_fields
from labproof_network.changeset.model import Change, Changeset, Field, address_of
from labproof_network.changeset.references import (
    qualifier,
    referenced_by,
    with_references,
)
from labproof_network.changeset.renames import find_renames
from labproof_network.changeset.state import State, is_same
from labproof_network.inventory import Element, Inventory

# The order of changes that do not depend on each other.
_TYPES = (
    *("device", "cable", "adapter", "tunnel", "patchpanel", "pdu", "user", "group"),
    *("layout", "note", "area", "legend"),
)


def compare(base: State, head: State, *, renames: bool = True) -> Changeset:
    gone = [e for address, e in base.elements.items() if address not in head.elements]
    come = [e for address, e in head.elements.items() if address not in base.elements]
    pairs = find_renames(gone, come, base.inventory, head.inventory) if renames else {}
    kept = [
        (old, new) for address, new in head.elements.items() if (old := base.elements.get(address))
    ]
    updates = _Updates(base.inventory, head.inventory, pairs)
    updated = [
        change
        for old, new in (*kept, *pairs.items())
        if not is_same(old, new) and (change := updates.between(old, new))
    ]
    arrived = set(pairs.values())
    deleted = _dependents_first([e for e in gone if e not in pairs], base.inventory)
    created = _dependents_last([e for e in come if e not in arrived], head.inventory)
    changes = [
        *(Change("delete", element) for element in deleted),
        *(
            Change("rename", pairs[old], old, references=tuple(sorted(updates.followers[old.name])))
            for old in sorted(pairs, key=_rank)
        ),
        *(Change("create", element) for element in created),
        *sorted(updated, key=lambda change: _rank(change.element)),
    ]
    return Changeset(changes, updates.names)


class _Updates:
    """Finds what was edited, apart from the references that only followed a rename."""

    def __init__(self, base: Inventory, head: Inventory, pairs: Mapping[Element, Element]) -> None:
        self._base, self._head = base, head
        # A layout or a note may be named like a device, whose name must then be left alone.
        self.names = {
            old.name: new.name
            for old, new in pairs.items()
            if base.elements.get(old.name, old) is old
        }
        self.followers: dict[str, set[str]] = defaultdict(set)

    def between(self, old: Element, new: Element) -> Change | None:
        fields = differing_fields(old.document(), new.document())
        if fields and self.names:
            fields = self._not_followed(old, new, fields)
        return Change("update", new, old, tuple(fields)) if fields else None

    def _not_followed(self, old: Element, new: Element, fields: list[Field]) -> list[Field]:
        qualify, renamed = qualifier(old, self._base), set[str]()
        spelled: dict[str, str] = {}

        def note_spelling(name: str) -> str:
            spelled[qualifier(new, self._head)(name)] = name
            return name

        def follow(name: str) -> str:
            was = qualify(name)
            respelled = spelled.get(self.names.get(was, was))
            if respelled is None or (was not in self.names and old.name == new.name):
                return name
            if respelled != name:
                renamed.add(was)
            return respelled

        after = with_references(new.document(), note_spelling)
        edits = differing_fields(with_references(old.document(), follow), after)
        for name in renamed:
            self.followers[name].add(address_of(new))
        as_written = {field.path: field for field in fields}
        return [as_written.get(field.path, field) for field in edits]


def _rank(element: Element) -> tuple[int, str]:
    address = address_of(element)
    return _TYPES.index(address.partition(".")[0]), address


def _dependents_last(elements: list[Element], inventory: Inventory) -> Iterator[Element]:
    needs = _needs(elements, inventory)
    return _in_waves(needs)


def _dependents_first(elements: list[Element], inventory: Inventory) -> Iterator[Element]:
    return _in_waves(_inverted(_needs(elements, inventory)))


def _needs(elements: list[Element], inventory: Inventory) -> dict[Element, set[Element]]:
    """A layout or a note needs nothing: it may name what does not exist."""
    among = {element for element in elements if inventory.elements.get(element.name) is element}
    return {
        element: among.intersection(referenced_by(element, inventory) if element in among else ())
        for element in elements
    }


def _inverted(needs: Mapping[Element, Iterable[Element]]) -> dict[Element, set[Element]]:
    needed_by: dict[Element, set[Element]] = {element: set() for element in needs}
    for element, others in needs.items():
        for other in others:
            needed_by[other].add(element)
    return needed_by


def _in_waves(waiting: dict[Element, set[Element]]) -> Iterator[Element]:
    """Each element after those that it waits for. The members of a cycle come last."""
    waiters = _inverted(waiting)
    wave = [element for element, others in waiting.items() if not others]
    while wave:
        done, wave = sorted(wave, key=_rank), []
        yield from done
        for element in done:
            del waiting[element]
            for waiter in waiters[element]:
                waiting[waiter].remove(element)
                if not waiting[waiter]:
                    wave.append(waiter)
    yield from sorted(waiting, key=_rank)
