"""Assertions that are valid, but probably do not check what their author meant."""

import re

from labproof.formats.assertions import Assertion
from labproof.formats.evidence import Item

_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_PATTERN = re.compile(r"\w\|\w|\.\*|\(\?i\)|^\^|^/.+/i?$")
_PROSE = re.compile(r" or | and |, | \(.*\)$| — ")


def misreading(assertion: Assertion, item: Item) -> str:
    """A warning, or nothing."""
    value = assertion.value
    if assertion.operator == "COUNT_GTE":
        text = item.texts.get(assertion.field or next(iter(item.texts), ""), "")
        if not assertion.path and _NUMBER.fullmatch(text):
            return (
                f"COUNT_GTE counts lines, and this output is the one number {text.strip()[:20]}; "
                f"to compare the number, write GTE {value}"
            )
        if not int(value):
            return "every count is at least 0"
    if assertion.operator == "CONTAINS" and assertion.field == "exit_code":
        return "CONTAINS searches the digits, so 0 is found in 130; use EQUALS"
    if assertion.operator == "NOT_CONTAINS":
        if _PATTERN.search(value):
            return "the value looks like a pattern, but is taken as literal text; use NOT_MATCHES"
        if not assertion.quoted and _PROSE.search(value):
            return "all of the value is searched for as one text; if that is meant, quote it"
    return ""
