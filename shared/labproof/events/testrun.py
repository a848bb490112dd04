"""Runs of acceptance plans, their evidence and their verdicts."""

from typing import Literal

from pydantic import Field

from labproof import roles
from labproof.events.envelope import Payload
from labproof.formats.evidence import StepStatus, Summary
from labproof.formats.verdict import Outcome
from labproof.messages import Digest, GateRef, Identifier, TwinRef


class _RunEvent(Payload):
    domain = "wicked-testing"
    published_by = (roles.EXECUTOR,)

    run_id: Identifier


class _SharedEvent(_RunEvent):
    """One that wicked-testing sends too. The first release left out the fields that may be null."""

    project_id: str | None = Field(None, description="As in the run's manifest.json.")
    scenario_id: str | None = Field(None, description="As in the run's manifest.json.")


class RunRequested(_RunEvent):
    """Run an uploaded plan that an operator has approved. A run id is used once."""

    event_type = "wicked.testrun.requested"
    published_by = (roles.GATE,)
    handled_by = (roles.EXECUTOR, roles.REVIEWER)

    plan: Digest
    source: str = Field("", max_length=1024, description="The plan's file, for messages.")
    evidence_path: str = Field("", max_length=4096, description="Where the requester keeps a copy.")
    lease: Identifier | None = Field(None, description="Borrow the devices from this lease.")
    lease_proof: Digest | None = Field(
        None, description="HMAC-SHA256 of `<run_id>/<plan>`, keyed with the lease's secret."
    )
    twin: TwinRef | None = Field(None, description="Take the devices and the lease from this twin.")
    gate: GateRef | None = Field(
        None, description="Only a gate may set it. Its apply and restore need no assertion."
    )
    cancel_lock: Digest | None = Field(None, description="Of a key with which anyone may cancel.")


class RunStarted(_SharedEvent):
    """An executor has accepted the run."""

    event_type = "wicked.testrun.started"

    plan: Digest
    steps: int
    devices: list[str]
    summary: Summary
    started_at: str | None = None


class RunWaiting(_RunEvent):
    """The run is queued for its devices."""

    event_type = "wicked.testrun.waiting"

    scenario: str | None = Field(None, description="The plan's name.")
    behind: list[str]


class RunStep(_RunEvent):
    """A step's evidence is recorded: `file` has the content `sha256`."""

    event_type = "wicked.testrun.step"

    scenario: str | None = Field(None, description="The plan's name.")
    step: str
    devices: list[str] = Field(default_factory=list, description="The first 100 of this step.")
    device_count: int | None = None
    requested_by: str | None = Field(None, description="The token that asked for the run.")
    status: StepStatus
    description: str = ""
    duration_ms: int = 0
    file: str = Field("", pattern=r"^([a-z0-9][a-z0-9.-]*)?$")
    sha256: str = ""


class RunFinished(_SharedEvent):
    """Every step is recorded. This says nothing of whether the run passed."""

    event_type = "wicked.testrun.finished"

    status: Literal["completed", "cancelled"]
    started_at: str
    finished_at: str
    steps_executed: int
    steps_skipped: int
    evidence_path: str


class EvidenceCaptured(_SharedEvent):
    """The evidence is sealed: the blob `seal` gives the digest of each file."""

    event_type = "wicked.evidence.captured"
    handled_by = (roles.REVIEWER,)

    seal: Digest
    artifact_count: int
    evidence_path: str


class VerdictRecorded(_SharedEvent):
    """The reviewer has judged the evidence, or judged it again after a person's decision."""

    event_type = "wicked.verdict.recorded"
    published_by = (roles.REVIEWER,)

    verdict: Outcome
    reason: str
    verdict_id: str | None = None
    reviewer: str
    scenario: str
    seal: Digest
    document: Digest = Field(description="The blob that holds verdict.json.")
    decisions: Digest | None = Field(None, description="The blob that holds decisions.json.")
    evidence_path: str
