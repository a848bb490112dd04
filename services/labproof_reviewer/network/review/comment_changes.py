"""The part of the comment that says what changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from labproof.formats.markdown import code, details, table
from labproof.formats.plaintext import counted
from labproof_network.changeset import ABSENT, Action, Change, Changeset, Edit, address_of, edits_of
from labproof_reviewer.network.changeset_output import SIGILS, rearrangement, spelled

_COLUMNS: dict[Action, str] = {
    "create": "Added",
    "update": "Changed",
    "rename": "Renamed",
    "delete": "Removed",
}
_ATTENTION: tuple[Action, ...] = ("delete", "update", "create", "rename")
_FIELDS_SHOWN = 6
_VALUE_WIDTH = 100
_ENTRY_WIDTH = 300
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
        lines = list(_edit_lines(list(edits_of(change.fields))))
        rest = len(lines) - _FIELDS_SHOWN
        return "<br>".join([*lines[:_FIELDS_SHOWN], *([f"and {rest} more"] if rest > 0 else [])])
    if change.action == "rename":
        followers = counted(len(change.references), "element")
        followed = f"; the references in {followers} follow it" if change.references else ""
        return f"renamed to {code(address_of(change.element))}{followed}"
    ends = change.element.document().get("spec", {}).get("endpoints", ())
    joins = f": {code(' ↔ '.join(ends))}" if ends else ""
    return ("new" if change.action == "create" else "removed") + joins


def _edit_lines(edits: Sequence[Edit]) -> Iterator[str]:
    """One line for an edit that was made alike to many interfaces."""
    paths = {edit.path for edit in edits}
    alike: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for edit in edits:
        mirrored = _FAMILY_MTU.sub(".mtu", edit.path)
        if mirrored == edit.path or mirrored not in paths:
            alike[_INTERFACE.sub("spec.interfaces[*]", edit.path), _words(edit)].append(edit)
    for (pattern, words), same in alike.items():
        if len(same) <= _FEW_INTERFACES or pattern == same[0].path:
            yield from (f"{code(edit.path)}: {words}" for edit in same)
        else:
            yield f"{code(pattern)}: {words}, on {len(same)} interfaces"


def _words(edit: Edit) -> str:
    if _INTERFACE.fullmatch(edit.path):
        return "added" if edit.before is ABSENT else "removed"
    if remark := rearrangement(edit):
        return remark
    before, after = spelled(edit, edit.before), spelled(edit, edit.after)
    if edit.kind != "set":
        return f"{edit.kind} {code(before or after, _ENTRY_WIDTH)}"
    sides = ((edit.before, before, after), (edit.after, after, before))
    return " → ".join("unset" if v is ABSENT else _value(own, other) for v, own, other in sides)


def _value(own: str, other: str) -> str:
    """Of a value too long to show, the part in which it differs from the other."""
    if max(len(own), len(other)) <= _VALUE_WIDTH:
        return code(own)
    shared = next(
        (n for n, (a, b) in enumerate(zip(own, other, strict=False)) if a != b),
        min(len(own), len(other)),
    )
    start = max(0, shared - _VALUE_WIDTH // 3)
    return code(("…" if start else "") + own[start:], _VALUE_WIDTH)
