"""Follows the events of one episode, and hands each to the rules that it concerns."""

from collections.abc import Callable, Iterable

from labproof_fuzzer.protocol import ACK, ANSWER, APPLIED, DISK, MEMBERS, NARRATION, STATE, Event
from labproof_fuzzer.referee.clients import ClientRules
from labproof_fuzzer.referee.elections import ElectionRules
from labproof_fuzzer.referee.history import History, Members, Node, names
from labproof_fuzzer.referee.logs import LogRules
from labproof_fuzzer.referee.promises import Violation


class Referee:
    """Keeps the first violation of each cause.

    It goes on after a violation, since a mild one is often the road to a grave one.
    """

    def __init__(self, nodes: int) -> None:
        self.history = History(nodes)
        self.violations = self.history.violations
        self._elections, self._clients = ElectionRules(self.history), ClientRules(self.history)
        self._logs = LogRules(self.history, self._clients.diverged)

    def follow(self, events: Iterable[Event]) -> None:
        """Raises `LookupError` at an event that it has no rule for, which must not go unjudged."""
        history, clients = self.history, self._clients
        handlers: dict[str, Callable[..., None]] = {
            APPLIED: clients.applied,
            ACK: clients.acknowledged,
            ANSWER: clients.answered,
            MEMBERS: self._reconfigure,
            DISK: self._store,
        }
        for event in events:
            history.event = event
            if event[0] == STATE:
                self._change(event)
            elif event[0] not in NARRATION:
                handlers[event[0]](history.nodes[event[2]], *event[3:])

    def judge_progress(self, op: int, first_calm_write: int, first_calm_read: int = 0) -> None:
        """`first_calm_read` is 0 if the calm has no reads."""
        nodes = self.history.nodes
        expected = set(nodes)
        if reconfigured := any(node.reconfigured_in > 0 for node in nodes.values()):
            # A change of members can leave a sound Raft with no leader for good, as when the only
            # node with the whole log is removed. So only a cluster that works is held to account.
            if all(write < first_calm_write for _, write in self.history.committed):
                return
            members = max(nodes.values(), key=lambda node: node.commit).members
            expected = {*members.voters, *members.outgoing, *members.learners}
        logs = {n: [write for _, write in nodes[n].log[: nodes[n].commit]] for n in expected}
        machines = {n: writes for n in expected if (writes := nodes[n].writes) is not None}
        for verb, variant, held in (("committed", "", logs), ("applied", "applied", machines)):
            if behind := [n for n in held if max(held[n], default=0) < first_calm_write]:
                self._flag_stall(f"{names(behind)} {verb} no new write", op, variant)
                return
        if not reconfigured and self.history.last_answered_read < first_calm_read:
            self._flag_stall("no new read was answered", op, "read")

    def _flag_stall(self, what: str, op: int, variant: str) -> None:
        violation = Violation("progress", f"faults stopped, but {what}", op, variant=variant)
        self.violations[violation.cause] = violation

    def _change(self, event: Event) -> None:
        _, _, number, role, term, vote, commit, log, _, offset = event
        node = self.history.nodes[number]
        restarted = node.role == "down"
        if term < node.term:
            self._elections.term_fell(node, term)
        if commit < node.commit and not restarted:
            summary = f"n{number}'s commit index fell from {node.commit} to {commit}"
            self.history.flag("monotonic-commit", summary)
        leads = role == "leader"
        elected = leads and (node.role != "leader" or term != node.term)
        rewritten = log is not None and self._logs.replace(node, log, offset, leads and not elected)
        if restarted:
            node.disk, node.applied = None, 0
        if not node.disk and (vote != node.vote or term != node.term):
            self._elections.vote_stored(number, term, vote)
        advanced = commit > node.commit
        node.role, node.term, node.vote, node.commit = role, term, vote, commit
        if elected:
            self._elections.elected(node)
        if advanced or rewritten:
            self._logs.check_commit(node, advanced or restarted)
        if elected or (rewritten and leads):
            self._logs.check_leader(node)

    def _reconfigure(self, node: Node, *sets: list[int]) -> None:
        node.former_members, node.members = node.members, Members(*map(frozenset, sets))
        if node.members != node.former_members:
            node.reconfigured_in = self.history.event[1]

    def _store(self, node: Node, stored: list[int] | None) -> None:
        node.disk = stored
        term, vote = stored[:2] if stored else (node.term, node.vote)
        self._elections.vote_stored(node.id, term, vote)
