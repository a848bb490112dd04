"""What the store keeps of a run. The executor writes it; the reviewer adds the verdict."""

from typing import Literal, NamedTuple

from pydantic import Field

from labproof.errors import NotFoundError
from labproof.formats.evidence import RunPath, StepStatus
from labproof.formats.verdict import Outcome
from labproof.messages import Digest, GateRef, Message
from labproof.ports import Expect, Put, Store
from labproof.tables import Table


class RunInfo(Message):
    """A run at a glance. Each digest names a blob."""

    run_id: str
    scenario: str
    source: str
    correlation_id: str | None
    gate: GateRef | None = None
    plan: Digest
    evidence_path: str
    devices: list[str] = Field(description="Those it acts on; skipped ones are left out.")
    state: Literal["running", "stalled", "sealed", "judged"] = Field(
        "running", description="A stalled run's executor is gone, and none has taken it over."
    )
    started_at: str
    finished_at: str | None = None
    requested_by: str | None = Field(None, description="The token that asked for it or its gate.")
    cancelled: bool = False
    cancelled_by: str | None = Field(None, description="A token's name, or else a role.")
    steps: int
    steps_done: int = 0
    current_step: str | None = Field(None, description="Stored before the step begins.")
    seal: Digest | None = None
    verdict: Outcome | None = None
    reason: str = ""
    document: Digest | None = Field(None, description="verdict.json")
    decisions: Digest | None = Field(None, description="decisions.json")

    @property
    def position(self) -> str:
        """Its key, by which runs sort as they started."""
        return f"{self.started_at}/{self.run_id}"

    @property
    def status(self) -> str:
        """One word for people. To programs, a run that has no devices yet is `running` too."""
        if self.state == "running" and self.cancelled_by:
            return "stopping"
        if self.state == "running" and self.devices and not (self.steps_done or self.current_step):
            return "waiting"
        return self.verdict or self.state

    def put(self) -> Put:
        blobs = (self.plan, self.seal, self.document, self.decisions)
        return RUNS.put(self.position, self, [digest for digest in blobs if digest])


class RunKey(Message):
    position: str
    job: str
    owner: str | None = None
    """The token that asked for the run itself, and so may cancel it. A gate's runs have none."""


class StepEntry(Message):
    """A recorded step. It keeps the step's file and artifacts in the store."""

    step: str
    status: StepStatus
    file: RunPath
    sha256: Digest


RUNS = Table("runs", RunInfo)
RUN_KEYS = Table("runs.keys", RunKey)
STEPS = Table("runs.steps", StepEntry)


def step_key(run_id: str, index: int) -> str:
    return f"{run_id}/{index:05d}"


class Found(NamedTuple):
    run: RunInfo
    unchanged: Expect


async def find_run(store: Store, run_id: str) -> Found:
    if key := await RUN_KEYS.get(store, run_id):
        run, unchanged = await RUNS.watch(store, key.position)
        if run:
            return Found(run, unchanged)
    raise NotFoundError(f"no run has the id {run_id!r}; see labproof runs list")
