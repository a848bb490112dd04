"""The rules of the state machine, and of what clients are told.

The state machine is the list of the writes that it has applied. Since a read returns that whole
list, the clients' history is linearizable just if every read is a prefix of one order, and holds
each write that was acknowledged, or read, before it began. No search is needed.
"""

from labproof_fuzzer.protocol import Log
from labproof_fuzzer.referee.history import History, Members, Node, entry_text, writes_text


class ClientRules:
    def __init__(self, history: History) -> None:
        self._history, self._flag = history, history.flag
        self._acknowledged: dict[int, int] = {}
        self._told: dict[int, int] = {}
        """For each write, the operation in which a client first learnt that it is done."""
        self._members: dict[int, tuple[int, Members]] = {}
        """Who first applied its whole log up to an index, and its members then."""

    def applied(self, node: Node, index: int, writes: list[int]) -> None:
        committed = self._history.committed
        if index < node.applied:
            summary = f"n{node.id}'s state machine went back from index {node.applied} to {index}"
            self._flag("state-machine-safety", summary, "rewound")
        node.applied, node.writes = index, writes
        if index > len(committed):
            summary = f"n{node.id} applied index {index}, which no node has committed"
            self._flag("state-machine-safety", summary, "uncommitted")
        elif writes != (expected := [write for _, write in committed[:index] if write]):
            summary = (
                f"at index {index}, n{node.id}'s state machine holds {writes_text(writes)}, "
                f"and the committed log {writes_text(expected)}"
            )
            self._flag("state-machine-safety", summary, "applied")
        elif index == len(node.log):
            self._compare_members(node)

    def acknowledged(self, node: Node, write: int) -> None:
        self._acknowledged[write] = node.id
        self._told.setdefault(write, self._history.event[1])
        for log in (self._history.committed, node.log[: node.commit]):
            for entry in reversed(log):
                if entry[1] == write:
                    return
        summary = f"n{node.id} acknowledged w{write}, which no node has committed"
        self._flag("acknowledged-write", summary, "uncommitted")

    def answered(self, node: Node, read: int, writes: list[int]) -> None:
        """`read` is the number of the operation that began it."""
        self._history.last_answered_read = max(self._history.last_answered_read, read)
        answer = f"n{node.id} answered read {read} with {writes_text(writes)}"
        order = [write for _, write in self._history.committed if write]
        if writes != order[: len(writes)]:
            summary = f"{answer}, and the committed writes are {writes_text(order)}"
            self._flag("linearizable-read", summary, "uncommitted")
        elif missed := [w for w in self._told.keys() - writes if self._told[w] < read]:
            summary = f"{answer}, though a client knew of w{min(missed)} before the read began"
            self._flag("linearizable-read", summary)
        for write in writes:
            self._told.setdefault(write, self._history.event[1])

    def diverged(self, node: Node, mine: Log) -> None:
        kept = {write for _, write in mine}
        for index, (_, write) in enumerate(self._history.committed[: len(mine)], 1):
            if write in self._acknowledged and write not in kept:
                self._flag(
                    "acknowledged-write",
                    f"n{self._acknowledged[write]} acknowledged w{write}, and n{node.id} committed "
                    f"{entry_text(mine[index - 1])} in its place at index {index}",
                )

    def _compare_members(self, node: Node) -> None:
        """With nothing left to apply, it is the same whether a change counts at append or apply."""
        other, theirs = self._members.setdefault(node.applied, (node.id, node.members))
        if theirs == (mine := node.members):
            return
        # In some libraries a node that was removed still counts itself.
        disputed = (mine.voters - theirs.voters - {node.id}) | (
            theirs.voters - mine.voters - {other}
        )
        if disputed or mine[1:] != theirs[1:]:
            summary = f"at index {node.applied}, n{other} had {theirs}, and n{node.id} has {mine}"
            self._flag("membership", summary)
