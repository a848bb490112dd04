"""Runs the rules on an inventory, and grades what they find."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from labproof_network.inventory import Element, Inventory, collector_paused

from .catalogue import select_rules
from .config import Grading
from .findings import Finding, Problem, Rule, Severity, load_finding
from .rules import RULES


class Validation:
    """`findings` are those to report, load errors included. `echoes` are withheld because a
    rejected document may be their only cause."""

    def __init__(
        self, inventory: Inventory, grading: Grading, rules: Sequence[Rule] = RULES
    ) -> None:
        self.findings = list(map(load_finding, inventory.errors))
        self.echoes: list[Finding] = []
        self._inventory, self._grading = inventory, grading
        self._annotated: list[Finding] = []
        self._switched_off = [rule for rule in rules if grading.severity_of(rule) is None]
        for rule in rules:
            if severity := grading.severity_of(rule):
                self._run(rule, severity)

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @cached_property
    def suppressed(self) -> list[Finding]:
        """What annotations silence, and what the rules that are switched off would report."""
        return self._annotated + [
            _finding(rule, problem, rule.severity)
            for rule in self._switched_off
            for problem in rule.check(self._inventory)
            if not self._is_echo(rule, problem)
        ]

    def _run(self, rule: Rule, severity: Severity) -> None:
        for problem in rule.check(self._inventory):
            if self._is_echo(rule, problem):
                pile = self.echoes
            else:
                is_silenced = _is_silenced(rule, problem, self._grading)
                pile = self._annotated if is_silenced else self.findings
            pile.append(_finding(rule, problem, severity))

    def _is_echo(self, rule: Rule, problem: Problem) -> bool:
        if rule.echo == "never" or not self._inventory.errors:
            return False
        words = self._inventory.rejected_words
        return rule.echo == "always" or any(e.metadata.name in words for e in _involved(problem))


def validate(inventory: Inventory, grading: Grading, rules: Sequence[Rule] = RULES) -> Validation:
    with collector_paused():
        return Validation(inventory, grading, rules)


def grade(rule: Rule, problems: Iterable[Problem], grading: Grading) -> list[Finding]:
    """The findings of a rule that needs more than one inventory, and so is run elsewhere."""
    if (severity := grading.severity_of(rule)) is None:
        return []
    lesser: Severity = "warning" if severity == "error" and not grading.strict else severity
    return [
        _finding(rule, problem, lesser if problem.is_minor else severity)
        for problem in problems
        if not _is_silenced(rule, problem, grading)
    ]


def _involved(problem: Problem) -> Iterable[Element]:
    return dict.fromkeys((problem.element, *problem.others))


def _is_silenced(rule: Rule, problem: Problem, grading: Grading) -> bool:
    return any(
        rule.id in select_rules(name)
        for element in _involved(problem)
        if element.metadata.annotations and grading.honours_annotation(element.name, rule)
        for name in element.metadata.directives("ignore")
    )


def _finding(rule: Rule, problem: Problem, severity: Severity) -> Finding:
    element = problem.element
    return Finding(
        rule=rule.id,
        alias=rule.aliases[0] if rule.aliases else None,
        severity=severity,
        message=problem.message,
        place=element.place(*problem.path),
        elements=tuple(involved.name for involved in _involved(problem)),
        subject=problem.subject,
        kind=element.kind,
        namespace=element.namespace,
        path=problem.path,
        cut_off=tuple(each.name for each in problem.cut_off),
        example=problem.example,
        is_beyond_inventory=problem.is_beyond_inventory,
    )
