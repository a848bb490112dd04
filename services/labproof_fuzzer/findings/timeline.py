"""An episode as a list of moments, from which the account and the diagram are both made."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from labproof.formats.plaintext import counted
from labproof_fuzzer import protocol
from labproof_fuzzer.episode import Outcome
from labproof_fuzzer.findings.loops import find_loops
from labproof_fuzzer.protocol import ALL, AMOUNTS, DELIVER, LEADER, OPERATIONS, Event, Log, Op
from labproof_fuzzer.referee import Violation
from labproof_fuzzer.referee.history import Members, entry_text, shared_length, writes_text
from labproof_fuzzer.schedule import Schedule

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
    offset: int = 0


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
        if op[0] == protocol.REQUEST:
            builder.writes += 1
        if events[number] or not (calm or (op[0] == DELIVER and outcome.events)):
            builder.announce(number, op, events[number])
        builder.follow(events[number])
    builder.mark_violations(None)
    return Timeline(_abridge(_fold(_fold(builder.moments))), builder.views)


def log_text(log: Log, offset: int) -> str:
    skipped = max(len(log) - _LONGEST_LOG, 0)
    parts = (
        f"a snapshot of index {offset}" if offset else "",
        f"{skipped} entries" if skipped else "",
        " ".join(map(entry_text, log[skipped:])),
    )
    return f"[{', then '.join(filter(None, parts))}]"


class _TimelineBuilder:
    def __init__(self, nodes: int, violations: list[Violation]) -> None:
        self._violations = violations
        self.views = dict.fromkeys(range(1, nodes + 1), NodeView())
        self.moments: list[Moment] = []
        self.writes = 0
        self._said: dict[tuple[str, int], str] = {}
        self._sent: dict[int, tuple[Moment, int, str]] = {}

    def note(self, node: int, text: str, sent_in: Moment | None = None) -> None:
        roles = {number: view.role for number, view in self.views.items()}
        self.moments.append(Moment(node, text, roles, sent_in=sent_in))

    def announce(self, number: int, op: Op, events: list[Event]) -> None:
        if any(event[0] == protocol.RECEIVE for event in events):
            return
        node = op[1]
        if node == LEADER and events:
            node = events[0][2]
        text = _op_text((op[0], node, *op[2:]), number, self.writes)
        self.note(op[2] if op[0] == DELIVER else node, text)

    def follow(self, events: list[Event]) -> None:
        for event in events:
            kind, _, node, *rest = event
            now = self.moments[-1]
            if kind == protocol.SEND:
                self._sent[rest[1]] = (now, node, rest[2][:_LONGEST_MESSAGE])
            elif kind == protocol.RECEIVE and rest[0] in self._sent:
                sent_in, sender, text = self._sent[rest[0]]
                self.note(node, f"n{sender} → n{node}: {text}", sent_in)
            elif kind == protocol.LOSE and rest[0] in self._sent:
                self._lose(now, node, *self._sent[rest[0]][1:])
            elif effect := self._effect(kind, node, rest):
                now.effects.append(f"n{node} {effect}")
            self.mark_violations(event)

    def _effect(self, kind: str, node: int, values: list[Any]) -> str:
        if kind == protocol.STATE:
            old, (role, term, vote, commit, log, _, offset) = self.views[node], values
            new = NodeView(role, term, vote, commit, old.log if log is None else log, offset)
            self.views[node], self.moments[-1].roles[node] = new, role
            return ", ".join(_changes(node, old, new))
        if kind == protocol.ACK:
            return f"tells the client that w{values[0]} is done"
        if kind == protocol.ANSWER:
            return f"answers read {values[0]} with {writes_text(values[1])}"
        if text := _standing_text(kind, values):
            is_news, self._said[kind, node] = self._said.get((kind, node)) != text, text
            return text * is_news
        return ""

    def _lose(self, now: Moment, node: int, sender: int, text: str) -> None:
        if len(now.effects) < _MOST_LOSSES:
            now.effects.append(f"lost: n{sender} → n{node}: {text}")
        elif len(now.effects) == _MOST_LOSSES:
            now.effects.append("more messages are lost")

    def mark_violations(self, event: Event | None) -> None:
        self.moments[-1].violations += [v.invariant for v in self._violations if v.event is event]


def _op_text(op: Op, number: int, write: int) -> str:
    kind = OPERATIONS[op[0]]
    words = {
        name: value if name in AMOUNTS else f"n{value}" if value else "the leader, if any,"
        for name, value in zip(kind.arguments, op[1:], strict=True)
    }
    for noun in ("message", "write"):
        words[f"{noun}s"] = f"all {noun}s" if op[-1] >= ALL else counted(op[-1], noun)
    return kind.text.format(**words, ticks=counted(op[-1], "tick"), op=number, write=write).strip(
        ","
    )


def _standing_text(kind: str, values: list[Any]) -> str:
    """For the events that say how a node stands, which are told only when that changes."""
    if kind == protocol.APPLIED:
        return f"has applied {writes_text(values[1])}"
    if kind == protocol.MEMBERS:
        return f"has {Members(*map(frozenset, values))}"
    if kind == protocol.DISK and values[0]:
        term, vote, index = values[0]
        voted = f"a vote for n{vote}" if vote else "no vote"
        return f"has on its disk term {term}, {voted}, and its log up to index {index}"
    return ""


def _changes(node: int, old: NodeView, new: NodeView) -> Iterator[str]:
    if new.role == "down":
        return
    if (new.role, new.term) != (old.role, old.term):
        yield f"is {new.role} in term {new.term}"
    if new.vote and (new.vote, new.term) != (old.vote, old.term):
        yield "votes for itself" if new.vote == node else f"votes for n{new.vote}"
    elif old.vote and not new.vote and new.term <= old.term:
        yield f"has forgotten its vote for n{old.vote}"
    start = max(old.offset, new.offset)
    before, after = old.log[start - old.offset :], new.log[start - new.offset :]
    if (kept := shared_length(before, after)) < len(before):
        yield f"truncates from index {start + kept + 1}"
    if (new.log, new.offset) != (old.log, old.offset):
        yield f"has log {log_text(new.log, new.offset)}"
    if new.commit != old.commit:
        verb = "commits" if new.commit > old.commit else "falls back to commit"
        yield f"{verb} index {new.commit}"


def _fold(moments: list[Moment]) -> list[Moment]:
    """Tell each loop once. A second pass finds the loops that hold loops."""
    shapes = [
        id(moment) if moment.violations else re.sub(r"(?<![n\d])\d+|\[.*\]", "", moment.text)
        for moment in moments
    ]
    folded, told = [], 0
    for start, length, times in find_loops(shapes):
        folded += moments[told : start + length]
        told = start + length * times
        steps = "step" if length == 1 else f"{length} steps"
        text = f"(The last {steps} again, {times - 1} times over; only numbers differ)"
        folded.append(Moment(0, text, moments[told - 1].roles))
    return folded + moments[told:]


def _abridge(moments: list[Moment]) -> list[Moment]:
    if (skipped := len(moments) - _FIRST_MOMENTS - _LAST_MOMENTS) <= 1:
        return moments
    gap = Moment(0, f"({skipped} steps are left out)", moments[-_LAST_MOMENTS - 1].roles)
    return [*moments[:_FIRST_MOMENTS], gap, *moments[-_LAST_MOMENTS:]]
