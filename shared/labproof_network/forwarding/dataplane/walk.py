"""Follows sets of flows hop by hop until all have arrived or been lost, and then their replies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from .forwarder import Forwarder
from .headers import NEEDS_REPLY, REPLY
from .packets import PROTOCOL, PacketSet, PacketSpace
from .steps import Arrival, Drop, Step, Visit

K = TypeVar("K")

TIME_TO_LIVE = 64


class Landing(NamedTuple):
    """The address and port that destination NAT delivered a flow to. Unset means as it was sent."""

    address: int | None = None
    port: int | None = None


class Reach:
    """What becomes of some flows. With equal paths, one flow can be in several of these sets."""

    def __init__(self, space: PacketSpace) -> None:
        self.space = space
        self.arrivals: dict[Arrival, PacketSet] = {}
        self.answered: dict[Landing, PacketSet] = {}
        self.drops: dict[Drop, PacketSet] = {}
        self.reply_mtus: list[tuple[int, PacketSet]] = []

    @cached_property
    def arrived(self) -> dict[Landing, PacketSet]:
        found = ((landing_of(arrival), each) for arrival, each in self.arrivals.items())
        return gathered(self.space, found)

    @cached_property
    def possible(self) -> dict[Landing, PacketSet]:
        """The flows that work on some path."""
        two_way = self.space.of(PROTOCOL, NEEDS_REPLY)
        return {
            landing: (arrived - two_way) | self.answered.get(landing, self.space.nothing)
            for landing, arrived in self.arrived.items()
        }

    @cached_property
    def working(self) -> dict[Landing, PacketSet]:
        """The flows that work on every path."""
        failed = self.lost(is_reply=False) | self.lost(is_reply=True).where(PROTOCOL, NEEDS_REPLY)
        return {landing: each - failed for landing, each in self.possible.items()}

    @cached_property
    def mtus(self) -> dict[int, PacketSet]:
        """The flows by the least MTU of a path that they take, there or back."""
        found = ((arrival.mtu, each) for arrival, each in self.arrivals.items())
        return gathered(self.space, (*found, *self.reply_mtus))

    def lost(self, *, is_reply: bool) -> PacketSet:
        found = (each for drop, each in self.drops.items() if drop.view.is_reply == is_reply)
        return self.space.union(found)


def landing_of(arrival: Arrival) -> Landing:
    return Landing(arrival.view.dst, arrival.view.dst_port)


def gathered(space: PacketSpace, sets: Iterable[tuple[K, PacketSet]]) -> dict[K, PacketSet]:
    by_key: defaultdict[K, list[PacketSet]] = defaultdict(list)
    for key, packets in sets:
        by_key[key].append(packets)
    return {key: each[0] if len(each) == 1 else space.union(each) for key, each in by_key.items()}


def walk(
    forwarder: Forwarder,
    space: PacketSpace,
    starts: Iterable[tuple[Visit, PacketSet]],
    is_home: Callable[[Arrival], bool],
) -> Reach:
    """`is_home` tells whether a reply has come to its sender, and not to a namesake."""
    reach, dropped = Reach(space), list[tuple[Drop, PacketSet]]()
    first = [Step(packets, visit, ()) for visit, packets in starts if packets]
    reach.arrivals = _follow(forwarder, space, first, dropped)
    replies: defaultdict[Landing, list[Step]] = defaultdict(list)
    for arrival, packets in reach.arrivals.items():
        replies[landing_of(arrival)] += forwarder.turn_back(arrival, packets)
    for landing, steps in replies.items():
        home = []
        for arrival, packets in _follow(forwarder, space, steps, dropped).items():
            if arrival.view == REPLY and is_home(arrival):
                home.append((arrival.mtu, packets))
            else:
                dropped.append((Drop("unrecognised", arrival.instance, arrival.view), packets))
        by_mtu = gathered(space, home)
        reach.answered[landing] = space.union(by_mtu.values())
        reach.reply_mtus += by_mtu.items()
    reach.drops = gathered(space, dropped)
    return reach


def _follow(
    forwarder: Forwarder,
    space: PacketSpace,
    steps: Iterable[Step],
    dropped: list[tuple[Drop, PacketSet]],
) -> dict[Arrival, PacketSet]:
    """All flows take one hop at a time, so that those which meet at a device go on together."""
    arrived = list[tuple[Arrival, PacketSet]]()
    frontier: Mapping[Visit, PacketSet] = {}
    for hops in range(TIME_TO_LIVE + 2):
        onward = []
        for packets, outcome, _ in steps:
            if isinstance(outcome, Visit):
                onward.append((outcome, packets))
            elif isinstance(outcome, Drop):
                dropped.append((outcome, packets))
            else:
                arrived.append((outcome, packets))
        frontier, last = gathered(space, onward), frontier
        if not frontier or frontier == last or hops > TIME_TO_LIVE:
            break
        steps = [step for each in frontier.items() for step in forwarder.steps(*each)]
    dropped += ((Drop("loop", v.instance, v.view), packets) for v, packets in frontier.items())
    return gathered(space, arrived)
