"""A schedule is the whole script of an episode.

An operation that does not apply does nothing, so every list of operations is a valid schedule.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

Op = tuple[Any, ...]
"""A kind, then the integers that `ARGUMENTS` names. Nodes count from 1."""

ARGUMENTS = {
    "deliver": ("from", "to", "count"),
    "drop": ("from", "to", "count"),
    "duplicate": ("from", "to", "count"),
    "reorder": ("from", "to", "count"),
    "tick": ("node", "count"),
    "crash": ("node",),
    "restart": ("node",),
    "request": ("node",),
    "boolean": ("node", "value"),
    "integer": ("node", "value"),
}
LINK_FAULTS = ("drop", "duplicate", "reorder")
FAULTS = (*LINK_FAULTS, "crash")

LEADER = 0
"""As the node of a request: the live leader of the highest term."""
ALL = 99
"""The highest count, and the highest integer."""

Option = bool | int | str


class Schedule(NamedTuple):
    nodes: int
    config: Mapping[str, Option]
    ops: list[Op]
    calm: int = 0
    """How many turns of `calm_ops` follow the operations. With none, progress is not judged."""


@cache
def links(nodes: int) -> tuple[tuple[int, int], ...]:
    members = range(1, nodes + 1)
    return tuple((a, b) for a in members for b in members if a != b)


@cache
def calm_ops(nodes: int, election_ticks: int, turns: int) -> list[Op]:
    """A time without faults, in which any sound Raft commits a write on every node."""
    ops: list[Op] = [("restart", node) for node in range(1, nodes + 1)]
    for turn in range(turns):
        ops += _calm_turn(nodes, election_ticks, favourite=turn % nodes + 1)
    return ops


def _calm_turn(nodes: int, election_ticks: int, favourite: int) -> Iterator[Op]:
    # Raft is live only because timeouts vary, so each node in turn gets the shortest.
    members = range(1, nodes + 1)
    yield from (("integer", node, 0 if node == favourite else ALL) for node in members)
    for tick in range(2 * election_ticks):
        if tick == election_ticks:
            yield ("request", LEADER)
        yield from (("tick", node, 1) for node in members)
        yield from (("deliver", a, b, ALL) for a, b in links(nodes))
