"""Loads both sides of a change, and finds the devices that it touches."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from labproof.errors import InputError
from labproof.events.gate import GateRequested
from labproof.ports import Blobs
from labproof.trees import Tree
from labproof_network.changeset import Action, Change, Changeset, State, compare
from labproof_network.inventory import (
    Device,
    FileTree,
    Inventory,
    ParseCache,
    is_relevant,
    load,
    memory_tree,
)


@dataclass(frozen=True)
class TouchedDevice:
    """A device that the change edits, or only affects."""

    element: Device
    """As the head declares it; if it is deleted, as the base did."""
    change: Change | None = None
    """With the fields that differ. A device that is only affected has none."""

    @property
    def name(self) -> str:
        """Its qualified name."""
        return self.element.name

    @property
    def action(self) -> Action | Literal["affected"]:
        return self.change.action if self.change else "affected"

    @property
    def previous(self) -> Device | None:
        """As the base declares it, for an update or a rename."""
        previous = self.change.previous if self.change else None
        return previous if isinstance(previous, Device) else None

    @property
    def names(self) -> list[str]:
        """The most exact first. A lab may still know a renamed device by its old name."""
        sides = filter(None, (self.element, self.previous))
        return [name for side in sides for name in (side.name, side.metadata.name)]


@dataclass(frozen=True)
class InventoryChange:
    base: Inventory
    head: Inventory
    changeset: Changeset
    devices: Sequence[TouchedDevice]
    """In the order of their names."""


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
    elements = {*changes, *(head.elements[name] for name in affected)}
    devices = [TouchedDevice(e, changes.get(e)) for e in elements if isinstance(e, Device)]
    return InventoryChange(base, head, changeset, sorted(devices, key=lambda device: device.name))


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
