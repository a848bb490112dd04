"""The answer to a request that will not be carried out."""

from labproof import roles
from labproof.events.envelope import Payload


class RequestRejected(Payload):
    """A service could not use a request, or gave up on it after its retries."""

    event_type = "wicked.request.rejected"
    published_by = roles.SERVICES

    reason: str
    service: str
    request_type: str
    dead_letter: int | None = None
