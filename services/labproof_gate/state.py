"""A gate as it is stored, and the things that can happen to it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress, count
from operator import is_not
from typing import Any, Self

from pydantic import PrivateAttr

from labproof.events.gate import LabName, Stop
from labproof.formats.plaintext import one_line, shorten
from labproof.formats.verdict import Outcome
from labproof.gates import Caveats, Coverage, Overview
from labproof.ids import now_ms
from labproof.messages import TwinRef
from labproof_gate.cover import Need
from labproof_gate.tasks import BuildTask, GateTask, LabTask

_MAX_HOLDER = 100


class Gate(Caveats, Overview):
    timeout: float
    dry_run: bool = False
    twin: bool = False
    dashboard: str | None = None
    tasks: tuple[GateTask, ...]
    devices: tuple[Coverage, ...] = ()
    """As the tasks promise to cover them and, once the gate is decided, as they did."""
    needs: tuple[Need, ...] = ()
    """Kept from the scoping to the decision. A gate of the first release has none."""
    caveat: str = ""
    """What a reader must know about how the tasks were chosen."""
    wanted: tuple[str, ...] = ()
    """The Landscape's devices to lease; none again once the lease is lost."""
    leased_at: int | None = None

    # Tasks start in their order. With these two, no event has to look at them all.
    _running: tuple[int, ...] = PrivateAttr(())
    _first_pending: int = PrivateAttr(0)

    def model_post_init(self, context: Any, /) -> None:
        self._index(range(len(self.tasks)))

    def but(self, **changes: Any) -> Self:
        """For any field but `tasks`."""
        return self.model_copy(update=changes)

    def with_tasks(self, changed: Mapping[int, GateTask]) -> Self:
        """Replace the tasks at these positions, or add them at the end."""
        tasks = list(self.tasks)
        for position in sorted(changed):
            tasks[position : position + 1] = [changed[position]]
        gate = self.model_copy(update={"tasks": tuple(tasks)})
        gate._index({*self._running, *changed})
        return gate

    def _index(self, maybe_running: Iterable[int]) -> None:
        tasks = self.tasks
        self._running = tuple(at for at in sorted(maybe_running) if tasks[at].status == "running")
        self._first_pending = next((position for position, _ in self.pending()), len(tasks))

    @property
    def running(self) -> dict[int, GateTask]:
        """By their positions."""
        return {position: self.tasks[position] for position in self._running}

    def pending(self) -> Iterator[tuple[int, GateTask]]:
        for position in range(self._first_pending, len(self.tasks)):
            if self.tasks[position].status == "pending":
                yield position, self.tasks[position]

    def moved_since(self, before: "Gate | None") -> dict[int, GateTask]:
        """The tasks that have started, ended or been skipped. Any other is the same object."""
        old, new = before.tasks if before else (), self.tasks
        positions = (*compress(count(), map(is_not, old, new)), *range(len(old), len(new)))
        return {at: new[at] for at in positions if new[at].status != "pending"}

    def tasks_with(self, *statuses: str) -> Iterator[GateTask]:
        return (task for task in self.tasks if task.status in statuses)

    @property
    def review(self) -> GateTask:
        return self.tasks[0]

    @property
    def lease_name(self) -> str:
        return f"gate-{self.gate_id}"

    @property
    def holder(self) -> str:
        """What those who wait for its devices are told. The dashboard links by how it ends."""
        own = f"gate {self.gate_id}"
        return f"{shorten(one_line(self.change), _MAX_HOLDER)} ({own})" if self.change else own

    @property
    def twin_lease_name(self) -> str:
        """The Landscape has no lease of this name.

        An executor of the first release knows no twin and would turn to real devices of the same
        names. It is refused there, because each run on a twin names this lease.
        """
        return f"twin-{self.gate_id}"

    @property
    def lab(self) -> LabName | None:
        """The one in use, or next to be. A gate has only one at a time."""
        unfinished = chain(self.running.values(), (task for _, task in self.pending()))
        return next((task.lab for task in unfinished if isinstance(task, LabTask)), None)

    def build_of(self, lab: LabName) -> BuildTask:
        return next(task for task in self.tasks if isinstance(task, BuildTask) and task.lab == lab)

    def twin_of(self, lab: LabName) -> TwinRef | None:
        return None if lab == "landscape" else self.build_of(lab).twin

    @property
    def needs_lease(self) -> bool:
        return bool(self.wanted) and self.lab == "landscape"

    @property
    def uncovered(self) -> tuple[str, ...]:
        return tuple(entry.device for entry in self.devices if entry.status == "uncovered")

    @property
    def overview(self) -> Overview:
        return Overview(**{name: getattr(self, name) for name in Overview.model_fields})

    @property
    def caveats(self) -> Caveats:
        return Caveats(**{name: getattr(self, name) for name in Caveats.model_fields})


def superseded_by(gate_id: str) -> Stop:
    return Stop(cause="superseded", reason=f"a newer push started the gate {gate_id}")


@dataclass(frozen=True)
class Event:
    at: int = field(default_factory=now_ms, kw_only=True)


@dataclass(frozen=True)
class Ended(Event):
    task_id: str
    verdict: Outcome
    reason: str
    result: str | None = None
    review_id: str | None = None
    observed: tuple[str, ...] = ()
    facts: Mapping[str, object] = field(default_factory=dict)
    """Values for the fields that only this kind of task has."""


@dataclass(frozen=True)
class Settled(Event):
    """A person has decided on a run that had ended, and the reviewer has judged it again."""

    task_id: str
    verdict: Outcome
    reason: str
    result: str
    decisions: str
    newer: str | None = None
    """The gate that a later push to the pull request has started."""


@dataclass(frozen=True)
class Scoped(Event):
    """What the change calls for has been worked out."""

    tasks: tuple[GateTask, ...]
    devices: tuple[Coverage, ...] = ()
    wanted: tuple[str, ...] = ()
    caveat: str = ""
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True)
class Queued(Event):
    behind: tuple[str, ...]


@dataclass(frozen=True)
class Leased(Event):
    granted_at: int | None


@dataclass(frozen=True)
class LeaseLost(Event):
    reason: str


@dataclass(frozen=True)
class Stopped(Event):
    stop: Stop


@dataclass(frozen=True)
class Expired(Event):
    """The clock says that the gate's deadline has come."""
