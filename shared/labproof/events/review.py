"""Reviews of a change to the network inventory."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from labproof import roles
from labproof.calls import Call
from labproof.events.envelope import Payload
from labproof.events.origin import Origin, SearchText
from labproof.messages import Digest, Identifier, Message
from labproof.trees import Tree

_Text = Annotated[str, StringConstraints(max_length=2048)]
SideKind = Literal["tree", "folder", "git"]
Policy = Literal["head", "base"]
Verdict = Literal["passed", "warned", "failed", "broken"]
MAX_REMARKS = 100


class Diagram(Message):
    """A rendering made elsewhere. One with a URL is embedded; the others are only named."""

    label: _Text
    url: _Text | None = None


class ReviewOptions(Message):
    """How to judge a change and how to write it up: the flags of `labproof review`."""

    strict: bool = False
    disable: tuple[_Text, ...] = Field((), max_length=256)
    renames: bool = True
    impact: bool = True
    policy: Policy = Field("head", description="With base, the head cannot grade a rule lower.")
    title: _Text | None = None
    max_changes: int = Field(40, ge=1)
    max_findings: int = Field(25, ge=1)
    base_name: _Text = "base"
    base_kind: SideKind = "folder"
    head_name: _Text = "head"
    head_kind: SideKind = "folder"
    behind: int = Field(0, ge=0, description="How many commits of the base the head lacks.")
    path_prefix: _Text = Field("", description="The inventory's folder in its repository.")
    repository_url: _Text | None = None
    head_sha: _Text | None = None
    rules_url: _Text | None = Field(None, description="Where validation-rules.md can be read.")
    artifact_url: _Text | None = None
    artifact_name: _Text | None = None
    diagrams: tuple[Diagram, ...] = Field((), max_length=16)


class ReviewRequested(Payload):
    """Review the change from `base` to `head`. With no base, the whole head is new."""

    event_type = "wicked.review.requested"
    published_by = (roles.GATE,)
    handled_by = (roles.REVIEWER,)

    base: Tree | None = None
    head: Tree
    options: ReviewOptions = Field(default_factory=ReviewOptions)
    origin: Origin | None = None
    for_gate: Identifier | None = Field(None, description="The id of the gate that asks.")


class Tool(Message):
    name: str
    version: str


class NewFindings(Message):
    error: int
    warning: int
    info: int
    total: int


class Summary(Message):
    """The document that `labproof review --summary-out` writes."""

    schema_version: Literal[1] = Field(alias="schemaVersion")
    tool: Tool
    verdict: Verdict
    broken: bool
    changed: bool
    changes: int
    new: NewFindings
    fixed: int
    carried: int
    base_absent: bool = Field(alias="baseAbsent")


class ReviewCompleted(Payload):
    """What the change does, and what it newly broke. Each document is a blob's digest."""

    event_type = "wicked.review.completed"
    published_by = (roles.REVIEWER,)

    review_id: Identifier
    title: str
    summary: Summary
    weakened: tuple[str, ...] = Field((), description="How the change grades rules more leniently.")
    more_weakened: int = Field(0, description="How many more ways `weakened` has no room for.")
    comment: Digest = Field(description="Markdown.")
    sarif: Digest = Field(description="Every finding of the head.")
    new_findings: Digest = Field(description="SARIF too, of only those that the change brought.")
    plan: Digest | None = Field(description="The changeset as JSON; none for a broken head.")
    drawing: Digest | None = Field(description="SVG; none when there is nothing to draw.")
    devices: Digest = Field(description="A `Devices` document.")


class Interface(Message):
    name: str
    type: str
    enabled: bool
    mac: str | None = None
    mtu: int | None = None
    addresses: tuple[str, ...] = Field((), description="Such as 192.0.2.10/24, of both families.")
    gateways: tuple[str, ...] = Field((), description="At most one for each family.")
    vlan_id: int | None = Field(None, description="The tag of an interface of type vlan.")
    parent: str | None = None
    netns: str | None = None
    vrf: str | None = None


class Device(Message):
    """A device that the change edits, or leaves as it is but `affected`: recabled, cut off or
    named by a new finding."""

    name: str
    qualified_name: str
    address: str = Field(description="As in a plan: device.FOLDER/NAME.")
    kind: str
    labels: dict[str, str]
    action: Literal["create", "update", "rename", "delete", "affected"]
    previous_name: str | None = Field(None, description="Its qualified name before a rename.")
    cut_off: bool = False
    interfaces: tuple[Interface, ...] = Field((), description="As the head declares them.")
    previous_interfaces: tuple[Interface, ...] = Field(
        (), description="As the base declares them, for an update or a rename."
    )


class Devices(Message):
    """The devices that a change touches. There are none when the head does not load."""

    version: Literal[1] = 1
    devices: tuple[Device, ...]


class StoredReview(Message):
    """A review as the reviewer keeps it."""

    completed_at: int = Field(description="Epoch milliseconds.")
    correlation_id: str | None
    review: ReviewCompleted
    origin: Origin | None = None
    gate_id: Identifier | None = None
    details: Digest | None = Field(None, description="For the dashboard; its form is not public.")


class ListReviews(Message):
    after: str = Field("", description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)
    search: SearchText = ""
    verdict: Verdict | None = None


class ReviewPage(Message):
    """Reviews, the newest first."""

    reviews: tuple[StoredReview, ...]
    next: str | None
    unsearched: int = Field(0, description="Reviews of an earlier release, not indexed yet.")


class ShowReview(Message):
    review_id: Identifier


class ReviewDetails(Message):
    digest: Digest


LIST_REVIEWS = Call("reviews.list", ListReviews, ReviewPage, roles.EVERYONE)
SHOW_REVIEW = Call("reviews.show", ShowReview, StoredReview, roles.EVERYONE)
REVIEW_DETAILS = Call("reviews.details", ShowReview, ReviewDetails, roles.EVERYONE)
