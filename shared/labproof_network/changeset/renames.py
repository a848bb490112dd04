"""Pairs elements that only one side has, when they are one thing under two names.

Each kind of evidence is tried in turn, the strongest first. It makes a pair only where it singles
out one element on each side: a wrong guess would hide a removal.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import msgspec

from labproof_network.changeset.model import address_of
from labproof_network.changeset.references import qualifier, with_references
from labproof_network.inventory import Element, Inventory

ID_ANNOTATION = "netviz.dev/id"
_PERSONAL = ("uid", "email", "full_name", "ssh_keys")

# These name other elements, so they can be recognised only once those are paired.
_ROUNDS = {"adapter": 1, "cable": 2, "tunnel": 2, "group": 2, "note": 3, "area": 3, "layout": 3}


@dataclass(eq=False)
class _Candidate:
    element: Element
    inventory: Inventory
    renames: Mapping[str, str]

    @cached_property
    def document(self) -> dict[str, Any]:
        """With its references qualified, and in the names that the head uses."""
        qualify = qualifier(self.element, self.inventory)

        def in_head(name: str) -> str:
            return self.renames.get(qualified := qualify(name), qualified)

        return with_references(self.element.document(), in_head)

    @cached_property
    def category(self) -> str:
        return address_of(self.element).partition(".")[0]

    def spec(self, key: str) -> Any:
        return self.document["spec"].get(key)

    @property
    def interfaces(self) -> list[dict[str, Any]]:
        return self.spec("interfaces") or []


_Evidence = Callable[[_Candidate], Hashable]


def _stated_id(candidate: _Candidate) -> Hashable:
    return (candidate.element.metadata.annotations or {}).get(ID_ANNOTATION)


def _serial(candidate: _Candidate) -> Hashable:
    return (serial := candidate.spec("serial")) and (candidate.spec("vendor"), serial)


def _macs(candidate: _Candidate) -> frozenset[str]:
    return frozenset(port["mac"] for port in candidate.interfaces if "mac" in port)


def _end_of_name(parts: int, candidate: _Candidate) -> Hashable:
    """A move, or a renamed folder, leaves the last parts of a qualified name as they were."""
    return tuple(candidate.element.name.split("/")[-parts:])


def _ends(candidate: _Candidate) -> Hashable:
    host = (candidate.spec("upstream") or {}).get("attached_to")
    return host or tuple(candidate.spec("endpoints") or ())


def _label(candidate: _Candidate) -> Hashable:
    label: str | None = candidate.spec("label")
    return label


def _rack_slot(candidate: _Candidate) -> Hashable:
    location = candidate.document["metadata"].get("location", {})
    slot = tuple(location.get(key) for key in ("site", "room", "rack", "position"))
    return slot if "position" in location else None


def _whole_spec(candidate: _Candidate) -> Hashable:
    # Two people with nothing but defaults in their accounts are not one person.
    if candidate.category == "user" and not any(map(candidate.spec, _PERSONAL)):
        return None
    return candidate.element.kind, msgspec.json.encode(candidate.document["spec"], order="sorted")


def _port_names(candidate: _Candidate) -> Hashable:
    names = frozenset(port["name"] for port in candidate.interfaces)
    return names and (candidate.element.kind, names)


def _evidence(depth: int) -> Iterator[_Evidence]:
    yield from (_stated_id, _serial, _macs)
    yield from (partial(_end_of_name, parts) for parts in range(depth, 0, -1))
    yield from (_ends, _label, _rack_slot, _whole_spec, _port_names)


def _are_two_things(old: _Candidate, new: _Candidate) -> bool:
    """The strongest identity that both state decides, however alike they are otherwise."""
    for identity in (_stated_id, _serial):
        if identity(old) and identity(new):
            return identity(old) != identity(new)
    return bool(_macs(old) and _macs(new)) and _macs(old).isdisjoint(_macs(new))


def find_renames(
    gone: Iterable[Element], come: Iterable[Element], base: Inventory, head: Inventory
) -> dict[Element, Element]:
    """Each element of `gone` that lives on, with the element of `come` that it became."""
    names: dict[str, str] = {}
    rounds: dict[int, tuple[list[_Candidate], list[_Candidate]]] = defaultdict(lambda: ([], []))
    for element in gone:
        rounds[_ROUNDS.get(element.kind, 0)][0].append(_Candidate(element, base, names))
    for element in come:
        rounds[_ROUNDS.get(element.kind, 0)][1].append(_Candidate(element, head, {}))
    pairs: dict[Element, Element] = {}
    for number in sorted(rounds):
        for old, new in _pair(*rounds[number]):
            pairs[old] = new
            names[old.name] = new.name
    return pairs


def _pair(olds: list[_Candidate], news: list[_Candidate]) -> Iterator[tuple[Element, Element]]:
    depth = max((old.element.name.count("/") + 1 for old in olds), default=0)
    for evidence in _evidence(depth):
        if not (olds and news):
            return
        partners = _singled_out(news, evidence)
        paired: set[_Candidate] = set()
        for key, old in _singled_out(olds, evidence).items():
            if (new := partners.get(key)) and not _are_two_things(old, new):
                paired |= {old, new}
                yield old.element, new.element
        olds = [old for old in olds if old not in paired]
        news = [new for new in news if new not in paired]


def _singled_out(candidates: list[_Candidate], evidence: _Evidence) -> dict[Hashable, _Candidate]:
    sharing: dict[Hashable, list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        if found := evidence(candidate):
            sharing[candidate.category, found].append(candidate)
    return {key: group[0] for key, group in sharing.items() if len(group) == 1}
