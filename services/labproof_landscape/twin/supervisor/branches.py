"""How often a probe must be sent for it to have taken every equal path."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import pairwise

from labproof_landscape.twin.blueprint import Stack
from labproof_landscape.twin.protocol import Path
from labproof_landscape.twin.supervisor.links import Links
from labproof_landscape.twin.supervisor.packets import IPAddress

_ROUNDS_PER_CHOICE = 12
"""A path that one packet in n takes is missed once in (n / (n - 1)) ** (12 n) times."""
_MOST_ROUNDS = 400
_DEFAULT = {4: "0.0.0.0/0", 6: "::/0"}

_Table = list[tuple[IPv4Network | IPv6Network, int]]


@dataclass
class Exploration:
    """The paths that one probe has taken so far."""

    paths: dict[Path, None] = field(default_factory=dict)
    rounds: int = 1
    rarest: int = 1
    """One packet in so many takes the least likely of them."""
    taken: dict[tuple[str, IPAddress], set[object]] = field(
        default_factory=lambda: defaultdict(set)
    )

    def may_loop(self) -> bool:
        """Branches that each worked on some path may together form a circle."""
        for ways in ([p.hops for p in self.paths], [p.reply_hops for p in self.paths]):
            order = TopologicalSorter[str]()
            for hop, following in (step for hops in ways for step in pairwise(hops)):
                order.add(following.stack, hop.stack)
            try:
                order.prepare()
            except CycleError:
                return True
        return False


class Branches:
    """For one batch of probes, during which routes stand still."""

    def __init__(self, stacks: Mapping[str, Stack], links: Links) -> None:
        self._stacks, self._links = stacks, links
        self._tables: dict[str, _Table] = {}
        self._widest: dict[str, int] = {}
        self._rivals: dict[str, int] = defaultdict(int)
        for _, nics in links.rivals:
            for name, _ in nics:
                self._rivals[name] = max(self._rivals[name], len(nics))

    @property
    def choosers(self) -> list[str]:
        return [name for name, widest in self._widest.items() if widest > 1]

    async def add(self, found: Exploration, path: Path, ends: tuple[IPAddress, IPAddress]) -> None:
        """`ends` are the probe's source and destination."""
        found.paths[path] = None
        names = {hop.stack for each in found.paths for hop in (*each.hops, *each.reply_hops)}
        for name in names - self._widest.keys():
            await self._read(name)
        odds = 1
        for hops, target in zip((path.reply_hops, path.hops), ends, strict=True):
            for hop, following in pairwise(hops):
                found.taken[hop.stack, target].add((hop.egress, following.stack, following.ingress))
                odds *= max(1, self._choices(hop.stack, target), self._rivals[hop.stack])
        found.rarest = max(found.rarest, odds)
        widest = max(self._widest[name] for name in names)
        works = all(each.works for each in found.paths)
        if widest > 1 and works and found.may_loop():
            found.rounds = _MOST_ROUNDS
            return
        is_done = widest == 1 or (
            works
            and all(map(self._is_plain, names))
            and all(len(taken) >= self._choices(*at) for at, taken in found.taken.items())
        )
        # A flow that is known to fail needs no more than each branch, to say where.
        choices = max(widest, found.rarest) if works else widest
        found.rounds = 0 if is_done else min(_ROUNDS_PER_CHOICE * choices, _MOST_ROUNDS)

    def _is_plain(self, name: str) -> bool:
        """It goes by the destination alone, so what it does is known once each branch is taken."""
        stack = self._stacks[name]
        return not (stack.nftables or stack.rules or self._rivals[name] > 1)

    def _choices(self, name: str, target: IPAddress) -> int:
        return next((count for prefix, count in self._tables[name] if target in prefix), 1)

    async def _read(self, name: str) -> None:
        stack = self._stacks[name]
        widest = max([1, self._rivals[name], *(len(route.next_hops) for route in stack.routes)])
        table: _Table = []
        for version in (4, 6) if stack.daemons or widest > 1 else ():
            text = await self._links.namespaces[name].run(["ip", f"-{version}", "-json", "route"])
            for route in json.loads(text or "[]"):
                prefix = ip_network(route["dst"].replace("default", _DEFAULT[version]))
                table.append((prefix, len(route.get("nexthops", ()))))
        self._tables[name] = sorted(table, key=lambda route: (-route[0].prefixlen, -route[1]))
        self._widest[name] = max([widest, *(count for _, count in table)])
