"""Decides that routing has converged, from what the daemons say and what the kernels are told."""

import asyncio
import json
import socket
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from labproof_landscape.twin.blueprint import HELLO_SECONDS, OSPF_DEAD_SECONDS, Session, Stack
from labproof_landscape.twin.protocol import Convergence
from labproof_landscape.twin.supervisor.container import Container
from labproof_landscape.twin.supervisor.namespace import Namespace

_QUIET_SECONDS = 1.5 * HELLO_SECONDS
"""Longer than any timer that the daemons run before they act."""
_QUIET_SECONDS_WITH_A_PEER_DOWN = 3.5 * HELLO_SECONDS
_QUIET_POLLS = 3
"""A starved daemon is quiet too, so each must also have answered this often."""
_POLL_SECONDS = 0.25
_SESSION_PATIENCE_SECONDS = 40
"""After this, a session that is still down is taken to be down for a reason of FRR's own."""
_ANSWER_SECONDS = 10
_ROUTE_GROUPS = 0x40 | 0x400
_MOST_EVIDENCE = 8
_EVIDENCE = {
    "ospfd": "show ip ospf neighbor",
    "ospf6d": "show ipv6 ospf6 neighbor",
    "bgpd": "show bgp summary",
    "zebra": "show ip route",
}
_REINSTALL = {
    "show ip route bgp json": "clear ip bgp prefix {}",
    "show ipv6 route bgp json": "clear bgp ipv6 unicast prefix {}",
}


CanConnect = Callable[[Sequence[tuple[str, Session]]], Awaitable[list[bool]]]


@dataclass
class _Reading:
    """What the daemons of one stack say."""

    peers: dict[str, object] = field(default_factory=dict)
    busy: list[str] = field(default_factory=list)
    has_peer_down: bool = False
    sessions_down: set[str] = field(default_factory=set)
    heard: dict[str, int] = field(default_factory=dict)
    """Counts that rise while a peer is alive."""


class RoutingWatch:
    def __init__(
        self,
        stacks: Mapping[str, Stack],
        namespaces: Mapping[str, Namespace],
        containers: Mapping[str, Container],
    ) -> None:
        self._routers = {name: stack for name, stack in stacks.items() if stack.daemons}
        self._containers = containers
        self._monitors = {name: _monitor(namespaces[name]) for name in self._routers}

    def changed(self) -> list[str]:
        """The stacks whose routes have changed since the last call."""
        return [name for name, monitor in self._monitors.items() if _drain(monitor)]

    async def converge(
        self, timeout: float, is_on: Callable[[Stack], bool], can_connect: CanConnect
    ) -> Convergence:
        names = [name for name, stack in self._routers.items() if is_on(stack)]
        deadline = time.monotonic() + timeout
        first: dict[str, _Reading] = {}
        restless: dict[str, str] = {}
        since, polls = 0.0, 0
        patience = time.monotonic() + _SESSION_PATIENCE_SECONDS
        unchecked = [name for name in names if "bgpd" in self._routers[name].daemons]
        while names:
            readings = dict(zip(names, await asyncio.gather(*map(self._read, names)), strict=True))
            moving = dict.fromkeys(self.changed(), "its routes keep changing")
            for name, reading in readings.items():
                if reading.busy:
                    moving[name] = reading.busy[0]
                elif name not in first or reading.peers != first[name].peers:
                    moving.setdefault(name, "its neighbours keep changing")
            now, polls = time.monotonic(), polls + 1
            if moving:
                first, restless, since, polls = readings, moving, now, 0
            elif polls >= _QUIET_POLLS and _is_settled(first, readings, now - since):
                late = await self._late_sessions(readings, can_connect) if now < patience else {}
                if not late:
                    late, unchecked = await self._reinstall_inactive(unchecked), []
                if not late:
                    break
                restless, since, polls = late, now, 0
            if now > deadline:
                return await self._failure(restless)
            await asyncio.sleep(_POLL_SECONDS)
        return Convergence([])

    async def _late_sessions(
        self, readings: Mapping[str, _Reading], can_connect: CanConnect
    ) -> dict[str, str]:
        """bgpd is quiet while it backs off from a session that it lost, or has yet to find."""
        down = [
            (name, session)
            for name, reading in readings.items()
            for session in self._routers[name].sessions
            if session.peer in reading.sessions_down
        ]
        return {
            name: f"its BGP session with {session.peer} has yet to come up"
            for (name, session), is_due in zip(down, await can_connect(down), strict=True)
            if is_due
        }

    async def _reinstall_inactive(self, names: Sequence[str]) -> dict[str, str]:
        """Has bgpd give zebra once more the routes whose next hop zebra could not resolve.

        If such a route comes while the route to its next hop is being replaced, FRR 8 leaves it
        inactive for good. One whose next hop really cannot be resolved stays inactive.
        """
        found = {}
        for name, (table, clear) in product(names, _REINSTALL.items()):
            try:
                if prefixes := _inactive(await self._ask_json(name, "zebra", table)):
                    found[name] = "its BGP routes are being installed again"
                    await self._ask(name, "bgpd", "enable", *map(clear.format, prefixes))
            except (OSError, EOFError):
                found[name] = "its daemons do not answer"
        return found

    async def _read(self, name: str) -> _Reading:
        reading = _Reading()
        for daemon in ("zebra", *self._routers[name].daemons):
            try:
                for command, digest in _QUESTIONS[daemon].items():
                    digest(await self._ask_json(name, daemon, command), reading)
            except (OSError, EOFError):
                reading.busy.append(f"its {daemon} does not answer")
        return reading

    async def _ask(self, name: str, daemon: str, *commands: str) -> str:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return (await self._containers[name].ask(daemon, *commands)).strip()

    async def _ask_json(self, name: str, daemon: str, command: str) -> dict[str, Any]:
        answer = await self._ask(name, daemon, command)
        return json.loads(answer) if answer.startswith("{") else {}

    async def _failure(self, restless: Mapping[str, str]) -> Convergence:
        daemons = dict.fromkeys(list(restless)[:_MOST_EVIDENCE], "")
        for name in daemons:
            for daemon, command in _EVIDENCE.items():
                with suppress(OSError, EOFError):
                    answer = await self._ask(name, daemon, command)
                    daemons[name] += f"# {command}\n{answer[:4000]}\n"
        return Convergence([f"{name}: {why}" for name, why in restless.items()], daemons)


def _inactive(table: Mapping[str, list[dict[str, Any]]]) -> list[str]:
    """The prefixes of zebra's table that have a next hop which it does not use."""
    return [
        prefix
        for prefix, routes in table.items()
        if any(not hop.get("active") for route in routes for hop in route.get("nexthops", ()))
    ]


def _is_settled(first: Mapping[str, _Reading], last: Mapping[str, _Reading], quiet: float) -> bool:
    """A peer that has fallen silent is about to be dropped, with its routes."""
    has_peer_down = any(reading.has_peer_down for reading in last.values())
    return quiet >= (_QUIET_SECONDS_WITH_A_PEER_DOWN if has_peer_down else _QUIET_SECONDS) and all(
        count > first[name].heard[peer]
        for name, reading in last.items()
        for peer, count in reading.heard.items()
    )


def _ospf_interfaces(answer: dict[str, Any], reading: _Reading) -> None:
    for name, interface in answer.get("interfaces", answer).items():
        if "Waiting" in (interface.get("state"), interface.get("ospf6InterfaceState")):
            reading.busy.append(f"OSPF is electing a designated router on {name}")


def _ospf_neighbours(answer: dict[str, Any], reading: _Reading) -> None:
    for router, entries in answer.get("neighbors", {}).items():
        for entry in entries:
            state = entry.get("nbrState") or entry["state"]
            left = entry.get("routerDeadIntervalTimerDueMsec", entry.get("deadTimeMsecs"))
            queued = entry.get("linkStateRetransmissionListCounter", entry.get("retransmitCounter"))
            peer = f"OSPF neighbour {router} on {entry['ifaceName']}"
            _adjacency(reading, peer, state, left / 1000 if isinstance(left, int) else 0)
            if queued and state.startswith("Full"):
                reading.busy.append(f"{peer} has updates to acknowledge")


def _ospf6_neighbours(answer: dict[str, Any], reading: _Reading) -> None:
    for entry in answer.get("neighbors", ()):
        peer = f"OSPFv3 neighbour {entry['neighborId']} on {entry['interfaceName']}"
        _adjacency(reading, peer, entry["state"], int(entry["deadTime"][-2:]) + 0.5)


def _adjacency(reading: _Reading, peer: str, state: str, seconds_left: float) -> None:
    # Neighbours whose MTUs differ go round the first states for ever.
    is_up = state.startswith(("Full", "2-Way", "Twoway"))
    reading.peers[peer] = state if is_up else "down"
    reading.has_peer_down |= not is_up
    if seconds_left < OSPF_DEAD_SECONDS - _QUIET_SECONDS:
        reading.busy.append(f"{peer} has fallen silent")


def _bgp_peers(answer: dict[str, Any], reading: _Reading) -> None:
    for family, name, entry in _bgp_entries(answer):
        peer = f"{family} {name}"
        if entry["state"] == "Established":
            reading.peers[peer] = entry.get("pfxRcd"), entry.get("pfxSnt")
            reading.heard[peer] = entry["msgRcvd"]
        else:
            reading.has_peer_down |= "Admin" not in entry["state"]
            reading.sessions_down.add(name)
    for family, summary in answer.items():
        if isinstance(summary, dict):
            reading.peers[family] = summary.get("tableVersion")


def _bgp_entries(answer: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for family, summary in answer.items():
        if isinstance(summary, dict):
            yield from ((family, peer, e) for peer, e in summary.get("peers", {}).items())


def _only_answers(answer: dict[str, Any], reading: _Reading) -> None:
    pass


_QUESTIONS: dict[str, dict[str, Callable[[dict[str, Any], _Reading], None]]] = {
    "zebra": {"show version": _only_answers},
    "staticd": {"show version": _only_answers},
    "bgpd": {"show bgp summary json": _bgp_peers},
    "ospfd": {
        "show ip ospf interface json": _ospf_interfaces,
        "show ip ospf neighbor json": _ospf_neighbours,
    },
    "ospf6d": {
        "show ipv6 ospf6 interface json": _ospf_interfaces,
        "show ipv6 ospf6 neighbor json": _ospf6_neighbours,
    },
}


def _monitor(namespace: Namespace) -> socket.socket:
    monitor = namespace.open_socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
    monitor.bind((0, _ROUTE_GROUPS))
    return monitor


def _drain(monitor: socket.socket) -> bool:
    has_news = False
    while True:
        try:
            monitor.recv(1)
        except BlockingIOError:
            return has_news
        except OSError:  # It overflowed.
            pass
        has_news = True
