"""What is known of a gate, and the calls that the gate service answers."""

from typing import Literal
from urllib.parse import quote

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.events import review
from labproof.events.gate import Documents, GateId, Phase, Stop, Task
from labproof.events.review import Policy
from labproof.formats.verdict import Outcome
from labproof.formats.versioned import Versioned
from labproof.messages import Message

MAX_FIELDS = 20


class Coverage(Message):
    """What speaks for one device that the change edits or affects."""

    device: str = Field(description="Its qualified name.")
    action: str = Field(description="create, update, rename, delete or affected.")
    status: Literal["covered", "untested", "uncovered", "affected"] = Field(
        description="An affected one needs no cover."
    )
    detail: str = Field("", description="What covers it, or why nothing does.")
    when_only: bool = Field(
        False, description="Its cover rests on the `when` of a plan that tests nothing on it."
    )
    fields: tuple[str, ...] = Field(
        (), description="The first of the changed fields that are uncovered, or rest on a `when`."
    )


class Overview(Message):
    gate_id: GateId
    title: str
    change: str | None = None
    correlation_id: str | None = None
    requested_at: int = Field(description="Epoch milliseconds, as are the other times.")
    deadline: int = Field(description="When it stops waiting for what it waits for now.")
    decided_at: int | None = None
    phase: Phase = "reviewing"
    note: str = Field("", description="Such as whom it waits for.")
    stop: Stop | None = None
    verdict: Outcome | None = None
    reason: str = ""
    review_id: str | None = None
    documents: Documents | None = None


class GateDetail(Overview):
    """`tasks` are in the order in which they run."""

    tasks: tuple[Task, ...]
    devices: tuple[Coverage, ...]
    next: int | None = Field(description="The `offset` of more tasks and devices.")


class ListGates(Message):
    after: str = Field("", max_length=256, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class GatePage(Message):
    """Gates, the newest first."""

    gates: tuple[Overview, ...]
    next: str | None


class WhichGate(Message):
    gate_id: GateId


class ShowGate(WhichGate):
    offset: int = Field(0, ge=0)
    limit: int = Field(200, ge=1, le=200)


class TaskSummary(Task):
    problems: tuple[str, ...] = Field((), description="Unmet assertions, or findings.")
    evidence_dir: str | None = Field(None, description="Where `labproof gate` put its evidence.")


class Summary(Versioned):
    """A gate's JSON summary, which `labproof gate --json` prints."""

    gate_id: GateId
    verdict: Outcome
    reason: str
    stop: Stop | None
    applied: bool = Field(description="False if the lab was tested as it stood, or not at all.")
    review_id: str | None
    review: review.Summary | None
    plans: tuple[TaskSummary, ...] = Field(description="With all else that runs on a lab.")
    campaigns: tuple[TaskSummary, ...]
    devices: tuple[Coverage, ...]
    uncovered: tuple[str, ...]
    remarks: tuple[str, ...] = Field(description="What the verdict does not say of the lab.")
    policy: Policy = Field("head", description="Whose settings the gate went by.")
    weakened: tuple[str, ...] = Field((), description="How the change weakens its own gate.")
    twin: bool = Field(False, description="Whether the gate was asked to use a twin.")

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True, indent=2).encode() + b"\n"

    @property
    def is_dry_run(self) -> bool:
        return self.stop is not None and self.stop.cause == "dry-run"


def comment_marker(title: str) -> str:
    """The first line of a gate's comment, by which a later push finds it."""
    return f"<!-- labproof-gate: {quote(title[:100], safe=' ', errors='replace')} -->"


LIST_GATES = Call("gates.list", ListGates, GatePage, roles.EVERYONE)
SHOW_GATE = Call("gates.show", ShowGate, GateDetail, roles.EVERYONE)
CANCEL_GATE = Call("gates.cancel", WhichGate, Overview, roles.REQUESTERS)
