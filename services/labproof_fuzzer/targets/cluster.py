"""The links and the protocol for a target in Python, which then supplies only the nodes."""

import os
import sys
import traceback
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import orjson

from labproof_fuzzer.protocol import PROTOCOL, Event, Role
from labproof_fuzzer.schedule import LEADER, LINK_FAULTS, Op, Option


class NodeState(NamedTuple):
    role: Role
    term: int
    vote: int
    """The node that it voted for in this term, or 0."""
    commit: int
    log: Sequence[tuple[int, int]]
    """The term and the write (0: none) of each entry from index 1."""


_BLANK = NodeState("down", 0, 0, 0, ())


class Cluster(ABC):
    """The nodes and disks of one episode. An exception in a node is a panic."""

    library: ClassVar[str]
    faults: ClassVar[Sequence[str]]
    """What the library claims to survive, of drop, duplicate, reorder and crash."""
    election_ticks: ClassVar[int]
    """An election timeout lasts at least so many ticks, and fewer than twice as many."""
    options: ClassVar[Mapping[str, Sequence[Option]]] = {}

    def __init__(self, nodes: int, config: Mapping[str, Option]) -> None:
        self.nodes = range(1, nodes + 1)
        self.config = config
        self.live: set[int] = set()
        self.booleans = dict.fromkeys(self.nodes, False)
        self.integers = dict.fromkeys(self.nodes, 0)
        self._links: dict[tuple[int, int], deque[tuple[int, Any]]] = defaultdict(deque)
        self._states = dict.fromkeys(self.nodes, _BLANK)
        self._events: list[Event] = []
        self._narrating = False
        self._op = self._acting = self._sent = self._writes = 0

    @abstractmethod
    def start(self, node: int) -> None:
        """Start the node from its disk, which is empty the first time."""

    @abstractmethod
    def stop(self, node: int) -> None:
        """Forget everything that the node has not put on its disk."""

    @abstractmethod
    def tick(self, node: int) -> None:
        """Move the node's clock on by one heartbeat interval."""

    @abstractmethod
    def receive(self, node: int, sender: int, message: Any) -> None: ...

    @abstractmethod
    def write(self, node: int, write: int) -> None:
        """Hand the node a client's write. Call `acknowledge` if it reports success."""

    @abstractmethod
    def state(self, node: int) -> NodeState: ...

    def describe(self, message: Any) -> str:
        return str(message)

    def drop(self, sender: int, receiver: int, count: int) -> None:
        """Lose the oldest messages on a link."""
        link = self._links[sender, receiver]
        for _ in range(min(count, len(link))):
            number, _ = link.popleft()
            if self._narrating:
                self._events.append(["lose", self._op, receiver, number])

    def send(self, sender: int, receiver: int, message: Any) -> None:
        self._sent += 1
        self._links[sender, receiver].append((self._sent, message))
        if self._narrating:
            text = self.describe(message)
            self._events.append(["send", self._op, sender, receiver, self._sent, text])

    def observe(self, node: int) -> None:
        """Report the node's state if it has changed. This follows every call above in any case."""
        if (state := self.state(node)) != self._states[node]:
            self._report(node, state)

    def acknowledge(self, node: int, write: int) -> None:
        self.observe(node)
        self._events.append(["ack", self._op, node, write])

    @classmethod
    def serve(cls) -> None:
        """Speak the protocol on standard input and output until the input ends."""
        with os.fdopen(os.dup(1), "wb") as answers:
            os.dup2(2, 1)  # What the library prints must not be taken for an answer.
            declared = ("library", "faults", "election_ticks", "options")
            description = {"protocol": PROTOCOL} | {name: getattr(cls, name) for name in declared}
            answers.write(orjson.dumps(description) + b"\n")
            answers.flush()
            for episode in map(orjson.loads, sys.stdin.buffer):
                cluster = cls(episode["nodes"], episode["config"])
                events = cluster._run(episode["ops"], episode["narrate"])
                answers.write(orjson.dumps(events) + b"\n")
                answers.flush()

    def _run(self, ops: Sequence[Op], narrate: bool) -> list[Event]:
        self._narrating = narrate
        try:
            for node in self.nodes:
                self._act("restart", node)
            for self._op, op in enumerate(ops, 1):
                if op[0] == "deliver":
                    self._deliver(*op[1:])
                elif op[0] in LINK_FAULTS:
                    self._disturb(*op)
                else:
                    self._act(*op)
        except Exception as error:
            self._events.append(["panic", self._op, self._acting, _panic_text(error)])
        return self._events

    def _deliver(self, sender: int, receiver: int, count: int) -> None:
        link = self._links[sender, receiver]
        self._acting = receiver
        while link and count and receiver in self.live:
            count -= 1
            number, message = link.popleft()
            if self._narrating:
                self._events.append(["receive", self._op, receiver, number])
            self.receive(receiver, sender, message)
            self.observe(receiver)

    def _disturb(self, fault: str, sender: int, receiver: int, count: int) -> None:
        link = self._links[sender, receiver]
        if fault == "drop":
            self.drop(sender, receiver, count)
        elif fault == "duplicate":
            link.extend(list(link)[:count])
        else:
            link.rotate(-min(count, len(link)))

    def _act(self, kind: str, node: int, value: int = 0) -> None:
        if kind == "request":
            self._writes += 1
            node = self._leader() if node == LEADER else node
        self._acting = node
        if kind == "boolean":
            self.booleans[node] = bool(value)
        elif kind == "integer":
            self.integers[node] = value
        elif node in self.live:
            self._act_on_live(kind, node, value)
        elif kind == "restart":
            self.live.add(node)
            self.start(node)
            self.observe(node)

    def _act_on_live(self, kind: str, node: int, count: int) -> None:
        if kind == "tick":
            for _ in range(count):
                self.tick(node)
                self.observe(node)
        elif kind == "request":
            self.write(node, self._writes)
            self.observe(node)
        elif kind == "crash":
            self.live.remove(node)
            self.stop(node)
            self._report(node, self._states[node]._replace(role="down"))

    def _leader(self) -> int:
        leaders = [node for node, state in self._states.items() if state.role == "leader"]
        return max(leaders, key=lambda node: self._states[node].term, default=LEADER)

    def _report(self, node: int, state: NodeState) -> None:
        # A copy, in case the target goes on changing the list that it gave.
        state = state._replace(log=state.log[:])
        log = None if state.log == self._states[node].log else state.log
        self._states[node] = state
        in_flight = sum(map(len, self._links.values()))
        self._events.append(["state", self._op, node, *state[:4], log, in_flight])


def _panic_text(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = (f"  {Path(f.filename).name}:{f.lineno} in {f.name}" for f in reversed(frames))
    return "\n".join((f"{type(error).__name__}: {error}", *places))
