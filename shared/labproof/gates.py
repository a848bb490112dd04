"""What is known of a gate, and the calls that the gate service answers."""

from typing import Literal
from urllib.parse import quote

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.events import review
from labproof.events.gate import Documents, GateId, Phase, Stop, Task
from labproof.events.origin import Origin, SearchText
from labproof.events.review import Policy
from labproof.formats.plaintext import first_few
from labproof.formats.verdict import Decision, Outcome
from labproof.formats.versioned import Versioned
from labproof.messages import Message

MAX_FIELDS = 20
_MAX_NAMED = 5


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
    origin: Origin | None = None
    requested_by: str | None = Field(None, description="The name of the token, if it has one.")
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
    revision: int = Field(0, description="How often people's decisions have had it decided anew.")


class ListedGate(Overview):
    newer: GateId | None = Field(None, description="Its pull request's newest, if that is another.")


class Caveats(Message):
    """What a reader must know beside the verdict."""

    weakened: tuple[str, ...] = Field((), description="How the change weakens its own gate.")
    more_weakened: int = Field(0, description="How many are left out of `weakened`.")
    unread: tuple[str, ...] = Field((), description="What the gate was not shown of the change.")
    more_unread: int = Field(0, description="How many are left out of `unread`.")
    policy: Policy = Field("head", description="Whose settings the gate went by.")


class GateDetail(Caveats, ListedGate):
    """`tasks` are in the order in which they run."""

    tasks: tuple[Task, ...]
    devices: tuple[Coverage, ...]
    next: int | None = Field(description="The `offset` of more tasks and devices.")


class ListGates(Message):
    after: str = Field("", max_length=256, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)
    verdict: Outcome | Literal["undecided"] | None = None
    search: SearchText = ""


class GatePage(Message):
    """Gates, the newest first. A filtered page can be short, or empty, and still have a `next`."""

    gates: tuple[ListedGate, ...]
    next: str | None
    searched: int = Field(0, description="How many gates were looked at to fill this page.")


class WhichGate(Message):
    gate_id: GateId


class ShowGate(WhichGate):
    offset: int = Field(0, ge=0)
    limit: int = Field(200, ge=1, le=200)


class TaskSummary(Task):
    problems: tuple[str, ...] = Field((), description="Unmet assertions, or findings.")
    decisions: tuple[Decision, ...] = Field((), description="People's, of those that stand.")
    evidence_dir: str | None = Field(None, description="Where `labproof gate` put its evidence.")

    def decided_by(self) -> list[str]:
        """A sentence for each thing that a person said, with the assertions that it settles."""
        said: dict[tuple[bool, str, str], list[str]] = {}
        for each in self.decisions:
            said.setdefault((each.accepted, each.by, each.note), []).append(each.assertion)
        return [
            f"{first_few(ids, _MAX_NAMED)} {'accepted' if accepted else 'rejected'} by {by}"
            + f": {note}" * bool(note)
            for (accepted, by, note), ids in said.items()
        ]


class Summary(Caveats, Versioned):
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
    twin: bool = Field(False, description="Whether the gate was asked to use a twin.")
    origin: Origin | None = None
    requested_by: str | None = None
    url: str | None = Field(None, description="Its page in the dashboard.")
    revision: int = 0

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True, indent=2).encode() + b"\n"

    @property
    def waiting(self) -> list[TaskSummary]:
        """The runs that wait for a person's decision."""
        return [task for task in self.plans if task.verdict == "PARTIAL"]

    @property
    def is_dry_run(self) -> bool:
        return self.stop is not None and self.stop.cause == "dry-run"


def comment_marker(title: str) -> str:
    """The first line of a gate's comment, by which a later push finds it."""
    return f"<!-- labproof-gate: {quote(title[:100], safe=' ', errors='replace')} -->"


LIST_GATES = Call("gates.list", ListGates, GatePage, roles.EVERYONE)
SHOW_GATE = Call("gates.show", ShowGate, GateDetail, roles.EVERYONE)
CANCEL_GATE = Call("gates.cancel", WhichGate, Overview, roles.REQUESTERS)
