"""LP005: the test suites' reachability and VLAN assertions, graded on both sides."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, reduce
from itertools import product
from operator import and_
from typing import NamedTuple

from labproof_network.forwarding.dataplane.packets import TooComplexError
from labproof_network.forwarding.flow_reachability import FlowReachability
from labproof_network.forwarding.network import Network
from labproof_network.forwarding.reachability import Reachability
from labproof_network.inventory import Inventory, Node, Suite
from labproof_network.inventory.schema.reading import plain
from labproof_network.inventory.schema.suites import Assertion
from labproof_network.topology import Topology
from labproof_network.topology.selection import Endpoint, Selection, UnevaluableError
from labproof_network.topology.trunks import set_bits

from ..findings import Problem
from .change import NetworkChange
from .wording import NAMED_AT_MOST, hosts_first, listed

_PATH_KINDS = ("reachable", "not-reachable", "path-shorter-than")
_VLAN_KINDS = ("same-vlan", "distinct-vlan")
MAX_PAIRS = 20_000
MAX_HOP_SEARCHES = 64


class Unevaluated(NamedTuple):
    suite: str
    name: str
    reason: str


class _Violation(NamedTuple):
    """`wording` has a `{}` for each of the nodes, and `detail` follows it.

    One that `is_one_way` says nothing of the way back.
    """

    wording: str
    nodes: tuple[Node, ...] = ()
    detail: str = ""
    is_one_way: bool = False


class Assertions:
    """A violation is new unless the base has it too, under whatever name and in whichever suite.

    With `keeps_dropped`, the head must also meet the assertions that only the base has.
    """

    def __init__(self, change: NetworkChange, keeps_dropped: bool = False) -> None:
        self._change = change
        self.broken: list[Problem] = []
        self.unevaluated: list[Unevaluated] = []
        grader = _Grader(change, change.head, lambda: change.after)
        dropped = dropped_assertions(change.base, change.head) if keeps_dropped else ()
        for suite, index, assertion in (*assertions_of(change.head), *dropped):
            try:
                self._refuse_stale_names(suite, assertion, grader)
                violations = grader.violations(suite, assertion)
            except (UnevaluableError, TooComplexError) as error:
                self.unevaluated.append(Unevaluated(suite.name, title_of(assertion), str(error)))
                continue
            is_dropped = (suite, index, assertion) in dropped
            if is_dropped:  # It may go with a host that is retired.
                violations = [each for each in violations if each.nodes]
            if new := self._new(assertion, violations):
                problem = self._problem(suite, index, assertion, new)
                self.broken.append(_in_the_head(problem) if is_dropped else problem)

    def _new(self, assertion: Assertion, violations: list[_Violation]) -> list[_Violation]:
        """A newcomer that a selector picks up is not blamed for an assertion that never held."""
        new = [each for each in violations if _key(assertion, each) not in self._known]
        if len(new) == len(violations):
            return new
        old_nodes = set(map(self._change.node_after, self._change.base.nodes))
        return [each for each in new if old_nodes.issuperset(each.nodes)]

    @cached_property
    def _known(self) -> set[Hashable]:
        change, known = self._change, set()
        grader = _Grader(change, change.base, lambda: change.before)
        for suite, _, assertion in assertions_of(change.base):
            try:
                violations = grader.violations(suite, assertion)
            except (UnevaluableError, TooComplexError):
                continue
            for violation in violations:
                successors = tuple(change.node_after(node) or node for node in violation.nodes)
                for nodes in (
                    (successors,) if violation.is_one_way else (successors, successors[::-1])
                ):
                    known.add(_key(assertion, violation._replace(nodes=nodes)))
        return known

    def _refuse_stale_names(self, suite: Suite, assertion: Assertion, grader: "_Grader") -> None:
        """A rename takes nobody off the network, even when the suite has not followed it."""
        if not self._change.renames:
            return
        for term in filter(None, (assertion.from_, assertion.to, assertion.select)):
            if not grader.selection.matches(term, suite.namespace, as_selector=not assertion.to):
                was = self._base_selection.matches(
                    term, suite.namespace, as_selector=not assertion.to
                )
                if was and all(end.node.name in self._change.renames for end in was):
                    raise UnevaluableError(f"'{term}' was renamed; bring the assertion up to date")

    @cached_property
    def _base_selection(self) -> Selection:
        return Selection(self._change.base)

    def _problem(
        self, suite: Suite, index: int, assertion: Assertion, new: list[_Violation]
    ) -> Problem:
        details = [
            violation.wording.format(*map(self._change.name, violation.nodes)) + violation.detail
            for violation in new[: NAMED_AT_MOST // 2]
        ]
        title = title_of(assertion)
        count = f" in {len(new)} cases" if len(new) > 1 else ""
        message = (
            f"assertion '{title}' of suite '{suite.name}' fails{count}: {listed(details, len(new))}"
        )
        victims = hosts_first(node for violation in new for node in violation.nodes)
        return Problem(suite, ("spec", "assertions", index), message, title, victims)


class _Grader:
    def __init__(
        self, change: NetworkChange, inventory: Inventory, network: Callable[[], Network]
    ) -> None:
        self._change = change
        self.selection = Selection(inventory)
        self._topology = Topology.of(inventory)
        self._network = network

    @cached_property
    def _reachability(self) -> Reachability:
        return Reachability(self._network())

    def violations(self, suite: Suite, assertion: Assertion) -> list[_Violation]:
        if assertion.assert_ not in (*_PATH_KINDS, *_VLAN_KINDS):
            raise UnevaluableError(f"'{assertion.assert_}' is not a reachability or VLAN assertion")
        if assertion.query:
            raise UnevaluableError("it selects with 'query'; only 'select' is understood")
        terms = list(filter(None, (assertion.from_, assertion.to, assertion.select)))
        sides = [
            self.selection.matches(term, suite.namespace, as_selector=not assertion.to)
            for term in terms
        ]
        if empty := [term for term, side in zip(terms, sides, strict=True) if not side]:
            return [_Violation("nothing matches", detail=f" '{term}'") for term in empty]
        if assertion.assert_ in _PATH_KINDS:
            return list(self._path_violations(assertion, *sides))
        vlans = {end.node: self._topology.vlans[end.node] for end in sides[0]}
        is_shared = assertion.assert_ == "same-vlan"
        return list(_strays(vlans, assertion.vlan) if is_shared else _sharers(vlans))

    def _path_violations(
        self, assertion: Assertion, sources: list[Endpoint], targets: list[Endpoint]
    ) -> Iterator[_Violation]:
        if len(sources) * len(targets) > MAX_PAIRS:
            raise UnevaluableError(f"it covers over {MAX_PAIRS:,} pairs; narrow 'from' or 'to'")
        limit = assertion.hops - 1 if assertion.hops else assertion.max_hops
        if limit is not None and min(len(sources), len(targets)) > MAX_HOP_SEARCHES:
            raise UnevaluableError(f"hops are counted when one side has at most {MAX_HOP_SEARCHES}")
        layer, vlan = (not assertion.hops and assertion.layer) or "any", assertion.vlan
        by_flows = layer != "l2" and not vlan and self._change.declares_forwarding
        flows = FlowReachability(self._network(), assertion, sources, targets) if by_flows else None
        for a, b in product(sources, targets):
            if a == b:
                continue
            is_connected = self._reachability.exists(a, b, layer, vlan)
            passes = flows.passes(a, b, self._reachability) if flows else None
            exists, hops = is_connected if passes is None else passes, 0
            if exists and is_connected and limit is not None:
                ends = (a, b) if len(sources) > len(targets) else (b, a)
                hops = self._reachability.hops(*ends, vlan)
            is_near = exists and (limit is None or hops <= limit)
            nodes, is_one_way = (a.node, b.node), passes is not None
            if assertion.assert_ == "not-reachable":
                if is_near:
                    yield _Violation("{} reaches {}", nodes, is_one_way=is_one_way)
            elif not exists:
                yield _Violation("{} cannot reach {}", nodes, is_one_way=is_one_way)
            elif not is_near:
                yield _Violation("{} is too far from {}", nodes, f" ({hops} hops)")


def _strays(vlans: dict[Node, int], wanted: int | None) -> Iterator[_Violation]:
    if wanted is None and reduce(and_, vlans.values()):
        return
    if wanted is None:
        members = Counter(vlan for bits in vlans.values() for vlan in set_bits(bits))
        wanted = max(members, key=members.__getitem__, default=0)
    for node, bits in vlans.items():
        if not bits >> wanted & 1:
            yield _Violation("{} is not in", (node,), f" VLAN {wanted}" if wanted else " any VLAN")


def _sharers(vlans: dict[Node, int]) -> Iterator[_Violation]:
    first_in: dict[int, Node] = {}
    taken = 0
    for node, bits in vlans.items():
        if shared := bits & taken:
            vlan = next(set_bits(shared))
            yield _Violation("{} and {} share", (first_in[vlan], node), f" VLAN {vlan}")
        first_in.update(dict.fromkeys(set_bits(bits & ~taken), node))
        taken |= bits


def assertions_of(inventory: Inventory) -> Iterator[tuple[Suite, int, Assertion]]:
    for suite in inventory.sidecars:
        if isinstance(suite, Suite):
            for index, assertion in enumerate(suite.spec.assertions):
                yield suite, index, assertion


def dropped_assertions(base: Inventory, head: Inventory) -> list[tuple[Suite, int, Assertion]]:
    """Those of the base that the head lacks. Their wording and their suite's name do not count."""

    def meaning(suite: Suite, assertion: Assertion) -> Hashable:
        stated = plain(assertion).items()
        return suite.namespace, *(pair for pair in stated if pair[0] not in ("name", "description"))

    kept = {meaning(suite, assertion) for suite, _, assertion in assertions_of(head)}
    return [each for each in assertions_of(base) if meaning(each[0], each[2]) not in kept]


def _in_the_head(problem: Problem) -> Problem:
    """A dropped assertion has no line in the head, so its first victim stands for it."""
    message = f"the base's {problem.message}"
    return problem._replace(element=problem.others[0], path=(), message=message)


def _key(assertion: Assertion, violation: _Violation) -> Hashable:
    what = assertion.assert_, assertion.layer or "any", assertion.vlan, assertion.protocol
    return *what, assertion.port, violation.wording, violation.nodes or violation.detail


def title_of(assertion: Assertion) -> str:
    if assertion.name:
        return assertion.name
    ends = f"{assertion.from_} to {assertion.to}" if assertion.to else None
    subject = ends or assertion.select or assertion.query
    service = assertion.protocol and f"on {assertion.protocol} {assertion.port or ''}".strip()
    return " ".join(filter(None, (assertion.assert_, subject, service)))
