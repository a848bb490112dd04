"""Gates: one change goes through a review, plans and campaigns to one verdict."""

import uuid
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from labproof import roles
from labproof.dashboard import Address
from labproof.events.envelope import Payload
from labproof.events.fuzz import Settings
from labproof.events.origin import Origin
from labproof.events.review import MAX_REMARKS, ReviewOptions
from labproof.formats.actions import Seconds
from labproof.formats.verdict import Outcome
from labproof.messages import Digest, Identifier, Message
from labproof.trees import Tree

DEFAULT_TIMEOUT = 3600.0
MAX_ENTRIES = 200

GateId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")]
Label = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Patterns = Annotated[
    tuple[Label, ...],
    Field(max_length=1000, description="Globs on a device's name, or KEY=GLOB on its labels."),
]
Remarks = Annotated[
    tuple[Annotated[str, StringConstraints(max_length=1000)], ...], Field(max_length=MAX_REMARKS)
]

Phase = Literal[
    "reviewing",
    "scoping",
    "queued",
    "applying",
    "testing",
    "stopping",
    "restoring",
    "fuzzing",
    "decided",
]
Kind = Literal["review", "apply", "check", "plan", "restore", "campaign", "build", "probe"]
LabName = Literal["base-twin", "twin", "landscape"]
Cause = Literal["cancelled", "superseded", "deadline", "lease-lost", "refused", "dry-run"]


class PlanRef(Message):
    path: Label = Field(description="What people call it.")
    digest: Digest = Field(description="The uploaded plan.")


class ChosenPlan(PlanRef):
    when: Patterns | None = Field(None, description="Left out, it always runs.")


class ChosenCampaign(Settings):
    when: Patterns | None = Field(None, description="Left out, it always runs.")


class GateRequested(Payload):
    """Prove the change from `base` to `head`. The fields after `options` are labproof.yaml's."""

    event_type = "wicked.gate.requested"
    handled_by = (roles.GATE,)

    gate_id: GateId | None = None
    change: Label | None = Field(
        None, description="Names the pull request. An older gate of the same one is cancelled."
    )
    origin: Origin | None = None
    dashboard: Address | None = Field(None, description="The gateway, for the comment's links.")
    dry_run: bool = Field(False, description="Review, say what would run, and stop.")
    base: Tree | None = None
    head: Tree
    weakened: Remarks = Field((), description="How the change weakens labproof.yaml or its plans.")
    unread: Remarks = Field((), description="What the two sides leave out. Any prevents a PASS.")
    more_weakened: int = Field(0, ge=0, description="How many did not fit in `weakened`.")
    more_unread: int = Field(0, ge=0, description="How many did not fit in `unread`.")
    options: ReviewOptions = Field(default_factory=ReviewOptions)
    apply: PlanRef | None = None
    restore: PlanRef | None = None
    plans: tuple[ChosenPlan, ...] = Field((), max_length=MAX_ENTRIES)
    twin: bool = Field(False, description="Prove the change on a twin before the Landscape.")
    # They are apart from `plans`, or a service that knows no twin would run them on real devices.
    twin_plans: tuple[ChosenPlan, ...] = Field(
        (), max_length=MAX_ENTRIES, description="With `twin`. They are numbered after `plans`."
    )
    untested: Patterns = ()
    fuzz: tuple[ChosenCampaign, ...] = Field((), max_length=MAX_ENTRIES)
    timeout: Seconds = DEFAULT_TIMEOUT


def task_id(gate_id: str, kind: Kind, number: int = 1) -> str:
    """Known before the gate starts, so that an operator can approve a plan for this run alone."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"labproof:gate/{gate_id}/{kind}/{number}"))


class Task(Message):
    """One thing that a gate asks of another service."""

    id: Identifier = Field(description="For a plan its run id, for a campaign its campaign id.")
    kind: Kind
    name: str
    lab: LabName | None = Field(None, description="Where it runs, if it needs a lab.")
    why: str = ""
    status: Literal["pending", "running", "done", "skipped"] = "pending"
    verdict: Outcome | None = None
    reason: str = ""
    started_at: int | None = None
    ended_at: int | None = None
    plan: Digest | None = None
    campaign: Settings | None = None
    result: Digest | None = Field(
        None, description="Its verdict.json, or what ended the review, build or campaign."
    )


class Stop(Message):
    """Why a gate did not do all that it was asked to."""

    cause: Cause
    reason: str
    by: str | None = Field(None, description="Who cancelled it: a token's name, or else a role.")


class _GateEvent(Payload):
    published_by = (roles.GATE,)

    gate_id: GateId
    change: str | None = None


class GateProgressed(_GateEvent):
    """A gate has entered a phase or, with `task`, one of its tasks has started or ended."""

    event_type = "wicked.gate.progressed"

    phase: Phase
    note: str = Field("", description="Such as whom it waits for, or why it is stopping.")
    task: Task | None = None


class Documents(Message):
    """The blobs that cover the review, the plans and the campaigns."""

    comment: Digest = Field(description="Markdown.")
    summary: Digest = Field(description="JSON.")
    junit: Digest = Field(description="XML.")


class GateDecided(Documents, _GateEvent):
    """A gate's verdict. Only a person's decision on one of its runs brings another."""

    event_type = "wicked.gate.decided"

    verdict: Outcome
    reason: str
    stop: Stop | None = None
    revision: int = Field(0, description="How many were announced before it. The highest stands.")
