import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.formats import junit
from labproof.ids import digest_of
from labproof.runs.reports import write_reports
from labproof_cli.main import main
from labproof_reviewer.evidence.folder import judge_folder
from tests.verdicts.made_up import printed, sealed

CHECK = {"run": "x", "assert": "exit_code EQUALS 0"}
REVIEW = {"run": "x", "assert": 'stdout HUMAN_REVIEW "Is it clear?"'}
BARE = {"run": "x"}
GOOD, BAD = printed(), printed(exit_code=1)
LATE = printed(exit_code=None, timed_out=True, error="timed out")
LOST = {"status": "interrupted", "error": "the executor stopped"}
SKIPPED = {"status": "skipped", "skipped": "a has skip: true"}


def judge(*args):
    return CliRunner().invoke(main, ["judge", *map(str, args)])


@pytest.mark.parametrize(
    ("plan", "items", "verdict"),
    [
        ({"steps": [CHECK, BARE]}, [GOOD, BAD], "PASS"),
        ({"steps": [CHECK, CHECK]}, [GOOD, BAD], "FAIL"),
        ({"steps": [CHECK, REVIEW]}, [GOOD, GOOD], "PARTIAL"),
        ({"steps": [CHECK, REVIEW]}, [BAD, GOOD], "FAIL"),
        ({"steps": [BARE]}, [GOOD], "INCONCLUSIVE"),
        ({"prerequisites": [CHECK], "steps": [BARE]}, [GOOD, GOOD], "INCONCLUSIVE"),
        ({"prerequisites": [BARE], "steps": [CHECK]}, [BAD, GOOD], "INCONCLUSIVE"),
        ({"prerequisites": [BARE], "steps": [CHECK]}, [BAD, BAD], "INCONCLUSIVE"),
        ({"steps": [CHECK, BARE]}, [GOOD, LOST], "INCONCLUSIVE"),
        ({"steps": [CHECK, CHECK]}, [GOOD, SKIPPED], "INCONCLUSIVE"),
        ({"steps": [CHECK, BARE]}, [GOOD, LATE], "INCONCLUSIVE"),
        ({"steps": [CHECK, {"get": "a"}]}, [GOOD, {"exists": False, "error": "a"}], "INCONCLUSIVE"),
        ({"steps": [CHECK, {"until": "x"}]}, [GOOD, LATE], "FAIL"),
        ({"steps": [{"run": "x", "assert": "timed_out EQUALS true"}]}, [LATE], "PASS"),
        ({"steps": [CHECK], "cleanup": [BARE]}, [GOOD, LATE], "PASS"),
        ({"steps": [CHECK], "cleanup": [CHECK]}, [GOOD, BAD], "FAIL"),
        (
            {"steps": [BARE, {"run": "x", "assert": "step-1-output.exit_code EQUALS 1"}]},
            [BAD, GOOD],
            "PASS",
        ),
    ],
)
async def test_a_runs_verdict(tmp_path, plan, items, verdict):
    assert (await judge_folder(sealed(tmp_path, plan, *items))).verdict == verdict


@pytest.mark.parametrize("name", ["plan.json", "step-1.json", "evidence.json", "seal.json"])
@pytest.mark.parametrize("item", [GOOD, BAD])
@pytest.mark.parametrize("harm", ["remove", "cut"])
async def test_missing_or_altered_evidence_proves_nothing(tmp_path, name, item, harm):
    file = sealed(tmp_path, {"steps": [CHECK]}, item) / name
    file.unlink() if harm == "remove" else file.write_bytes(file.read_bytes()[:-5])
    verdict = await judge_folder(tmp_path)
    assert verdict.verdict == "INCONCLUSIVE"
    assert name in verdict.reason


async def test_evidence_sealed_anew_is_noticed(tmp_path):
    first = await judge_folder(sealed(tmp_path, {"steps": [CHECK]}, BAD))
    write_reports(tmp_path, first)
    sealed(tmp_path, {"steps": [CHECK]}, GOOD)
    assert "seal.json was altered" in (await judge_folder(tmp_path)).reason
    (tmp_path / "verdict.json").unlink()
    assert (await judge_folder(tmp_path, first.seal)).verdict == "INCONCLUSIVE"


async def test_a_seal_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "other").write_bytes(b"")
    seal = sealed(tmp_path / "run", {"steps": [CHECK]}, GOOD) / "seal.json"
    document = json.loads(seal.read_text())
    document["files"]["../other"] = digest_of(b"")
    seal.write_text(json.dumps(document))
    assert (await judge_folder(seal.parent)).verdict == "INCONCLUSIVE"


async def test_a_newer_format_is_refused(tmp_path):
    seal = sealed(tmp_path, {"steps": [CHECK]}, GOOD) / "seal.json"
    seal.write_text(seal.read_text().replace('"1.0"', '"2.0"'))
    with pytest.raises(InputError, match="upgrade labproof"):
        await judge_folder(tmp_path)


def test_a_folder_that_is_no_run_is_unusable_input(tmp_path):
    (tmp_path / "a").mkdir()
    sealed(tmp_path / "a", {"steps": [CHECK]}, GOOD)
    result = judge(tmp_path)
    assert (result.exit_code, f"such as {tmp_path / 'a'}" in result.stderr) == (2, True)


def test_a_person_settles_reviews_beside_the_evidence(tmp_path):
    sealed(tmp_path, {"steps": [REVIEW, REVIEW]}, GOOD, GOOD)
    assert judge(tmp_path).exit_code == 3
    assert judge(tmp_path, "--accept", "STEP-9").exit_code == 2
    accepted = judge(tmp_path, "--accept", "STEP-1:1")
    assert accepted.exit_code == 3 and "only the folder changes" in accepted.stderr
    assert judge(tmp_path, "--reject", "--by", "ops", "--note", "garbled").exit_code == 1
    assert "rejected by ops: garbled" in json.loads(judge(tmp_path, "--json").stdout)["reason"]
    assert judge(tmp_path, "--accept", "step-2").exit_code == 0
    assert json.loads((tmp_path / "manifest.json").read_text())["status"] == "passed"
    assert len(json.loads((tmp_path / "decisions.json").read_text())["decisions"]) == 3


def test_a_decision_overrules_no_other_assertion_and_holds_for_no_other_evidence(tmp_path):
    sealed(tmp_path, {"steps": [REVIEW, CHECK]}, GOOD, BAD)
    assert judge(tmp_path, "--accept", "STEP-2").exit_code == 2
    assert judge(tmp_path, "--accept").exit_code == 1
    (tmp_path / "verdict.json").unlink()
    sealed(tmp_path, {"steps": [REVIEW, CHECK]}, GOOD, GOOD)
    assert judge(tmp_path).exit_code == 3


@pytest.mark.parametrize("option", ["--seal", "--decisions"])
@pytest.mark.parametrize("digest", ["", " ", "abc"])
def test_a_pin_that_is_no_digest_is_refused(tmp_path, option, digest):
    result = judge(sealed(tmp_path, {"steps": [CHECK]}, GOOD), option, digest)
    assert (result.exit_code, "not a SHA-256 digest" in result.stderr) == (2, True)


def test_decisions_are_pinned_apart_from_the_seal(tmp_path):
    seal = digest_of((sealed(tmp_path, {"steps": [REVIEW]}, GOOD) / "seal.json").read_bytes())
    file = tmp_path / "decisions.json"
    judge(tmp_path, "--accept")
    accepted = file.read_bytes()
    assert judge(tmp_path, "--decisions", digest_of(accepted)).exit_code == 0
    rejected = judge(tmp_path, "--reject", "STEP-1").stderr.split()[-1]
    assert rejected == digest_of(file.read_bytes())
    file.write_bytes(accepted)
    assert "does not cover decisions.json" in judge(tmp_path, "--seal", seal).stderr
    for pin in (rejected, "none"):
        result = judge(tmp_path, "--seal", seal, "--decisions", pin)
        assert (result.exit_code, "not the one that was pinned" in result.stdout) == (3, True)


async def test_reports_show_output_only_as_text(tmp_path):
    step = {"run": "x", "description": "<i>", "assert": "stdout EQUALS a"}
    sealed(tmp_path, {"steps": [step, CHECK]}, printed("<script>\x1b[2J\0]]>"), SKIPPED)
    write_reports(tmp_path, await judge_folder(tmp_path))
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;\\x1b" in page
    assert "<script" not in page and "<i>" not in page
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "1"]


async def test_junit_is_not_green_when_nothing_was_proved(tmp_path):
    verdict = await judge_folder(sealed(tmp_path, {"steps": [BARE]}, GOOD))
    assert ElementTree.fromstring(junit.to_xml([junit.Suite.of(verdict)])).get("errors") == "1"


@given(st.text(st.characters(categories=None, exclude_categories=())))
def test_junit_is_well_formed_whatever_was_printed(text):
    document = junit.to_xml([junit.Suite(text, [junit.Case(text, "failure", text, text)])])
    assert ElementTree.fromstring(document).find(".//failure") is not None
