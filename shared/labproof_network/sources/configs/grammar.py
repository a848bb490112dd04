"""Modes and their commands. A command is a pattern and a small handler, in one mode's table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from ..drafts import Stated
from .settings import Settings

_PLACEHOLDERS = {"<word>": r"(\S+)", "<n>": r"([0-9]{1,10})", "<rest>": "(.+)", "<no>": "(no )?"}
WORDS: set[str] = set()
"""Every word in a command's pattern."""
_FIRST_WORD = re.compile(r"(?:<no>|no )?([a-z0-9-]+)(?: |$)")


class UnknownSettingError(ValueError):
    """Raised by a handler that has changed nothing yet, which saves reading the file again."""


class Cursor(NamedTuple):
    """Where a command stands. `scope` is what its section configures, such as an interface."""

    settings: Settings
    scope: Stated
    line: int

    @property
    def dialect(self) -> str:
        return self.settings.dialect.name

    def put(self, key: str, value: Any) -> None:
        self.scope.put(key, value, self.line)

    def add(self, key: str, value: Any) -> None:
        self.scope.setdefault(key, []).append(value)
        self.scope.lines[key] = self.line

    def within(self, key: str, name: Any) -> "Cursor":
        """In the entry `name` of the scope's mapping `key`, which is made if it is new."""
        return self._replace(scope=self.scope.setdefault(key, {}).setdefault(name, self.new()))

    def new(self, **values: Any) -> Stated:
        return Stated(self.line, **values)

    def doubt(self, reason: str = "") -> None:
        self.settings.doubt(self.line, reason)

    def doubt_if(self, holds: Callable[[], object], reason: str) -> None:
        """For a line whose meaning depends on others, which may come later."""
        self.settings.conditions.append((self.line, reason, holds))


class Section(NamedTuple):
    """What a command opens. The commands in it apply to each scope, as in `interface range`."""

    mode: "Mode"
    scopes: list[Stated]
    is_doubtful: bool = False
    """Whether every command in it is listed as not understood, even one that is applied."""


Handler = Callable[..., Section | None]
"""Takes the cursor and the pattern's groups. Raises ValueError if it cannot understand them."""
H = TypeVar("H", bound=Handler)


@dataclass
class Harmless:
    """The handler of a command that cannot affect traffic."""

    opens: "Mode | None"

    def __call__(self, at: Cursor) -> Section | None:
        return Section(self.opens, [Stated()]) if self.opens else None


@dataclass
class Command:
    pattern: str
    handler: Handler
    dialects: tuple[str, ...]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(re.sub(r"<\w+>", lambda found: _PLACEHOLDERS[found[0]], self.pattern))


class Mode:
    """It has the commands of `base` too.

    In a pattern, `<word>`, `<n>`, `<rest>` and `<no>` are groups.
    """

    def __init__(self, base: "Mode | None" = None) -> None:
        self._base = base
        self._by_first_word: dict[str, list[Command]] = {}

    def command(self, pattern: str, *dialects: str) -> Callable[[H], H]:
        def register(handler: H) -> H:
            WORDS.update(re.findall(r"(?<![\w<\\\[-])[a-z][a-z0-9-]+", pattern))
            first = _FIRST_WORD.match(pattern)
            command = Command(pattern, handler, dialects)
            self._by_first_word.setdefault(first[1] if first else "", []).append(command)
            return handler

        return register

    def value(self, pattern: str, key: str, read: Callable[[str], Any] = str) -> None:
        """A command that sets `key` to its one argument."""
        self.command(pattern)(lambda at, word: at.put(key, read(word)))

    def flag(self, pattern: str, key: str) -> None:
        """A command that switches `key` on, or off after `no`."""
        self.command(f"<no>{pattern}")(lambda at, no: at.put(key, not no))

    def harmless(self, *patterns: str, opens: "Mode | None" = None) -> None:
        """Commands that cannot affect traffic, whatever follows them, and their `no` forms."""
        handler: Handler = Harmless(opens)
        self.command(f"(?:no )?(?:{'|'.join(patterns)})(?: .*)?")(handler)

    def harmless_as_written(self, *patterns: str) -> None:
        """Commands that a further option, or a `no`, would make affect traffic."""
        self.command("|".join(f"(?:{pattern})" for pattern in patterns))(Harmless(None))

    def find(self, text: str, dialect: str) -> tuple[Handler, tuple[str | None, ...]] | None:
        first = text.removeprefix("no ").partition(" ")[0]
        for command in (*self._by_first_word.get(first, ()), *self._by_first_word.get("", ())):
            is_spoken = not command.dialects or dialect in command.dialects
            if is_spoken and (found := command.regex.fullmatch(text)):
                return command.handler, found.groups()
        return self._base.find(text, dialect) if self._base else None


GLOBAL = Mode()
INTERFACE = Mode()
VRF = Mode()
HARMLESS = Mode()
"""A section of which no line can affect traffic."""
UNKNOWN = Mode()
