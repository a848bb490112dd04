"""The inventory as a saved plan would leave it. No file is touched."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from labproof.errors import InputError
from labproof.formats.text import read_text
from labproof_network.changeset.references import qualifier, with_references
from labproof_network.changeset.state import State
from labproof_network.inventory import load, memory_tree
from labproof_network.inventory.schema.formats import LABPROOF

_INTERFACE = "spec.interfaces[name="


class UnusablePlanError(InputError):
    """The file is not a plan, or not one for this inventory."""


class _Field(msgspec.Struct):
    path: str
    after: Any = msgspec.UNSET


class _Change(msgspec.Struct, rename="camel"):
    action: Literal["create", "update", "delete", "rename"]
    address: str
    new_address: str = ""
    document: dict[str, Any] = {}
    fields: list[_Field] = []


class _Source(msgspec.Struct):
    hash: str


class _Plan(msgspec.Struct, rename="camel"):
    schema_version: Literal[1]
    source: _Source
    changes: list[_Change]


def planned_state(current: State, path: Path) -> State:
    try:
        plan = msgspec.json.decode(read_text(path), type=_Plan)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusablePlanError(f"{path} is not a plan that this labproof reads: {error}") from None
    if plan.source.hash != current.hash():
        raise UnusablePlanError(f"{path} was made from another state of the inventory; plan again")
    try:
        documents = _changed(current, plan.changes)
        files = {_file_of(n, a): _text_of(a, documents[a]) for n, a in enumerate(documents)}
    except (LookupError, TypeError, AttributeError) as error:
        raise UnusablePlanError(f"{path} does not fit the inventory, at {error}") from None
    planned = load(memory_tree(files))
    if planned.errors:
        raise UnusablePlanError(
            f"{path} gives a document that is wrong: {planned.errors[0].message}"
        )
    return State(planned)


def _changed(current: State, changes: list[_Change]) -> dict[str, dict[str, Any]]:
    renames = {_name(c.address): _name(c.new_address) for c in changes if c.action == "rename"}
    documents = {
        address: _following(current, address, renames) if renames else element.document()
        for address, element in current.elements.items()
    }
    for change in changes:
        if change.action == "create":
            documents[change.address] = change.document
        elif change.action == "delete":
            del documents[change.address]
        elif change.action == "rename":
            documents[change.new_address] = documents.pop(change.address)
        for field in change.fields:
            _set(documents[change.address], field.path, field.after)
    return documents


def _following(current: State, address: str, renames: Mapping[str, str]) -> dict[str, Any]:
    element = current.elements[address]
    qualify = qualifier(element, current.inventory)
    return with_references(element.document(), lambda name: renames.get(qualify(name), name))


def _set(document: dict[str, Any], path: str, value: Any) -> None:
    holder = document
    if path.startswith(_INTERFACE):
        name, _, path = path.removeprefix(_INTERFACE).partition("]")
        interfaces = document["spec"]["interfaces"]
        if not path:
            others = [interface for interface in interfaces if interface["name"] != name]
            interfaces[:] = others if value is msgspec.UNSET else [*others, value]
            return
        holder, path = {entry["name"]: entry for entry in interfaces}[name], path[1:]
    # A label's key may hold dots, so a dot parts two steps only after a mapping that exists.
    while key := next((k for k in holder if _leads_into(holder, k, path)), None):
        holder, path = holder[key], path[len(key) + 1 :]
    if value is msgspec.UNSET:
        del holder[path]
    else:
        holder[path] = value


def _leads_into(holder: dict[str, Any], key: str, path: str) -> bool:
    return path.startswith(f"{key}.") and isinstance(holder[key], dict)


def _name(address: str) -> str:
    return address.partition(".")[2]


def _file_of(number: int, address: str) -> str:
    folder, slash, _ = _name(address).rpartition("/")
    return f"{folder}{slash}{number:06}.yaml"


def _text_of(address: str, document: dict[str, Any]) -> str:
    metadata = document.get("metadata", {}) | {"name": _name(address).rpartition("/")[2]}
    return json.dumps(document | {"apiVersion": LABPROOF, "metadata": metadata}, ensure_ascii=False)
