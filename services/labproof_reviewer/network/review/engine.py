"""Compares two inventories and judges what the change did."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from labproof.errors import InputError
from labproof_network.changeset import Changeset, State, compare
from labproof_network.inventory import FileTree, Node, ParseCache, load, memory_tree
from labproof_reviewer.network.catalogue import REVIEW_RULES
from labproof_reviewer.network.changeset_output import TOOL
from labproof_reviewer.network.config import Grading, read_grading
from labproof_reviewer.network.findings import SEVERITIES, Finding
from labproof_reviewer.network.impact.assessment import Impact, Side, assess
from labproof_reviewer.network.review import policy
from labproof_reviewer.network.review.delta import subtract
from labproof_reviewer.network.review.settings import Settings
from labproof_reviewer.network.rules import RULES
from labproof_reviewer.network.validation import Validation, validate

Verdict = Literal["passed", "warned", "failed", "broken"]


class Snapshot(State):
    """A loaded side, which remembers what was worked out about it for the next review."""

    def __init__(self, tree: FileTree, cache: ParseCache) -> None:
        super().__init__(load(tree, cache))
        self._validated: tuple[tuple[Grading, bool], Validation] | None = None

    @cached_property
    def grading(self) -> Grading:
        return read_grading(self.inventory.tree)

    @cached_property
    def network(self) -> Side:
        return Side(self.inventory)

    def validation(self, grading: Grading, impact: bool) -> Validation:
        if self._validated is None or self._validated[0] != (grading, impact):
            rules = REVIEW_RULES if impact else RULES
            self._validated = (grading, impact), validate(self.inventory, grading, rules)
        return self._validated[1]

    def release(self) -> None:
        """Ends its use, so that its memory is freed without the garbage collector."""
        self.inventory.release()
        if "network" in vars(self):
            self.network.release()


@dataclass(frozen=True)
class Review:
    settings: Settings
    base: Snapshot
    head: Snapshot
    base_absent: bool
    changeset: Changeset
    """Empty when the head does not load: a rejected document would read as a deletion."""
    findings: Sequence[Finding]
    """Every finding of the head."""
    new: Sequence[Finding]
    carried: int
    fixed: int
    impact: Impact | None
    weakened: Sequence[str]
    """A sentence for each way in which the change makes the grading more lenient."""
    broken: bool
    """The head does not load, or has lost the inventory."""

    @cached_property
    def severities(self) -> Counter[str]:
        return Counter(finding.severity for finding in self.new)

    @property
    def verdict(self) -> Verdict:
        if self.broken:
            return "broken"
        if self.severities["error"]:
            return "failed"
        return "warned" if self.new else "passed"

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "schemaVersion": 1,
            "tool": TOOL,
            "verdict": self.verdict,
            "broken": self.broken,
            "changed": bool(self.changeset.changes),
            "changes": len(self.changeset.changes),
            "new": {name: self.severities[name] for name in SEVERITIES} | {"total": len(self.new)},
            "fixed": self.fixed,
            "carried": self.carried,
            "baseAbsent": self.base_absent,
        }


def review(
    base: Snapshot | None, head: Snapshot, settings: Settings, *, with_paths: bool = False
) -> Review:
    before = base or Snapshot(memory_tree({}), ParseCache())
    broken = bool(head.inventory.errors) or _is_lost(before, head)
    # Both sides are graded alike, or a rule silenced by the change would look fixed.
    grading = head.grading.with_flags(strict=settings.strict, disable=settings.disable)
    changeset = compare(before, head, renames=settings.renames)
    # However a rename is reported, it neither makes a finding new nor cuts anyone off.
    renames = (changeset if settings.renames else compare(before, head)).renames
    own, honoured = _own(before, settings), policy.annotated(before.inventory, renames)
    weakened = [
        *policy.lowered_grades(own, grading),
        *policy.new_annotations(honoured, policy.annotated(head.inventory, {})),
        *(() if broken else policy.lost_assertions(before.inventory, head.inventory)),
    ]
    if base and settings.policy == "base":
        grading = policy.sterner(own, grading, honoured)
    was, now = (side.validation(grading, settings.impact) for side in (before, head))
    inventories = before.inventory, head.inventory
    delta = subtract(was.findings, now.findings, inventories, renames)
    new = subtract(was.echoes, delta.new, inventories, renames).new
    impact = None
    if settings.impact and not broken:
        sides, keeps_dropped = (before.network, head.network), settings.policy == "base"
        impact = assess(
            *sides, renames, own, grading, keeps_dropped=keeps_dropped, with_paths=with_paths
        )
    caused = impact.findings if impact else ()
    return Review(
        settings=settings,
        base=before,
        head=head,
        base_absent=base is None,
        changeset=replace(changeset, changes=()) if broken else changeset,
        findings=[*now.findings, *caused],
        new=[*new, *caused],
        carried=len(now.findings) - len(new),
        fixed=0 if broken else len(delta.fixed),
        impact=impact,
        weakened=weakened if base else (),
        broken=broken,
    )


def _is_lost(base: Snapshot, head: Snapshot) -> bool:
    """With nothing to judge no rule finds fault, which must not look like a pass."""
    had, has = (
        any(isinstance(element, Node) for element in side.inventory.elements.values())
        for side in (base, head)
    )
    return not head.inventory.elements or (had and not has)


def _own(base: Snapshot, settings: Settings) -> Grading:
    """The base's own grading. If it was unusable, this change may be the one that mends it."""
    grading = Grading()
    with suppress(InputError):
        grading = base.grading
    return grading.with_flags(strict=settings.strict, disable=settings.disable)
