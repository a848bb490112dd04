"""PySyncObj, with its real journal and snapshots, over links of ours."""

import pickle
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, ClassVar

from pysyncobj import FAIL_REASON, SyncObj, SyncObjConf, replicated
from pysyncobj.node import Node
from pysyncobj.transport import Transport
from pysyncobj.version import VERSION

from labproof.events.fuzz import Option
from labproof_fuzzer.protocol import Role
from labproof_fuzzer.targets.cluster import Cluster, NodeState
from labproof_fuzzer.targets.pysyncobj_machine import Machine, running

_TICK_SECONDS = 0.125
"""Just over the library's heartbeat interval, and exact in binary."""
_ROLES: tuple[Role, ...] = ("follower", "candidate", "leader")
_REGULAR_COMMAND, _MEMBERSHIP_COMMAND = b"\0", b"\2"
_EVERYTHING = 1 << 30


class _SimulatedTransport(Transport):  # type: ignore[misc]
    """As over TCP, two nodes are connected only while each has the other as a member."""

    def __init__(self, cluster: "PySyncObjCluster", node: int) -> None:
        super().__init__(None, None, None)
        self._cluster, self._node = cluster, node
        self.members = set(cluster.nodes) - {node}

    def send(self, peer: Node, message: dict[str, Any]) -> bool:
        if message.get("serialized", True) is None:
            # With no snapshot to send yet, the library spins until its clock says to stop.
            running.get().clock += _TICK_SECONDS
        if self._cluster.are_connected(self._node, peer.id):
            self._cluster.send(self._node, peer.id, message)
        return True

    def addNode(self, peer: Node) -> None:
        self.members.add(peer.id)
        self._cluster.connect(self._node, peer.id)

    def dropNode(self, peer: Node) -> None:
        self.members.discard(peer.id)
        self._cluster.disconnect(self._node, peer.id)


class _Register(SyncObj):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.writes: tuple[int, ...] = ()  # A snapshot holds just what is set from here on.

    @replicated  # type: ignore[untyped-decorator]
    def put(self, write: int) -> None:
        self.writes += (write,)

    def __dir__(self) -> list[str]:
        # The library finds replicated methods by trying every attribute: a third of an episode.
        return list(vars(_Register))


class PySyncObjCluster(Cluster):
    """The library assumes TCP: a link keeps its order, and loses messages only by breaking.

    A node's integer is its random number. Its boolean makes its crash silent, so that its peers
    think it connected until it is back.
    """

    library = f"PySyncObj {VERSION}"
    package = "pysyncobj"
    faults = ("drop", "crash")
    features = ("apply", "snapshot", "membership") + ("transfer",) * hasattr(
        SyncObj, "transferLeadership"
    )
    election_ticks = 5
    # 20 bytes hold two of our commands, as the default holds two of 40 KB.
    options: ClassVar[dict[str, list[Option]]] = {
        "appendEntriesUseBatch": [True, False],
        "appendEntriesBatchSizeBytes": [2**16, 20],
    }

    def __init__(self, nodes: int, config: Mapping[str, Option]) -> None:
        super().__init__(nodes, config)
        self._machines = {node: Machine(partial(self._random, node)) for node in self.nodes}
        self._peers = {node: Node(node) for node in self.nodes}
        self._transports: dict[int, _SimulatedTransport] = {}
        self._done: list[int] = []
        self._objects: dict[int, Any] = {}
        self._conf = SyncObjConf(
            autoTick=False,
            journalFile="journal",
            fullDumpFile="dump",
            useFork=False,
            dynamicMembershipChange=True,
            raftMinTimeout=(self.election_ticks - 0.5) * _TICK_SECONDS,
            raftMaxTimeout=(2 * self.election_ticks - 1) * _TICK_SECONDS,
            logCompactionMinTime=float("inf"),
            **config,
        )

    def start(self, node: int) -> None:
        running.set(self._machines[node])
        others = [peer for other, peer in self._peers.items() if other != node]
        transport = self._transports[node] = _SimulatedTransport(self, node)
        self._objects[node] = _Register(self._peers[node], others, self._conf, transport=transport)
        for other in self._objects.keys() - {node}:
            self.connect(node, other)
        self._turn(node)  # It loads its snapshot before it first polls the network.

    def stop(self, node: int) -> None:
        del self._objects[node]
        for other in self._objects:
            self.drop(node, other, _EVERYTHING)
            if not self.booleans[node]:
                self._transports[other]._onNodeDisconnected(self._peers[node])

    def are_connected(self, node: int, other: int) -> bool:
        transports = self._transports
        return (
            other in self._objects
            and other in transports[node].members
            and node in transports[other].members
        )

    def connect(self, node: int, other: int) -> None:
        if self.are_connected(node, other):
            self._transports[node]._onNodeConnected(self._peers[other])
            self._transports[other]._onNodeConnected(self._peers[node])

    def disconnect(self, node: int, other: int) -> None:
        self.drop(node, other, _EVERYTHING)
        self._transports[node]._onNodeDisconnected(self._peers[other])
        self._transports[other]._onNodeDisconnected(self._peers[node])

    def drop(self, sender: int, receiver: int, count: int) -> None:
        """The connection breaks, with all that is on it, and is made again at once."""
        super().drop(sender, receiver, _EVERYTHING)
        super().drop(receiver, sender, _EVERYTHING)

    def tick(self, node: int) -> None:
        self._machines[node].clock += _TICK_SECONDS
        self._turn(node)

    def receive(self, node: int, sender: int, message: Any) -> None:
        self._enter(node)
        self._transports[node]._onMessageReceived(self._peers[sender], message)
        # The library's loop ticks as soon as a poll returns, and that is where a leader commits.
        self.observe(node)
        self._turn(node)

    def write(self, node: int, write: int) -> None:
        def on_result(result: None, failure: int) -> None:
            if failure == FAIL_REASON.SUCCESS:
                self._done.append(write)

        self._enter(node).put(write, callback=on_result)
        self._turn(node)

    def on_snapshot(self, node: int, keep: int) -> None:
        self._enter(node).forceLogCompaction()
        self._turn(node)

    def on_transfer(self, node: int, to: int) -> None:
        self._enter(node).transferLeadership(self._peers[to])

    def on_add(self, node: int, member: int) -> None:
        if self._may_change_members(register := self._enter(node)):
            register.addNodeToCluster(self._peers[member])
            self._turn(node)

    def on_remove(self, node: int, member: int) -> None:
        if self._may_change_members(register := self._enter(node)):
            register.removeNodeFromCluster(self._peers[member])
            self._turn(node)

    def state(self, node: int) -> NodeState:
        register = self._objects[node]
        log = register._SyncObj__raftLog[:]
        return NodeState(
            _ROLES[register._SyncObj__raftState],
            register._SyncObj__raftCurrentTerm,
            register._SyncObj__votedForNodeId or 0,
            register._SyncObj__raftCommitIndex,
            [(term, _write_in(command)) for command, _, term in log],
            log[0][1] - 1,
            (register._SyncObj__raftLastApplied, register.writes),
            ((node, *sorted(self._transports[node].members)), (), ()),
        )

    def describe(self, message: Any) -> str:
        fields = {name: value for name, value in message.items() if name != "type"}
        if "entries" in fields:
            fields["entries"] = f"[{' '.join(str(entry[1]) for entry in fields['entries'])}]"
        if chunk := fields.pop("serialized", None):
            fields["snapshot"] = "end" if chunk[2] else "data"
        if "command" in fields:
            fields["command"] = f"w{_write_in(fields['command'])}"
        return " ".join((message["type"], *(f"{name}={value}" for name, value in fields.items())))

    def _enter(self, node: int) -> Any:
        running.set(self._machines[node])
        return self._objects[node]

    def _turn(self, node: int) -> None:
        """One turn of the library's loop. It calls clients back while an entry is half applied."""
        self._enter(node).doTick()
        while self._done:
            self.acknowledge(node, self._done.pop(0))

    def _random(self, node: int) -> float:
        return self.integers[node] / 100

    @staticmethod
    def _may_change_members(register: Any) -> bool:
        """The library's manual says to wait for one change before asking for the next."""
        return register._isLeader() and not any(
            command.startswith(_MEMBERSHIP_COMMAND) and index > register._SyncObj__raftLastApplied
            for command, index, _ in register._SyncObj__raftLog[:]
        )


@cache
def _write_in(command: bytes) -> int:
    if not command.startswith(_REGULAR_COMMAND):
        return 0
    _, (write,) = pickle.loads(command[1:])
    return int(write)
