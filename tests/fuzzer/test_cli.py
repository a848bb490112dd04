import json
import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.service import parts
from tests.fuzzer.helpers import buggy_etcd, fuzz, old_pysyncobj, run_json, typed, unruly
from tests.support.cli import LABPROOF, labproof_async


def test_the_double_election_of_old_pysyncobj_is_found_shrunk_and_replayed(tmp_path):
    old = old_pysyncobj()
    options = ("--target", "pysyncobj", "--seed", 2, "--episodes", 2, "--out", tmp_path)
    options += ("--without", "snapshot", "--without", "membership")
    status, result = run_json(*options, env=old)
    assert (status, result["episodes"], result["library"]) == (1, 2, "PySyncObj 0.3.15")
    [found] = [v for v in result["violations"] if v["id"] == "election-safety"]
    assert found["operations"] <= 40
    assert found["follows"] == "monotonic-term.restart"

    again = fuzz("replay", found["trace"], env=old)
    assert (again.exit_code, again.stdout) == (1, Path(found["account"]).read_text())
    fixed = fuzz("replay", found["trace"])
    assert fixed.exit_code == 0
    assert "saved from PySyncObj 0.3.15" in fixed.stderr


def test_a_seed_and_a_count_give_the_same_campaign_and_no_trace_is_overwritten(tmp_path):
    target = typed(buggy_etcd("unclamped heartbeat commit"))
    options = (
        "--target",
        target,
        "--episodes",
        5,
        "--without",
        "membership",
        "--out",
        tmp_path,
        "--seed",
    )
    one, same, other = (run_json(*options, seed)[1] for seed in (1, 1, 3))
    assert (one["states"], one["violations"]) == (same["states"], same["violations"])
    assert one["violations"][0]["trace"] != other["violations"][0]["trace"]
    assert Path(one["plot"]).read_text().count("<polyline") == 1

    trace = one["violations"][0]["trace"]
    assert "give it again with --target" in fuzz("replay", trace).stderr
    replayed = fuzz("replay", trace, "--target", target, "--json")
    assert json.loads(replayed.stdout)["violations"][0]["invariant"] == "panic"


@pytest.mark.parametrize("by_signal", [True, False])
def test_a_campaign_that_is_stopped_says_how_to_resume_it(by_signal):
    target = typed(buggy_etcd("unclamped heartbeat commit"))
    command = [*LABPROOF, "fuzz", "run", "--target", target, "--seconds", "600", "--workers", "1"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr.readline()
        if by_signal:
            run.send_signal(signal.SIGINT)
        else:
            fuzz("cancel", fuzz("list").stdout.splitlines()[1].split()[0])
        report, hint = run.communicate()
    [campaign] = json.loads(fuzz("list", "--json").stdout)["campaigns"]
    assert campaign["status"] == "cancelled"
    assert "cancelled" in report
    assert f"labproof fuzz resume {campaign['campaign_id']}" in hint
    assert "give it again with --target" in fuzz("resume").stderr
    assert "cancelled" in fuzz("show", campaign["campaign_id"]).stdout


async def test_a_remote_campaign_needs_only_the_bus(servers, tmp_path):
    await servers.mount("fuzzer", partial(parts, workers=1, programs={"frail": unruly("die")}))
    options = ("--target", "frail", "--fail-fast", "--timeout", 60, "--out", tmp_path, "--json")
    done = await labproof_async("fuzz", "run", "--remote", *options, env=servers.env)
    assert done.returncode == 1, done.stderr
    [found] = json.loads(done.stdout)["violations"]
    assert Trace.model_validate_json(Path(found["trace"]).read_bytes()).ops == [("crash", 2)]


def test_an_option_is_not_held_at_two_values():
    done = fuzz("run", "--target", "etcd", "--option", "PreVote=true", "--option", "PreVote=false")
    assert done.exit_code == 2
    assert "PreVote can be held at only one value" in done.stderr


def test_a_list_of_choices_is_replayed_on_etcd(tmp_path):
    choices = [
        {"Type": "Node", "From": 1 + n % 2, "To": 2 - n % 2, "MaxMessages": 5} for n in range(30)
    ]
    (path := tmp_path / "choices.json").write_text(json.dumps(choices))
    done = fuzz("replay", path)
    assert done.exit_code == 0
    assert done.stdout.startswith("no violation in 120 operations on etcd raft")


def test_an_entry_point_adds_a_target(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from labproof_fuzzer.targets.pysyncobj import PySyncObjCluster\n"
        "class Mine(PySyncObjCluster):\n"
        "    library = 'mine 1.0'\n"
        "    def start(self, node):\n"
        "        print('noise')\n"
        "        super().start(node)\n"
    )
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[labproof.fuzz_targets]\nmine = mine:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    done = fuzz("check-target", "mine", "--episodes", 12, env={"PYTHONPATH": os.fspath(tmp_path)})
    assert done.exit_code == 0
    assert "mine 1.0 claims to survive: crash, drop\nit has: apply, " in done.stdout
    assert "12 of 12 replays were identical" in done.stdout


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["run", "--target", "ectd"], "did you mean 'etcd'?"),
        (["run", "--target", "etcd", "--nodes", 0], "--nodes: Input should be greater"),
        (["run", "--target", "etcd", "--seconds", "nan"], "--seconds"),
        (["run", "--target", "./adapter", "--remote"], "cannot name a program"),
        (["run", "--target", "./no-such-adapter"], "cannot be run"),
        (["run", "--target", "./a 'b"], "is not a command line"),
        (["run", "--target", "etcd", "--out", f"{os.devnull}/x"], "choose another --out"),
        (["run", "--target", "etcd", "--without", "crsh"], "--without.0: Input should be 'drop'"),
        (["run", "--target", "etcd", "--option", "Prevote=true"], "did you mean 'PreVote'?"),
        (["run", "--target", "etcd", "--option", "PreVote=1"], "takes false or true, not '1'"),
        (["run", "--target", "etcd", "--source", ".", "--remote"], "cannot use a folder"),
        (["run", "--target", "etcd", "--corpus", "c", "--remote"], "cannot use a folder"),
        (["run", "--target", "./adapter", "--source", "."], "needs a target with a name"),
        (["run", "--target", "etcd-raft", "--source", "."], "is no checkout of go.etcd.io/raft"),
        (["run", "--target", "libraft", "--source", "."], "it has no include/raft.h"),
        (["run", "--target", "etcd", "--known", "none.yaml"], "none.yaml: cannot be read"),
        (["replay", "no-such.json"], "no-such.json: cannot be read"),
        (["resume"], "no campaign is unfinished"),
        (["show", "nobody"], "no campaign has the id 'nobody'"),
        (["cancel", "../x"], "is no campaign's id"),
    ],
)
def test_bad_input_gets_one_message(args, words):
    done = fuzz(*args)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
