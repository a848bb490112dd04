"""`labproof gate --wait-for-decision` and `labproof gates`, as processes."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from labproof.events.gate import task_id
from tests.gate.forges import GitHub
from tests.gate.projects import ASKS_A_PERSON, Repository, plan
from tests.gate.services import Services
from tests.gateway.running import open_gateway
from tests.support.cli import LABPROOF, labproof, labproof_async


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    plans = [{"path": repository.write("look.yaml", ASKS_A_PERSON), "when": ["web-*"]}]
    repository.configure(plans=plans)
    return repository


@contextmanager
def waiting(repository, *arguments, env=None):
    """Gives the process, and what it has said by the time that it waits."""
    command = [*LABPROOF, "gate", "--from", "main", "--wait-for-decision", "5m", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = os.environ | (env or {})
    with subprocess.Popen(command, cwd=repository.folder, env=env, **pipes) as gate:
        try:
            yield gate
        finally:
            gate.kill()


def said_until_it_waits(gate):
    said = ""
    while "waiting up to 300 s" not in said:
        said += (line := gate.stderr.readline())
        assert line, said
    return said


def test_an_embedded_gate_waits_and_all_that_it_leaves_is_final(repository, tmp_path):
    files = "-o", "c.md", "--junit", "j.xml", "--summary-out", "s.json"
    with (
        GitHub() as forge,
        waiting(repository, *files, "--comment", "github", env=forge.environment()) as gate,
    ):
        [command] = re.findall(r"    (LABPROOF_DIR=.* judge .*)", said_until_it_waits(gate))
        assert "A person must decide" in forge.comments[0]["body"]
        as_told = command.replace(" labproof ", f" {' '.join(LABPROOF)} ")
        subprocess.run(f"{as_told} --by on-call", shell=True, check=True, cwd=tmp_path)
        out, _ = gate.communicate(timeout=120)
    assert gate.returncode == 0 and "accepted by on-call: WHY" in out
    folder = repository.folder
    assert [comment["body"] for comment in forge.comments] == [(folder / "c.md").read_text()]
    assert "labproof: PASS" in forge.comments[0]["body"]
    assert ElementTree.parse(folder / "j.xml").getroot().get("errors") == "0"
    summary = json.loads((folder / "s.json").read_text())
    assert (summary["verdict"], summary["origin"]["pull_request"]) == ("PASS", "#42")


def test_a_wait_ends_and_a_later_verdict_can_be_fetched(repository):
    done = repository.gate("--wait-for-decision", "10ms", "--json")
    assert done.returncode == 3 and "0.01 s have passed" in done.stderr
    summary = json.loads(done.stdout)
    labproof("judge", summary["plans"][0]["evidence_dir"], "--reject", "--note", "amber")

    listed = labproof("gates", "list", "--verdict", "fail", "--search", "chan web").stdout
    assert re.search(rf"{summary['gate_id']} .* FAIL +repository  change", listed)
    shown = labproof(
        *("gates", "show", summary["gate_id"], "--exit-code", "-o", "new/c.md"),
        cwd=repository.folder,
    )
    assert shown.returncode == 1 and "amber" in shown.stdout
    assert "labproof: FAIL" in (repository.folder / "new/c.md").read_text()


def test_a_bad_duration_is_refused_before_the_gate_runs(repository):
    done = repository.gate("--wait-for-decision", "soon")
    assert done.returncode == 2 and "'soon' is not a duration" in done.stderr


async def test_a_pipeline_waits_through_the_gateway(servers, repository):
    services = await Services(servers).start()
    await services.upload(ASKS_A_PERSON, "look.yaml")
    arguments = "--remote", "--change", "net#1", "--json"
    async with open_gateway(servers) as gateway:
        env = gateway.env()
        with waiting(repository, *arguments, env=env) as older:
            await asyncio.to_thread(said_until_it_waits, older)
            with waiting(repository, *arguments, env=env) as newer:
                said = await asyncio.to_thread(said_until_it_waits, newer)
                _, errors = await asyncio.to_thread(older.communicate, timeout=120)
                assert older.returncode == 3 and "a newer push started" in errors

                [gate_id] = re.findall(rf"follow it at {gateway.url}/#/gates/(\S+)", said)
                assert f"{gateway.url}/#/runs/{task_id(gate_id, 'plan')}" in said
                assert env["LABPROOF_TOKEN"] not in said
                await services.settle(task_id(gate_id, "plan"))
                out, _ = await asyncio.to_thread(newer.communicate, timeout=120)
        assert newer.returncode == 0
        evidence = json.loads(out)["plans"][0]["evidence_dir"]
        assert (await labproof_async("judge", evidence)).returncode == 0

        request = await services.request(plans=[plan("sleep 600")])
        answer = services.begin(request)
        await services.reaches(request, "testing")
        shown = await labproof_async("gates", "show", request.gate_id, "--remote", env=env)
        assert re.search("running +plan plan.yaml", shown.stdout)
        await labproof_async("gates", "cancel", request.gate_id, "--remote", env=env)
        assert (await answer).stop.by == "pipeline"


def test_a_signal_ends_the_wait_with_the_verdict_so_far(repository):
    with waiting(repository) as gate:
        said_until_it_waits(gate)
        gate.send_signal(signal.SIGTERM)
        out, errors = gate.communicate(timeout=120)
    assert gate.returncode == 3 and "interrupted" in errors and "PARTIAL: " in out
