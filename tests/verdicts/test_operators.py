import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.formats import patterns
from labproof.formats.assertions import Assertion
from labproof_reviewer.evidence.folder import judge_folder
from labproof_reviewer.evidence.operators import Text, on_text
from tests.verdicts.made_up import printed, sealed

LINKS = printed('[{"name": "a", "mtu": 9000, "up": true, "tags": []}, {"name": "b", "mtu": 1500}]')
CUT = printed("one\ntwo", truncated=["stdout"])
LATE = printed("started\n", exit_code=None, timed_out=True, error="timed out after 1s")
UNREACHED = printed(exit_code=None, error="connection refused")


async def result(folder, assertion, item, action=None):
    plan = {"steps": [{**(action or {"run": "x"}), "assert": assertion}]}
    [found] = (await judge_folder(sealed(folder, plan, item))).results()
    return found


@pytest.mark.parametrize(
    ("assertion", "item", "verdict"),
    [
        ('stdout CONTAINS "ell"', printed("hello"), "PASS"),
        ('stdout CONTAINS "ELL"', printed("hello"), "FAIL"),
        ('stdout NOT_CONTAINS "error"', printed(stderr="error"), "PASS"),
        ('step-1-output NOT_CONTAINS "error"', printed(stderr="error"), "FAIL"),
        ('step-1-output CONTAINS "ab"', printed("a", stderr="b"), "FAIL"),
        (r'stdout MATCHES "^score: \d+$"', printed("a\nscore: 12\nb"), "PASS"),
        (r'stdout MATCHES "^\d"', printed("a1"), "FAIL"),
        ("stdout LT 10", printed(" 9.5\n"), "PASS"),
        ("stdout LT 10", printed("10"), "FAIL"),
        ("stdout LTE 10", printed("1e1"), "PASS"),
        ("stdout GT -0.5", printed("0"), "PASS"),
        ("stdout GT 9007199254740992", printed("9007199254740993"), "PASS"),
        ("stdout GTE 3", printed("2"), "FAIL"),
        *(("stdout LT 9", printed(t), "INCONCLUSIVE") for t in ("", "-inf", "NaN", "1 2", "1ms")),
        ("stdout LT 9", printed("1", truncated=["stdout"]), "INCONCLUSIVE"),
        ("stdout LT 9", printed("1", exit_code=137), "INCONCLUSIVE"),
        ("exit_code LT 2", printed(exit_code=1), "PASS"),
        ("exit_code LT 2", LATE, "INCONCLUSIVE"),
        ("stdout $[*].mtu GTE 1500", LINKS, "PASS"),
        ("stdout $[*].mtu GT 1500", LINKS, "FAIL"),
        ("stdout $[*].speed LT 1", LINKS, "FAIL"),
        ("stdout $[0].up GT 0", LINKS, "INCONCLUSIVE"),
        ("stdout $[*] GT 0", printed('["7", 1]'), "PASS"),
        ("stdout $[*] GT 0", printed("[1, null]"), "INCONCLUSIVE"),
        (r'output NOT_MATCHES "^err\d"', printed("no err1"), "PASS"),
        (r'output NOT_MATCHES "^err\d"', printed(stderr="err1"), "FAIL"),
        ("stdout NOT_MATCHES one", CUT, "FAIL"),
        ("stdout NOT_MATCHES three", CUT, "INCONCLUSIVE"),
        ("stdout NOT_MATCHES down$", printed("down\r\nup"), "INCONCLUSIVE"),
        ("stdout NOT_MATCHES x", printed("****", masked=["stdout"]), "INCONCLUSIVE"),
        ("stdout NOT_MATCHES x", printed(exit_code=127), "INCONCLUSIVE"),
        ("stdout NOT_MATCHES ^x", printed("a", stderr="x", from_console=True), "INCONCLUSIVE"),
        ("stdout $[*].speed NOT_MATCHES x", LINKS, "INCONCLUSIVE"),
        ("stdout $[*].name NOT_MATCHES b", LINKS, "FAIL"),
        ("stdout $[?match(@, @)] EXISTS", printed('["(a{9999}){9999}"]'), "INCONCLUSIVE"),
        ("stdout EQUALS 3", printed("3\r\n"), "PASS"),
        ('stdout EQUALS "a"', printed("a b"), "FAIL"),
        ("exit_code EQUALS 0", printed(exit_code=10), "FAIL"),
        ('exit_code EQUALS "0"', printed(), "PASS"),
        ("exit_code MATCHES ^[12]$", printed(exit_code=2), "PASS"),
        ("step-1-output EXISTS", printed(), "PASS"),
        ("stdout NOT_EMPTY", printed(" \n"), "FAIL"),
        ("lines COUNT_GTE 2", printed("a\n\nb\n"), "PASS"),
        ("lines COUNT_GTE 3", printed("a\n\nb\n"), "FAIL"),
        ('output HUMAN_REVIEW "Is it clear?"', printed("a"), "PARTIAL"),
        ("stdout $[0].mtu EQUALS 9000", LINKS, "PASS"),
        ('stdout $[0].mtu EQUALS "9000"', LINKS, "FAIL"),
        ("stdout $[0].up EQUALS 1", LINKS, "FAIL"),
        ("stdout $[0].name EQUALS a", LINKS, "PASS"),
        ("stdout $[*].mtu EQUALS 9000", LINKS, "FAIL"),
        ("stdout $[*].name CONTAINS b", LINKS, "PASS"),
        ("stdout $[*].name NOT_CONTAINS b", LINKS, "FAIL"),
        ("stdout $[?@.mtu > 1000] COUNT_GTE 2", LINKS, "PASS"),
        ("stdout $[?@.mtu > 2000] COUNT_GTE 2", LINKS, "FAIL"),
        ("stdout $[?match(@.name, 'a|c')] EXISTS", LINKS, "PASS"),
        ("json COUNT_GTE 2", LINKS, "PASS"),
        ("stdout $[0].tags NOT_EMPTY", LINKS, "FAIL"),
        ("stdout $[0].nope EXISTS", LINKS, "FAIL"),
        ("stdout $[0].nope NOT_CONTAINS a", LINKS, "INCONCLUSIVE"),
        ("stdout $.a EXISTS", printed("no JSON"), "FAIL"),
        ("stdout $.a EXISTS", printed('"{\\"a\\": 1}"'), "FAIL"),
        ("stdout CONTAINS one", CUT, "PASS"),
        ("stdout CONTAINS three", CUT, "INCONCLUSIVE"),
        ("stdout NOT_CONTAINS three", CUT, "INCONCLUSIVE"),
        ("stdout NOT_CONTAINS one", CUT, "FAIL"),
        ("stdout MATCHES two$", CUT, "INCONCLUSIVE"),
        ("stderr NOT_CONTAINS three", CUT, "PASS"),
        ("exit_code EQUALS 0", LATE, "FAIL"),
        ("stdout NOT_CONTAINS error", LATE, "INCONCLUSIVE"),
        ("timed_out EQUALS true", LATE, "PASS"),
        ("exit_code EQUALS 0", UNREACHED, "INCONCLUSIVE"),
        ("stderr NOT_CONTAINS error", UNREACHED, "INCONCLUSIVE"),
        ("step-1-output EXISTS", UNREACHED, "INCONCLUSIVE"),
    ],
)
async def test_on_a_commands_output(tmp_path, assertion, item, verdict):
    assert (await result(tmp_path, assertion, item)).verdict == verdict


@pytest.mark.parametrize(
    ("assertion", "verdict"),
    [
        ("file EXISTS", "FAIL"),
        ("exists EQUALS false", "PASS"),
        ("content CONTAINS a", "FAIL"),
        ("content NOT_CONTAINS a", "INCONCLUSIVE"),
    ],
)
async def test_on_a_file_that_is_not_there(tmp_path, assertion, verdict):
    item = {"exists": False, "error": "a does not exist"}
    assert (await result(tmp_path, assertion, item, {"get": "a"})).verdict == verdict


async def test_a_result_has_what_was_expected_what_was_found_and_where(tmp_path):
    found = await result(tmp_path, "stdout NOT_CONTAINS down", printed("a up\nb is down now\nc up"))
    assert (found.expected, found.found) == ('text without "down"', '"down"')
    assert found.excerpt == "b is down now"


async def test_a_runaway_pattern_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.05)
    found = await result(tmp_path, 'stdout MATCHES "^(a|aa)+$"', printed("a" * 80 + "b"))
    assert found.verdict == "INCONCLUSIVE"
    assert "ran out of time" in found.found


@given(
    st.sampled_from(["CONTAINS", "NOT_CONTAINS", "MATCHES", "EQUALS", "NOT_EMPTY", "COUNT_GTE"]),
    st.text("12", min_size=1, max_size=2),
    st.text("12 \n"),
    st.text("12 \n"),
)
def test_what_is_concluded_from_a_part_is_true_of_the_whole(operator, value, kept, lost):
    assertion = Assertion(id="a", step="a", text="", item="a", operator=operator, value=value)
    whole = on_text(assertion, Text(kept + lost)).verdict
    assert on_text(assertion, Text(kept, "it was truncated")).verdict in (whole, "INCONCLUSIVE")


@pytest.mark.parametrize(
    ("wanted", "output", "found"),
    [
        ("a b", "a  b", '"a  b", which at character 3 has a space instead of "b"'),
        ("a b", "a b ", '"a b ", which at character 4 has a space instead of its end'),
        ("a b", "a\tb", r'"a\tb", which at character 2 has a tab instead of a space'),
        ("a b", "a\xa0b", r'"a\u00a0b", which at character 2 has U+00A0 NO-BREAK SPACE instead'),
        ("ab", "a\u200bb", r'"a\u200bb", which at character 2 has U+200B ZERO WIDTH SPACE'),
        ("a", "\u0430", "has U+0430 CYRILLIC SMALL LETTER A instead"),
        ("x" * 200 + "a", "x" * 200 + "b", 'at character 201 has "b" instead of "a"'),
    ],
)
async def test_texts_that_look_alike_are_told_apart(tmp_path, wanted, output, found):
    assert found in (await result(tmp_path, f'stdout EQUALS "{wanted}"', printed(output))).found


async def test_only_what_cannot_be_seen_is_spelled_out(tmp_path):
    failed = await result(tmp_path, "stdout EQUALS up\u200b", printed("down"))
    assert (failed.expected, failed.found) == (r"up\u200b", '"down"')
