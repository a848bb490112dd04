"""What the executor (`runs.*`) and the reviewer (`verdicts.*`) can be asked."""

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.events.testrun import RunRequested
from labproof.formats.evidence import StepRecord, StepStatus
from labproof.formats.verdict import Decision, Outcome, StepVerdict
from labproof.messages import Digest, Identifier, Message, Nothing
from labproof.runs.records import RunInfo


class ListRuns(Message):
    cursor: str = Field("", max_length=256, description="The last page's `next`.")
    limit: int = Field(50, ge=1, le=500)
    verdict: Outcome | None = None
    scenario: str | None = Field(None, description="The plan's whole name.")
    text: str = Field("", description="Words in the plan's name or file.")
    device: str = Field("", description="A part of a device's name.")
    gate_id: Identifier | None = None


class RunPage(Message):
    """Newest first. A filtered page can be short, or empty, and still have a `next`."""

    runs: list[RunInfo]
    next: str | None
    total: int = Field(description="Of all stored runs, whatever the filter.")


class ShowRun(Message):
    run_id: Identifier
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=0, le=500)


class StepDetail(Message):
    """A planned step, with as much as is known of it and fits in an answer."""

    step: str
    description: str
    action: str
    status: StepStatus | None = Field(None, description="None until it is recorded.")
    file: str
    sha256: Digest | None = Field(None, description="The blob with its whole record.")
    record: StepRecord | None = None
    verdict: StepVerdict | None = None


class RunDetail(Message):
    run: RunInfo
    steps: list[StepDetail]
    next: int | None = Field(description="The offset of the next page of steps.")


class ShowHistory(Message):
    scenario: str = Field(max_length=200, description="The plan's whole name.")
    device: str = Field("", max_length=200, description="A part of a device's name.")
    cursor: str = Field("", max_length=256)
    limit: int = Field(30, ge=1, le=50)


class StepHistory(Message):
    step: str
    title: str
    verdicts: list[Outcome | None] = Field(description="One for each run, None if it gave none.")
    flips: int = Field(description="How often it went from passing to not passing, or back.")


class History(Message):
    """The newest run is first, and so are the steps that flipped most or did not pass."""

    runs: list[RunInfo]
    steps: list[StepHistory]
    steps_left_out: int
    next: str | None


class Cancel(Message):
    """Stop the step in flight, skip the rest and run the cleanup."""

    run_id: Identifier
    queued: bool = Field(False, description="No executor need have accepted the run yet.")
    key: str | None = Field(None, max_length=128, description="Fits the request's `cancel_lock`.")


class Cancelled(Message):
    already_over: bool


class Prune(Message):
    """Forget runs that are over, oldest first, a page at a time."""

    before: str = Field(max_length=256, description="A timestamp, or a run's position.")
    keep_failed: bool = False
    dry_run: bool = False
    cursor: str = Field("", max_length=256)


class Pruned(Message):
    run_ids: list[str]
    next: str | None
    held: int = Field(0, description="How many stay because a gate still needs them.")


class PlanDigest(Message):
    plan: Digest


class Allow(PlanDigest):
    run_id: Identifier


class Approval(PlanDigest):
    scenario: str
    approved_at: str
    approved_by: str | None = Field(None, description="A token's name, or else a role.")


class ListApprovals(Message):
    cursor: str = Field("", max_length=64)


class ApprovalPage(Message):
    approvals: list[Approval]
    next: str | None


class Refusal(PlanDigest):
    """A run or a gate asked for a plan that is not approved."""

    scenario: str
    source: str
    refused_at: str
    requested_by: str | None = None
    gate_id: str | None = None


class ListRefusals(Message):
    plan: Digest | None = None
    gate_id: Identifier | None = None
    limit: int = Field(200, ge=0, le=500)


class RefusalPage(Message):
    """The latest refusal of each plan that is still not approved, newest first."""

    refusals: list[Refusal]
    total: int


class Settle(Message):
    run_id: Identifier
    decisions: list[Decision] = Field(min_length=1)


class Settled(Message):
    decisions: list[Decision] = Field([], description="Those of the question, as recorded.")


LIST = Call("runs.list", ListRuns, RunPage, roles.EVERYONE)
SEARCH = Call("runs.search", ListRuns, RunPage, roles.EVERYONE)
"""As `LIST`, but it reads further back to fill its page, and so takes longer."""
SHOW = Call("runs.show", ShowRun, RunDetail, roles.EVERYONE)
HISTORY = Call("runs.history", ShowHistory, History, roles.EVERYONE)
CHECK = Call("runs.check", RunRequested, Nothing, roles.REQUESTERS)
"""Raises what the request would be rejected with, and runs nothing."""
CANCEL = Call("runs.cancel", Cancel, Cancelled, roles.OPERATORS | {roles.GATE, roles.PIPELINE})
PRUNE = Call("runs.prune", Prune, Pruned, roles.OPERATORS)
ALLOW = Call("runs.allow", Allow, Nothing, roles.OPERATORS | {roles.GATE})
APPROVE = Call("runs.approve", PlanDigest, Approval, roles.OPERATORS)
REVOKE = Call("runs.revoke", PlanDigest, Nothing, roles.OPERATORS)
APPROVALS = Call("runs.approvals", ListApprovals, ApprovalPage, roles.EVERYONE)
SETTLE = Call("verdicts.settle", Settle, Settled, roles.OPERATORS)
REFUSALS = Call("runs.refusals", ListRefusals, RefusalPage, roles.EVERYONE)
