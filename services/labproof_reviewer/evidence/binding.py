"""Fills in an assertion's variables, so that a value is only ever compared, and never obeyed."""

import json
import re
from collections.abc import Mapping

from labproof.formats.assertions import PATTERN_OPERATORS, Assertion, check_value
from labproof.formats.captures import Captured
from labproof.formats.variables import VARIABLE, added_by, check_growth, fill_in

# A variable in a JSONPath stands within a string, which these would end or break.
_ENDS_A_STRING = re.compile(r"""['"\\\x00-\x1f]""")


def bind(
    assertion: Assertion, builtins: Mapping[str, str], captured: Mapping[str, Captured]
) -> Assertion:
    """Raises `ValueError` if the operator cannot take what was captured."""
    values = {**builtins, **{name: value.text for name, value in captured.items()}}
    check_growth(added_by(assertion.text, values))
    path = assertion.path and fill_in(
        assertion.path, {name: _ENDS_A_STRING.sub(_escape, text) for name, text in values.items()}
    )
    if assertion.operator in PATTERN_OPERATORS:
        values = {name: re.escape(text) for name, text in values.items()}
    value = fill_in(assertion.value, values)
    check_value(assertion.operator, value)
    alone = VARIABLE.fullmatch(assertion.value)
    is_text = bool(alone and alone[1] in captured and captured[alone[1]].is_json_text)
    quoted = assertion.quoted or (is_text and assertion.operator == "EQUALS")
    return assertion.model_copy(update={"path": path, "value": value, "quoted": quoted})


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    return json.dumps(character)[1:-1] if character < " " else f"\\u{ord(character):04x}"
