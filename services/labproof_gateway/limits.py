"""How much the gateway takes from each role."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from labproof.ports import MAX_BLOB_BYTES
from labproof.trees import MAX_TREE_BYTES
from labproof_gateway.errors import BusyError


@dataclass(frozen=True)
class Limits:
    connections: int = 900
    """Of all roles together, and under the usual limit of 1,024 open files."""
    requests_per_second: float = 200
    request_burst: int = 5000
    requests: int = 128
    streams: int = 128
    uploads: int = 8
    upload_bytes: int = MAX_BLOB_BYTES
    unpacked_bytes: int = MAX_TREE_BYTES
    body_seconds: float = 120
    stall_seconds: float = 60
    review_seconds: float = 600


class Slots:
    """Lets each role have so many of something at once, and refuses it one more."""

    def __init__(self, what: str, limit: int) -> None:
        self._what, self._limit = what, limit
        self._taken = Counter[str]()

    def count(self) -> int:
        return self._taken.total()

    @contextmanager
    def take(self, role: str) -> Iterator[None]:
        if self._taken[role] >= self._limit:
            raise BusyError(
                f"the {role} role has its limit of {self._limit} {self._what}; "
                "try again when one has ended"
            )
        self._taken[role] += 1
        try:
            yield
        finally:
            self._taken[role] -= 1
