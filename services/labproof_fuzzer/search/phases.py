"""The default generator: phases of partitions, delayed links, leader changes and quick restarts.

Uniform steps seldom finish an election, and Raft's bugs lie several elections deep. So each phase
plays a piece of the protocol among the nodes that can reach each other, and may be cut short
anywhere. The generator never sees the cluster: `leader` is only whom it last tried to elect.

Judge a change to the rates by the abstract states that it reaches on a sound library for so many
operations, and never by the bugs of the benchmark.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from random import Random
from typing import TypeVar

from labproof_fuzzer.protocol import (
    ALL,
    BOOLEAN,
    CRASH,
    DELIVER,
    DROP,
    INTEGER,
    LEADER,
    LINK_FAULTS,
    REQUEST,
    RESTART,
    TICK,
    Description,
    Op,
)

T = TypeVar("T")

Phase = Callable[[], None]

_PHASES = (15, 70)
_FURTHER_PHASES = (3, 15)


class PhaseGenerator:
    def __init__(self, random: Random, nodes: int, description: Description) -> None:
        self.random, self.chance = random, random.random
        self.nodes, self.members = nodes, list(range(1, nodes + 1))
        self.timeout = description.election_ticks
        self.link_faults = [fault for fault in LINK_FAULTS if fault in description.faults]
        self.crashes = CRASH in description.faults
        self.ops: list[Op] = []
        self.leader = self._any_node()
        self.cut_off: frozenset[int] = frozenset()
        self.delayed: frozenset[tuple[int, int]] = frozenset()
        self.down: set[int] = set()
        # Each episode has a temper of its own, since a fault that is always on hides others.
        self.haste = 0.1 + 0.8 * self.chance()
        self.trickle = self._rate(0.6)
        self.loss = self._rate(1) if DROP in self.link_faults else 0
        self.noise = self._rate(0.6) if self.link_faults else 0
        self.restarts = self._rate(0.8) if self.crashes else 0

    def generate(self) -> list[Op]:
        for node in self.members:
            self._draw(node)
        return self._play([self._change_leader, *self._choose(*_PHASES)])

    def go_on(self, leader: int, down: Iterable[int]) -> list[Op]:
        """A few phases more, for a cluster of which it is known who leads and who is down."""
        self.leader, self.down = leader or self.leader, set(down)
        return self._play(self._choose(*_FURTHER_PHASES))

    def _weights(self) -> dict[Phase, float]:
        return {
            self._change_leader: 1,
            self._replicate: 0.2 + self.chance(),
            self._contest: self._rate(1.5),
            self._partition: self._rate(0.6),
            self._delay_link: self._rate(0.4),
            self._heal: self._rate(0.4),
            self._outage: self._rate(0.3) if self.crashes else 0,
        }

    def _choose(self, fewest: int, most: int) -> list[Phase]:
        phases, count = self._weights(), self.random.randint(fewest, most)
        return self.random.choices(list(phases), list(phases.values()), k=count)

    def _play(self, phases: list[Phase]) -> list[Op]:
        for phase in (*phases, self._heal, self._replicate):
            start = len(self.ops)
            phase()
            self._disturb(start)
        return self.ops

    def _change_leader(self) -> None:
        if self.chance() < 0.6:
            self._isolate(self.leader)
        self.leader = self._pick([n for n in self.members if n not in self.cut_off])
        self._time_out(self.leader)
        self._exchange(self.leader, self._rounds(6))

    def _contest(self) -> None:
        rivals = (self._any_node(), self._any_node())
        for rival in rivals:
            self._time_out(rival)
        for _ in range(2 + self._rounds(6)):
            self.leader = self._pick(rivals)
            self._exchange(self.leader, 1, self._some(self._peers(self.leader)))

    def _replicate(self) -> None:
        for _ in range(self._below(3)):
            client_of = self._pick((self.leader, self.leader, LEADER, self._any_node()))
            self.ops.append((REQUEST, client_of))
        if self.chance() < 0.7:
            self.ops.append((TICK, self.leader, 1))
        self._exchange(self.leader, self._rounds(3))

    def _partition(self) -> None:
        self._heal()
        self.cut_off = frozenset(self.random.sample(self.members, self.nodes // 2))

    def _delay_link(self) -> None:
        node = self._any_node()
        self.delayed |= {self._pick(((self.leader, node), (node, self.leader)))}

    def _outage(self) -> None:
        node = self._pick((self.leader, self._any_node()))
        self.down.add(node)
        self.ops.append((CRASH, node))

    def _heal(self) -> None:
        self._reconnect()
        self.delayed = frozenset()
        self.ops += [(RESTART, node) for node in sorted(self.down)]
        self.down.clear()

    def _isolate(self, node: int) -> None:
        """Move the partition so that the node is on the smaller side."""
        self._reconnect()
        if self.nodes > 1:
            smaller_side = [node]
            while len(smaller_side) < (self.nodes - 1) // 2:
                smaller_side.append(self._any_node())
            self.cut_off = frozenset(smaller_side)

    def _reconnect(self) -> None:
        """What was sent across the partition is lost, or else arrives late."""
        for inside in sorted(self.cut_off):
            for outside in self.members:
                if outside not in self.cut_off and self.chance() < self.loss:
                    self.ops += ((DROP, inside, outside, ALL), (DROP, outside, inside, ALL))
        self.cut_off = frozenset()

    def _time_out(self, node: int) -> None:
        if node in self.down:
            self.down.remove(node)
            self.ops.append((RESTART, node))
        if self.chance() < 0.5:
            # Time passes for the voters too, which ends any lease of the old leader.
            self.ops += [(TICK, peer, self.timeout) for peer in self._peers(node)]
        if self.chance() < 0.2:
            self._draw(node)
        self.ops.append((TICK, node, 2 * self.timeout - 1))

    def _exchange(self, hub: int, rounds: int, peers: Sequence[int] | None = None) -> None:
        """Round trips between one node and those that it can reach."""
        peers = self._peers(hub) if peers is None else peers
        if self.chance() < self.haste / 2:
            peers = self._some(peers)
        count = 1 if self.chance() < self.trickle else ALL
        self.ops += _round_trip(hub, count, self.delayed, *peers) * rounds

    def _disturb(self, start: int) -> None:
        """Put quick restarts and link faults at any point of the phase that began at `start`."""
        while self.chance() < self.restarts:
            node = self._any_node()
            self._insert(start, (CRASH, node), (RESTART, node))
        while self.chance() < self.noise and len(self.ops) > start:
            at = start + self._below(len(self.ops) - start)
            if (op := self.ops[at])[0] == DELIVER:
                self.ops.insert(at, (self._pick(self.link_faults), *op[1:3], 1 + self._below(2)))

    def _insert(self, start: int, *ops: Op) -> None:
        at = start + self._below(len(self.ops) - start + 1)
        self.ops[at:at] = ops

    def _draw(self, node: int) -> None:
        self.ops += ((INTEGER, node, self._below(ALL + 1)), (BOOLEAN, node, self._below(2)))

    def _rounds(self, enough: int) -> int:
        return self._below(enough) if self.chance() < self.haste else enough

    def _peers(self, node: int) -> Sequence[int]:
        return _same_side(node, self.nodes, self.cut_off)

    def _some(self, nodes: Sequence[int]) -> list[int]:
        return [node for node in nodes if self.chance() < 0.5]

    def _rate(self, highest: float) -> float:
        """Zero in a third of the episodes."""
        return max(0, 1.5 * self.chance() - 0.5) * highest

    def _any_node(self) -> int:
        return 1 + int(self.chance() * self.nodes)

    def _below(self, limit: int) -> int:
        # Five times as fast as randrange.
        return int(self.chance() * limit)

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.chance() * len(choices))]


@lru_cache(maxsize=2**12)
def _same_side(node: int, nodes: int, cut_off: frozenset[int]) -> tuple[int, ...]:
    side = node in cut_off
    return tuple(peer for peer in range(1, nodes + 1) if peer != node and (peer in cut_off) == side)


@lru_cache(maxsize=2**12)
def _round_trip(
    hub: int, count: int, delayed: frozenset[tuple[int, int]], *peers: int
) -> tuple[Op, ...]:
    links = [(hub, peer) for peer in peers] + [(peer, hub) for peer in peers]
    return tuple((DELIVER, *link, count) for link in links if link not in delayed)
