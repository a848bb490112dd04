"""Limits on how often something may happen."""

import time
from collections.abc import Callable

from labproof.errors import UnavailableError


class RateLimit:
    """A token bucket for each caller, which holds `burst` and refills at `per_second`."""

    def __init__(
        self, what: str, per_second: float, burst: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._what, self._per_second, self._burst, self._clock = what, per_second, burst, clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, caller: str) -> None:
        now = self._clock()
        tokens, then = self._buckets.get(caller, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._per_second)
        if tokens < 1:
            raise UnavailableError(
                f"{caller} is over the limit of {self._per_second:g} {self._what} a second; "
                "slow down and try again"
            )
        self._buckets[caller] = (tokens - 1, now)
