"""What every importer gives: documents whose values remember the lines that stated them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from labproof.errors import SourceError
from labproof_network.inventory.places import SourceLines
from labproof_network.inventory.schema.formats import LABPROOF
from labproof_network.inventory.schema.reading import KeyPath


class LineIn(int):
    """A line of another file than the draft's own, such as a host's iptables rules."""

    file: str

    def __new__(cls, file: str, line: int) -> Self:
        self = super().__new__(cls, line)
        self.file = file
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Stated(dict[str, Any]):
    """A mapping that starts on `line`. `lines` has those of the keys that were stated elsewhere."""

    def __init__(self, line: int | None = None, /, **values: Any) -> None:
        super().__init__((key, value) for key, value in values.items() if value is not None)
        self.line = line
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: Any, line: int | None) -> None:
        """None takes the key out."""
        if value is None:
            self.pop(key, None)
            return
        self[key] = value
        if line:
            self.lines[key] = line

    def line_of(self, key: str) -> int | None:
        return self.lines.get(key, self.line)

    def take(self, other: "Stated", *keys: str) -> Self:
        """Copy those of `keys` that `other` has, or else all of its keys, with their lines."""
        for key in keys or other:
            if key in other:
                self.put(key, other[key], other.line_of(key))
        return self


class Text(str):
    """A string and its line. `secret` is what was cut out of it, and is never written anywhere."""

    line: int | None
    secret: str

    def __new__(cls, text: str, line: int | None = None, secret: str = "") -> Self:
        self = super().__new__(cls, text)
        self.line, self.secret = line, secret
        return self


class Draft(NamedTuple):
    """One document, in plain or `Stated` values. `file` is its source, from the root."""

    file: str
    kind: str
    metadata: dict[str, Any]
    spec: dict[str, Any]
    line: int | None = None

    @property
    def name(self) -> str:
        return str(self.metadata["name"])

    @property
    def not_understood(self) -> list[str]:
        return list(self.spec.get("configuration", {}).get("not_understood", ()))

    def list_line(self, entry: Text) -> None:
        """Among those of its configuration that were not understood."""
        self.spec["configuration"]["not_understood"].append(entry)

    def document(self) -> dict[str, Any]:
        envelope = {"apiVersion": LABPROOF, "kind": self.kind}
        return envelope | {"metadata": bare(self.metadata), "spec": bare(self.spec)}

    def lines(self) -> SourceLines:
        found = [((), self.line or 1), *lines_in(self.spec, ("spec",))]
        return {path: (self.file_of(line), int(line)) for path, line in found}

    def file_of(self, line: int) -> str:
        return line.file if isinstance(line, LineIn) else self.file


class Assumption(NamedTuple):
    """The importer set `key` in each of `holders`, because the network is taken to work."""

    holders: list[Stated]
    key: str


@dataclass
class Imported:
    drafts: list[Draft] = field(default_factory=list)
    problems: list[SourceError] = field(default_factory=list)
    """Files that cannot be read. Each is a load error, and stops an import."""
    left_out: list[str] = field(default_factory=list)
    """What was not understood and belongs to no device."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as what was inferred."""
    passed_over: set[str] = field(default_factory=set)
    """Files that were taken to be no part of the network."""
    assumptions: dict[str, Assumption] = field(default_factory=dict)
    """By the state that calls for each. One that only a change's head needs is a mistake."""


def bare(value: Any) -> Any:
    """The value in built-in types, as the schema's readers take it."""
    if isinstance(value, dict):
        return {key: bare(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(bare, value))
    return str(value) if isinstance(value, str) else value


def lines_in(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, int]]:
    """A later line for a path is the more exact one."""
    if isinstance(value, Stated | Text) and value.line:
        yield path, value.line
    if isinstance(value, Stated):
        yield from (((*path, key), line) for key, line in value.lines.items() if key in value)
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from lines_in(entry, (*path, key))
    elif isinstance(value, list | tuple):
        for index, entry in enumerate(value):
            yield from lines_in(entry, (*path, index))


def as_name(text: str, fallback: str = "unnamed") -> str:
    """The nearest that an element or a VRF may be called."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    name = re.sub(r"[^A-Za-z0-9]{2,}|[^A-Za-z0-9._-]", "-", text[:200]).strip("-._")
    return name or fallback


def cable(file: str, line: int | None, a: str, b: str, **metadata: Any) -> Draft:
    """A cable between two `device:interface`, named after its ends so that its name is stable."""
    ends = sorted((a, b))
    name = "_".join(as_name(end[:120]) for end in ends)
    spec = {"endpoints": ends, "medium": "copper"}
    return Draft(file, "cable", {"name": name, **metadata}, spec, line)
