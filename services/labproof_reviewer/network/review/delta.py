"""Tells the findings that a change brought from those that were there before it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from labproof_reviewer.network.findings import Finding


@dataclass(frozen=True)
class Delta:
    new: Sequence[Finding]
    carried: int
    fixed: Sequence[Finding]


def subtract(base: Sequence[Finding], head: Sequence[Finding], renames: Mapping[str, str]) -> Delta:
    """Each finding of the base accounts for at most one of the head."""
    old, new = list(base), list(head)
    for key in (_same_problem, _same_words):
        old, new = _unmatched(old, new, key, renames)
    old, new = _not_shrunk(old, new, renames)
    return Delta(new, len(head) - len(new), old)


_Key = Callable[[Finding, Mapping[str, str]], Hashable]


def _same_problem(finding: Finding, renames: Mapping[str, str]) -> Hashable:
    """No file, line or message is in it: those change while the problem stays."""
    if not finding.elements:
        return finding.fingerprint
    return finding.rule, _involved(finding, renames), finding.subject


def _same_words(finding: Finding, renames: Mapping[str, str]) -> Hashable:
    """For a finding that names no element, such as a syntax error, whose file has moved."""
    return finding.rule, _involved(finding, renames), finding.message


def _involved(finding: Finding, renames: Mapping[str, str]) -> frozenset[str]:
    return frozenset(renames.get(name, name) for name in finding.elements)


def _unmatched(
    old: list[Finding], new: list[Finding], key: _Key, renames: Mapping[str, str]
) -> tuple[list[Finding], list[Finding]]:
    waiting: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in old:
        waiting[key(finding, renames)].append(finding)
    unmatched = []
    for finding in new:
        if same := waiting.get(key(finding, {})):
            same.pop()
        else:
            unmatched.append(finding)
    return [finding for left in waiting.values() for finding in left], unmatched


def _not_shrunk(
    old: list[Finding], new: list[Finding], renames: Mapping[str, str]
) -> tuple[list[Finding], list[Finding]]:
    """Taking one of three elements out of a clash does not make it a new clash between two."""
    wider: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    involved = [_involved(finding, renames) for finding in old]
    for number, finding in enumerate(old):
        for name in involved[number]:
            wider[finding.rule, finding.subject, name].append(number)
    used: set[int] = set()
    unmatched = []
    for finding in new:
        candidates = wider.get((finding.rule, finding.subject, finding.element or ""), ())
        within = (n for n in candidates if n not in used and involved[n] > set(finding.elements))
        if (match := next(within, None)) is None:
            unmatched.append(finding)
        else:
            used.add(match)
    return [finding for number, finding in enumerate(old) if number not in used], unmatched
