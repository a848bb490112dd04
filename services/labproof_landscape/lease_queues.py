"""Each device's holder and queue, so that a change looks only at the leases that it concerns."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby

_Key = tuple[str | None, str]
"""The lease that lends the device, if any, and the device."""
_Place = tuple[int, str]
"""A lease's ticket and name."""


class LeaseQueues:
    """Queues are tuples, which copies share."""

    def __init__(self) -> None:
        self._last_ticket = 0
        self._places: dict[str, _Place] = {}
        self._holders: dict[_Key, _Place] = {}
        self._waiters: dict[_Key, tuple[_Place, ...]] = {}

    def __copy__(self) -> "LeaseQueues":
        other = LeaseQueues()
        other._last_ticket, other._places = self._last_ticket, self._places.copy()
        other._holders, other._waiters = self._holders.copy(), self._waiters.copy()
        return other

    def enter(self, lease: str, within: str | None, held: list[str], wanted: set[str]) -> None:
        self._last_ticket += 1
        place = self._places.setdefault(lease, (self._last_ticket, lease))
        self._holders.update(((within, device), place) for device in held)
        for device in wanted:
            queue = self._waiters.get((within, device), ())
            at = bisect_left(queue, place)
            self._waiters[within, device] = (*queue[:at], place, *queue[at:])

    def withdraw(self, lease: str, within: str | None, held: list[str], wanted: set[str]) -> None:
        """Undo `enter`. The lease keeps its ticket."""
        place = self._places[lease]
        for device in held:
            # A stored book is read lease by lease, so the next holder may have come first.
            if self._holders.get((within, device)) == place:
                del self._holders[within, device]
        for device in wanted:
            queue = self._waiters.pop((within, device))
            at = bisect_left(queue, place)
            if rest := queue[:at] + queue[at + 1 :]:
                self._waiters[within, device] = rest

    def forget(self, lease: str) -> None:
        del self._places[lease]

    def free_and_wanted(self, within: str | None) -> set[str]:
        return {key[1] for key in self._waiters if key[0] == within and key not in self._holders}

    def waiting_for(self, within: str | None, devices: Iterable[str]) -> Iterator[str]:
        """The leases that wait for any of the devices at this moment, the oldest first."""
        merged = heapq.merge(*(self._waiters[within, device] for device in devices))
        return (name for (_, name), _ in groupby(merged))

    def ahead_of(self, lease: str, within: str | None, wanted: set[str], most: int) -> list[str]:
        """The oldest of those that hold the devices, or have waited longer for them."""
        mine, keys = self._places[lease], [(within, device) for device in wanted]
        rivals = {self._holders[key] for key in keys if key in self._holders}
        rivals.update(place for key in keys for place in self._waiters[key][:most] if place < mine)
        return [name for _, name in sorted(rivals)[:most]]

    def count_ahead(self, lease: str, within: str | None, wanted: set[str]) -> int:
        """How many have waited longer for whichever of the devices has the fewest."""
        mine = self._places[lease]
        return min((bisect_left(self._waiters[within, d], mine) for d in wanted), default=0)

    def within(self, lease: str, devices: list[str]) -> list[str]:
        """Those that borrow a lease's devices, or wait to."""
        keys = [(lease, device) for device in devices]
        places = {self._holders[key] for key in keys if key in self._holders}
        places.update(place for key in keys for place in self._waiters.get(key, ()))
        return [name for _, name in sorted(places)]
