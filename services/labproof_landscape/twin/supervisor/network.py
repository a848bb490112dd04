"""A running twin: its links, daemons and tunnels, and what has been done to them."""

import asyncio
import time
from collections.abc import Sequence
from itertools import permutations, product

from labproof_landscape.twin import limits
from labproof_landscape.twin.blueprint import Blueprint, Session, Stack, Tunnel, TunnelEnd
from labproof_landscape.twin.machine import NeighbourTable, TwinError
from labproof_landscape.twin.protocol import TCP, Convergence, Path, Probe, SendProbes, Switch
from labproof_landscape.twin.supervisor.container import Container
from labproof_landscape.twin.supervisor.convergence import RoutingWatch
from labproof_landscape.twin.supervisor.links import Links
from labproof_landscape.twin.supervisor.listeners import listen
from labproof_landscape.twin.supervisor.prober import Prober

_PROBE_TRIES = 3
_BGP_PORT = 179


class Network:
    def __init__(self, blueprint: Blueprint, neighbours: NeighbourTable) -> None:
        self._blueprint, self._neighbours = blueprint, neighbours
        self._links = Links(blueprint)
        stacks, namespaces = blueprint.stacks, self._links.namespaces
        self._containers = {name: Container(stacks[name], namespaces[name]) for name in stacks}
        self._routing = RoutingWatch(stacks, namespaces, self._containers)
        self.powered_off: set[str] = set()
        self.cut: set[str] = set()
        self.tunnel_ends_down = {
            end.name
            for tunnel in blueprint.tunnels
            for end in tunnel.ends
            if not end.is_presumed_up
        }
        self._is_converged = False

    async def start(self) -> None:
        await self._links.create()
        await self._update()
        await asyncio.gather(*(each.start_daemons() for each in self._containers.values()))
        for name, stack in self._blueprint.stacks.items():
            listen(stack, self._links.namespaces[name])
        self._prober = Prober(self._blueprint, self._links)

    async def execute(self, stack: str, argv: Sequence[str], streams: Sequence[int]) -> int:
        if not self._is_on(self._blueprint.stacks[stack]):
            raise TwinError(f"{stack} is powered off")
        return await self._containers[stack].execute(argv, streams)

    async def switch(self, request: Switch) -> None:
        off = self.powered_off if request.kind == "power" else self.cut
        if (request.name not in off) == request.on:
            return
        off ^= {request.name}
        stacks = self._blueprint.stacks.values() if request.kind == "power" else ()
        containers = [self._containers[s.name] for s in stacks if s.is_part_of({request.name})]
        await asyncio.gather(*(container.stop() for container in containers))
        await self._update()
        if request.on:
            await asyncio.gather(*(container.start_daemons() for container in containers))

    async def converge(self, timeout: float) -> Convergence:
        """Routes decide which tunnels are up, and tunnels carry routes."""
        deadline = time.monotonic() + timeout
        while True:
            left = deadline - time.monotonic()
            result = await self._routing.converge(left, self._is_on, self._can_connect)
            self._is_converged = not result.problems
            if result.problems:
                return result
            down = {n for tunnel in self._blueprint.tunnels for n in await self._ends_down(tunnel)}
            if not (flipped := down ^ self.tunnel_ends_down):
                return result
            self.tunnel_ends_down = down
            await self._update()
            if time.monotonic() > deadline:
                return Convergence([f"{name} keeps going up and down" for name in sorted(flipped)])

    async def probe(self, request: SendProbes) -> list[list[Path]]:
        """Only what was seen while routing stood still counts."""
        await self._borrow("add", request.borrowed)
        try:
            for _ in range(_PROBE_TRIES):
                if self._routing.changed() or not self._is_converged:
                    await self._settle()
                overflows = self._neighbours.overflows()
                paths = await self._prober.run(request.probes)
                if self._neighbours.overflows() > overflows:
                    raise TwinError(NeighbourTable.ADVICE)
                if not self._routing.changed():
                    return paths
                self._is_converged = False
            raise TwinError("routes kept changing while the probes were on their way")
        finally:
            await self._borrow("del", request.borrowed)

    async def _settle(self) -> None:
        if problems := (await self.converge(limits.CONVERGENCE_SECONDS)).problems:
            raise TwinError(f"routing has not converged: {'; '.join(problems[:5])}")

    async def _can_connect(self, sessions: Sequence[tuple[str, Session]]) -> list[bool]:
        probes = [
            Probe(name, s.source, s.peer, TCP, _BGP_PORT) for name, s in sessions if not s.nic
        ]
        found = iter(await self._prober.run(probes))
        return [
            self._links.is_up((name, session.nic))
            if session.nic
            else all(path.listening for path in next(found))
            for name, session in sessions
        ]

    def _is_on(self, stack: Stack) -> bool:
        return not stack.is_part_of(self.powered_off)

    async def _update(self) -> None:
        self._is_converged = False
        await self._links.update(self.cut | self.tunnel_ends_down, self.powered_off)

    async def _borrow(self, verb: str, borrowed: Sequence[tuple[str, str]]) -> None:
        for stack, address in borrowed:
            self._prober.note_holder(stack, address)
            nic = self._blueprint.stacks[stack].nics[0].name
            options = " nodad preferred_lft 0" if ":" in address and verb == "add" else ""
            if self._links.is_up((stack, nic)):
                await self._links.namespaces[stack].ip(
                    [f"address {verb} {address} dev {nic}{options}"]
                )

    async def _ends_down(self, tunnel: Tunnel) -> set[str]:
        """An end is up if its outer packets get to another end and back, outside the tunnel."""
        tries: list[tuple[TunnelEnd, TunnelEnd, Probe]] = []
        for a, b in permutations(tunnel.ends, 2):
            for source, target in product(a.outer_addresses, b.outer_addresses):
                if (":" in source) == (":" in target):
                    probe = Probe(a.outer_stack, source, target, tunnel.protocol, tunnel.port)
                    tries.append((a, b, probe))
        inside = {(end.stack, end.nic) for end in tunnel.ends if end.nic}
        down = {end.name for end in tunnel.ends if not end.is_presumed_up}
        found = await self._prober.run([probe for _, _, probe in tries])
        for (a, b, _), paths in zip(tries, found, strict=True):
            exits = {(hop.stack, hop.egress) for p in paths for hop in (*p.hops, *p.reply_hops)}
            if all(path.works for path in paths) and inside.isdisjoint(exits):
                down -= {a.name, b.name}
        return down
