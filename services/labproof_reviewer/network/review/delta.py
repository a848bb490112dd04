"""Tells the findings that a change brought from those that were there before it.

No file, line or message identifies a finding: they all change while the problem stays.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labproof_network.inventory import Inventory
from labproof_reviewer.network.findings import Finding
from labproof_reviewer.network.review.likeness import Likenesses

# An overloaded PDU or PoE switch is one problem, whoever adds to the total.
_OVERLOADS = ("E039", "E040")
# This names any one element of each island, so only their number tells whether it got worse.
_ISLANDS = "W121"


@dataclass(frozen=True)
class Delta:
    new: Sequence[Finding]
    fixed: Sequence[Finding]


class _Known(NamedTuple):
    """A finding in terms that do not depend on what its elements are called."""

    finding: Finding
    involved: frozenset[str]
    subject: tuple[str, ...]
    likenesses: Likenesses


def subtract(
    base: Sequence[Finding],
    head: Sequence[Finding],
    inventories: tuple[Inventory, Inventory],
    renames: Mapping[str, str],
) -> Delta:
    """Each finding of the base accounts for at most one of the head."""
    before, after = inventories
    in_base = Likenesses(before, after, renames)
    in_head = Likenesses(after, before, {now: was for was, now in renames.items()})
    old, new = [_known(f, renames, in_base) for f in base], [_known(f, {}, in_head) for f in head]
    for key in (_exactly, _loosely, _by_likeness):
        old, new = _unmatched(old, new, key)
    old, new = _not_lessened(old, new)
    return Delta([known.finding for known in new], [known.finding for known in old])


def _known(finding: Finding, renames: Mapping[str, str], likenesses: Likenesses) -> _Known:
    names = finding.elements[:1] if finding.rule in _OVERLOADS else finding.elements
    short = {name.rpartition("/")[2] for name in finding.elements}
    words = (w for w in re.split(r"[\s:]", finding.subject) if w.rpartition("/")[2] not in short)
    involved = frozenset(renames.get(name, name) for name in names)
    return _Known(finding, involved, tuple(sorted(words)), likenesses)


def _exactly(known: _Known) -> Hashable:
    finding = known.finding
    return finding.rule, known.involved or finding.place.file, finding.subject


def _loosely(known: _Known) -> Hashable:
    return known.finding.rule, known.involved, known.subject


def _by_likeness(known: _Known) -> Hashable:
    finding, likenesses = known.finding, known.likenesses
    involved = Counter(likenesses.of_element(name) or name for name in known.involved)
    words = (likenesses.of_port(word, finding.elements) or word for word in known.subject)
    return finding.rule, frozenset(involved.items()), tuple(sorted(words))


def _unmatched(
    old: list[_Known], new: list[_Known], key: Callable[[_Known], Hashable]
) -> tuple[list[_Known], list[_Known]]:
    if not (old and new):
        return old, new
    waiting: dict[Hashable, list[_Known]] = defaultdict(list)
    for known in old:
        waiting[key(known)].append(known)
    unmatched = []
    for known in new:
        if same := waiting.get(key(known)):
            same.pop()
        else:
            unmatched.append(known)
    return [known for left in waiting.values() for known in left], unmatched


def _not_lessened(old: list[_Known], new: list[_Known]) -> tuple[list[_Known], list[_Known]]:
    """Taking one of three elements out of a clash does not make a new clash between two."""
    left = dict(enumerate(old))
    related: dict[Hashable, list[int]] = defaultdict(list)
    for number, known in left.items():
        for name in _handles(known):
            related[known.finding.rule, name].append(number)
    unmatched = []
    for known in new:
        candidates = related.get((known.finding.rule, min(_handles(known), default=None)), ())
        covering = (n for n in candidates if n in left and _covers(left[n], known))
        if (match := next(covering, None)) is None:
            unmatched.append(known)
        else:
            del left[match]
    return list(left.values()), unmatched


def _handles(known: _Known) -> Iterable[str]:
    return [_ISLANDS] if known.finding.rule == _ISLANDS else known.involved


def _covers(old: _Known, new: _Known) -> bool:
    if old.finding.rule == _ISLANDS:
        return len(old.involved) >= len(new.involved)
    return old.involved > new.involved and _detail(old) == _detail(new)


def _detail(known: _Known) -> list[str]:
    """The subject without the port that the finding happens to stand on."""
    words = known.finding.subject.split()
    return words[1:] or words
