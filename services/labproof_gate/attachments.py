"""Changes to what lies between devices, as fields of the devices at its ends.

    link[sw-1:port2 - web-1:eth0]      a link that comes or goes, through any patch panels
    tunnel.office.spec.mtu             a field of a tunnel or an adapter

Every end has the same path, so cover at one end is cover at all.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from labproof_gate.fields import NAME, changed_fields, settings_of
from labproof_network.changeset import Change, Changeset, address_of
from labproof_network.inventory import (
    Adapter,
    Cable,
    Device,
    Element,
    Inventory,
    PatchPanel,
    Port,
    Run,
    Tunnel,
)

_End = tuple[str, str]
_PART_OF_A_NEW_LINK = {"medium", "speed", "duplex"}


@dataclass
class Attachments:
    """Of one device. An element that is attached to no device, such as a user, has its own."""

    fields: list[str] = field(default_factory=list)
    plugged: dict[str, str] = field(default_factory=dict)
    """The ports that had no link and get a live one, each with that link's field."""
    unplugged: dict[str, str] = field(default_factory=dict)
    """The ports that lose their link and get no other."""


def changed_attachments(
    base: Inventory, head: Inventory, changeset: Changeset
) -> dict[Element, Attachments]:
    """By the head's element or, if that is deleted, the base's."""
    finder = _Finder(base, head, changeset.renames)
    finder.add_links()
    for change in changeset.changes:
        is_sidecar = change.element.kind in ("layout", "note", "area", "legend")
        if not (is_sidecar or isinstance(change.element, Device | Cable | PatchPanel)):
            finder.add_element(change)
    return dict(finder.found)


class _Finder:
    def __init__(self, base: Inventory, head: Inventory, renames: Mapping[str, str]) -> None:
        self._base, self._head, self._renames = base, head, renames
        self.found: dict[Element, Attachments] = defaultdict(Attachments)

    def add_links(self) -> None:
        before, after = _links(self._base, self._renames), _links(self._head, {})
        was_linked, is_linked = ({end for ends in side for end in ends} for side in (before, after))
        for ends in before | after:
            old, new = before.get(ends), after.get(ends)
            path = f"link[{' - '.join(map(':'.join, ends))}]"
            paths = [*[path] * (not (old and new)), *(f"{path}.{key}" for key in _edits(old, new))]
            run, inventory = (new, self._head) if new else (before[ends], self._base)
            for port in (run.a, run.b) if paths else ():
                end = _end(port, {} if new else self._renames)
                attachments = self.found[self._holder(port.owner, inventory)]
                attachments.fields += paths
                if not isinstance(port.owner, Device):
                    continue
                if end not in is_linked:
                    attachments.unplugged[port.name] = path
                elif end not in was_linked and run.a.interface.enabled and run.b.interface.enabled:
                    attachments.plugged[port.name] = path

    def add_element(self, change: Change) -> None:
        if change.action == "rename":
            return
        old = change.element if change.action == "delete" else change.previous
        new = None if change.action == "delete" else change.element
        edits = [path for path in changed_fields(old, new) if path != NAME]
        address = address_of(change.element)
        paths = [f"{address}.{path}" for path in edits] if old and new else [address]
        sides = ((old, self._base), (new, self._head)) if paths else ()
        holders = {
            self._holder(end, inventory)
            for element, inventory in sides
            if element
            for end in _ends_of(element, inventory)
        }
        for holder in holders:
            self.found[holder].fields += paths

    def _holder(self, element: Element, inventory: Inventory) -> Element:
        if isinstance(element, Adapter):
            element = inventory.hosts.get(element, element)
        if inventory is self._head:
            return element
        kept = self._head.elements.get(self._renames.get(element.name, element.name))
        return kept if type(kept) is type(element) and kept else element


def _ends_of(element: Element, inventory: Inventory) -> list[Element]:
    ends = inventory.tunnel_ends[element] if isinstance(element, Tunnel) else ()
    return [end.owner for end in ends if end.owner] or [element]


def _links(inventory: Inventory, renames: Mapping[str, str]) -> dict[tuple[_End, ...], Run]:
    return {
        tuple(sorted((_end(run.a, renames), _end(run.b, renames)))): run for run in inventory.runs
    }


def _end(port: Port, renames: Mapping[str, str]) -> _End:
    return renames.get(port.owner.name, port.owner.name), port.name


def _edits(old: Run | None, new: Run | None) -> Iterator[str]:
    """The keys in which a link's cables differ, whatever the cables are called."""
    if not new or (old and [c.spec for c in old.cables] == [c.spec for c in new.cables]):
        return
    before, after = _cable_settings(old) if old else set(), _cable_settings(new)
    keys = {key for key, _ in before ^ after} - {"endpoints"}
    yield from sorted(keys if old else keys - _PART_OF_A_NEW_LINK)


def _cable_settings(run: Run) -> set[tuple[str, str]]:
    specs = (settings_of(cable)["spec"] for cable in run.cables)
    return {(key, repr(value)) for spec in specs for key, value in spec.items()}
