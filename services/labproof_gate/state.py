"""A gate as it is stored, and the things that can happen to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from labproof.events.gate import Stop
from labproof.events.review import Policy
from labproof.formats.verdict import Outcome
from labproof.gates import Coverage, Overview
from labproof.ids import now_ms
from labproof_gate.tasks import GateTask, LabTask


class Gate(Overview):
    timeout: float
    dry_run: bool = False
    policy: Policy = "head"
    weakened: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    tasks: tuple[GateTask, ...]
    devices: tuple[Coverage, ...] = ()
    caveat: str = ""
    """What a reader must know about how the tasks were chosen."""
    wanted: tuple[str, ...] = ()
    """The devices to lease; none again once the lease is lost."""
    leased_at: int | None = None

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def tasks_with(self, *statuses: str) -> Iterator[GateTask]:
        return (task for task in self.tasks if task.status in statuses)

    @property
    def review(self) -> GateTask:
        return self.tasks[0]

    @property
    def lease_name(self) -> str:
        return f"gate-{self.gate_id}"

    @property
    def needs_lab(self) -> bool:
        return any(isinstance(task, LabTask) for task in self.tasks_with("pending", "running"))

    @property
    def needs_lease(self) -> bool:
        return bool(self.wanted) and self.needs_lab

    @property
    def uncovered(self) -> tuple[str, ...]:
        return tuple(entry.device for entry in self.devices if entry.status == "uncovered")

    @property
    def overview(self) -> Overview:
        return Overview(**{name: getattr(self, name) for name in Overview.model_fields})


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


@dataclass(frozen=True)
class Scoped(Event):
    """What the change calls for has been worked out."""

    tasks: tuple[GateTask, ...]
    devices: tuple[Coverage, ...] = ()
    wanted: tuple[str, ...] = ()
    caveat: str = ""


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
