"""An episode as a list of moments, from which the account and the diagram are both made."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from labproof.formats.plaintext import counted
from labproof_fuzzer.episode import Outcome
from labproof_fuzzer.invariants import Violation, entry_text, shared_length
from labproof_fuzzer.protocol import Event, Log
from labproof_fuzzer.schedule import ALL, LEADER, Op, Schedule

_FIRST_MOMENTS, _LAST_MOMENTS = 160, 24
_LONGEST_LOG = 12
_LONGEST_MESSAGE = 200
_MOST_LOSSES = 4


class NodeView(NamedTuple):
    role: str = "down"
    term: int = 0
    vote: int = 0
    commit: int = 0
    log: Log = []  # noqa: RUF012


@dataclass
class Moment:
    node: int
    """Where it happens; 0 for nowhere in particular."""
    text: str
    roles: dict[int, str]
    """Each node's role once it has happened."""
    effects: list[str] = field(default_factory=list)
    sent_in: "Moment | None" = None
    """For a message's arrival, when it left."""
    violations: list[str] = field(default_factory=list)


class Timeline(NamedTuple):
    moments: list[Moment]
    ending: dict[int, NodeView]


def build_timeline(schedule: Schedule, outcome: Outcome) -> Timeline:
    """`outcome` must be of an episode that was narrated."""
    events: dict[int, list[Event]] = defaultdict(list)
    for event in outcome.events:
        events[event[1]].append(event)
    builder = _TimelineBuilder(schedule.nodes, list(outcome.violations.values()))
    builder.note(0, "The nodes start, with empty disks")
    builder.follow(events[0])
    builder.moments[0].effects.clear()
    for number, op in enumerate(outcome.ops, 1):
        calm = number > len(schedule.ops)
        if number == len(schedule.ops) + 1:
            builder.note(0, "Faults stop: all nodes run, and all messages arrive")
        if op[0] == "request":
            builder.writes += 1
        if events[number] or not (calm or (op[0] == "deliver" and outcome.events)):
            builder.announce(op, events[number])
        builder.follow(events[number])
    builder.mark_violations(None)
    return Timeline(_abridge(builder.moments), builder.views)


def log_text(log: Log) -> str:
    skipped = max(len(log) - _LONGEST_LOG, 0)
    entries = " ".join(map(entry_text, log[skipped:]))
    return f"[{skipped} entries, then {entries}]" if skipped else f"[{entries}]"


class _TimelineBuilder:
    def __init__(self, nodes: int, violations: list[Violation]) -> None:
        self._violations = violations
        self.views = dict.fromkeys(range(1, nodes + 1), NodeView())
        self.moments: list[Moment] = []
        self.writes = 0
        self._sent: dict[int, tuple[Moment, int, str]] = {}

    def note(self, node: int, text: str, sent_in: Moment | None = None) -> None:
        roles = {number: view.role for number, view in self.views.items()}
        self.moments.append(Moment(node, text, roles, sent_in=sent_in))

    def announce(self, op: Op, events: list[Event]) -> None:
        if any(event[0] == "receive" for event in events):
            return
        node = op[1]
        if op[0] == "request" and node == LEADER and events:
            node = events[0][2]
        self.note(
            op[2] if op[0] == "deliver" else node, _op_text((op[0], node, *op[2:]), self.writes)
        )

    def follow(self, events: list[Event]) -> None:
        for event in events:
            kind, _, node, *rest = event
            now = self.moments[-1]
            if kind == "send":
                self._sent[rest[1]] = (now, node, rest[2][:_LONGEST_MESSAGE])
            elif kind == "receive" and rest[0] in self._sent:
                sent_in, sender, text = self._sent[rest[0]]
                self.note(node, f"n{sender} → n{node}: {text}", sent_in)
            elif kind == "lose" and rest[0] in self._sent:
                self._lose(now, node, *self._sent[rest[0]][1:])
            elif kind == "ack":
                now.effects.append(f"n{node} tells the client that w{rest[0]} is done")
            elif kind == "state":
                old, (role, term, vote, commit, log, _) = self.views[node], rest
                new = self.views[node] = NodeView(
                    role, term, vote, commit, old.log if log is None else log
                )
                now.roles[node] = role
                if changes := ", ".join(_changes(node, old, new)):
                    now.effects.append(f"n{node} {changes}")
            self.mark_violations(event)

    def _lose(self, now: Moment, node: int, sender: int, text: str) -> None:
        if len(now.effects) < _MOST_LOSSES:
            now.effects.append(f"lost: n{sender} → n{node}: {text}")
        elif len(now.effects) == _MOST_LOSSES:
            now.effects.append("more messages are lost")

    def mark_violations(self, event: Event | None) -> None:
        self.moments[-1].violations += [v.invariant for v in self._violations if v.event is event]


def _op_text(op: Op, write: int) -> str:
    kind, node = op[:2]
    if kind == "drop":
        return f"The link n{node} → n{op[2]} fails for a moment"
    if len(op) == 4:
        some = "all messages" if op[3] >= ALL else counted(op[3], "message")
        verb = {
            "deliver": "delivers",
            "duplicate": "repeats, at the back of its queue,",
            "reorder": "sends to the back of its queue",
        }[kind]
        return f"The link n{node} → n{op[2]} {verb} {some}"
    if kind == "request":
        return f"A client sends w{write} to {f'n{node}' if node else 'the leader, if any'}"
    if kind == "tick":
        return f"n{node}'s clock runs for {counted(op[2], 'tick')}"
    if kind in ("crash", "restart"):
        return f"n{node} {'crashes' if kind == 'crash' else 'restarts from its disk'}"
    return (
        f"n{node}'s random {kind} is now {str(bool(op[2])).lower() if kind == 'boolean' else op[2]}"
    )


def _changes(node: int, old: NodeView, new: NodeView) -> Iterator[str]:
    if new.role == "down":
        return
    if (new.role, new.term) != (old.role, old.term):
        yield f"is {new.role} in term {new.term}"
    if new.vote and (new.vote, new.term) != (old.vote, old.term):
        yield "votes for itself" if new.vote == node else f"votes for n{new.vote}"
    elif old.vote and not new.vote and new.term <= old.term:
        yield f"has forgotten its vote for n{old.vote}"
    if (kept := shared_length(old.log, new.log)) < len(old.log):
        yield f"truncates from index {kept + 1}"
    if new.log != old.log:
        yield f"has log {log_text(new.log)}"
    if new.commit != old.commit:
        verb = "commits" if new.commit > old.commit else "falls back to commit"
        yield f"{verb} index {new.commit}"


def _abridge(moments: list[Moment]) -> list[Moment]:
    if (skipped := len(moments) - _FIRST_MOMENTS - _LAST_MOMENTS) <= 1:
        return moments
    gap = Moment(0, f"({skipped} steps are left out)", moments[-_LAST_MOMENTS - 1].roles)
    return [*moments[:_FIRST_MOMENTS], gap, *moments[-_LAST_MOMENTS:]]
