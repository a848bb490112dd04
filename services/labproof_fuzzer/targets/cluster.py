"""The links and the protocol for a target in Python, which then supplies only the nodes."""

import os
import sys
import traceback
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

import orjson

from labproof.events.fuzz import Option
from labproof_fuzzer import protocol
from labproof_fuzzer.protocol import LEADER, OPERATIONS, Event, Op, Role

_STACK_DEPTH = 12


class NodeState(NamedTuple):
    role: Role
    term: int
    vote: int
    """The node that it voted for in this term, or 0."""
    commit: int
    log: Sequence[tuple[int, int]]
    """The term and the write (0: none) of each entry after `offset`."""
    offset: int = 0
    """How many entries a snapshot has replaced."""
    applied: tuple[int, tuple[int, ...]] | None = None
    """The last index that the state machine has applied, and the writes that it holds."""
    members: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]] | None = None
    """The voters, the outgoing voters of a joint change, and the learners, as it sees them."""
    disk: tuple[int, int, int] | None = None
    """While its disk lags: the term, the vote and the last index of `log` that are stored."""


_BLANK = NodeState("down", 0, 0, 0, ())


class Cluster(ABC):
    """The nodes and disks of one episode. An exception in a node is a panic.

    For each operation of the `features` that it declares, a subclass has a method `on_<operation>`,
    which takes the operation's arguments. `on_read` also takes the read's number, for `answer`.
    """

    library: ClassVar[str]
    package: ClassVar[str | None] = None
    """The library's package. An exception that does not pass through it is the target's own."""
    faults: ClassVar[Sequence[str]]
    """What the library claims to survive, of drop, duplicate, reorder and crash."""
    features: ClassVar[Sequence[str]] = ()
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
        self._emit: Callable[[Event], None] = lambda event: None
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
                self._emit([protocol.LOSE, self._op, receiver, number])

    def send(self, sender: int, receiver: int, message: Any) -> None:
        self._sent += 1
        self._links[sender, receiver].append((self._sent, message))
        if self._narrating:
            text = self.describe(message)
            self._emit([protocol.SEND, self._op, sender, receiver, self._sent, text])

    def observe(self, node: int) -> None:
        """Report the node's state if it has changed. This follows every call above in any case."""
        if (state := self.state(node)) != self._states[node]:
            self._report(node, state)

    def acknowledge(self, node: int, write: int) -> None:
        self.observe(node)
        self._emit([protocol.ACK, self._op, node, write])

    def answer(self, node: int, read: int, writes: Sequence[int]) -> None:
        """The node has answered a client's read with the writes in its state machine."""
        self.observe(node)
        self._emit([protocol.ANSWER, self._op, node, read, list(writes)])

    @classmethod
    def serve(cls) -> None:
        """Speak the protocol on standard input and output until the input ends."""
        with os.fdopen(os.dup(1), "wb") as answers:
            os.dup2(2, 1)  # What the library prints must not be taken for an answer.
            declared = ("library", "faults", "features", "election_ticks", "options")
            description = {name: getattr(cls, name) for name in declared}
            answers.write(orjson.dumps({"protocol": protocol.PROTOCOL} | description) + b"\n")
            answers.flush()
            for episode in map(orjson.loads, sys.stdin.buffer):
                cls(episode["nodes"], episode["config"])._reply(episode, answers)
                answers.flush()

    def _reply(self, episode: dict[str, Any], answers: BinaryIO) -> None:
        events: list[Event] = []

        def stream(event: Event) -> None:
            """So that a hang or an abort leaves the events up to it."""
            answers.write((b"," if events else b"[") + orjson.dumps(event))
            answers.flush()
            events.append(event)

        self._narrating = episode["narrate"]
        self._emit = stream if self._narrating else events.append
        self._run(episode["ops"])
        answers.write(b"]\n" if self._narrating else orjson.dumps(events) + b"\n")

    def _run(self, ops: Sequence[Op]) -> None:
        try:
            for node in self.nodes:
                self._act(protocol.RESTART, node)
            for self._op, op in enumerate(ops, 1):
                if op[0] == protocol.DELIVER:
                    self._deliver(*op[1:])
                elif op[0] in protocol.LINK_FAULTS:
                    self._disturb(*op)
                else:
                    self._act(*op)
        except Exception as error:
            kind = protocol.ERROR if self._is_own(error) else protocol.PANIC
            self._emit([kind, self._op, self._acting, _with_stack(error)])

    def _is_own(self, error: Exception) -> bool:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if self.package:
            packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
            return self.package not in packages
        return frames[-1].f_code in (type(self).state.__code__, type(self).describe.__code__)

    def _deliver(self, sender: int, receiver: int, count: int) -> None:
        link = self._links[sender, receiver]
        self._acting = receiver
        while link and count and receiver in self.live:
            count -= 1
            number, message = link.popleft()
            if self._narrating:
                self._emit([protocol.RECEIVE, self._op, receiver, number])
            self.receive(receiver, sender, message)
            self.observe(receiver)

    def _disturb(self, fault: str, sender: int, receiver: int, count: int) -> None:
        link = self._links[sender, receiver]
        if fault == protocol.DROP:
            self.drop(sender, receiver, count)
        elif fault == protocol.DUPLICATE:
            link.extend(list(link)[:count])
        else:
            link.rotate(-min(count, len(link)))

    def _act(self, kind: str, node: int, *values: int) -> None:
        self._writes += kind == protocol.REQUEST
        self._acting = node = self._leader() if node == LEADER else node
        if kind == protocol.BOOLEAN:
            self.booleans[node] = bool(values[0])
        elif kind == protocol.INTEGER:
            self.integers[node] = values[0]
        elif node in self.live:
            self._act_on_live(kind, node, values)
        elif kind == protocol.RESTART:
            self.live.add(node)
            self.start(node)
            self.observe(node)

    def _act_on_live(self, kind: str, node: int, values: tuple[int, ...]) -> None:
        if kind == protocol.TICK:
            for _ in range(values[0]):
                self.tick(node)
                self.observe(node)
        elif kind == protocol.REQUEST:
            self.write(node, self._writes)
            self.observe(node)
        elif kind == protocol.CRASH:
            self.live.remove(node)
            self.stop(node)
            self._report(node, self._states[node]._replace(role="down"))
        elif OPERATIONS[kind].needs:
            getattr(self, f"on_{kind}")(node, *((self._op,) if kind == protocol.READ else values))
            self.observe(node)

    def _leader(self) -> int:
        leaders = [node for node, state in self._states.items() if state.role == "leader"]
        return max(leaders, key=lambda node: self._states[node].term, default=LEADER)

    def _report(self, node: int, state: NodeState) -> None:
        # A copy, in case the target goes on changing the list that it gave.
        old, self._states[node] = self._states[node], state._replace(log=state.log[:])
        new, where = self._states[node], (self._op, node)
        if new.members and new.members != old.members:
            self._emit([protocol.MEMBERS, *where, *new.members])
        if new.disk != old.disk and old.role != "down":
            self._emit([protocol.DISK, *where, new.disk])
        if new[:6] != old[:6]:
            log = None if new[4:6] == old[4:6] else new.log
            in_flight = sum(map(len, self._links.values()))
            self._emit([protocol.STATE, *where, *new[:4], log, in_flight, new.offset])
        if new.applied and (new.applied != old.applied or old.role == "down"):
            self._emit([protocol.APPLIED, *where, *new.applied])


def _with_stack(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)[-_STACK_DEPTH:]
    places = (f"  {Path(f.filename).name}:{f.lineno} in {f.name}" for f in reversed(frames))
    return "\n".join((f"{type(error).__name__}: {error}", *places))
