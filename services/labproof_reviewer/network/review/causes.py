"""Gathers new findings by what caused them, so that one edit is one row."""

from collections.abc import Hashable
from dataclasses import dataclass

from labproof_network.changeset import Change
from labproof_network.inventory import Element, Place
from labproof_reviewer.network.findings import SEVERITIES, Finding, load_finding
from labproof_reviewer.network.review.engine import Review


@dataclass(frozen=True)
class Group:
    findings: list[Finding]
    template: Place | None
    """The line of a template that they all come from."""

    @property
    def first(self) -> Finding:
        return self.findings[0]


def group_by_cause(review: Review) -> list[Group]:
    """The gravest first, and among equals those that say who loses the network."""
    causes = _Causes(review)
    impacts = review.impact.findings if review.impact else ()
    impact_rules = {finding.rule for finding in impacts}
    gathered: dict[Hashable, Group] = {}
    # A bad line of a template is an error for each device that inherits it, all at one place.
    for error in map(load_finding, review.head.inventory.errors):
        gathered.setdefault(error.place, Group([], None)).findings.append(error)
    for finding in review.new:
        if not finding.is_load_error and finding.rule not in impact_rules:
            template = causes.template(finding)
            cause = (template.file, template.document) if template else causes.element(finding)
            key = finding.rule, finding.severity, cause
            gathered.setdefault(key, Group([], template)).findings.append(finding)
    groups = [*(Group([finding], None) for finding in impacts), *gathered.values()]
    return sorted(groups, key=lambda group: SEVERITIES.index(group.first.severity))


class _Causes:
    def __init__(self, review: Review) -> None:
        self._elements = review.head.inventory.elements
        edits = [c for c in review.changeset.changes if c.action in ("create", "update")]
        self._edited = {change.element.name for change in edits}
        self._removals = _left_by_removals(review)
        self._templates = {c.element.name: place for c in edits if (place := _template_of(c))}

    def template(self, finding: Finding) -> Place | None:
        for name in finding.elements:
            if name in self._templates:
                return self._templates[name]
        element = self._elements.get(finding.element or "")
        return finding.place if element and _is_elsewhere(finding.place, element) else None

    def element(self, finding: Finding) -> str | None:
        """The edited element that it involves, a device before a cable; else a removed one."""
        edited = [name for name in finding.elements if name in self._edited]
        unedited = self._removals.get(finding.element or "", finding.element)
        return min(edited, key=self._is_link, default=unedited)

    def _is_link(self, name: str) -> bool:
        element = self._elements.get(name)
        return element is None or element.kind in ("cable", "tunnel")


def _left_by_removals(review: Review) -> dict[str, str]:
    """Each cable and device of the base that lost a neighbour, and the name that is gone."""
    if not any(change.action in ("delete", "rename") for change in review.changeset.changes):
        return {}
    left = {}
    for link in review.base.inventory.links:
        names = [*(end.owner.name for end in link.ends if end.owner), link.cable.name]
        if gone := next((n for n in names if n not in review.head.inventory.elements), None):
            left.update(dict.fromkeys(names, gone))
    return left


def _template_of(change: Change) -> Place | None:
    """Where the edit was made, for an element that changed because its template did."""
    element = change.element
    if not (element.is_inherited and change.fields):
        return None
    places = [element.place(*field.steps) for field in change.fields]
    return next((place for place in places if _is_elsewhere(place, element)), None)


def _is_elsewhere(place: Place, element: Element) -> bool:
    return (place.file, place.document) != (element.file, element.index)
