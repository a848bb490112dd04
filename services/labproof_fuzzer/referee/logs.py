"""The rules of logs and commits."""

from collections.abc import Callable

from labproof_fuzzer.protocol import Log
from labproof_fuzzer.referee.history import History, Node, entry_text, names, shared_length


class LogRules:
    def __init__(self, history: History, on_divergence: Callable[[Node, Log], None]) -> None:
        self._history, self._flag, self._on_divergence = history, history.flag, on_divergence
        self._origins: dict[tuple[int, int], tuple[Node, Log]] = {}
        """The first log seen to hold each index and term."""
        self._commits: list[tuple[int, int]] = []
        """Who first committed each entry, and in which term."""

    def replace(self, node: Node, log: Log, offset: int, still_leads: bool) -> bool:
        """Give the node its new log, before the rest of its state. Says whether it lost entries."""
        node.offset = offset
        if offset:
            log = self._compacted(node, offset) + log
        old, stored, node.log = node.log, node.stored, log
        kept = len(old)
        if rewritten := log[:kept] != old:
            kept = shared_length(old, log)
            if node.role != "down":
                self._check_removal(node, old, kept, still_leads)
            elif kept < stored:
                self._check_loss(node, old[:stored], kept)
        for index in range(max(kept, offset) + 1, len(log) + 1):
            term = log[index - 1][0]
            holder, first = self._origins.setdefault((index, term), (node, log))
            if first is not log and first[:index] != log[:index]:
                self._flag(
                    "log-matching",
                    f"n{holder.id} and n{node.id} have both held an entry {index} of term {term}, "
                    f"in logs that differ at index {shared_length(first, log) + 1}",
                )
        return rewritten

    def check_commit(self, node: Node, advanced: bool) -> None:
        history = self._history
        mine, agreed = node.log[: node.commit], history.committed
        if advanced and node.commit > len(mine):
            summary = f"n{node.id} committed index {node.commit}, and its log ends at {len(mine)}"
            self._flag("valid-commit", summary, "beyond-log")
        if mine[: len(agreed)] != agreed[: len(mine)]:
            self._diverge(node, mine)
        elif len(mine) > len(agreed):
            if history.event[1]:  # A library may start with entries that are committed already.
                self._check_first_commit(node, len(mine), mine[-1])
                history.has_committed = True
            self._commits += [(node.id, node.term)] * (len(mine) - len(agreed))
            history.committed = mine
            # An old leader may commit after its successor was elected.
            for other in history.nodes.values():
                if other.term > node.term and other.role == "leader":
                    self.check_leader(other)

    def check_leader(self, leader: Node) -> None:
        committed = self._history.committed
        if leader.log[: len(committed)] == committed:
            return
        at = shared_length(leader.log, committed)
        committer, term = self._commits[at]
        if term < leader.term:
            self._flag(
                "leader-completeness",
                f"n{leader.id} leads term {leader.term} without entry {at + 1} "
                f"({entry_text(committed[at])}), which n{committer} committed in term {term}",
            )

    def _compacted(self, node: Node, offset: int) -> Log:
        """The entries that a snapshot stands for."""
        committed = self._history.committed
        if offset <= len(committed):
            return committed[:offset]
        # One step may both commit entries and compact them.
        if offset > min(self._history.event[6], len(node.log)):
            summary = f"n{node.id} has a snapshot of index {offset}, which no node has committed"
            self._flag("valid-commit", summary, "snapshot")
        return (node.log + [[0, 0]] * offset)[:offset]

    def _check_removal(self, node: Node, old: Log, kept: int, still_leads: bool) -> None:
        removed = f"n{node.id} removed entry {kept + 1} ({entry_text(old[kept])})"
        if still_leads:
            self._flag("leader-append-only", f"{removed} while it led term {node.term}")
        if kept < node.commit <= len(old):
            self._flag("monotonic-commit", f"{removed}, which it had committed")

    def _check_loss(self, node: Node, old: Log, kept: int) -> None:
        lost = zip(old[kept:], self._history.committed[kept:], strict=False)
        for index, (entry, committed) in enumerate(lost, kept + 1):
            if entry != committed:
                return
            holders = self._history.holders(index, entry)
            if not node.members.is_quorum(holders):
                self._flag(
                    "durable-commit",
                    f"n{node.id} restarted without the committed entry {index} "
                    f"({entry_text(entry)}), which leaves it on {names(holders)}",
                )

    def _check_first_commit(self, node: Node, index: int, entry: list[int]) -> None:
        holders = self._history.holders(index, entry)
        commit = f"n{node.id} committed entry {index} ({entry_text(entry)})"
        if not self._history.is_quorum(node, holders):
            summary = f"{commit}, stored on only {names(holders)}, among {node.members}"
            self._flag("valid-commit", summary, "minority")
        # An old entry that every voter holds is safe: no leader can be elected without it.
        elif node.role == "leader" and entry[0] != node.term and node.members.voters - holders:
            summary = f"{commit} in term {node.term}, by counting the copies of an older entry"
            self._flag("valid-commit", summary, "old-term")

    def _diverge(self, node: Node, mine: Log) -> None:
        committed = self._history.committed
        at = shared_length(mine, committed)
        self._flag(
            "state-machine-safety",
            f"at index {at + 1}, n{self._commits[at][0]} committed "
            f"{entry_text(committed[at])} and n{node.id} committed {entry_text(mine[at])}",
        )
        self._on_divergence(node, mine)
