"""What a command printed, within a limit, and how it ended."""

import io

from labproof.lab.actions import DEFAULT_OUTPUT_LIMIT
from labproof_landscape.masking import Masker


class OutputBuffer:
    """The first `limit` bytes of a stream, and a count of the rest."""

    def __init__(self, masker: Masker, limit: int) -> None:
        self._masker, self._limit = masker, limit
        self._kept = io.BytesIO()  # Unlike a bytearray, it gives bytes without a copy.
        self.size = self._lost = 0
        self.incomplete = False
        """An unknown amount of it was not seen, as when the stream was still open at the end."""
        self._had_secret = False

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._kept.write(data[: self._limit + self._masker.reach - self._kept.tell()])

    def add_masked(self, data: bytes, *, had_secret: bool) -> None:
        """Add what has been masked already."""
        self.add(data)
        self._had_secret |= had_secret

    def lose(self, count: int) -> None:
        """Count bytes that were never seen."""
        self._lost += count

    @property
    def data(self) -> bytes:
        kept = self._kept.getvalue()
        return self._masker.mask(kept, 0, self._limit, is_text=b"\0" not in kept)

    @property
    def masked(self) -> bool:
        """Whether `data` has asterisks in place of a secret."""
        return self._had_secret or not self._kept.getvalue().startswith(self.data)

    @property
    def full(self) -> bool:
        return self.size > self._limit + self._masker.reach

    @property
    def dropped(self) -> int:
        return max(0, self.size - self._limit) + self._lost


class Result:
    """Is filled as the command runs, so it holds the output so far if the command is stopped."""

    def __init__(self, masker: Masker, limit: int = DEFAULT_OUTPUT_LIMIT) -> None:
        self.out, self.err = OutputBuffer(masker, limit), OutputBuffer(masker, limit)
        self.exit_code: int | None = None
        self.left_open = False
        """All of the command's own output is here, but a job that it left may print more."""
        self.from_console = False
        """A console has one stream, so which of its text is `stdout` and `stderr` is a guess."""

    @property
    def stdout(self) -> bytes:
        return self.out.data

    @property
    def stderr(self) -> bytes:
        return self.err.data

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def truncated(self) -> bool:
        return any(stream.dropped or stream.incomplete for stream in (self.out, self.err))

    def extend(self, other: "Result") -> None:
        """Add another command's output, and take its exit code."""
        for ours, theirs in ((self.out, other.out), (self.err, other.err)):
            ours.add_masked(theirs.data, had_secret=theirs.masked)
            ours.lose(theirs.dropped)
            ours.incomplete |= theirs.incomplete
        self.left_open |= other.left_open
        self.from_console |= other.from_console
        self.exit_code = other.exit_code

    def __repr__(self) -> str:
        return f"Result({self.exit_code}, {self.stdout[:200]!r}, {self.stderr[:200]!r})"
