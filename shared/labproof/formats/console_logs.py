"""`consoles.json`: the console logs of a run, each step's place in them, and what they lack."""

from collections.abc import Iterable

from pydantic import Field

from labproof.formats.evidence import Artifact
from labproof.formats.versioned import Versioned
from labproof.messages import Message

CONSOLES_FILE = "consoles.json"


def console_logs_among(paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if path.startswith("console-") and path.endswith(".log"))


class Gap(Message):
    offset: int
    reason: str


class ConsoleLog(Message):
    """Offsets count the file's bytes."""

    device: str
    file: Artifact
    steps: dict[str, tuple[int, int]] = Field(
        description="What was printed from the end of the step before to the end of this one."
    )
    gaps: list[Gap] = Field(description="Where an unknown amount of output may be missing.")
    masked: bool = Field(description="It has asterisks in place of a secret.")


class ConsoleLogs(Versioned):
    logs: list[ConsoleLog]
    without_console: list[str] = Field(description="The run's other devices.")
