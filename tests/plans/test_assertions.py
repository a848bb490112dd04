import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.formats.assertions import Scope, parse_assertion

OWN = {"step-2-output": "command_output", "log": "file_content"}
SCOPE = Scope(OWN, {"step-1-output": "api_response", **OWN})


def parse(text):
    return parse_assertion(text, "STEP-2:1", "STEP-2", SCOPE)


@pytest.mark.parametrize(
    ("text", "item", "field", "path"),
    [
        ("stdout NOT_EMPTY", "step-2-output", "stdout", None),
        ("`evidence.stderr` not_empty", "step-2-output", "stderr", None),
        ("evidence.file EXISTS", "log", None, None),
        ("content NOT_EMPTY", "log", "content", None),
        ("evidence.json COUNT_GTE 1", "step-2-output", None, "$"),
        ("`step-1-output`.status EQUALS 200", "step-1-output", "status_code", None),
        ("`step-2-output` exit_code EQUALS 0", "step-2-output", "exit_code", None),
        ('`log JSON_PATH $.a EQUALS "b"`', "log", None, "$.a"),
        ("log $[?@.a == 'x ] EQUALS'].b EXISTS", "log", None, "$[?@.a == 'x ] EQUALS'].b"),
    ],
)
def test_subjects(text, item, field, path):
    assertion = parse(text)
    assert (assertion.item, assertion.field, assertion.path) == (item, field, path)


@pytest.mark.parametrize(
    ("tail", "value"),
    [
        ("CONTAINS two words", "two words"),
        ("CONTAINS 'a\\n'", "a\\n"),
        ('CONTAINS "a\\n\\"b\\""', 'a\n"b"'),
        ('CONTAINS "{"a":"b"}"', '{"a":"b"}'),
        ('CONTAINS "up" \u2014 the link is "up" again', "up"),
        ('CONTAINS "up" (see above)', "up"),
        ('CONTAINS `"up"`', "up"),
        ("CONTAINS \u2018up\u2019", "up"),
        ('MATCHES "\\d+\\\\n"', "\\d+\\\\n"),
        ('EQUALS ""', ""),
    ],
)
def test_values(tail, value):
    assert parse(f"stdout {tail}").value == value


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "must start with a subject"),
        ("CONTAINS x", "must start with a subject"),
        ("stdot CONTAINS x", "did you mean 'stdout'"),
        ("status EQUALS 200", "'status' is no subject"),
        ("stdout", "the operator is missing"),
        ('stdout CONTAINS ""', "needs a value"),
        ('stdout CONTAINS "a', "closing quote"),
        ('stdout NOT_CONTAINS "a" or "b"', "checks one thing"),
        ("stdout NOT_CONTAINS error OR fail", "write two.*put the text in quotes"),
        ("stdout NOT_CONTAINS error || fail", "write two"),
        ('stdout NOT_CONTAINS "error", "fail"', "write two"),
        ('stdout NOT_CONTAINS "${{ step-1-output.stdout }}"', "literal text; declare it"),
        ("stdout $[?@.a == '${{ b.c }}'] NOT_CONTAINS x", "literal text"),
        ("exit_code $.code EQUALS 0", "not JSON"),
        ("stdout EXISTS now", "takes no value"),
        ("stdout COUNT_GTE many", "whole number"),
        ('stdout MATCHES "("', "not a regular expression"),
        ("stdout $.a-b EXISTS", r"\['a-b'\]"),
    ],
)
def test_mistakes(text, problem):
    with pytest.raises(ValueError, match=problem):
        parse(text)


@given(st.text("ab \"'\\\n\t#-()\u201c\u201d", min_size=1))
def test_any_text_can_be_expected(value):
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    assertion = parse(f'stdout CONTAINS "{escaped}"')
    assert assertion.value == value
    assert parse(assertion.text) == assertion
