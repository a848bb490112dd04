"""Reviews of a change to the network inventory."""

from typing import Any

from labproof import roles
from labproof.events.envelope import Payload
from labproof.messages import Digest
from labproof.trees import Tree


class ReviewRequested(Payload):
    """Review the change from `base` to `head`."""

    event_type = "wicked.review.requested"
    published_by = (roles.GATE,)
    handled_by = (roles.REVIEWER,)

    base: Tree | None = None
    head: Tree


class ReviewCompleted(Payload):
    """What the change does, and what it newly broke."""

    event_type = "wicked.review.completed"
    published_by = (roles.REVIEWER,)

    summary: dict[str, Any]
    comment: Digest
