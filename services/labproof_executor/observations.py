"""Where an action is carried out, and what is seen of it there."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from labproof.formats.actions import Action
from labproof.formats.evidence import Attempt

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
"""How much is kept of one stream, file or response."""


class Output(NamedTuple):
    data: bytes = b""
    truncated: bool = False
    masked: bool = False


@dataclass(slots=True)
class Observation:
    """Raw evidence. `output` is a command's stdout, a file's content or a response's body."""

    output: Output | None = None
    stderr: Output = field(default_factory=Output)
    exit_code: int | None = None
    parsed: Output | None = None
    parse_problem: str | None = None
    exists: bool | None = None
    status_code: int | None = None
    headers: dict[str, str] | None = None
    headers_masked: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    left_open: bool = False
    from_console: bool = False
    timed_out: bool = False
    interrupted: bool = False
    """It may have begun, and how it ended is not known."""
    error: str | None = None
    skipped: str | None = None
    stopped: str | None = None
    """The stop pattern that it met."""


class ActionTarget(Protocol):
    """A device, or the executor's own host. Trouble there is observed, never raised."""

    async def perform(self, action: Action, timeout: float, key: str) -> Observation:
        """Cancelling this stops the action. `key` is unique to it within the run."""


def timed_out(timeout: float) -> str:
    return f"timed out after {timeout:g}s"


def no_such_file(path: str) -> Observation:
    return Observation(exists=False, error=f"{path} does not exist")
