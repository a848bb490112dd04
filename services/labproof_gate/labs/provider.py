"""What a gate needs of any lab."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from labproof.events.gate import ChosenPlan
from labproof.formats.plan import Procedure
from labproof.lab import DeviceInfo
from labproof_gate.inventories import InventoryChange
from labproof_gate.state import Event, Gate
from labproof_gate.tasks import SetUpTask, TearDownTask


@dataclass(frozen=True)
class LabDescription:
    """One lab, as its provider offers it for one change.

    Setting it up and tearing it down are tasks, so they are stored with the gate, and a replica
    that takes the gate over neither repeats nor forgets them.
    """

    devices: Sequence[DeviceInfo]
    plans: Mapping[int, ChosenPlan]
    """The request's plans that belong on this lab, by their number in the request, from 1."""
    set_up: Sequence[SetUpTask] = ()
    """Run before the tests. If one does not pass, the tests are skipped."""
    tear_down: Sequence[TearDownTask] = ()
    """Run after the tests, and also after a failure, a cancel or the deadline."""
    caveat: str = ""
    """What a reader of the verdict must know about this lab."""
    unavailable: str = ""
    """Why it can offer no device, and what to do about that."""


class LabProvider(Protocol):
    """One is made for each attempt at a gate. What must outlast that belongs in the `Gate`."""

    async def describe(
        self, gate: Gate, change: InventoryChange, procedures: Mapping[str, Procedure]
    ) -> LabDescription:
        """Touches no device. `procedures` are the request's plans, by digest."""

    def is_needed(self, gate: Gate) -> bool:
        """Whether the gate, in this state, must have the lab to itself."""

    async def hold(self, gate: Gate, report: Callable[[Event], None]) -> None:
        """Reserve the lab until cancelled, and report the wait for it, its grant and its loss.

        Cancelling does not free the lab, since another replica may be taking the gate over.
        """

    async def release(self) -> None:
        """Free the lab, if it is held."""
