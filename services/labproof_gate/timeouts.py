"""How long the gate service waits, apart from a gate's own deadline."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timeouts:
    service: float
    """Seconds to wait for a service that does not answer, before taking it to be missing."""
    lease: float
    """Seconds for which the devices stay held after the gate service dies."""


ON_SERVERS = Timeouts(service=30, lease=120)
EMBEDDED = Timeouts(service=0, lease=15)
