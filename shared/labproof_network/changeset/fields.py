"""The fields in which two normalised documents differ."""

from collections.abc import Iterator
from typing import Any

from labproof_network.changeset.model import ABSENT, Field

_Steps = tuple[str | int, ...]


def differing_fields(before: dict[str, Any], after: dict[str, Any]) -> list[Field]:
    return list(_in_mapping(_without_name(before), _without_name(after), "", ()))


def _without_name(document: dict[str, Any]) -> dict[str, Any]:
    """The name is the element's address, not one of its fields."""
    metadata = {key: value for key, value in document["metadata"].items() if key != "name"}
    spec = document.get("spec", {})
    return {"kind": document["kind"], "metadata": metadata or ABSENT, "spec": spec}


def _in_value(before: Any, after: Any, path: str, steps: _Steps) -> Iterator[Field]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        yield from _in_mapping(before, after, f"{path}.", steps)
    elif path == "spec.interfaces" and ABSENT not in (before, after):
        yield from _in_interfaces(before, after, path, steps)
    else:
        yield Field(path, steps, before, after)


def _in_mapping(
    before: dict[str, Any], after: dict[str, Any], prefix: str, steps: _Steps
) -> Iterator[Field]:
    for key in after | before:
        old, new = before.get(key, ABSENT), after.get(key, ABSENT)
        yield from _in_value(old, new, f"{prefix}{key}", (*steps, key))


def _in_interfaces(
    before: list[Any], after: list[Any], path: str, steps: _Steps
) -> Iterator[Field]:
    """Interfaces are told apart by name, so that inserting one does not move all the others."""
    remaining = {interface["name"]: interface for interface in before}
    for index, interface in enumerate(after):
        name = interface["name"]
        old = remaining.pop(name, ABSENT)
        yield from _in_value(old, interface, f"{path}[name={name}]", (*steps, index))
    for name, interface in remaining.items():
        yield Field(f"{path}[name={name}]", steps, interface, ABSENT)
