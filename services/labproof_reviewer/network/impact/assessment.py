"""The one way in: `assess` compares two sides and grades what the change does."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from labproof_network.forwarding.dataplane.examples import Example
from labproof_network.inventory import Element, Inventory, Node, collector_paused

from ..config import Grading
from ..findings import SEVERITIES, Finding, Problem, Rule
from ..paths import PathChange
from ..rules.impact import RULES, Analysis, findings_hidden, not_analysed
from ..validation import grade, validate
from . import cut_off, quorum, redundancy, silencing, unanalysed
from .assertions import Assertions, Unevaluated
from .change import NetworkChange, Side
from .outages import OutageFinder
from .silencing import Suppression
from .traffic import TrafficAnalysis

__all__ = ["Impact", "Side", "Unevaluated", "assess"]


class Impact(NamedTuple):
    """`findings` are graded, and all of them are new. Names are the head's, qualified.

    `cut_off` lose connectivity; `affected` are all the devices that a harmful finding names.
    `flows` has an example of each cause of LP007 to LP010. `skips_router_flows` says that the
    change can reach routers' own flows that were not followed, as there are too many routers.
    `paths` are known by the rule and the message of their finding.
    """

    findings: tuple[Finding, ...] = ()
    cut_off: frozenset[str] = frozenset()
    affected: frozenset[str] = frozenset()
    unevaluated: tuple[Unevaluated, ...] = ()
    flows: tuple[Example, ...] = ()
    skips_router_flows: bool = False
    paths: Mapping[tuple[str, str], PathChange] = MappingProxyType({})


def assess(
    base: Side,
    head: Side,
    renames: Mapping[str, str],
    base_grading: Grading,
    head_grading: Grading,
    *,
    keeps_dropped: bool = False,
    with_paths: bool = False,
) -> Impact:
    """`renames` maps old qualified names to new. Each grading includes the command line's flags.

    The head must load without errors, or a rejected document would read as a removal. With
    `keeps_dropped`, the assertions that the change drops from test suites are graded too.
    """
    change = NetworkChange(base, head, renames)
    analysis = _Analysis(change, base_grading, head_grading, keeps_dropped)
    with collector_paused():
        findings = tuple(finding for rule in RULES for finding in analysis.findings(rule))
        unevaluated = tuple(analysis.assertions.unevaluated)
        paths = analysis.paths() if with_paths else {}
    disconnected = frozenset(name for finding in findings for name in finding.cut_off)
    named = _named(
        findings, *(rule for rule in RULES if rule not in (findings_hidden, not_analysed))
    )
    affected = frozenset(n for n in named if isinstance(head.inventory.elements.get(n), Node))
    change.release()
    return Impact(
        findings,
        disconnected,
        affected,
        unevaluated,
        analysis.examples,
        analysis.skips_router_flows,
        paths,
    )


def _named(findings: Iterable[Finding], *rules: Rule) -> frozenset[str]:
    ids = {rule.id for rule in rules}
    return frozenset(name for each in findings if each.rule in ids for name in each.elements)


class _Analysis(Analysis):
    """What the rules share, each piece worked out once and only if a rule asks for it."""

    def __init__(
        self,
        change: NetworkChange,
        base_grading: Grading,
        head_grading: Grading,
        keeps_dropped: bool = False,
    ) -> None:
        self._keeps_dropped = keeps_dropped
        self._change = change
        self._base_grading = base_grading
        self._head_grading = head_grading
        self._found: dict[Rule, list[Problem]] = {}

    def findings(self, rule: Rule) -> Iterable[Finding]:
        if rule is findings_hidden:
            return self._grade_suppressions()
        is_on = self._head_grading.severity_of(rule)
        return grade(rule, self._problems(rule), self._head_grading) if is_on else ()

    @property
    def examples(self) -> tuple[Example, ...]:
        return tuple(self._traffic.examples) if "_traffic" in vars(self) else ()

    @property
    def skips_router_flows(self) -> bool:
        return "_traffic" in vars(self) and self._traffic.skips_router_flows

    def paths(self) -> dict[tuple[str, str], PathChange]:
        return {
            (rule.id, problem.message): path
            for rule, problems in self._found.items()
            for problem in problems
            if problem.trace and (path := problem.trace())
        }

    def cut_off_hosts(self) -> Iterable[Problem]:
        return self._traffic.cut_off

    def lost_next_hops(self) -> Iterable[Problem]:
        return self._traffic.lost_next_hops

    def stopped_flows(self) -> Iterable[Problem]:
        return self._traffic.stopped

    def narrowed_flows(self) -> Iterable[Problem]:
        return self._traffic.narrowed

    def opened_flows(self) -> Iterable[Problem]:
        return self._traffic.opened

    def shrunk_packets(self) -> Iterable[Problem]:
        return self._traffic.shrunk

    def new_single_points(self) -> Iterable[Problem]:
        if self._outage_finder is None:
            return ()
        stopped = (each for problem in self._traffic.stopped for each in problem.cut_off)
        lost = self._outage_finder.hosts | {each for each in stopped if isinstance(each, Node)}
        return redundancy.new_single_points(self._change, lost)

    def fragile_quorums(self) -> Iterable[Problem]:
        return quorum.fragile_quorums(self._change)

    def unanalysed_edits(self) -> Iterable[Problem]:
        return (*unanalysed.unanalysed_edits(self._change), *self._traffic.given_up)

    def broken_assertions(self) -> Iterable[Problem]:
        return self.assertions.broken

    @cached_property
    def assertions(self) -> Assertions:
        return Assertions(self._change, self._keeps_dropped)

    def suppressions(self) -> Iterator[Suppression]:
        yield from silencing.regraded(self._base_grading, self._head_grading, self._problems)
        yield from silencing.annotated(self._change, self._head_grading, self._problems)
        yield from silencing.hidden_files(self._change, self._findings_if_head_were)

    def _grade_suppressions(self) -> Iterator[Finding]:
        """Graded by the sterner side, since otherwise a change could hide its own hiding."""
        grades = {g.severity_of(findings_hidden) for g in (self._base_grading, self._head_grading)}
        severity = next((each for each in SEVERITIES if each in grades), None)
        if severity is None:
            return
        for place, message, subject, element in self.suppressions():
            finding = Finding(findings_hidden.id, None, severity, message, place, subject=subject)
            if element is None:
                yield finding
            elif findings_hidden.id not in self._ignored_before.get(element, ()):
                yield finding._replace(
                    elements=(element.name,), kind=element.kind, namespace=element.namespace
                )

    @cached_property
    def _ignored_before(self) -> Mapping[Element, set[str]]:
        return silencing.ignored_before(self._change)

    @cached_property
    def _outage_finder(self) -> OutageFinder | None:
        return OutageFinder(self._change) if self._change.takes_away else None

    @cached_property
    def _traffic(self) -> TrafficAnalysis:
        change, finder = self._change, self._outage_finder
        return TrafficAnalysis(
            change,
            cut_off.cut_off_hosts(change, finder.outages if finder else []),
            cut_off.lost_next_hops(change, finder.lost_hops if finder else []),
        )

    def _findings_if_head_were(self, head: Inventory) -> Iterator[Finding]:
        yield from validate(head, self._head_grading).findings
        if not head.errors:
            other = _Analysis(self._change.with_head(head), self._base_grading, self._head_grading)
            for rule in RULES:
                yield from other.findings(rule) if rule is not findings_hidden else ()

    def _problems(self, rule: Rule) -> Iterable[Problem]:
        if rule is findings_hidden:
            return ()
        if rule not in RULES:
            return rule.check(self._change.head)
        if rule not in self._found:
            self._found[rule] = list(rule.check(self))
        return self._found[rule]
