"""What becomes of some senders' flows on one side of a change, in terms that both sides share."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from .packets import PacketSet, PacketSpace
from .steps import Drop
from .walk import Landing, Reach, gathered

K = TypeVar("K")

Delivery = int | None
"""The base's address that destination NAT delivers to, or None for the flow's own destination."""


class Fates:
    """Of several `reaches`, as the outside has one for each way in, a flow takes the best."""

    def __init__(
        self,
        space: PacketSpace,
        reaches: Sequence[Reach],
        translate: Callable[[PacketSet], PacketSet],
        formerly: Mapping[int, int],
    ) -> None:
        self._space, self.reaches = space, reaches
        self.translate, self._formerly = translate, formerly

    @cached_property
    def arrived(self) -> dict[Delivery, PacketSet]:
        return self._by_delivery(lambda reach: reach.arrived)

    @cached_property
    def answered(self) -> dict[Delivery, PacketSet]:
        return self._by_delivery(lambda reach: reach.answered)

    @cached_property
    def possible(self) -> dict[Delivery, PacketSet]:
        return self._by_delivery(lambda reach: reach.possible)

    @cached_property
    def working(self) -> dict[Delivery, PacketSet]:
        return self._by_delivery(lambda reach: reach.working)

    @cached_property
    def drops(self) -> dict[Drop, PacketSet]:
        return self._joined(lambda reach: reach.drops)

    @cached_property
    def mtus(self) -> dict[int, PacketSet]:
        """The flows by the largest packet that passes on all of their paths."""
        found, seen = {}, self._space.nothing
        for mtu, flows in sorted(self._joined(lambda reach: reach.mtus).items()):
            found[mtu], seen = flows - seen, seen | flows
        return found

    def _joined(self, part: Callable[[Reach], Mapping[K, PacketSet]]) -> dict[K, PacketSet]:
        found = (each for reach in self.reaches for each in part(reach).items())
        return {key: self.translate(each) for key, each in gathered(self._space, found).items()}

    def _by_delivery(
        self, part: Callable[[Reach], Mapping[Landing, PacketSet]]
    ) -> dict[Delivery, PacketSet]:
        found = (
            (address and self._formerly.get(address, address), flows)
            for (address, _), flows in self._joined(part).items()
        )
        return gathered(self._space, found)
