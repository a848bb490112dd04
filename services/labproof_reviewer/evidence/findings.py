"""What an operator finds, and how that is put into words."""

import json
from typing import NamedTuple

from labproof.formats.assertions import PATTERN_OPERATORS, Assertion
from labproof.formats.verdict import Outcome

_QUOTED = 120
_EXCERPT = 300
_CONTEXT = 80

_EXPECTED = {
    "CONTAINS": "text that contains {}",
    "NOT_CONTAINS": "text without {}",
    "MATCHES": "a match for {}",
    "NOT_MATCHES": "no match for {}",
    "LT": "a number below {}",
    "LTE": "a number of at most {}",
    "GT": "a number above {}",
    "GTE": "a number of at least {}",
    "EQUALS": "{}",
    "EXISTS": "it to exist",
    "NOT_EMPTY": "something",
    "COUNT_GTE": "a count of at least {}",
    "HUMAN_REVIEW": "a person to accept it",
}


class Finding(NamedTuple):
    verdict: Outcome
    found: str
    excerpt: str = ""


def holds(condition: bool, found: str, excerpt: str = "") -> Finding:
    return Finding("PASS" if condition else "FAIL", found, excerpt)


def unknown(why: str, excerpt: str = "") -> Finding:
    return Finding("INCONCLUSIVE", why, excerpt)


def expectation(assertion: Assertion) -> str:
    value = assertion.value
    if assertion.operator in PATTERN_OPERATORS:
        value = f"/{value}/"
    elif assertion.quoted or "CONTAINS" in assertion.operator:
        value = quote(value)
    return _EXPECTED[assertion.operator].format(value)


def quote(value: object) -> str:
    if isinstance(value, str):
        value = value[: _QUOTED + 1]
    return clip(json.dumps(value, ensure_ascii=False), _QUOTED)


def clip(text: str, length: int = _EXCERPT) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def around(text: str, at: int) -> str:
    """The line that holds a position, from a little before it."""
    earliest = max(0, at - _CONTEXT)
    start = max(earliest, text.rfind("\n", earliest, at) + 1)
    return clip(text[start:at] + text[at : at + _EXCERPT + 1].partition("\n")[0])
