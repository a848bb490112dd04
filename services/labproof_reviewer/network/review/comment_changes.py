"""The part of the comment that says what changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from labproof.formats.markdown import code, details, table
from labproof.formats.plaintext import counted
from labproof_network.changeset import ABSENT, Action, Change, Changeset, Field, address_of
from labproof_reviewer.network.changeset_output import SIGILS, flow

_COLUMNS: dict[Action, str] = {
    "create": "Added",
    "update": "Changed",
    "rename": "Renamed",
    "delete": "Removed",
}
_ATTENTION: tuple[Action, ...] = ("delete", "update", "create", "rename")
_FIELDS_SHOWN = 6
_VALUE_WIDTH = 100
_FEW_CHANGES = 8
_FEW_INTERFACES = 3
_INTERFACE = re.compile(r"^spec\.interfaces\[name=[^]]*\]")
_FAMILY_MTU = re.compile(r"\.ipv[46]\.mtu$")


def changes_section(changeset: Changeset, limit: int) -> Iterator[str]:
    if not (changes := changeset.changes):
        return
    yield "#### What changes"
    yield _by_kind(changeset)
    shown = sorted(changes, key=lambda c: (_ATTENTION.index(c.action), c.element.kind))[:limit]
    rows = [(code(SIGILS[c.action]), code(c.address), c.element.kind, _detail(c)) for c in shown]
    body = table(("", "Element", "Kind", "Detail"), rows)
    if rest := len(changes) - len(shown):
        body += f"\n\n…and {rest:,} more, left out here. `labproof plan` lists every change."
    summary = f"{counted(len(changes), 'change')}, one by one"
    yield details(summary, body, expanded=len(changes) <= _FEW_CHANGES)


def _by_kind(changeset: Changeset) -> str:
    kinds: dict[str, Counter[Action]] = defaultdict(Counter)
    for change in changeset.changes:
        kinds[change.element.kind][change.action] += 1
    rows = [*sorted(kinds.items()), *([("**total**", changeset.counts())] * (len(kinds) > 1))]
    cells = ([kind, *(str(counts[action] or "-") for action in _COLUMNS)] for kind, counts in rows)
    return table(("Kind", *_COLUMNS.values()), cells)


def _detail(change: Change) -> str:
    if change.action == "update":
        lines = list(_field_lines(change.fields))
        rest = len(lines) - _FIELDS_SHOWN
        return "<br>".join([*lines[:_FIELDS_SHOWN], *([f"and {rest} more"] if rest > 0 else [])])
    if change.action == "rename":
        followers = counted(len(change.references), "element")
        followed = f"; the references in {followers} follow it" if change.references else ""
        return f"renamed to {code(address_of(change.element))}{followed}"
    ends = change.element.document().get("spec", {}).get("endpoints", ())
    joins = f": {code(' ↔ '.join(ends))}" if ends else ""
    return ("new" if change.action == "create" else "removed") + joins


def _field_lines(fields: Sequence[Field]) -> Iterator[str]:
    """One line for an edit that was made alike to many interfaces."""
    paths = {field.path for field in fields}
    alike: dict[tuple[str, str], list[Field]] = defaultdict(list)
    for field in fields:
        mirrored = _FAMILY_MTU.sub(".mtu", field.path)
        if mirrored == field.path or mirrored not in paths:
            alike[_INTERFACE.sub("spec.interfaces[*]", field.path), _edit(field)].append(field)
    for (pattern, edit), same in alike.items():
        if len(same) <= _FEW_INTERFACES:
            yield from (f"{code(field.path)}: {edit}" for field in same)
        else:
            yield f"{code(pattern)}: {edit}, on {len(same)} interfaces"


def _edit(field: Field) -> str:
    before, after = field.before, field.after
    if _INTERFACE.fullmatch(field.path):
        return "added" if before is ABSENT else "removed"
    if max(len(_spelled(before)), len(_spelled(after))) > _VALUE_WIDTH:
        return " → ".join(_value(*sides) for sides in ((before, after), (after, before)))
    return " → ".join("unset" if v is ABSENT else code(_spelled(v)) for v in (before, after))


def _value(value: Any, other: Any) -> str:
    """Of a value too long to show, the part in which it differs from the other."""
    if value is ABSENT:
        return "unset"
    spelled, rival = _spelled(value), _spelled(other)
    shared = next(
        (n for n, (a, b) in enumerate(zip(spelled, rival, strict=False)) if a != b),
        min(len(spelled), len(rival)),
    )
    start = max(0, shared - _VALUE_WIDTH // 3)
    return code(("…" if start else "") + spelled[start:], _VALUE_WIDTH)


def _spelled(value: Any) -> str:
    return "" if value is ABSENT else flow(_with_prefixes(value))


def _with_prefixes(value: Any) -> Any:
    """Addresses as people write them."""
    if isinstance(value, list | tuple):
        return [_with_prefixes(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"ip", "prefix_length"}:
        return f"{value['ip']}/{value['prefix_length']}"
    return {key: _with_prefixes(entry) for key, entry in value.items()}
