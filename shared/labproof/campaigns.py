"""The calls that the fuzzer answers."""

from typing import Literal

from pydantic import Field

from labproof import roles
from labproof.calls import Call
from labproof.events.fuzz import Ending, Finding, Progress, Settings
from labproof.messages import Identifier, Message


class Campaign(Message):
    campaign_id: Identifier
    settings: Settings
    library: str = Field(description="What the target says it runs, with the version.")
    status: Literal["running"] | Ending = "running"
    reason: str | None = None
    correlation_id: str | None = None
    requested_at: int = Field(description="Epoch milliseconds.")
    requested_by: str | None = Field(
        None, description="The token that last started it or its gate."
    )
    cancelled_by: str | None = Field(None, description="A token's name, or else a role.")
    progress: Progress = Progress()
    replicas: list[str] = Field([], description="The replicas that have run episodes of it.")
    shrinking: list[str] = Field([], description="The findings that are about to be reported.")


class ListQuestion(Message):
    after: str = Field("", max_length=256, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class CampaignPage(Message):
    campaigns: list[Campaign]
    next: str | None = None


class CampaignQuestion(Message):
    campaign_id: Identifier


class CampaignDetail(Campaign):
    curve: list[Progress] = Field(description="At most 200 points, from the start until now.")
    findings: list[Finding]


class FindingQuestion(CampaignQuestion):
    finding_id: Identifier


class FindingDetail(Message):
    finding: Finding
    account: str = Field(description="Markdown, which also reads well as plain text.")
    diagram: str = Field(description="An SVG document with no scripts or links.")


LIST = Call("fuzz.list", ListQuestion, CampaignPage, roles.EVERYONE)
SHOW = Call("fuzz.show", CampaignQuestion, CampaignDetail, roles.EVERYONE)
FINDING = Call("fuzz.finding", FindingQuestion, FindingDetail, roles.EVERYONE)
CANCEL = Call("fuzz.cancel", CampaignQuestion, Campaign, roles.REQUESTERS)
