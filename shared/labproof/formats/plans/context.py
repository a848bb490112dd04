"""What a reader is given besides a plan's text, and the bounds on what it may make of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from labproof.errors import InputError, SourceError
from labproof.formats.limits import (
    MAX_ATTACHED_BYTES,
    MAX_EXPANDED_CHARACTERS,
    MAX_PLAN_BYTES,
    check_blob_size,
)
from labproof.ids import digest_of


@dataclass
class Budget:
    """What one plan file has grown to, over all of its includes and its whole matrix."""

    characters: int = 0
    steps: int = 0
    included_bytes: int = 0
    attached: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    """The digest and content of each file to put, by its name, so that it is read once."""

    def spend_text(self, characters: int) -> str | None:
        """Gives the problem, if that is too much."""
        self.characters += characters
        if self.characters <= MAX_EXPANDED_CHARACTERS:
            return None
        return (
            "with its variables, includes and matrix, the plan grows past the limit of "
            f"{MAX_EXPANDED_CHARACTERS:,} characters"
        )


@dataclass
class Context:
    source: str
    variables: Mapping[str, str]
    read_file: Callable[[str], bytes]
    budget: Budget = field(default_factory=Budget)
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        return PurePath(self.source).stem

    def error(self, line: int | None, problem: str) -> SourceError:
        return SourceError(self.source, problem, line)

    def attach(self, name: str) -> str:
        """Take a file along with the plan, and give its digest."""
        attached = self.budget.attached
        if name not in attached:
            data = self.read_file(name)
            check_blob_size(len(data))
            attached[name] = digest_of(data), data
            if sum(len(data) for _, data in attached.values()) > MAX_ATTACHED_BYTES:
                raise InputError(
                    f"the files to put are over the limit of {MAX_ATTACHED_BYTES:,} bytes"
                )
        digest, self.files[digest] = attached[name]
        return digest

    def read_included(self, name: str) -> bytes:
        data = self.read_file(name)
        self.budget.included_bytes += len(data)
        if self.budget.included_bytes > MAX_PLAN_BYTES:
            raise InputError(
                f"the includes, each counted as often as it is used, are over the limit of "
                f"{MAX_PLAN_BYTES:,} bytes"
            )
        return data
