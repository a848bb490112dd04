"""What the executor records: what happened, and never whether that is good."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from labproof.formats.actions import EvidenceType
from labproof.formats.versioned import Versioned
from labproof.messages import Digest, GateRef, Identifier, Message

EXECUTOR = "acceptance-test-executor"

FIRST_REDIRECT = 300

PLAN_FILE = "plan.json"
SUMMARY_FILE = "evidence.json"
REPORT_FILE = "report.md"
SEAL_FILE = "seal.json"

StepStatus = Literal["captured", "skipped", "interrupted"]
RunPath = Annotated[str, StringConstraints(pattern=r"^(artifacts/)?[A-Za-z0-9][A-Za-z0-9@._-]*$")]
"""A file in a run's folder. No such path leads out of it."""


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Artifact(Message):
    """Output too large or too binary for JSON. The item's own field holds only its start."""

    path: RunPath
    sha256: Digest
    bytes: int


class Attempt(Message):
    """One try of a polled command, with the start of its output."""

    executed_at: str
    duration_ms: int
    exit_code: int | None
    stdout: str
    stderr: str
    error: str | None


class Item(Message):
    """One item of evidence. Only the fields that apply to it are written."""

    type: EvidenceType
    device: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    exit_code: int | None = None
    exists: bool | None = None
    content: str | None = None
    status_code: int | None = None
    headers: dict[str, str] | None = None
    body: str | None = None
    parsed: str | None = Field(None, description="`stdout` as JSON, with `parse`.")
    parse_problem: str | None = Field(None, description="Why `parsed` is missing, or a part.")
    timed_out: bool = False
    truncated: list[str] = Field(default_factory=list, description="Fields that may lack a part.")
    masked: list[str] = Field(default_factory=list, description="Fields that had a secret in them.")
    left_open: bool = Field(False, description="A job in the background may have printed more.")
    from_console: bool = Field(False, description="The two streams were one, split by a guess.")
    artifacts: dict[str, Artifact] = Field(default_factory=dict, description="By field.")
    attempts: list[Attempt] = Field(default_factory=list)
    error: str | None = Field(None, description="Why it could not be captured, or not in full.")
    skipped: str | None = Field(None, description="Why nothing was done.")
    stopped: str | None = Field(None, description="The stop pattern that the step met.")

    @property
    def texts(self) -> dict[str, str]:
        fields = ("stdout", "stderr", "content", "body", "parsed")
        return {name: text for name in fields if (text := getattr(self, name)) is not None}


class StepRecord(Versioned):
    """`step-N.json`. On several devices, each item is there once a device, as `ID@DEVICE`."""

    step_id: str
    description: str
    status: StepStatus
    executed_at: str
    duration_ms: int
    action: str
    evidence: dict[str, Item]
    execution_notes: str

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, indent=2, exclude_unset=True) + b"\n"

    def items(self, evidence_id: str) -> list[Item]:
        return [item for key, item in self.evidence.items() if key.split("@")[0] == evidence_id]

    def artifacts(self) -> Iterator[Artifact]:
        for item in self.evidence.values():
            yield from item.artifacts.values()


class Summary(Versioned):
    """`evidence.json`. The counts and `step_files` are of the test steps alone."""

    scenario: str
    run_id: Identifier
    started_at: str
    finished_at: str | None = None
    executor: str = EXECUTOR
    steps_executed: int = 0
    steps_skipped: int = 0
    evidence_directory: str
    step_files: list[RunPath] = Field(default_factory=list)
    other_files: list[RunPath] = Field(
        default_factory=list, description="Of prerequisites, set-up and cleanup."
    )
    cancelled: bool = False
    source: str = ""
    environment: dict[str, str] = Field(default_factory=dict)
    gate: GateRef | None = Field(None, exclude_if=lambda gate: gate is None)

    def after(self, step_file: str, status: StepStatus) -> "Summary":
        if not step_file.startswith("step-"):
            return self.model_copy(update={"other_files": [*self.other_files, step_file]})
        counter = "steps_skipped" if status == "skipped" else "steps_executed"
        files = [*self.step_files, step_file]
        return self.model_copy(update={"step_files": files, counter: getattr(self, counter) + 1})


class Seal(Versioned):
    """`seal.json`: the SHA-256 of every file of a finished run, the plan's among them."""

    run_id: Identifier
    files: dict[RunPath, Digest]
