"""What the reviewer makes of a plan and its sealed evidence."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from labproof.formats.assertions import Operator
from labproof.formats.evidence import StepStatus
from labproof.formats.versioned import Versioned
from labproof.messages import Digest, Message

REVIEWER = "acceptance-test-reviewer"

VERDICT_FILE = "verdict.json"
DECISIONS_FILE = "decisions.json"

Outcome = Literal["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE"]
EXIT_CODES: dict[Outcome, int] = {"PASS": 0, "FAIL": 1, "PARTIAL": 3, "INCONCLUSIVE": 3}
_WORST_FIRST: tuple[Outcome, ...] = ("FAIL", "INCONCLUSIVE", "PARTIAL", "PASS")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome of a whole from those of its parts. No parts prove nothing."""
    return min(outcomes, key=_WORST_FIRST.index, default="INCONCLUSIVE")


class AssertionResult(Message):
    """One assertion on one device. PARTIAL means that it waits for a person."""

    id: str
    assertion: str
    operator: Operator
    device: str | None = None
    verdict: Outcome
    expected: str
    found: str
    excerpt: str = ""
    warning: str = Field(
        "", exclude_if=lambda text: not text, description="Why it may not check what was meant."
    )

    def __str__(self) -> str:
        where = f" on {self.device}" if self.device else ""
        return f"{self.assertion}{where}: expected {self.expected}, found {self.found}"


class StepVerdict(Message):
    step_id: str
    description: str
    status: StepStatus | None = Field(description="None if there is no sound record of it.")
    duration_ms: int = 0
    verdict: Outcome | None = Field(description="None if the plan asks nothing of it.")
    reason: str = ""
    assertions: list[AssertionResult] = Field(default_factory=list)


class Verdict(Versioned):
    """`verdict.json`. The same plan, evidence and decisions always give the same bytes."""

    run_id: str
    scenario: str
    verdict: Outcome
    reason: str
    seal: Digest | None = Field(description="The digest of the seal that was judged.")
    problems: list[str] = Field(default_factory=list, description="Evidence not as it was sealed.")
    steps: list[StepVerdict] = Field(default_factory=list)

    def results(self) -> Iterator[AssertionResult]:
        for step in self.steps:
            yield from step.assertions


class Decision(Message):
    """A person's answer to a HUMAN_REVIEW, which holds only for the evidence that they saw."""

    assertion: str = Field(max_length=200)
    accepted: bool
    by: str = Field(max_length=200)
    note: str = Field("", max_length=2_000)
    decided_at: str = Field(max_length=40)
    seal: Digest


class Decisions(Versioned):
    """`decisions.json`, oldest first. The latest decision on an assertion stands."""

    decisions: list[Decision] = Field(default_factory=list)
