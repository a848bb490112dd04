"""`labproof gate` and `labproof init` as processes."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from labproof.gate_config import read_project
from labproof_cli.main import main
from tests.gate.forges import READER, GitHub
from tests.gate.projects import BASE, BROKEN_HEAD, HEAD, Repository, inventory, plan, server
from tests.gate.services import Services
from tests.support.cli import LABPROOF, labproof
from tests.support.net import free_port
from tests.support.sshd import write_lab
from tests.support.waiting import wait_until


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def gate_here(repository, monkeypatch):
    """In the test's own process, which is quicker where a process is not the point."""
    monkeypatch.chdir(repository.folder)
    return lambda *arguments, env=None: CliRunner().invoke(
        main, ["gate", "--from", "main", *map(str, arguments)], env=env, catch_exceptions=False
    )


def for_web(repository, command):
    return [{"path": repository.write("plans/web.yaml", plan(command)), "when": ["web-*"]}]


def start(repository, *arguments):
    command = [*LABPROOF, "gate", "--from", "main", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=repository.folder, start_new_session=True, **pipes)


def test_a_covered_change_passes_and_leaves_its_documents(repository):
    repository.commit()
    repository.git("checkout", "-q", "main")
    repository.write("net/later.yaml", inventory(server("added-on-main")))
    repository.commit()
    repository.git("checkout", "-q", "change")
    repository.configure(plans=for_web(repository, "true"))
    done = repository.gate("-o", "out/c.md", "--junit", "out/j.xml", "--summary-out", "out/s.json")

    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("PASS: the review and 1 plan passed\n")
    assert "device.web-1" in done.stdout and "added-on-main" not in done.stdout
    assert "review.completed" in done.stderr and "STEP-1 captured" in done.stderr
    out = repository.folder / "out"
    assert "tested as it stood" in (out / "c.md").read_text()
    assert ElementTree.parse(out / "j.xml").getroot().get("tests") == "3"
    evidence = json.loads((out / "s.json").read_text())["plans"][0]["evidence_dir"]
    assert evidence in done.stdout and labproof("judge", evidence).returncode == 0


@pytest.mark.parametrize(
    ("head", "untested", "code", "verdict", "uncovered"),
    [
        (HEAD, [], 3, "INCONCLUSIVE", ["web-1"]),
        (HEAD, ["web-*"], 0, "PASS", []),
        (BASE, [], 0, "PASS", []),
        (BROKEN_HEAD, ["*"], 1, "FAIL", []),
        ("kind: [", ["*"], 1, "FAIL", []),
    ],
    ids=["uncovered", "untested", "unchanged", "new-error", "unloadable"],
)
def test_with_no_plans_and_no_landscape(
    repository, gate_here, head, untested, code, verdict, uncovered
):
    repository.write("net/net.yaml", head)
    repository.configure(untested=untested)
    done = gate_here("--json")
    summary = json.loads(done.stdout)
    assert (done.exit_code, summary["verdict"], summary["uncovered"]) == (code, verdict, uncovered)


def test_a_dry_run_says_what_and_why_and_runs_nothing(repository, gate_here, tmp_path):
    repository.configure(plans=for_web(repository, "touch ran"), fuzz=["etcd"])
    web = {"deviceType": "network/ssh", "name": "web-1", "host": "127.0.0.1", "port": free_port()}
    login = {"identifier": "login", "category": "ssh", "username": "lab", "password": "unused"}
    landscape, _ = write_lab(tmp_path, [web | {"credentials": [login]}])
    done = gate_here("--dry-run", "--landscape", landscape)
    assert done.exit_code == 0, done.stderr
    assert done.stdout.splitlines()[-6:] == [
        "would run check web-1: it changed, and is a Linux device in the Landscape",
        "    ip can print JSON  (ip -j addr)",
        "    eth0 link state should be up  (ip -j -d link)",
        "    eth0 should be of type ethernet  (ip -j -d link)",
        "would run plan plans/web.yaml: web-* matches web-1",
        "would run campaign etcd: it runs for every change",
    ]
    assert not (repository.folder / "ran").exists()
    assert not Path(os.environ["LABPROOF_DIR"]).exists()


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ({}, ["--config", "other.yaml"], "labproof init"),
        ({}, ["--from", "origin/gone"], "git fetch"),
        ({}, ["--junit", "labproof.yaml/junit.xml"], "not a writable folder"),
        ({}, ["--comment", "gitlab"], "CI_MERGE_REQUEST_IID"),
        ({}, ["--var", "typo=1"], "typo"),
        ({"landscape": "gone.yaml"}, [], "gone.yaml"),
        ({"fuzz": ["etdc"]}, [], "labproof.yaml:2: no fuzz target is named 'etdc'"),
        ({"apply": "ghost.yaml"}, [], "ghost.yaml needs devices, but there is no Landscape"),
        ({"apply": "ghost.yaml", "landscape": "lab.yaml"}, [], "ghost.yaml:1: unknown device"),
    ],
)
def test_unusable_input_is_one_message(repository, gate_here, config, arguments, message):
    repository.write("ghost.yaml", plan("true", "ghost"))
    repository.write("lab.yaml", "apod: {devices: []}")
    repository.configure(**config)
    done = gate_here(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("error: ")) == (2, "", 1)
    assert message in done.stderr


def test_the_restore_runs_after_ctrl_c_a_second_signal_and_a_closed_terminal(repository):
    restore = plan("touch restoring; until [ -e go ]; do sleep 0.05; done; touch restored")
    plans = for_web(repository, "touch testing; sleep 600")
    repository.configure(plans=plans, restore=repository.write("restore.yaml", restore))
    with start(repository) as gate:
        for marker, number in (("testing", signal.SIGINT), ("restoring", signal.SIGTERM)):
            wait_until((repository.folder / marker).exists)
            os.killpg(gate.pid, number)
        gate.stderr.close()
        repository.write("go", "")
        output = gate.stdout.read()
    assert json.loads(output)["stop"]["cause"] == "cancelled"
    assert (repository.folder / "restored").exists()


def test_a_new_push_cancels_an_embedded_gate_whose_verdict_is_then_not_posted(
    repository, monkeypatch
):
    repository.configure(plans=for_web(repository, "touch testing; sleep 600"))
    with GitHub() as forge:
        for name, value in forge.environment().items():
            monkeypatch.setenv(name, value)
        with start(repository, "--comment", "github") as older:
            wait_until((repository.folder / "testing").exists)
            for_web(repository, "true")
            assert repository.gate("--comment", "github").returncode == 0
            assert json.loads(older.communicate()[0])["stop"]["cause"] == "superseded"
    assert [comment["body"].split("\n")[2] for comment in forge.comments] == [
        "## ✅ labproof: PASS"
    ]
    assert "PATCH" not in forge.requests


def test_a_forks_read_only_token_costs_the_comment_but_not_the_verdict(repository, gate_here):
    repository.configure(untested=["*"])
    with GitHub() as forge:
        done = gate_here("--comment", "github", env=forge.environment(READER))
    assert (done.exit_code, forge.comments) == (0, [])
    assert "warning: no comment on acme/network#42" in done.stderr and "fork" in done.stderr


async def test_remotely_an_operators_plans_run_and_a_pipelines_need_approval(repository, servers):
    await Services(servers).start()
    repository.configure(plans=for_web(repository, "true"))
    pipeline = {"LABPROOF_BUS": servers.nats.url("pipeline")}

    def gate(env):
        return asyncio.to_thread(repository.gate, "--remote", "--json", env=env)

    done = await gate(servers.env)
    assert Path(json.loads(done.stdout)["plans"][0]["evidence_dir"], "step-1.json").exists()
    done = await gate(pipeline)
    assert done.returncode == 2 and "labproof runs approve" in done.stderr
    approve = "runs", "approve", "--remote", "plans/web.yaml"
    await asyncio.to_thread(labproof, *approve, cwd=repository.folder, env=servers.env)
    assert (await gate(pipeline)).returncode == 0


def test_a_campaigns_finding_fails_the_gate_and_is_saved(repository, gate_here):
    campaign = {"target": "pysyncobj", "episodes": 5000, "workers": 1, "fail_fast": True}
    repository.configure(untested=["*"], fuzz=[campaign])
    flawed = {"PYTHONPATH": f"{sys.prefix}/pysyncobj-0.3.15"}
    done = gate_here("--json", "--junit", "junit.xml", env=flawed)
    [found] = json.loads(done.stdout)["campaigns"]
    assert (done.exit_code, found["verdict"]) == (1, "FAIL")
    assert list(Path(found["evidence_dir"]).glob("*/trace.json"))
    assert found["problems"][0] in ElementTree.parse("junit.xml").find(".//failure").text


def test_a_gate_fuzzes_the_checkout_that_it_runs_in_and_a_remote_one_does_not(
    repository, gate_here
):
    shutil.copytree(f"{sys.prefix}/pysyncobj-0.3.15/pysyncobj", repository.folder / "pysyncobj")
    campaign = {"target": "pysyncobj", "source": ".", "workers": 1}
    known = [{"finding": "monotonic-term.restart", "needs": ["crash"]}]
    repository.configure(
        untested=["*"],
        fuzz=[campaign | {"known": known, "episodes": 12, "without": ["snapshot", "membership"]}],
    )
    [found] = json.loads(gate_here("--json").stdout)["campaigns"]
    assert found["verdict"] == "PASS"
    assert "but for known findings in" in found["reason"]

    done = gate_here("--remote")
    assert done.exit_code == 2
    assert "never build or run a checkout" in done.stderr


def test_init_writes_a_project_that_works(tmp_path):
    assert CliRunner().invoke(main, ["init", str(tmp_path)]).exit_code == 0
    assert (tmp_path / "credentials.yaml").stat().st_mode & 0o077 == 0
    assert labproof("-i", "net", "validate", "--strict", cwd=tmp_path).returncode == 0
    assert labproof("validate", "--strict", cwd=tmp_path).returncode == 0
    devices = shutil.copytree(tmp_path / "net", tmp_path / "before") / "devices.yaml"
    (tmp_path / "net/devices.yaml").write_text(devices.read_text().replace("1500", "9000"))
    done = labproof("gate", "--from", "before", "--json", cwd=tmp_path)
    assert done.stdout, done.stderr
    summary = json.loads(done.stdout)
    assert summary["reason"] == "the review, the twin's probes and 1 plan passed", done.stderr
    assert [device["status"] for device in summary["devices"]] == ["covered"] * 3
    assert summary["remarks"] == ["The change was proved on the twin, not on real devices."]


def test_init_keeps_credentials_and_evidence_out_of_git(repository):
    repository.write("lab/.gitignore", "mine")
    assert CliRunner().invoke(main, ["init", str(repository.folder / "lab")]).exit_code == 0
    paths = ["lab/mine", "lab/credentials.yaml", "lab/.wicked-testing/evidence"]
    assert repository.git("check-ignore", *paths, "lab/labproof.yaml").split() == paths


def test_init_replaces_nothing(tmp_path):
    (tmp_path / "net").mkdir()
    for name in ("net/real.yaml", "landscape.yaml"):
        (tmp_path / name).write_text("mine")
    assert CliRunner().invoke(main, ["init", str(tmp_path)]).exit_code == 0
    assert [path.name for path in (tmp_path / "net").iterdir()] == ["real.yaml"]
    assert (tmp_path / "landscape.yaml").read_text() == "mine"
    assert read_project(tmp_path / "labproof.yaml", {}).config.plans == []
    again = CliRunner().invoke(main, ["init", str(tmp_path)])
    assert again.exit_code == 2 and "exists already" in again.stderr


def test_bash_completes_commands_options_and_choices():
    script = """
        eval "$(_LABPROOF_COMPLETE=bash_source labproof)"
        for line in "labproof ga" "labproof gate --dr" "labproof gate --comment gitl"; do
            COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _labproof_completion labproof; echo "${COMPREPLY[@]}"
        done
    """
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["gate", "gates", "--dry-run", "gitlab"], done.stderr


def test_a_job_that_is_cancelled_posts_nothing(repository, monkeypatch):
    repository.configure(plans=for_web(repository, "touch testing; sleep 600"))
    with GitHub() as forge:
        for name, value in forge.environment().items():
            monkeypatch.setenv(name, value)
        with start(repository, "--comment", "github") as gate:
            wait_until((repository.folder / "testing").exists)
            gate.send_signal(signal.SIGINT)
            assert json.loads(gate.communicate()[0])["stop"]["cause"] == "cancelled"
    assert forge.requests == []


@pytest.mark.parametrize(("is_newest", "comments"), [(True, 1), (False, 0)])
def test_only_the_gate_of_the_newest_push_comments(repository, gate_here, is_newest, comments):
    head = repository.git("rev-parse", "HEAD")
    event = repository.write("event.json", json.dumps({"pull_request": {"head": {"sha": head}}}))
    with GitHub() as forge:
        forge.head = head if is_newest else "f" * 40
        gate_here("--comment", "github", env=forge.environment() | {"GITHUB_EVENT_PATH": event})
    assert len(forge.comments) == comments
