"""What the referee knows of an episode so far."""

from collections.abc import Iterable
from typing import NamedTuple

from labproof_fuzzer.protocol import Event, Log
from labproof_fuzzer.referee.promises import Violation


class Members(NamedTuple):
    voters: frozenset[int]
    outgoing: frozenset[int] = frozenset()
    """The old voters, during a joint change."""
    learners: frozenset[int] = frozenset()

    def is_quorum(self, nodes: set[int]) -> bool:
        halves = (self.voters, self.outgoing)
        return all(2 * len(half & nodes) > len(half) for half in halves if half)

    def __str__(self) -> str:
        parts = zip(("voters", "outgoing voters", "learners"), self, strict=True)
        return "; ".join(f"{name} {names(nodes)}" for name, nodes in parts if nodes) or "nobody"


class Node:
    def __init__(self, number: int, members: Members) -> None:
        self.id, self.role = number, "down"
        self.term = self.vote = self.commit = self.offset = self.applied = 0
        self.log: Log = []
        """From index 1: what a snapshot stands for is filled in from the committed log."""
        self.writes: list[int] | None = None
        """Its state machine, if the target reports one."""
        self.disk: list[int] | None = None
        """The term, the vote and how much of the log it has stored, while its disk lags."""
        self.members = self.former_members = members
        self.reconfigured_in = -1

    @property
    def stored(self) -> int:
        return min(self.disk[2], len(self.log)) if self.disk else len(self.log)


class History:
    def __init__(self, nodes: int) -> None:
        everyone = Members(frozenset(range(1, nodes + 1)))
        self.nodes = {number: Node(number, everyone) for number in range(1, nodes + 1)}
        self.event: Event = []
        self.committed: Log = []
        self.has_committed = False
        """More than the entries that the nodes started with."""
        self.last_answered_read = 0
        self.violations: dict[str, Violation] = {}

    def flag(self, invariant: str, summary: str, variant: str = "") -> None:
        violation = Violation(invariant, summary, self.event[1], self.event, variant)
        self.violations.setdefault(violation.cause, violation)

    def is_quorum(self, node: Node, supporters: set[int]) -> bool:
        """By the node's own members. One step may both count and then change them."""
        return node.members.is_quorum(supporters) or (
            node.reconfigured_in == self.event[1] and node.former_members.is_quorum(supporters)
        )

    def holders(self, index: int, entry: list[int]) -> set[int]:
        """The nodes that have an entry on their disks."""
        nodes = self.nodes.values()
        return {n.id for n in nodes if n.stored >= index and n.log[index - 1] == entry}


def names(nodes: Iterable[int]) -> str:
    return ", ".join(f"n{node}" for node in sorted(nodes)) or "no node"


def entry_text(entry: list[int]) -> str:
    term, write = entry
    return f"t{term}:w{write}" if write else f"t{term}"


def writes_text(writes: list[int]) -> str:
    return f"[{' '.join(f'w{write}' for write in writes)}]"


def shared_length(one: Log, other: Log) -> int:
    """How many entries two logs share from the start."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
