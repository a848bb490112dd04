"""Show commands that print text, and regular expressions on it."""

import re
from dataclasses import dataclass
from typing import Self

from labproof_gate.checks.renderer import Query

NOTHING = r"\A\s*\Z"


@dataclass(frozen=True)
class Show:
    """`layout` matches what the command usually prints. On any other text, nothing is concluded."""

    command: str
    layout: str
    sample: str | None = None
    """A command with the same layout, if this one is rejected when what it names is missing."""

    def of(self, name: str, suffix: str = "") -> Self:
        return type(self)(f"{self.command} {name}{suffix}", self.layout, self.command + suffix)

    def has(self, *patterns: str) -> Query:
        return self._query(*(f'stdout MATCHES "{pattern}"' for pattern in patterns))

    def lacks(self, pattern: str) -> Query:
        """The prerequisite may have read another command, so this output must fit too."""
        understood = f'stdout MATCHES "{self.layout}"'
        return self._query(f'stdout NOT_MATCHES "{pattern}"', "exit_code EQUALS 0", understood)

    def _query(self, *assertions: str) -> Query:
        command = self.sample or self.command
        understood = Query(command, [f'stdout MATCHES "{self.layout}"'])
        return Query(self.command, assertions, [(f"{command} has its usual layout", understood)])


def word(value: object) -> str:
    """In any case, and not as a part of a longer name, number or address."""
    return rf"(?<![\w.])(?i:{re.escape(str(value))})(?![\w.]|:\w)"


def as_number(asn: int | str, own: int) -> str:
    """Plain or dotted."""
    if asn == "external":
        return rf"(?!{as_number(own, own)}(?![\d.]))[\d.]+"
    number = asn if isinstance(asn, int) else own
    return rf"(?:{number}|{number >> 16}\.{number & 0xFFFF})"
