"""Describes what only one side has without its name, so that a finding can outlive the name.

The changeset pairs two elements only when it is sure, and never pairs interfaces. For a finding
it is enough that something just like the old thing has just the same problem.
"""

from collections.abc import Mapping, Sequence

import msgspec

from labproof_network.changeset.references import with_references
from labproof_network.inventory import Element, Inventory, Node


class Likenesses:
    """Of `side`. `renames` leads from its names to those of `other`."""

    def __init__(self, side: Inventory, other: Inventory, renames: Mapping[str, str]) -> None:
        self._side, self._other, self._renames = side, other, renames
        self._described: dict[Element, bytes] = {}

    def of_element(self, name: str) -> bytes | None:
        element = self._side.elements.get(name)
        if element is None or self._counterpart(name):
            return None
        if element not in self._described:
            spec = with_references(element.document(), lambda reference: "")["spec"]
            self._described[element] = msgspec.json.encode([element.kind, spec], order="sorted")
        return self._described[element]

    def of_port(self, name: str, owners: Sequence[str]) -> str | None:
        for owner in owners:
            own, other = self._side.elements.get(owner), self._counterpart(owner)
            if not (isinstance(own, Node) and isinstance(other, Node)):
                continue
            if name in own.ports and name not in other.ports:
                interface = own.ports[name].interface
                return f"{interface.type} {interface.mac} {sorted(map(str, interface.addresses))}"
        return None

    def _counterpart(self, name: str) -> Element | None:
        return self._other.elements.get(self._renames.get(name, name))
