"""Writes an import as a folder of YAML, and sums it up."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from labproof.errors import InputError
from labproof_network.inventory import Element, Inventory, Node, load, memory_tree
from labproof_network.inventory.writer import to_document, to_yaml

from .drafts import Imported, Text
from .labels import INFERRED, UNSUPPORTED
from .packing import packed

HEADER = "# Written by `labproof import`, which replaces this file when it runs again.\n"
_NAMED = 20


def loaded(imported: Imported) -> Inventory:
    """Raises InputError if a source could not be read, as its devices would look deleted."""
    inventory = load(packed(memory_tree({}), imported))
    problems = []
    for error in inventory.errors:
        position = inventory.position(error.place)
        line = f":{position.line}" if position else ""
        problems.append(f"{error.place.file}{line}: {error.message}")
    if problems:
        raise InputError("\n".join(["nothing was imported, because of this:", *problems]))
    return inventory


def summary(imported: Imported, inventory: Inventory) -> dict[str, Any]:
    """Stand-ins for unknown switches and for unsupported files are not counted as devices."""
    listed = [
        f"{draft.file_of(entry.line)}:{int(entry.line)}: {entry}"
        if isinstance(entry, Text) and entry.line
        else f"{draft.file}: {entry}"
        for draft in imported.drafts
        for entry in draft.not_understood
    ]
    notes = list(imported.notes)
    if files := sorted(imported.passed_over):
        more = f" and {len(files) - _NAMED} more" if len(files) > _NAMED else ""
        notes.append(f"files passed over as no configurations: {', '.join(files[:_NAMED])}{more}")
    entries = (entry for draft in imported.drafts for entry in draft.not_understood)
    if hidden := sum(isinstance(entry, Text) and bool(entry.secret) for entry in entries):
        notes.append(f"lines with hidden words, whose edits two imports may not show: {hidden}")
    cabled = {end.owner for link in inventory.links for end in link.ends}
    stand_ins = sum(
        INFERRED in each.metadata.labels
        or (UNSUPPORTED in each.metadata.labels and each not in cabled)
        for each in inventory.devices
    )
    return {
        "devices": len(inventory.devices) - stand_ins,
        "cables": len(inventory.cables),
        "addresses": sum(len(port.interface.addresses) for port in inventory.ports),
        "not_understood": [*listed, *imported.left_out],
        "notes": notes,
    }


def as_files(inventory: Inventory) -> dict[str, str]:
    """A file for each node, and one for each other kind. All are in one folder and namespace."""
    files: defaultdict[str, list[Element]] = defaultdict(list)
    for element in sorted((*inventory.elements.values(), *inventory.sidecars), key=str):
        stem = element.name.lower()[:200] if isinstance(element, Node) else f"{element.kind}s"
        files[f"{stem}.yaml"].append(element)
    return {
        name: HEADER + to_yaml(to_document(each.kind, each.metadata, each.spec) for each in group)
        for name, group in sorted(files.items())
    }


def write_folder(inventory: Inventory, folder: Path) -> None:
    """Replaces what an earlier import wrote there, and touches no other file."""
    files = as_files(inventory)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = {path.name: _is_ours(path) for path in folder.glob("*.yaml")}
        if taken := sorted(name for name in files if not present.get(name, True)):
            raise InputError(
                f"{folder / taken[0]} was not written by an import; move it, or give another --out"
            )
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
        for name in present.keys() - files.keys():
            if present[name]:
                (folder / name).unlink()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None


def _is_ours(path: Path) -> bool:
    is_file = path.is_file() and not path.is_symlink()
    return is_file and path.read_bytes().startswith(HEADER.strip().encode())
