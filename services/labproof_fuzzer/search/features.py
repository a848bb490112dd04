"""Phases for the features that a target declares: snapshots, members, transfers, reads and disks.

Each feature is off in a third of the episodes, so that none hides the bugs of the others.
"""

from random import Random

from labproof_fuzzer.protocol import (
    ADD,
    JOINT,
    LEADER,
    LEARNER,
    LEAVE,
    READ,
    REMOVE,
    REQUEST,
    RESUME,
    SNAPSHOT,
    STALL,
    SYNC,
    TICK,
    TRANSFER,
    Description,
    Op,
)
from labproof_fuzzer.search.phases import Phase, PhaseGenerator


def generate_phases(random: Random, nodes: int, description: Description) -> list[Op]:
    return FeatureGenerator(random, nodes, description).generate()


class FeatureGenerator(PhaseGenerator):
    def __init__(self, random: Random, nodes: int, description: Description) -> None:
        super().__init__(random, nodes, description)
        self.features = features = description.features
        self.snapshots = self._rate(0.7) if "snapshot" in features else 0
        self.changes = self._rate(1.5) if "membership" in features else 0
        self.transfers = self._rate(0.6) if "transfer" in features else 0
        self.reads = self._rate(0.7) if "read" in features else 0
        self.stalls = self._rate(0.6) if "disk" in features else 0
        self.stalled: list[int] = []
        self.demoted: list[int] = []
        """The nodes that it last tried to take a vote from."""

    def _weights(self) -> dict[Phase, float]:
        return super()._weights() | {
            self._change_members: self.changes,
            self._transfer: self.transfers,
            self._write_then_read: self.reads,
        }

    def _change_members(self) -> None:
        self.ops.append(self._change())
        self._exchange(self.leader, self._rounds(3))

    def _change(self) -> Op:
        at = self._pick((self.leader, LEADER))
        if "joint" in self.features and self.chance() < 0.4:
            if self.chance() < 0.3:
                return (LEAVE, at)
            return (JOINT, at, self._promote(), self._demote())
        if self.chance() < len(self.demoted) / (len(self.demoted) + 1):
            return (ADD, at, self._promote())
        learns = "learners" in self.features and self.chance() < 0.4
        return (LEARNER if learns else REMOVE, at, self._demote())

    def _promote(self) -> int:
        # Many changes are refused or lost, so any node may turn out to lack its vote.
        if self.demoted and self.chance() < 0.8:
            return self.demoted.pop(self._below(len(self.demoted)))
        return self._any_node()

    def _demote(self) -> int:
        self.demoted.append(self._any_node())
        return self.demoted[-1]

    def _transfer(self) -> None:
        successor = self._any_node()
        self.ops.append((TRANSFER, self.leader, successor))
        self._exchange(self.leader, self._rounds(2))
        self.ops.append((TICK, successor, 1))
        self.leader = successor
        self._exchange(successor, self._rounds(4))

    def _write_then_read(self) -> None:
        """The read may go to a node that was left behind, which then talks to whom it can."""
        self.ops.append((REQUEST, LEADER))
        self._exchange(self.leader, self._rounds(2))
        reader = self._pick((*sorted(self.cut_off), self.leader, self._any_node()))
        self.ops.append((READ, reader))
        self._exchange(reader, self._rounds(2))

    def _disturb(self, start: int) -> None:
        while self.snapshots and self.chance() < self.snapshots:
            node = self._pick((self.leader, self._any_node()))
            self._insert(start, (SNAPSHOT, node, self._pick((0, 0, 1, 3))))
        while self.reads and self.chance() < self.reads:
            self._insert(start, (READ, self._any_node()))
        if self.stalls:
            self._disturb_disks(start)
        super()._disturb(start)

    def _disturb_disks(self, start: int) -> None:
        for node in self.stalled.copy():
            while self.chance() < 0.5:
                self._insert(start, (SYNC, node, 1))
            if self.chance() < 0.5:
                self.stalled.remove(node)
                self._insert(start, (RESUME, node))
        while self.chance() < self.stalls:
            self.stalled.append(self._pick((self.leader, self._any_node())))
            self._insert(start, (STALL, self.stalled[-1]))
