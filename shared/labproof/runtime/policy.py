"""How patient a replica is."""

from dataclasses import dataclass

KEEP_SECONDS = 7 * 24 * 3600
"""How long uploads, dead letters and the memory of finished jobs last."""


@dataclass(frozen=True)
class Policy:
    claim_seconds: float = 15
    """A replica that is silent for this long loses its jobs to another."""
    attempts: int = 4
    backoff_seconds: float = 1
    """The pause after the first failure. It doubles after each."""
    crashes: int = 10
    """A job whose replica died under it this often is taken for the cause."""
    finish_seconds: float = 15
    """On stopping, the time that jobs get to finish. Then they are asked to hand over."""
    hand_over_seconds: float = 10

    @property
    def sweep_seconds(self) -> float:
        return min(self.claim_seconds / 8, 2)


EMBEDDED = Policy(claim_seconds=KEEP_SECONDS, attempts=1, finish_seconds=0, hand_over_seconds=1)
"""Nobody could take over, and a user is waiting to hear of the first failure."""
