"""PySyncObj, with its real journal, over links, files, clocks and dice of ours.

Importing this module rewires the library, so only a target's own process does.
"""

import logging
import pickle
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from types import SimpleNamespace
from typing import Any, ClassVar

from pysyncobj import FAIL_REASON, SyncObj, SyncObjConf, journal, replicated, syncobj
from pysyncobj.node import Node
from pysyncobj.transport import Transport
from pysyncobj.version import VERSION

from labproof_fuzzer.protocol import Role
from labproof_fuzzer.schedule import Option
from labproof_fuzzer.targets.cluster import Cluster, NodeState

_TICK_SECONDS = 0.125
"""Just over the library's heartbeat interval, and exact in binary."""
_ROLES: tuple[Role, ...] = ("follower", "candidate", "leader")
_REGULAR_COMMAND = b"\0"
_EVERYTHING = 1 << 30


class _Machine:
    """What outlives a node's process."""

    def __init__(self, cluster: Cluster, node: int) -> None:
        self.cluster, self.node = cluster, node
        self.clock = 0.0
        self.journal = bytearray()
        self.meta: dict[str, Any] = {}

    def random(self) -> float:
        return self.cluster.integers[self.node] / 100


_running: ContextVar[_Machine] = ContextVar("running")


class _JournalFile:
    def __init__(self, name: str, defaultContent: bytes) -> None:
        self._data = _running.get().journal
        if not self._data:
            self._data += defaultContent

    def write(self, offset: int, values: bytes) -> None:
        self._data[offset : offset + len(values)] = values

    def read(self, offset: int, size: int) -> bytes:
        return bytes(self._data[offset : offset + size])


class _MetaFile:
    def __init__(self, name: str) -> None:
        self._machine = _running.get()

    def getMeta(self) -> dict[str, Any]:
        return dict(self._machine.meta)

    def storeMeta(self, meta: dict[str, Any]) -> None:
        self._machine.meta = dict(meta)


journal.ResizableFile = _JournalFile
journal.MetaStorer = _MetaFile
syncobj.monotonicTime = lambda: _running.get().clock
syncobj.random = SimpleNamespace(random=lambda: _running.get().random())
syncobj.createPoller = lambda kind: SimpleNamespace(poll=lambda timeout: None)
syncobj.PIPE_NOTIFIER_ENABLED = False
logging.getLogger("pysyncobj").setLevel(logging.CRITICAL + 1)


class _SimulatedTransport(Transport):  # type: ignore[misc]
    def __init__(self, cluster: Cluster, node: int) -> None:
        super().__init__(None, None, None)
        self._cluster, self._node = cluster, node

    def send(self, peer: Node, message: dict[str, Any]) -> bool:
        if peer.id in self._cluster.live:
            self._cluster.send(self._node, peer.id, message)
        return True


class _Register(SyncObj):  # type: ignore[misc]
    @replicated  # type: ignore[untyped-decorator]
    def put(self, write: int) -> int:
        return write

    def __dir__(self) -> list[str]:
        # The library finds replicated methods by trying every attribute: a third of an episode.
        return list(vars(_Register))


class PySyncObjCluster(Cluster):
    """The library assumes TCP: a link keeps its order, and loses messages only by breaking.

    A node's integer is its random number. Its boolean makes its crash silent, so that its peers
    think it connected until it is back.
    """

    library = f"PySyncObj {VERSION}"
    faults = ("drop", "crash")
    election_ticks = 5
    # 20 bytes hold two of our commands, as the default holds two of 40 KB.
    options: ClassVar[dict[str, list[Option]]] = {
        "appendEntriesUseBatch": [True, False],
        "appendEntriesBatchSizeBytes": [2**16, 20],
    }

    def __init__(self, nodes: int, config: Mapping[str, Option]) -> None:
        super().__init__(nodes, config)
        self._machines = {node: _Machine(self, node) for node in self.nodes}
        self._peers = {node: Node(node) for node in self.nodes}
        self._transports = {node: _SimulatedTransport(self, node) for node in self.nodes}
        self._objects: dict[int, Any] = {}
        self._conf = SyncObjConf(
            autoTick=False,
            journalFile="journal",
            raftMinTimeout=(self.election_ticks - 0.5) * _TICK_SECONDS,
            raftMaxTimeout=(2 * self.election_ticks - 1) * _TICK_SECONDS,
            logCompactionMinTime=float("inf"),
            **config,
        )

    def start(self, node: int) -> None:
        _running.set(self._machines[node])
        others = [peer for other, peer in self._peers.items() if other != node]
        self._objects[node] = _Register(
            self._peers[node], others, self._conf, transport=self._transports[node]
        )
        for other in self._objects.keys() - {node}:
            self._transports[node]._onNodeConnected(self._peers[other])
            self._transports[other]._onNodeConnected(self._peers[node])

    def stop(self, node: int) -> None:
        del self._objects[node]
        for other in self._objects:
            self.drop(node, other, _EVERYTHING)
            if not self.booleans[node]:
                self._transports[other]._onNodeDisconnected(self._peers[node])

    def drop(self, sender: int, receiver: int, count: int) -> None:
        """The connection breaks, with all that is on it, and is made again at once."""
        super().drop(sender, receiver, _EVERYTHING)
        super().drop(receiver, sender, _EVERYTHING)

    def tick(self, node: int) -> None:
        self._machines[node].clock += _TICK_SECONDS
        self._enter(node).doTick()

    def receive(self, node: int, sender: int, message: Any) -> None:
        register = self._enter(node)
        self._transports[node]._onMessageReceived(self._peers[sender], message)
        # The library's loop ticks as soon as a poll returns, and that is where a leader commits.
        self.observe(node)
        register.doTick()

    def write(self, node: int, write: int) -> None:
        def on_result(result: int | None, failure: int) -> None:
            if failure == FAIL_REASON.SUCCESS:
                self.acknowledge(node, write)

        register = self._enter(node)
        register.put(write, callback=on_result)
        register.doTick()

    def state(self, node: int) -> NodeState:
        register = self._objects[node]
        return NodeState(
            _ROLES[register._SyncObj__raftState],
            register.raftCurrentTerm,
            register._SyncObj__votedForNodeId or 0,
            register.raftCommitIndex,
            [(term, _write_in(command)) for command, _, term in register._SyncObj__raftLog[:]],
        )

    def describe(self, message: Any) -> str:
        fields = {name: value for name, value in message.items() if name != "type"}
        if "entries" in fields:
            fields["entries"] = f"[{' '.join(str(entry[1]) for entry in fields['entries'])}]"
        if "command" in fields:
            fields["command"] = f"w{_write_in(fields['command'])}"
        return " ".join((message["type"], *(f"{name}={value}" for name, value in fields.items())))

    def _enter(self, node: int) -> Any:
        _running.set(self._machines[node])
        return self._objects[node]


@cache
def _write_in(command: bytes) -> int:
    if not command.startswith(_REGULAR_COMMAND):
        return 0
    _, (write,) = pickle.loads(command[1:])
    return int(write)
