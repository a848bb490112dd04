"""What an operator finds, and how that is put into words."""

import json
import re
import unicodedata
from itertools import zip_longest
from typing import NamedTuple

from labproof.formats.assertions import PATTERN_OPERATORS, Assertion
from labproof.formats.verdict import Outcome

_QUOTED = 120
_EXCERPT = 300
_CONTEXT = 80
_WHITE_SPACE = re.compile(r"\s+")
_NAMES = {" ": "a space", "\t": "a tab", "\n": "a line break", "\r": "a carriage return"}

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
    return _EXPECTED[assertion.operator].format(_spelled(value))


def quote(value: object) -> str:
    if isinstance(value, str):
        value = value[: _QUOTED + 1]
    return clip(_spelled(json.dumps(value, ensure_ascii=False)[: _QUOTED + 1]), _QUOTED)


def contrast(wanted: str, found: str) -> str:
    """Where two texts first differ, if a reader could take them for the same."""
    at = next((at for at, (a, b) in enumerate(zip_longest(wanted, found)) if a != b), None)
    if at is None:
        return ""
    is_plain = (wanted[at : at + 1] + found[at : at + 1]).isascii() and at < _QUOTED - 1
    if is_plain and _WHITE_SPACE.sub("", wanted) != _WHITE_SPACE.sub("", found):
        return ""
    return f", which at character {at + 1:,} has {_name(found, at)} instead of {_name(wanted, at)}"


def _name(text: str, at: int) -> str:
    if not (character := text[at : at + 1]):
        return "its end"
    if character.isascii():
        return _NAMES.get(character) or quote(character)
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def _spelled(text: str) -> str:
    """With an escape, as in JSON, for each character that shows as a space or not at all."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def clip(text: str, length: int = _EXCERPT) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def around(text: str, at: int) -> str:
    """The line that holds a position, from a little before it."""
    earliest = max(0, at - _CONTEXT)
    start = max(earliest, text.rfind("\n", earliest, at) + 1)
    return clip(text[start:at] + text[at : at + _EXCERPT + 1].partition("\n")[0])
