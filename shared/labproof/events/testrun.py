"""Runs of acceptance plans, their evidence and their verdicts."""

from typing import Literal

from labproof import roles
from labproof.events.envelope import Payload
from labproof.messages import Identifier


class _RunEvent(Payload):
    domain = "wicked-testing"
    published_by = (roles.EXECUTOR,)

    run_id: Identifier


class RunRequested(_RunEvent):
    """Run a plan."""

    event_type = "wicked.testrun.requested"
    published_by = (roles.GATE,)
    handled_by = (roles.EXECUTOR, roles.REVIEWER)


class RunStep(_RunEvent):
    """A step's evidence is recorded."""

    event_type = "wicked.testrun.step"

    step: str
    status: Literal["captured", "skipped", "interrupted"]
