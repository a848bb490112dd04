"""A change's fields as people read them: a list entry by entry, and long text line by line.

A `Field` holds a list whole, as netviz's plans do, so that a saved plan can be applied.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from labproof_network.changeset.lists import (
    KEYINGS,
    Entry,
    Keying,
    in_effective_order,
    moved,
    pair_entries,
)
from labproof_network.changeset.model import ABSENT, Field

# A list of plain values up to this long is clearer whole, before and after.
_SHORT_LIST = 4
_ALWAYS_BY_LINE = ("not_understood", "frr_conf")


class Edit(NamedTuple):
    """`before` and `after` depend on the kind.

    set: the two values, either of which may be ABSENT.
    added, removed: the entry, and ABSENT.
    moved: the entry's place in the order that it applies in, from 1.
    renumbered: the numbers of the entries that kept their order.
    reordered: ABSENT twice; the same entries are listed in another order.
    """

    kind: Literal["set", "added", "removed", "moved", "renumbered", "reordered"]
    path: str
    before: Any = ABSENT
    after: Any = ABSENT


def edits_of(fields: Iterable[Field]) -> Iterator[Edit]:
    for field in fields:
        if field.path.endswith("]") or not field.path.startswith("spec."):
            yield Edit("set", field.path, field.before, field.after)
        else:
            yield from _in_value(field.path, field.before, field.after)


def _in_value(path: str, before: Any, after: Any) -> Iterator[Edit]:
    if before == after:
        return
    key = path.rpartition(".")[2]
    present = [value for value in (before, after) if value is not ABSENT]
    if all(isinstance(value, dict) for value in present):
        yield from _in_mapping(path, before, after)
        return
    old: list[Any]
    new: list[Any]
    if key == "frr_conf":
        old, new = ([] if text is ABSENT else text.splitlines() for text in (before, after))
        edits = list(_in_sequence(path, old, new))
    elif all(isinstance(value, list) for value in present):
        old, new = ([] if value is ABSENT else value for value in (before, after))
        edits = list(_in_list(path, key, old, new))
    else:
        edits = []
    yield from edits or [Edit("set", path, before, after)]


def _in_mapping(path: str, before: Any, after: Any) -> Iterator[Edit]:
    if before is ABSENT or after is ABSENT:
        yield from _whole(Edit("set", path, before, after))
        return
    for key in after | before:
        yield from _in_value(f"{path}.{key}", before.get(key, ABSENT), after.get(key, ABSENT))


def _whole(edit: Edit) -> Iterator[Edit]:
    """A mapping that only one side has, and then each entry of the lists within it."""
    side = "after" if edit.before is ABSENT else "before"
    mapping: Entry = getattr(edit, side)
    nested = {key: value for key, value in mapping.items() if _holds_entries(key, value)}
    if (own := {key: mapping[key] for key in mapping if key not in nested}) or not nested:
        yield edit._replace(after=own) if side == "after" else edit._replace(before=own)
    for key, value in nested.items():
        before, after = (ABSENT, value) if side == "after" else (value, ABSENT)
        yield from _in_value(f"{edit.path}.{key}", before, after)


def _holds_entries(key: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_entries(*item) for item in value.items())
    return key in _ALWAYS_BY_LINE or _is_keyed(key, value)


def _is_keyed(key: str, value: Any) -> bool:
    return key in KEYINGS and isinstance(value, list) and any(isinstance(e, dict) for e in value)


def _in_list(path: str, key: str, old: list[Any], new: list[Any]) -> Iterator[Edit]:
    if _is_keyed(key, old + new):
        keying = KEYINGS[key]
        old, new = (
            in_effective_order([_as_entry(value, keying) for value in values], keying)
            for values in (old, new)
        )
        yield from list(_in_entries(path, old, new, keying)) or [Edit("reordered", path)]
    elif key in _ALWAYS_BY_LINE or max(len(old), len(new)) > _SHORT_LIST:
        yield from _in_sequence(path, old, new)


def _as_entry(value: Any, keying: Keying) -> Entry:
    return value if isinstance(value, dict) else {keying.keys[0]: value}


def _in_sequence(path: str, old: Sequence[Any], new: Sequence[Any]) -> Iterator[Edit]:
    was, now = list(map(str, old)), list(map(str, new))
    if was != now and sorted(was) == sorted(now) and not path.endswith(_ALWAYS_BY_LINE):
        yield Edit("reordered", path)
        return
    for tag, old_start, old_end, start, end in SequenceMatcher(None, was, now).get_opcodes():
        if tag != "equal":
            yield from (Edit("removed", path, before=value) for value in old[old_start:old_end])
            yield from (Edit("added", path, after=value) for value in new[start:end])


def _in_entries(path: str, old: list[Entry], new: list[Entry], keying: Keying) -> Iterator[Edit]:
    def at(entries: list[Entry], index: int) -> str:
        entry = entries[index]
        label = ",".join(f"{key}={entry[key]}" for key in keying.keys if key in entry)
        return f"{path}[{label or index}]"

    def kept_number(index: int) -> bool:
        return number in new[index] and new[index][number] == old[pairs[index]].get(number)

    pairs, number = pair_entries(old, new, keying), keying.number or ""
    out_of_order = moved(pairs, kept_number) if keying.is_ordered else set()
    for index in sorted(set(range(len(old))) - set(pairs.values())):
        yield from _whole(Edit("removed", at(old, index), before=old[index]))
    renumbered = []
    for index, entry in enumerate(new):
        if index not in pairs:
            yield from _whole(Edit("added", at(new, index), after=entry))
            continue
        was = old[pairs[index]]
        if index in out_of_order:
            yield Edit("moved", at(new, index), pairs[index] + 1, index + 1)
        elif number in was and number in entry and was[number] != entry[number]:
            renumbered.append((was[number], entry[number]))
            was = was | {number: entry[number]}
        if was != entry:
            yield from _in_mapping(at(new, index), was, entry)
    if renumbered:
        yield Edit("renumbered", path, *zip(*renumbered, strict=True))
