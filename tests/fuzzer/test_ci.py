"""What a pipeline needs: a checkout, known findings, a corpus and a regression suite."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.fuzz_bugs import BUGS, copy_fixed_etcd_raft
from labproof.errors import InputError
from labproof.events.fuzz import KnownFinding, Settings
from labproof_fuzzer.episode import run_episode
from labproof_fuzzer.findings.known import read_known, unknown_violations
from labproof_fuzzer.findings.traces import Trace, read_trace, traces_in
from labproof_fuzzer.replay import replay
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import Explorer
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target
from tests.fuzzer.helpers import first_failure, fuzz, run_json

OLD_PYSYNCOBJ = Path(sys.prefix, "pysyncobj-0.3.15")
FORGETS = [("tick", 1, 5), ("crash", 1), ("restart", 1)]


def save(path, ops, target="pysyncobj"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(Trace(target=target, nodes=3, ops=ops).dumps())
    return path


def test_a_checkout_is_fuzzed_and_its_finding_can_be_made_known(tmp_path):
    BUGS["unclamped heartbeat commit"].copy_to(checkout := tmp_path / "my etcd")
    options = ("--target", "etcd", "--source", checkout, "--seed", 1, "--episodes", 6)
    status, result = run_json(*options, "--without", "membership", "--out", tmp_path / "out")
    [found] = result["violations"]
    assert (status, found["invariant"], result["known"]) == (1, "panic", 0)
    assert result["library"].startswith("etcd raft (checkout ")
    assert fuzz("replay", found["trace"], "--source", checkout).exit_code == 1
    assert fuzz("replay", found["trace"]).exit_code == 0
    hint = fuzz("run", *options, "--without", "membership").stdout.partition("replay: ")[2]
    assert fuzz(*shlex.split(hint)[2:]).exit_code == 1

    entry = Path(found["account"]).read_text().splitlines()[-1]
    (known := tmp_path / "known.yaml").write_text(f"known:\n{entry}\n")
    assert read_known(known) == (KnownFinding(finding=found["id"], trigger="MsgHeartbeat"),)
    status, result = run_json(*options, "--without", "membership", "--known", known)
    assert (status, result["violations"], result["known"]) == (0, [], found["count"])


def test_a_folder_without_the_package_is_not_taken_for_a_checkout(tmp_path):
    done = fuzz("check-target", "pysyncobj", "--source", tmp_path)
    assert done.exit_code == 2
    assert "is no checkout of pysyncobj" in done.stderr


def test_a_known_bug_does_not_hide_another_that_breaks_the_same_promise(libraft):
    schedule, cause = first_failure(libraft, "valid-commit.old-term")
    outcome = run_episode(libraft, schedule)

    def is_reported(**entry):
        known = [KnownFinding(finding=cause, **entry)]
        return cause in unknown_violations(libraft, schedule, outcome, known)

    assert not is_reported()
    assert not is_reported(needs=schedule.needs(), options=schedule.config)
    assert is_reported(needs=["duplicate"])
    assert is_reported(options={"pre_vote": not schedule.config["pre_vote"]})
    assert is_reported(min_nodes=4) and not is_reported(min_nodes=3)
    assert is_reported(trigger="RequestVote")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("known:\n- {finding: progress, need: [drop]}", "2.*unknown key 'need'"),
        ("known:\n- {finding: progress, needs: [dorp]}", "Input should be 'drop'"),
        ("version: 2\nknown: []", "version"),
        ("- progress", "known.yaml"),
    ],
)
def test_a_bad_file_of_known_findings_is_explained(tmp_path, text, words):
    (path := tmp_path / "known.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_known(path)


def test_a_fault_is_turned_off_and_an_option_pinned():
    settings = Settings(target="etcd", without=["crash", "membership"], options={"PreVote": "true"})
    with Target.of_campaign(installed_command("etcd"), settings) as target:
        schedules = [Explorer(target, settings).schedule(number) for number in range(30)]
    assert all(schedule.config["PreVote"] is True for schedule in schedules)
    used = set().union(*map(Schedule.needs, schedules))
    assert used == {"drop", "duplicate", "reorder", "snapshot", "transfer", "read"}


def test_a_corpus_takes_the_next_campaign_to_where_the_last_one_got(tmp_path):
    options = ("--target", "etcd", "--without", "joint", "--corpus", tmp_path / "corpus")
    _, first = run_json(*options, "--seed", 1, "--episodes", 12)
    kept = [read_trace(path).ops for path in sorted((tmp_path / "corpus").iterdir())]
    _, second = run_json(*options, "--seed", 2, "--episodes", 2 * len(kept))
    _, without = run_json(*options[:4], "--seed", 2, "--episodes", 2 * len(kept))
    assert len(kept) > 5
    assert first["states"] < second["states"] != without["states"]
    now = [read_trace(path).ops for path in sorted((tmp_path / "corpus").iterdir())]
    assert len(now) > len(kept) and all(ops in now for ops in kept)


def test_a_corpus_leaves_room_for_new_episodes_and_for_the_calm(etcd):
    seeds = [Schedule(3, {}, [("tick", 1, count)]) for count in range(40)]
    explorer = Explorer(etcd, Settings(target="etcd"), seeds)
    schedules = [explorer.schedule(number) for number in range(80)]
    assert schedules[::2] == seeds
    assert any(schedule.calm for schedule in schedules[:32])


def test_a_folder_of_traces_is_a_regression_suite(tmp_path):
    suite, junit = tmp_path / "suite", tmp_path / "reports/fuzz.xml"
    save(suite / "a.json", FORGETS)
    save(suite / "b/trace.json", FORGETS[:1])
    assert fuzz("replay", suite).stdout.endswith("2 of 2 traces passed on PySyncObj 0.3.17\n")

    save(suite / "c.json", [("duplicate", 1, 2, 1)])
    (suite / "d.json").write_text("{")
    assert fuzz("replay", suite).exit_code == 2
    done = fuzz("replay", suite, "--source", OLD_PYSYNCOBJ, "--junit", junit, "--json")
    results = [row["result"] for row in json.loads(done.stdout)["traces"]]
    assert (done.exit_code, results) == (1, ["failure", "passed", "error", "error"])
    report = ElementTree.parse(junit).getroot()
    assert [report.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert "on PySyncObj 0.3.15 (checkout " in report.find("testsuite").get("name")
    assert "restarts from its disk" in report.find(".//failure").text

    shutil.rmtree(suite)
    suite.mkdir()
    assert "holds no trace" in fuzz("replay", suite).stderr


@pytest.mark.parametrize(
    "library", ["pysyncobj", pytest.param("etcd-raft", marks=pytest.mark.new_go)]
)
def test_each_report_in_the_docs_has_a_trace_that_shows_it_and_is_known(library):
    docs = Path(__file__).parents[2] / "docs"
    folder, reports = docs / "fuzz-findings" / library, (docs / "fuzz-findings.md").read_text()
    known = read_known(folder / "known.yaml")
    with Target(installed_command(library), timeout=60) as target:
        for path in traces_in(folder):
            assert f"`{path.name}`" in reports
            report = replay(target, trace := read_trace(path)).report
            assert report.cause == trace.cause
            assert report.signature.min_nodes == (5 if trace.nodes == 5 else 1)
            assert replay(target, trace, known).report is None


@pytest.mark.new_go
def test_the_fixes_that_the_reports_on_etcd_raft_suggest_cure_their_traces(tmp_path):
    copy_fixed_etcd_raft(tmp_path)
    traces = Path(__file__).parents[2] / "docs/fuzz-findings/etcd-raft"
    done = fuzz("replay", traces, "--source", tmp_path, "--timeout", 60)
    assert done.exit_code == 0
    assert "4 of 4 traces passed on etcd raft (checkout " in done.stdout
