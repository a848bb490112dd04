"""Loads both sides of a change, and finds the devices that it touches."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from labproof.errors import InputError
from labproof.events.gate import GateRequested
from labproof.ports import Blobs
from labproof.trees import Tree
from labproof_gate.attachments import Attachments, changed_attachments
from labproof_gate.fields import NAME, changed_fields
from labproof_network.changeset import Action, Change, Changeset, State, compare
from labproof_network.forwarding.network import Network
from labproof_network.inventory import (
    Device,
    Element,
    FileTree,
    Inventory,
    ParseCache,
    is_relevant,
    load,
    memory_tree,
)


@dataclass(frozen=True)
class TouchedDevice:
    """A device that the change edits or affects, or another element that needs cover of its own."""

    element: Element
    """As the head declares it; if it is deleted, as the base did."""
    change: Change | None = None
    """A device that is only affected has none."""
    attachments: Attachments = field(default_factory=Attachments)
    ambiguous: frozenset[str] = frozenset()
    """Those of its names that another device has too."""

    @property
    def name(self) -> str:
        """Its qualified name."""
        return self.element.name

    @property
    def action(self) -> Action | Literal["affected"]:
        return self.change.action if self.change else "affected"

    @property
    def previous(self) -> Element | None:
        """As the base declares it, for an update or a rename."""
        return self.change.previous if self.change else None

    @property
    def sides(self) -> list[Element]:
        """As the head declares it and as the base did, unless those are the same or one is not."""
        return [self.element, self.previous] if self.previous else [self.element]

    @property
    def lab_names(self) -> list[str]:
        """The most exact first. A lab may still know a renamed device by its old name."""
        names = [name for side in self.sides for name in (side.name, side.metadata.name)]
        return [name for name in names if name not in self.ambiguous]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The changed fields that need cover."""
        own: list[str] = []
        if self.action == "rename":
            own = [NAME]
        elif self.change:
            own = changed_fields(self.previous, None if self.action == "delete" else self.element)
        is_device = isinstance(self.element, Device)
        return tuple(dict.fromkeys([*(own if is_device else ()), *self.attachments.fields]))


@dataclass(frozen=True)
class InventoryChange:
    base: Inventory
    head: Inventory
    changeset: Changeset
    devices: Sequence[TouchedDevice]
    """In the order of their names."""

    @cached_property
    def network(self) -> Network:
        """The model of the head, which has that of the base."""
        return Network(self.head, base=Network(self.base))


def compare_inventories(
    base: Inventory, head: Inventory, affected: Collection[str] = (), *, renames: bool = True
) -> InventoryChange:
    """`affected` has qualified names in the head, such as those of the devices that are cut off."""
    if head.errors:  # A rejected document would read as a deletion.
        raise InputError(
            "the gate cannot load an inventory that the reviewer loaded; "
            "run the same release of labproof for both"
        )
    changeset = compare(State(base), State(head), renames=renames)
    # An update follows the rename of the same device in a changeset, and so takes its place here.
    changes = {change.element: change for change in changeset.changes}
    attachments = changed_attachments(base, head, changeset)
    named = (*changes, *(head.elements[name] for name in affected))
    elements = {*(element for element in named if isinstance(element, Device)), *attachments}
    bearers = Counter(device.metadata.name for device in head.devices)
    devices = []
    for element in sorted(elements, key=lambda element: (element.name, element.kind)):
        touched = TouchedDevice(element, changes.get(element))
        devices.append(
            replace(
                touched,
                attachments=attachments.get(element, touched.attachments),
                ambiguous=_ambiguous_names(touched, head, bearers),
            )
        )
    return InventoryChange(base, head, changeset, devices)


def _ambiguous_names(
    touched: TouchedDevice, head: Inventory, bearers: Counter[str]
) -> frozenset[str]:
    """A lab's `sw-1` cannot stand for both north/sw-1 and south/sw-1."""
    element = touched.element
    own = element.metadata.name if head.elements.get(element.name) is element else None
    short = {side.metadata.name for side in touched.sides} - {element.name}
    return frozenset(name for name in short if bearers[name] > (name == own))


class InventoryLoader:
    """Loads for all the gates of a replica, which mostly have the same files.

    It works in a thread, to keep the event loop free, and for one gate at a time, so that a burst
    of gates cannot take every thread of the loop's pool.
    """

    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._cache, self._lock = blobs, ParseCache(), asyncio.Lock()

    async def load(self, request: GateRequested, affected: Collection[str]) -> InventoryChange:
        def load_both(base: FileTree, head: FileTree) -> InventoryChange:
            sides = load(base, self._cache), load(head, self._cache)
            return compare_inventories(*sides, affected, renames=request.options.renames)

        async with self._lock:
            fetched: dict[str, bytes] = {}
            base = await self._fetch(request.base, fetched) if request.base else memory_tree({})
            head = await self._fetch(request.head, fetched)
            return await asyncio.to_thread(load_both, base, head)

    async def _fetch(self, tree: Tree, fetched: dict[str, bytes]) -> FileTree:
        """`fetched` keeps content by digest, so that a file which both sides have comes once."""
        digests = await tree.digests(self._blobs)
        ids = {path: digest for path, digest in digests.items() if is_relevant(path)}
        missing = {path: digest for path, digest in ids.items() if digest not in fetched}
        for path, data in (await tree.read(self._blobs, missing)).items():
            fetched[ids[path]] = data
        return FileTree(ids, lambda paths: [fetched[ids[path]] for path in paths])
