"""What every Raft promises, checked after each state change."""

from collections.abc import Iterable
from typing import NamedTuple

from labproof_fuzzer.protocol import Event, Log

PROMISES = {
    "election-safety": "At most one leader is elected in a term.",
    "log-matching": "Logs that share an entry's index and term are identical up to that entry.",
    "leader-completeness": "A leader holds every entry that was committed in an earlier term.",
    "state-machine-safety": "No two nodes commit different entries at one index.",
    "monotonic-term": "A node's term never falls, even across a restart.",
    "monotonic-commit": "A running node never takes back an entry that it has committed.",
    "acknowledged-write": "A write that a client was told is done stays in the committed log.",
    "progress": "Once faults stop, a new write is committed on every node.",
    "panic": "The library does not panic or raise under the faults that it claims to survive.",
    "hang": "The target finishes every episode.",
    "death": "The target's process survives every episode.",
}


class Violation(NamedTuple):
    invariant: str
    summary: str
    op: int
    """The operation that showed it, counting from 1."""
    event: Event | None = None
    """The event that did, unless the episode as a whole is at fault."""
    variant: str = ""
    """What tells two causes under one invariant apart."""

    @property
    def cause(self) -> str:
        return f"{self.invariant}.{self.variant}" if self.variant else self.invariant


def entry_text(entry: list[int]) -> str:
    term, write = entry
    return f"t{term}:w{write}" if write else f"t{term}"


class _Node:
    __slots__ = ("commit", "id", "log", "role", "term")

    def __init__(self, number: int) -> None:
        self.id, self.role, self.term, self.commit = number, "down", 0, 0
        self.log: Log = []


class Referee:
    """Follows one episode, and keeps the first violation of each cause.

    It goes on after a violation, since a mild one is often the road to a grave one.
    """

    def __init__(self, nodes: int) -> None:
        self.violations: dict[str, Violation] = {}
        self._nodes = {number: _Node(number) for number in range(1, nodes + 1)}
        self._event: Event = []
        self._leaders: dict[int, int] = {}
        self._origins: dict[tuple[int, int], tuple[_Node, Log]] = {}
        """The first log seen to hold each index and term."""
        self._committed: Log = []
        self._commits: list[tuple[int, int]] = []
        """Who first committed each entry, and in which term."""
        self._acknowledged: dict[int, int] = {}

    def follow(self, events: Iterable[Event]) -> None:
        for event in events:
            self._event = event
            if event[0] == "state":
                self._change(event)
            elif event[0] == "ack":
                self._acknowledge(*event[2:])

    def judge_progress(self, op: int, first_calm_write: int) -> None:
        behind = [
            f"n{node.id}"
            for node in self._nodes.values()
            if all(write < first_calm_write for _, write in node.log[: node.commit])
        ]
        if behind:
            summary = f"faults stopped, but {', '.join(behind)} committed no new write"
            self.violations["progress"] = Violation("progress", summary, op)

    def _change(self, event: Event) -> None:
        _, _, number, role, term, _, commit, log, _ = event
        node = self._nodes[number]
        if term < node.term:
            self._regress_term(node, term)
        if commit < node.commit and node.role != "down":
            self._flag(
                "monotonic-commit", f"n{number}'s commit index fell from {node.commit} to {commit}"
            )
        elected = role == "leader" and (node.role != "leader" or term != node.term)
        rewritten = log is not None and self._replace_log(node, log)
        advanced = commit > node.commit
        node.role, node.term, node.commit = role, term, commit
        if elected and (rival := self._leaders.setdefault(term, number)) != number:
            self._flag(
                "election-safety", f"n{rival} and n{number} were both elected in term {term}"
            )
        if advanced or rewritten:
            self._check_commit(node)
        if elected or (rewritten and role == "leader"):
            self._check_leader(node)

    def _regress_term(self, node: _Node, term: int) -> None:
        summary = f"n{node.id}'s term fell from {node.term} to {term}"
        if node.role == "down":
            self._flag("monotonic-term", f"{summary} when it restarted", "restart")
        else:
            self._flag("monotonic-term", summary)

    def _replace_log(self, node: _Node, log: Log) -> bool:
        """Returns whether the node lost entries."""
        old, node.log = node.log, log
        kept = len(old)
        if rewritten := log[:kept] != old:
            kept = shared_length(old, log)
            if kept < node.commit <= len(old) and node.role != "down":
                lost = f"entry {kept + 1} ({entry_text(old[kept])})"
                self._flag("monotonic-commit", f"n{node.id} removed {lost}, which it had committed")
        for index in range(kept + 1, len(log) + 1):
            term = log[index - 1][0]
            holder, first = self._origins.setdefault((index, term), (node, log))
            if first is not log and first[:index] != log[:index]:
                self._flag(
                    "log-matching",
                    f"n{holder.id} and n{node.id} have both held an entry {index} of term {term}, "
                    f"in logs that differ at index {shared_length(first, log) + 1}",
                )
        return rewritten

    def _check_commit(self, node: _Node) -> None:
        mine, agreed = node.log[: node.commit], self._committed
        if mine[: len(agreed)] != agreed[: len(mine)]:
            self._diverge(node, mine)
        elif len(mine) > len(agreed):
            self._commits += [(node.id, node.term)] * (len(mine) - len(agreed))
            self._committed = mine
            # An old leader may commit after its successor was elected.
            for other in self._nodes.values():
                if other.term > node.term and other.role == "leader":
                    self._check_leader(other)

    def _diverge(self, node: _Node, mine: Log) -> None:
        at = shared_length(mine, self._committed)
        self._flag(
            "state-machine-safety",
            f"at index {at + 1}, n{self._commits[at][0]} committed "
            f"{entry_text(self._committed[at])} and n{node.id} committed {entry_text(mine[at])}",
        )
        kept = {write for _, write in mine}
        for index, (_, write) in enumerate(self._committed[: len(mine)], 1):
            if write in self._acknowledged and write not in kept:
                self._flag(
                    "acknowledged-write",
                    f"n{self._acknowledged[write]} acknowledged w{write}, and n{node.id} committed "
                    f"{entry_text(mine[index - 1])} in its place at index {index}",
                )

    def _check_leader(self, leader: _Node) -> None:
        if leader.log[: len(self._committed)] == self._committed:
            return
        at = shared_length(leader.log, self._committed)
        committer, term = self._commits[at]
        if term < leader.term:
            self._flag(
                "leader-completeness",
                f"n{leader.id} leads term {leader.term} without entry {at + 1} "
                f"({entry_text(self._committed[at])}), which n{committer} committed in term {term}",
            )

    def _acknowledge(self, number: int, write: int) -> None:
        self._acknowledged[write] = number
        node = self._nodes[number]
        for log in (self._committed, node.log[: node.commit]):
            for entry in reversed(log):
                if entry[1] == write:
                    return
        summary = f"n{number} acknowledged w{write}, which no node has committed"
        self._flag("acknowledged-write", summary, "uncommitted")

    def _flag(self, invariant: str, summary: str, variant: str = "") -> None:
        violation = Violation(invariant, summary, self._event[1], self._event, variant)
        self.violations.setdefault(violation.cause, violation)


def shared_length(one: Log, other: Log) -> int:
    """How many entries two logs share from the start."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
