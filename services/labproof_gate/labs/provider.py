"""What a gate needs of any lab."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from labproof.events.gate import ChosenPlan, LabName
from labproof.formats.plan import Procedure, Selector
from labproof.lab import DeviceInfo, Want
from labproof_gate.inventories import InventoryChange
from labproof_gate.state import Event, Gate
from labproof_gate.tasks import ProbeTask, SetUpTask, TearDownTask


@dataclass(frozen=True)
class LabDescription:
    """One lab, as its provider offers it for one change.

    Setting it up and tearing it down are tasks, so they are stored with the gate, and a replica
    that takes the gate over neither repeats nor forgets them.
    """

    devices: Sequence[DeviceInfo]
    plans: Mapping[int, ChosenPlan]
    """The request's plans that belong on this lab, by their number in the request, from 1."""
    name: LabName = "landscape"
    probes: ProbeTask | None = None
    """A twin's first test. It stands in place of the checks that real devices get."""
    witnessed: frozenset[str] = frozenset()
    """The changed devices that the probes have to do with."""
    unused: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By changed device and field, an edited rule, route or service that no probe uses."""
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
    ) -> LabDescription | None:
        """Touches no device. `procedures` are the request's plans, by digest.

        None if the lab has no part in this gate.
        """

    def is_needed(self, gate: Gate) -> bool:
        """Whether the gate, in this state, must have the lab to itself."""

    async def hold(self, gate: Gate, report: Callable[[Event], None]) -> None:
        """Reserve the lab until cancelled, and report the wait for it, its grant and its loss.

        Cancelling does not free the lab, since another replica may be taking the gate over.
        """

    async def release(self) -> None:
        """Free the lab, if it is held."""


def selected(selectors: Iterable[Selector], devices: Mapping[str, DeviceInfo]) -> set[str]:
    """The names of the devices in service that any of a plan's selectors picks."""
    found: set[str] = set()
    for selector in selectors:
        want = Want(**selector.model_dump())
        pool = [devices[want.name]] if want.name and want.name in devices else devices.values()
        found.update(info.name for info in pool if want.matches(info) and not info.skip)
    return found
