"""What a platform must provide for its devices to be checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from labproof.platforms import Platform
from labproof_gate.checks.expectations import Expectation


@dataclass(frozen=True)
class Query:
    """A command that only reads, and assertions on what it prints."""

    command: str
    assertions: Sequence[str]
    needs: Sequence[tuple[str, "Query"]] = ()
    """Prerequisites, each with its description. If one is not met, the check is inconclusive."""


@dataclass(frozen=True)
class Renderer:
    platform: Platform
    render: Callable[[Expectation], Query | None]
    """Gives None for what it cannot ask the device. Those fields are then not covered.

    Checks run with no operator's approval. So it raises `ValueError` for any text of the inventory
    that it cannot safely put in a command.
    """
