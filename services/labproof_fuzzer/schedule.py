"""A schedule is the whole script of an episode.

An operation that does not apply does nothing, so every list of operations is a valid schedule.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from labproof.events.fuzz import Option
from labproof_fuzzer.protocol import (
    ALL,
    DELIVER,
    INTEGER,
    LEADER,
    OPERATIONS,
    READ,
    REQUEST,
    RESTART,
    RESUME,
    STALL,
    TICK,
    Op,
)


class Schedule(NamedTuple):
    nodes: int
    config: Mapping[str, Option]
    ops: list[Op]
    calm: int = 0
    """How many turns without faults follow the operations. With none, progress is not judged."""

    def with_calm(self, election_ticks: int) -> list[Op]:
        """The operations, then a time in which any sound Raft commits a write on every node."""
        if not self.calm:
            return self.ops
        stalled = sorted({op[1] for op in self.ops if op[0] == STALL})
        resumed = [(RESUME, node) for node in stalled]
        requests = (REQUEST, READ) if "read" in self.needs() else (REQUEST,)
        return [*self.ops, *resumed, *_calm(self.nodes, election_ticks, self.calm, requests)]

    def needs(self) -> set[str]:
        """The faults and features that it uses."""
        kinds = {op[0] for op in self.ops}
        return {needs for kind in kinds if (needs := OPERATIONS[kind].needs)}


@cache
def links(nodes: int) -> tuple[tuple[int, int], ...]:
    members = range(1, nodes + 1)
    return tuple((a, b) for a in members for b in members if a != b)


@cache
def _calm(nodes: int, election_ticks: int, turns: int, requests: tuple[str, ...]) -> list[Op]:
    ops: list[Op] = [(RESTART, node) for node in range(1, nodes + 1)]
    for turn in range(turns):
        ops += _calm_turn(nodes, election_ticks, requests, favourite=turn % nodes + 1)
    return ops


def _calm_turn(
    nodes: int, election_ticks: int, requests: tuple[str, ...], favourite: int
) -> Iterator[Op]:
    # Raft is live only because timeouts vary, so each node in turn gets the shortest.
    members = range(1, nodes + 1)
    yield from ((INTEGER, node, 0 if node == favourite else ALL) for node in members)
    for tick in range(2 * election_ticks):
        if tick == election_ticks:
            yield from ((kind, LEADER) for kind in requests)
        yield from ((TICK, node, 1) for node in members)
        yield from ((DELIVER, a, b, ALL) for a, b in links(nodes))
