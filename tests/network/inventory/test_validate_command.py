import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from labproof_cli.main import main
from tests.network.inventory.builder import access, text_of
from tests.network.rules.cases import host, pair

VLAN = {"vlan": access(10)}
SOUND = text_of(*pair(VLAN, VLAN))
WARNED = text_of(*pair({**VLAN, "mtu": 1500}, {**VLAN, "mtu": 9000}))


@pytest.fixture
def validate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, before=(), toml=None, name="net.yaml"):
        Path("net").mkdir(exist_ok=True)
        Path("net", name).write_text(text)
        if toml is not None:
            Path("net/netviz.toml").write_text(toml)
        arguments = [*before, "-i", "net", "validate", *flags]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def severities(result):
    return [finding["severity"] for finding in json.loads(result.stdout)["findings"]]


def test_a_sound_inventory_passes(validate):
    result = validate(SOUND, before=["--no-cache"])
    assert (result.exit_code, result.output) == (0, "no problems found\n")


def test_text_gives_the_place_the_rule_and_a_total(validate):
    result = validate(WARNED)
    assert result.exit_code == 0
    assert result.stdout == (
        "warnings (1):\n"
        "  net.yaml#2:33  W102  cable 'c' joins 'a:e' (MTU 1500) to 'b:e' (MTU 9000);"
        " frames over 1500 bytes will be dropped\n"
        "\n1 warning\n"
    )


def test_json_is_the_document_and_the_summary_is_commentary(validate, tmp_path):
    result = validate(WARNED, "-F", "json", "--strict")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert result.stderr.endswith("1 error\n")
    assert report["inventory"] == {"root": str(tmp_path.resolve() / "net"), "prefix": "net"}
    assert report["summary"] == {"error": 1, "warning": 0, "info": 0, "total": 1}
    assert {**report["findings"][0], "message": ""} == {
        "rule": "W102",
        "alias": "NV-C010",
        "severity": "error",
        "message": "",
        "element": "c",
        "namespace": "",
        "kind": "cable",
        "file": "net.yaml",
        "document": 2,
        "line": 33,
        "column": 3,
        "pointer": "/spec/endpoints",
        "help": "docs/validation-rules.md#w102",
    }


def test_quiet_drops_only_the_commentary(validate):
    loud, quiet = (validate(WARNED, "-F", "json", before=flags) for flags in (["-v"], ["-q"]))
    assert "files: 1, elements: 3" in loud.stderr
    assert (quiet.stdout, quiet.stderr) == (loud.stdout, "")


def test_colour_can_be_forced(validate):
    assert "\x1b[33m" in validate(WARNED, before=["--color"]).stdout


def test_a_sarif_fingerprint_survives_a_move_down_the_file(validate):
    runs = [
        json.loads(validate(t, "-F", "sarif").stdout)["runs"][0] for t in (WARNED, "\n" + WARNED)
    ]
    [before], [after] = (run["results"] for run in runs)
    assert (
        runs[0]["tool"]["driver"]["rules"][before["ruleIndex"]]["id"] == before["ruleId"] == "W102"
    )
    assert before["partialFingerprints"] == after["partialFingerprints"]
    assert after["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "net/net.yaml"},
        "region": {"startLine": 34, "startColumn": 3},
    }


def test_nothing_from_the_inventory_starts_a_workflow_command(validate):
    hostile = text_of({**host(), "x\n::error::forged": 1})
    result = validate(hostile, "-F", "github", name="a,b.yaml")
    [command] = result.stdout.splitlines()
    assert command.startswith("::error file=net/a%2Cb.yaml,line=")
    assert "\n::" not in result.stderr


@pytest.mark.parametrize(
    ("flags", "toml", "expected"),
    [
        (["--disable", "nv-c010"], None, []),
        (["--disable", "*"], None, []),
        ([], "[validate]\nstrict = true", ["error"]),
        (["--strict"], '[validate]\nignore = "W102"', []),
        (["--strict"], '[validate.severity]\nNV-C010 = "info"', ["info"]),
        ([], '\ufeff[render]\ntheme = "mono"', ["warning"]),
    ],
)
def test_grading(validate, flags, toml, expected):
    assert severities(validate(WARNED, "-F", "json", *flags, toml=toml)) == expected


@pytest.mark.parametrize("index", range(3))
def test_an_annotation_on_the_cable_or_either_end_silences_it(validate, index):
    documents = pair({**VLAN, "mtu": 1500}, {**VLAN, "mtu": 9000})
    documents[index]["metadata"]["annotations"] = {"netviz.dev/ignore": "nonsense; NV-C010,W103"}
    assert severities(validate(text_of(*documents), "-F", "json")) == []


def test_a_load_error_cannot_be_silenced(validate):
    assert validate("kind: [", "--disable", "*").exit_code == 1


@pytest.mark.parametrize(
    ("flags", "toml", "words"),
    [
        (["--disable", "W1O2"], None, "--disable: 'W1O2' is not a rule id"),
        (["--fix"], None, "--fix is not supported"),
        (["-n"], None, "--dry-run is not supported"),
        (["--choose", "W114=list"], None, "--choose is not supported"),
        ([], "[validate", "netviz.toml: this is not valid TOML"),
        ([], "[validate]\nstrikt = true", "did you mean 'strict'?"),
        ([], "[validate]\nstrict = 1", "validate.strict must be true or false"),
        ([], '[validate]\nignore = ["NV-D005"]', "'NV-D005' is not a rule id"),
        ([], '[validate.severity]\nW102 = "fatal"', "must be error, warning or info"),
    ],
)
def test_unusable_settings_get_one_message_and_no_document(validate, flags, toml, words):
    result = validate(SOUND, "-F", "json", *flags, toml=toml)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_missing_inventory_is_named(tmp_path):
    result = CliRunner().invoke(main, ["-i", str(tmp_path / "gone"), "validate"])
    assert result.exit_code == 2
    assert "gone does not exist" in result.stderr


def test_rules_lists_and_explains():
    listed = CliRunner().invoke(main, ["rules"]).stdout.splitlines()
    assert listed[2].split()[:4] == ["E001", "error", "NV-C002,", "NV-C003"]
    assert any(line.startswith("LP001") for line in listed)
    assert CliRunner().invoke(main, ["rules", "NV-C010"]).stdout.startswith("W102: MTU mismatch")
    assert "--fixable is not supported" in CliRunner().invoke(main, ["rules", "--fixable"]).stderr


def test_validating_a_sound_inventory_imports_nothing_heavy(tmp_path):
    (tmp_path / "net.yaml").write_text(SOUND)
    command = [sys.executable, "-X", "importtime", "-m", "labproof_cli", "-i", tmp_path, "validate"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "yaml_rs" in imported
    assert imported.isdisjoint({"pydantic", "yaml", "asyncio", "rich"})


def test_sarif_with_errors_and_too_many_findings_is_one_that_code_scanning_takes(
    validate, monkeypatch
):
    def sarif():
        done = validate(WARNED + "---\nkind: nonsense\n", "-F", "sarif")
        return json.loads(done.stdout)["runs"][0]

    whole = sarif()
    assert whole["invocations"] == [{"executionSuccessful": True}]
    assert [result["level"] for result in whole["results"]] == ["warning", "error"]
    assert len({r["partialFingerprints"]["primaryLocationLineHash"] for r in whole["results"]}) == 2
    monkeypatch.setattr("labproof_reviewer.network.reports.MAX_SARIF_RESULTS", 1)
    cut = sarif()
    assert cut["results"] == whole["results"][1:]
    assert "1 most severe of 2" in json.dumps(cut["invocations"])
