"""Fuzzing campaigns against Raft libraries."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from labproof import roles
from labproof.events.envelope import Payload
from labproof.messages import Digest, Identifier, Message

MAX_NODES = 9
MAX_KNOWN = 100
DEFAULT_SECONDS = 60.0
CHECKOUT_MARK = ".checkout-"
"""Follows a target's name where a gate runs it on a checkout."""

Option = bool | int | str
Generator = Literal["phases", "steps"]
Guide = Literal["near-miss", "state", "trace", "none"]
Ingredient = Literal[
    "drop",
    "duplicate",
    "reorder",
    "crash",
    "snapshot",
    "membership",
    "learners",
    "joint",
    "transfer",
    "read",
    "disk",
]
"""A fault or a feature that a schedule may use."""
Ending = Literal["completed", "cancelled", "failed"]


class KnownFinding(Message):
    """A bug that is known. A violation is taken for it only if all of this fits."""

    finding: Identifier
    trigger: str | None = Field(
        None, max_length=100, description="The kind of message or operation that shows it."
    )
    needs: tuple[Ingredient, ...] = ()
    options: dict[str, Option] = Field({}, max_length=100)
    min_nodes: int = Field(1, ge=1, le=MAX_NODES, description="The smallest cluster that has it.")
    note: str = Field("", max_length=500)


class Settings(Message):
    """What a campaign fuzzes, how, and for how long. It ends at the first limit that it meets."""

    target: str = Field(description="The name of a target that is installed on the fuzzer.")
    nodes: int = Field(3, ge=1, le=MAX_NODES)
    episodes: int | None = Field(None, ge=1)
    seconds: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="60 if neither limit is given."
    )
    seed: int = Field(0, ge=0, lt=2**53)
    generator: Generator = "phases"
    guide: Guide = "none"
    workers: int | None = Field(None, ge=1, description="At most so many, over all replicas.")
    fail_fast: bool = Field(False, description="End at the first finding.")
    timeout: float = Field(5, gt=0, le=300, description="Seconds before an episode is a hang.")
    without: tuple[Ingredient, ...] = Field((), description="Faults and features to leave out.")
    options: dict[str, Option] = Field(
        {}, max_length=100, description="Options of the target to hold at one value."
    )
    known: tuple[KnownFinding, ...] = Field((), max_length=MAX_KNOWN)

    @field_validator("target")
    @classmethod
    def _is_a_name(cls, target: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", target):
            raise ValueError("a request names an installed target, never a program")
        return target

    @model_validator(mode="before")
    @classmethod
    def _names_no_checkout(cls, data: Any) -> Any:
        """Other unknown keys are ignored. This one would pass code that was never run."""
        if isinstance(data, dict) and data.get("source") and "source" not in cls.model_fields:
            raise ValueError("a request cannot name a checkout; fuzz it locally, with --source")
        return data

    @model_validator(mode="before")
    @classmethod
    def _is_bounded(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("episodes") is None and data.get("seconds") is None:
            return data | {"seconds": DEFAULT_SECONDS}
        return data


class Progress(Message):
    """A campaign's totals, and one point of its coverage curve."""

    episodes: int = 0
    states: int = Field(0, description="Distinct abstract states, or trace shapes, reached.")
    seconds: float = 0
    findings: int = 0
    unconfirmed: int = Field(0, description="Alarms that did not come back when replayed.")
    known: int = Field(0, description="Episodes that showed a known finding.")


class Finding(Message):
    """One cause of violations, replayed and shrunk. The digests name blobs."""

    id: Identifier
    invariant: str
    summary: str
    follows: str | None = Field(None, description="The finding that its trace shows first.")
    episode: int = Field(description="How many episodes had run when it first showed.")
    count: int = Field(1, description="How many episodes showed it.")
    operations: int
    shrunk: bool = Field(True, description="False if the shrinking was cut short.")
    signature: KnownFinding | None = Field(None, description="The entry that makes it known.")
    trace: Digest = Field(description="JSON, for `labproof fuzz replay`.")
    account: Digest = Field(description="Markdown.")
    diagram: Digest = Field(description="SVG.")


class FuzzRequested(Settings, Payload):
    """Run a campaign. The id and settings of one that was stopped resume it."""

    event_type = "wicked.fuzz.requested"
    published_by = (roles.GATE,)
    handled_by = (roles.FUZZER,)

    campaign_id: Identifier | None = None


class _CampaignEvent(Payload):
    published_by = (roles.FUZZER,)

    campaign_id: Identifier
    target: str


class FuzzProgressed(Progress, _CampaignEvent):
    """A campaign's totals so far: when it is accepted, then at most once a second."""

    event_type = "wicked.fuzz.progressed"

    shrinking: list[str] = Field([], description="The findings that are about to be reported.")


class FuzzViolated(Finding, _CampaignEvent):
    """A campaign has a new finding."""

    event_type = "wicked.fuzz.violated"


class FuzzFinished(Progress, _CampaignEvent):
    """A campaign has ended. It passed if it is `completed` and has no `violations`."""

    event_type = "wicked.fuzz.finished"

    status: Ending
    reason: str | None = Field(None, description="Why it failed.")
    violations: list[Finding] = Field([])
