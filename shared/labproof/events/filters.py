"""Which events a subscriber wants."""

import re
from dataclasses import dataclass
from typing import Self

from labproof.errors import InputError
from labproof.events.envelope import DOMAIN_PATTERN, SUBJECT_PREFIX, TYPE_PATTERN, Envelope

_FILTER = re.compile(
    rf"(?P<type>\*|wicked\.\*|{TYPE_PATTERN}(\.\*)?)(@(?P<domain>{DOMAIN_PATTERN}))?"
)


@dataclass(frozen=True)
class Filter:
    """An exact type, a trailing `.*` for one more level, or `*`; each with an optional domain."""

    event_type: str = "*"
    domain: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _FILTER.fullmatch(text)):
            raise InputError(
                f"{text!r} is not a filter; use a type such as wicked.testrun.step, "
                "wicked.testrun.* or *, each with an optional @domain"
            )
        return cls(match["type"], match["domain"])

    def __str__(self) -> str:
        return f"{self.event_type}@{self.domain}" if self.domain else self.event_type

    @property
    def subject(self) -> str:
        types = ">" if self.event_type == "*" else self.event_type
        return f"{SUBJECT_PREFIX}.{self.domain or '*'}.{types}"

    def matches(self, event: Envelope) -> bool:
        siblings = event.event_type.rpartition(".")[0] + ".*"
        wanted = self.event_type in ("*", event.event_type, siblings)
        return wanted and self.domain in (None, event.domain)
