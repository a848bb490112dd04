"""Rules, the problems that they find, and the findings that those become once graded."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from labproof_network.inventory import Element, LoadError, Place

from .paths import PathChange

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
LOAD = "load"
RULES_PAGE = "docs/validation-rules.md"

_SEVERITY_BY_LETTER: dict[str, Severity] = {"E": "error", "W": "warning", "I": "info"}


class ExampleFlow(NamedTuple):
    """One flow of a finding with its way before and after, and everybody on either end."""

    flow: str
    before: str
    after: str
    senders: tuple[str, ...]
    receivers: tuple[str, ...]


class Problem(NamedTuple):
    """What a rule finds, at `path` in the document of `element`.

    `subject` tells it from the rule's other problems with the same elements, and so holds no
    count and no line. An annotation on `element` or on any of `others` silences it.
    One that `is_minor` is a warning, though its rule's findings are otherwise errors.
    One that `is_beyond_inventory` is about something that the inventory lacks, and so a twin too.
    `trace` works out its path before and after, which only the dashboard asks for.
    """

    element: Element
    path: tuple[str | int, ...]
    message: str
    subject: str = ""
    others: Sequence[Element] = ()
    is_minor: bool = False
    cut_off: Sequence[Element] = ()
    example: ExampleFlow | None = None
    trace: Callable[[], PathChange | None] | None = None
    is_beyond_inventory: bool = False


Check = Callable[..., Iterable[Problem]]
# When a rejected document could be the cause of a rule's findings: never, when it names one of
# their elements, or always.
Echo = Literal["never", "when-named", "always"]


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    aliases: tuple[str, ...]
    severity: Severity
    title: str
    check: Check
    echo: Echo = "never"

    @property
    def summary(self) -> str:
        return self._paragraphs[0]

    @property
    def explanation(self) -> str:
        return "\n\n".join(self._paragraphs[1:])

    @property
    def help_url(self) -> str:
        return f"{RULES_PAGE}#{self.id.lower()}"

    @property
    def _paragraphs(self) -> list[str]:
        return [" ".join(p.split()) for p in re.split(r"\n\s*\n", self.check.__doc__ or self.title)]


def rule(
    id: str, *aliases: str, title: str, severity: Severity | None = None, echo: Echo = "never"
) -> Callable[[Check], Rule]:
    """Make a rule of a function. Its docstring is the rule's summary and write-up."""
    grade = severity or _SEVERITY_BY_LETTER[id[0]]
    return lambda check: Rule(id, aliases, grade, title, check, echo)


class Finding(NamedTuple):
    """`elements` starts with the element that the finding is about; a load error has none."""

    rule: str
    alias: str | None
    severity: Severity
    message: str
    place: Place
    elements: tuple[str, ...] = ()
    subject: str = ""
    kind: str | None = None
    namespace: str | None = None
    path: tuple[str | int, ...] = ()
    cut_off: tuple[str, ...] = ()
    example: ExampleFlow | None = None
    is_beyond_inventory: bool = False

    @property
    def element(self) -> str | None:
        return self.elements[0] if self.elements else None

    @property
    def pointer(self) -> str | None:
        """`path`, which leads into the merged and expanded document, as in RFC 6901."""
        steps = (str(step).replace("~", "~0").replace("/", "~1") for step in self.path)
        return "".join(f"/{step}" for step in steps) or None

    @property
    def is_load_error(self) -> bool:
        return self.rule == LOAD

    @property
    def identity(self) -> tuple[Any, ...]:
        """What stays the same while the problem does, whatever moves around it."""
        return self.rule, self.elements, self.subject

    @property
    def fingerprint(self) -> str:
        parts = (self.rule, self.element or self.place.file, self.subject)
        return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def load_finding(error: LoadError) -> Finding:
    message, place = error.message, error.place
    subject = re.sub(r"\[\d+\]|line \d+", "", message)
    return Finding(LOAD, error.alias, "error", message, place, subject=subject, path=place.path)
