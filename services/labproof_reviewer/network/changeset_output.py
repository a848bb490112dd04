"""The changeset as text for people, and as JSON for scripts."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from labproof import __version__
from labproof.formats.plaintext import one_line, shorten
from labproof_network.changeset.edits import Edit, edits_of
from labproof_network.changeset.model import (
    ABSENT,
    Action,
    Change,
    Changeset,
    Field,
    address_of,
)
from labproof_network.changeset.state import State
from labproof_network.inventory import Element

TOOL = {"name": "labproof", "version": __version__}
OriginKind = Literal["tree", "folder", "git"]

SIGILS: Mapping[Action, str] = {"create": "+", "update": "~", "delete": "-", "rename": "→"}
_VERBS: dict[Action, str] = {
    "create": "add",
    "update": "change",
    "delete": "destroy",
    "rename": "rename",
}
_VALUE_WIDTH = 72
_NUMBERS_SHOWN = 3
# An entry that comes or goes is shown without these, unless they are true.
_RARE_FLAGS = ("invert", "blackhole", "established", "continue", "hidden")


class Origin(NamedTuple):
    """Where a side came from."""

    kind: OriginKind
    description: str


def flow(value: Any) -> str:
    """A value on one line, much as YAML's flow style writes it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    return value if isinstance(value, str) else json.dumps(value)


def spelled(edit: Edit, value: Any) -> str:
    """One side of an edit as people write it."""
    if isinstance(value, dict) and edit.kind != "set":
        value = {key: entry for key, entry in value.items() if entry or key not in _RARE_FLAGS}
    return "" if value is ABSENT else flow(_with_prefixes(value))


def _with_prefixes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_with_prefixes(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() - {"anycast"} == {"ip", "prefix_length"}:
        return f"{value['ip']}/{value['prefix_length']}" + " anycast" * ("anycast" in value)
    return {key: _with_prefixes(entry) for key, entry in value.items()}


def rearrangement(edit: Edit) -> str | None:
    """The words for an edit that only moves or renumbers entries."""
    if edit.kind == "moved":
        return f"moved from place {edit.before} to place {edit.after}"
    if edit.kind == "renumbered":
        steps = [f"{old} to {new}" for old, new in zip(edit.before, edit.after, strict=True)]
        shown = ", ".join(steps[:_NUMBERS_SHOWN]) + ", …" * (len(steps) > _NUMBERS_SHOWN)
        return f"{len(steps):,} renumbered, in the same order ({shown})"
    return "the same entries, listed in another order" if edit.kind == "reordered" else None


def tally(changeset: Changeset) -> str:
    counts = changeset.counts()
    parts = [f"{SIGILS[a]} {counts[a]} to {verb}" for a, verb in _VERBS.items() if counts[a]]
    if not parts:
        return "No changes. Both sides describe the same network."
    return f"Plan: {', '.join(parts)}."


def as_text(changeset: Changeset, source: Origin, target: Origin) -> str:
    entries = [line for change in changeset.changes for line in _entry(change)]
    heading = f"labproof plan: {source.description} → {target.description}"
    lines = [heading, "", *entries, *([""] if entries else []), tally(changeset)]
    return "".join(f"{one_line(line)}\n" for line in lines)


def _entry(change: Change) -> Iterator[str]:
    becomes = f" → {address_of(change.element)}" if change.action == "rename" else ""
    yield f"  {SIGILS[change.action]} {change.address}{becomes}  [{change.element.kind}]"
    details = list(map(_edit_line, edits_of(change.fields)))
    details += (f"followed by {address}" for address in change.references)
    if change.action in ("create", "delete"):
        details = list(_outline(change.element.document()))
    yield from (f"      {detail}" for detail in details)


def _edit_line(edit: Edit) -> str:
    if remark := rearrangement(edit):
        return f"~ {edit.path}: {remark}"
    if edit.before is ABSENT:
        return f"+ {edit.path}: {spelled(edit, edit.after)}"
    if edit.after is ABSENT:
        return f"- {edit.path}: {spelled(edit, edit.before)}"
    return f"~ {edit.path}: {spelled(edit, edit.before)} -> {spelled(edit, edit.after)}"


def _outline(document: dict[str, Any]) -> Iterator[str]:
    if description := document["metadata"].get("description"):
        yield f"description: {shorten(description.strip(), _VALUE_WIDTH)}"
    for key, value in document.get("spec", {}).items():
        shown = [interface["name"] for interface in value] if key == "interfaces" else value
        yield f"spec.{key}: {shorten(flow(shown), _VALUE_WIDTH)}"


def as_document(
    changeset: Changeset, source: tuple[Origin, State], target: tuple[Origin, State]
) -> dict[str, Any]:
    (base_origin, base), (head_origin, head) = source, target
    counts = changeset.counts()
    return {
        "schemaVersion": 1,
        "tool": TOOL,
        "source": base_origin._asdict() | {"hash": base.hash()},
        "target": head_origin._asdict() | {"hash": head.hash(like=base)},
        "summary": {action: counts[action] for action in _VERBS} | {"total": counts.total()},
        "empty": not changeset.changes,
        "changes": [_change_document(change, base) for change in changeset.changes],
    }


def as_json(document: Mapping[str, Any]) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _change_document(change: Change, base: State) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "action": change.action,
        "address": change.address,
        "kind": change.element.kind,
    }
    if change.action == "rename":
        entry["newAddress"] = address_of(change.element)
    elif change.action == "update":
        entry["fields"] = [_field_document(field) for field in change.fields]
    else:
        entry["document"] = change.element.document()
    if change.references:
        entry["references"] = change.references
    if change.action != "create":
        entry["source"] = _source(change.previous or change.element, base)
    return entry


def _field_document(field: Field) -> dict[str, Any]:
    values = {"path": field.path, "before": field.before, "after": field.after}
    return {key: value for key, value in values.items() if value is not ABSENT}


def _source(element: Element, base: State) -> str:
    position = base.inventory.position(element.place())
    return f"{element.file}#{element.index}" + (f":{position.line}" if position else "")
