"""The operators, on text and on the values that a JSONPath selects."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from operator import ge, gt, le, lt
from typing import NamedTuple

import orjson

from labproof.formats.assertions import NEGATIONS, NUMBER, Assertion
from labproof.formats.patterns import search
from labproof.formats.plaintext import counted
from labproof.formats.verdict import Outcome
from labproof_reviewer.evidence.findings import (
    Finding,
    around,
    clip,
    contrast,
    holds,
    quote,
    unknown,
)

_RELATIONS = {"LT": lt, "LTE": le, "GT": gt, "GTE": ge}
_NOT_BLANK = re.compile(r"\S.*")
# A look ahead, an atomic group, a condition or the end of the text: each can turn on what follows.
_READS_ON = re.compile(r"\(\?[!=>(]|\(\?[a-z]*-|\\[Zz]|[*+?}]\+")


class Text(NamedTuple):
    value: str
    gap: str | None = None
    """Why this may not be all of it."""


def on_text(assertion: Assertion, text: Text) -> Finding:
    """Of a part, only what more text could not change is concluded."""
    try:
        if assertion.path:
            return _on_json(assertion, assertion.path, text)
        finding, is_final = _on_plain_text(assertion, text)
    except TimeoutError:
        return unknown("no answer: the regular expression ran out of time", clip(text.value))
    except ValueError as error:
        return unknown(f"no answer: {error}")
    if text.gap and not is_final:
        return unknown(f"{finding.found} so far, but {text.gap}", finding.excerpt)
    return finding


def _on_plain_text(assertion: Assertion, text: Text) -> tuple[Finding, bool]:
    """The finding, and whether it would stand however the text went on."""
    value, wanted, start = text.value, assertion.value, clip(text.value)
    match assertion.operator:
        case "CONTAINS" | "NOT_CONTAINS":
            at = value.find(wanted)
            seen = (quote(wanted), around(value, at)) if at >= 0 else (_without(value), start)
            return holds((at >= 0) == (assertion.operator == "CONTAINS"), *seen), at >= 0
        case "MATCHES" | "NOT_MATCHES":
            is_wanted = assertion.operator == "MATCHES"
            if match := search(wanted, value):
                finding = holds(is_wanted, quote(match[0]), around(value, match.start()))
                return finding, match.end() < len(value) and not _READS_ON.search(wanted)
            return holds(not is_wanted, _without(value), start), False
        case "LT" | "LTE" | "GT" | "GTE":
            return _compare(assertion, value), False
        case "EQUALS":
            trimmed = value.rstrip("\r\n")
            is_equal = wanted in (value, trimmed)
            found = quote(trimmed) + ("" if is_equal else contrast(wanted, trimmed))
            finding = holds(is_equal, found, start if "\n" in trimmed else "")
            return finding, not wanted.startswith(trimmed)
        case "NOT_EMPTY":
            something = bool(value) and not value.isspace()
            return holds(something, quote(value) if something else "nothing"), something
        case "COUNT_GTE":
            count = _count_lines(value)
            enough = count >= int(wanted)
            return holds(enough, counted(count, "line"), start), enough
    return holds(True, "it"), True


def on_values(assertion: Assertion, values: Sequence[object], *, single: bool) -> Finding:
    """`single` says that the subject can only ever be one value."""
    operator = assertion.operator
    if operator == "COUNT_GTE":
        count = _size(values[0]) if single and values else len(values)
        return holds(count >= int(assertion.value), str(count))
    if not values:
        nothing = f"nothing at {assertion.path}"
        return unknown(nothing) if operator in NEGATIONS else holds(False, nothing)
    findings = [_on_value(assertion, value) for value in values]
    order: list[Outcome] = ["FAIL", "INCONCLUSIVE", "PASS"]
    if operator in ("CONTAINS", "MATCHES"):
        order.reverse()
    return min(findings, key=lambda finding: order.index(finding.verdict))


def _on_json(assertion: Assertion, path: str, text: Text) -> Finding:
    from labproof.formats import jsonpaths  # slow to import, and often not needed

    if text.gap:
        return unknown(f"incomplete JSON: {text.gap}", clip(text.value))
    try:
        document = orjson.loads(text.value.removeprefix("\ufeff"))
    except orjson.JSONDecodeError as error:
        return holds(False, f"text that is not JSON ({error.msg})", clip(text.value))
    single = jsonpaths.compile_path(path).singular_query()
    finding = on_values(assertion, jsonpaths.select(path, document), single=single)
    return finding._replace(excerpt=finding.excerpt or clip(text.value))


def _on_value(assertion: Assertion, value: object) -> Finding:
    match assertion.operator:
        case "EXISTS":
            return holds(True, quote(value))
        case "NOT_EMPTY" if not isinstance(value, str):
            return holds(value not in (None, [], {}), quote(value))
        case "EQUALS":
            wanted = _typed(assertion)
            if isinstance(value, str) and isinstance(wanted, str):
                return holds(value == wanted, quote(value) + contrast(wanted, value))
            return holds(_equal(value, wanted), quote(value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return on_text(assertion.model_copy(update={"path": None}), Text(text))._replace(
        found=quote(value), excerpt=""
    )


def _typed(assertion: Assertion) -> object:
    """In JSON, "9000" is not 9000. An exit code or a status has no other type to be."""
    if assertion.quoted and assertion.path:
        return assertion.value
    try:
        return orjson.loads(assertion.value)
    except orjson.JSONDecodeError:
        return assertion.value


def _equal(left: object, right: object) -> bool:
    """As JSON has it, where true is not 1."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def _size(value: object) -> float:
    if isinstance(value, list | dict):
        return len(value)
    if isinstance(value, str):
        return _count_lines(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else 0


def _count_lines(text: str) -> int:
    return sum(1 for _ in _NOT_BLANK.finditer(text))


def _compare(assertion: Assertion, text: str) -> Finding:
    if not NUMBER.fullmatch(number := text.strip()):
        return unknown(f"{quote(number) if number else 'nothing'}, which is not a number")
    relation = _RELATIONS[assertion.operator]
    return holds(relation(Decimal(number), Decimal(assertion.value)), clip(number))


def _without(text: str) -> str:
    return "no such text" if text else "nothing"
