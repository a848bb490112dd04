"""All that the dashboard shows of a review. Unlike the comment, it leaves nothing out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from labproof_network.changeset import ABSENT, Edit, Field, edits_of
from labproof_reviewer.network.changeset_output import rearrangement, spelled
from labproof_reviewer.network.drawing.svg import Region
from labproof_reviewer.network.paths import PathChange


class FindingRow(Struct, omit_defaults=True):
    rule: str
    title: str
    severity: str
    message: str
    place: str
    elements: Sequence[str]
    cut_off: Sequence[str] = ()
    senders: Sequence[str] = ()
    receivers: Sequence[str] = ()
    path: PathChange | None = None


class FieldRow(Struct, omit_defaults=True):
    """A side that lacks the field is unset. `remark` stands for both where entries only moved."""

    path: str
    before: str | None = None
    after: str | None = None
    remark: str | None = None


class ChangeRow(Struct, omit_defaults=True):
    action: str
    address: str
    kind: str
    elements: Sequence[str]
    """Its own names and, for a link, the devices at its ends."""
    fields: Sequence[FieldRow]
    new_address: str | None = None
    references: Sequence[str] = ()


class Drawing(Struct):
    digest: str
    regions: Sequence[Region]
    left_out: str


class Details(Struct, kw_only=True):
    version: int = 1
    is_recovered: bool = False
    """It was stored without details, so a finding knows only the first element that it names."""
    base: str = ""
    head: str = ""
    folder: str = ""
    notes: Sequence[str]
    weakened: Sequence[str] = ()
    policy: str = ""
    unevaluated: Sequence[Sequence[str]] = ()
    """The suite, the assertion, and why."""
    cut_off: Sequence[str]
    findings: Sequence[FindingRow]
    changes: Sequence[ChangeRow]
    drawing: Drawing | None


def change_row(change: Mapping[str, Any], ends: Sequence[str] = ()) -> ChangeRow:
    """`change` is an entry of a plan's JSON, which is all that an earlier release stored."""
    addresses = filter(None, (change["address"], change.get("newAddress")))
    return ChangeRow(
        action=change["action"],
        address=change["address"],
        kind=change["kind"],
        elements=[*(address.partition(".")[2] for address in addresses), *ends],
        fields=list(map(_field_row, _edits(change))),
        new_address=change.get("newAddress"),
        references=change.get("references", ()),
    )


def _edits(change: Mapping[str, Any]) -> Iterator[Edit]:
    if "document" not in change:
        return edits_of(
            Field(field["path"], (), field.get("before", ABSENT), field.get("after", ABSENT))
            for field in change.get("fields", ())
        )
    document = change["document"]
    metadata = {key: value for key, value in document["metadata"].items() if key != "name"}
    fields = _flattened({"metadata": metadata, "spec": document.get("spec", {})})
    if change["action"] == "create":
        return (Edit("added", path, after=value) for path, value in fields)
    return (Edit("removed", path, before=value) for path, value in fields)


def _flattened(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field by its path. A list of mappings is given entry by entry."""
    for key, value in mapping.items():
        path = f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _flattened(value, f"{path}.")
        elif isinstance(value, list) and any(isinstance(entry, dict) for entry in value):
            yield from ((f"{path}[{index}]", entry) for index, entry in enumerate(value))
        else:
            yield path, value


def _field_row(edit: Edit) -> FieldRow:
    if remark := rearrangement(edit):
        return FieldRow(edit.path, remark=remark)
    sides = edit.before, edit.after
    before, after = (None if value is ABSENT else spelled(edit, value) or '""' for value in sides)
    return FieldRow(edit.path, before, after)
