"""The tasks of a gate, as a union that is tagged by `kind`.

Each member narrows the public `Task` to what its kind must have, so all are stored and announced
as that one record.
"""

from typing import Annotated, Literal

from pydantic import Field

from labproof.events.fuzz import Settings
from labproof.events.gate import LabName, Task
from labproof.messages import Digest, TwinRef


class ReviewTask(Task):
    """The reviewer compares the two inventories. It is every gate's first task."""

    kind: Literal["review"] = "review"
    devices: tuple[str, ...] = ()
    """Those that the change touches, if the review failed. Otherwise the gate's cover has them."""


class RunTask(Task):
    """The executor runs a plan on a lab."""

    lab: LabName = "landscape"
    plan: Digest
    decisions: Digest | None = None
    """The decisions.json that `result` takes into account."""


class BuildTask(Task):
    """A landscape agent builds the twin of one side of the change."""

    kind: Literal["build"] = "build"
    lab: LabName
    focus: tuple[str, ...] = ()
    """The devices that it must have, however large the network is."""
    has_base: bool = False
    """It is of a head whose base loads."""
    twin: TwinRef | None = None
    """This and the rest are known once it has ended."""
    unbuilt: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By device, the changed fields that would not show in this twin."""
    is_partial: bool = False
    """It lacks some of the network's routers."""
    findings: tuple[str, ...] = ()


class ProbeTask(RunTask):
    """A generated plan that sends flows through a twin."""

    kind: Literal["probe"] = "probe"
    flows: Digest
    """A `FlowList`, which says what the model expects of each."""
    delivered: tuple[int, ...] = ()
    """Once it has ended, the places in that list of the flows that worked."""
    findings: tuple[str, ...] = ()


class ApplyTask(RunTask):
    """Puts the change on the Landscape."""

    kind: Literal["apply"] = "apply"


class CheckTask(RunTask):
    """A generated plan that compares one device with the inventory. It only reads."""

    kind: Literal["check"] = "check"


class PlanTask(RunTask):
    """One of the `plans` of labproof.yaml."""

    kind: Literal["plan"] = "plan"
    observed: tuple[str, ...] = ()
    """Once it has ended, the devices whose evidence its assertions were judged on."""


class RestoreTask(RunTask):
    """Puts the Landscape back as it was."""

    kind: Literal["restore"] = "restore"


class CampaignTask(Task):
    """The fuzzer runs a campaign. It needs no lab."""

    kind: Literal["campaign"] = "campaign"
    campaign: Settings


# The state machine knows the tasks on a lab only by these three roles. A lab provider that brings
# its own kind of task adds it to one of them.
SetUpTask = ApplyTask | BuildTask
TestTask = CheckTask | PlanTask | ProbeTask
TearDownTask = RestoreTask

AuthoredTask = ApplyTask | PlanTask | RestoreTask
"""People wrote its plan, which may leave an assertion to a person."""

LabTask = SetUpTask | TestTask | TearDownTask
GateTask = Annotated[ReviewTask | LabTask | CampaignTask, Field(discriminator="kind")]


def title_of(task: Task) -> str:
    return "the review" if task.kind == "review" else f"{task.kind} {task.name}"


def is_on_twin(task: Task) -> bool:
    return task.lab not in (None, "landscape")
