import json
import shutil
import signal
import socket
import subprocess
from xml.etree import ElementTree

import pytest

from tests.executor.rig import Rig
from tests.support.cli import LABPROOF, labproof, labproof_async
from tests.support.sshd import write_lab
from tests.support.waiting import wait_until

PASSING = "name: good\nsteps:\n  - run: echo $GREETING; ls\n    assert: stdout CONTAINS good.yaml\n"
REVIEWED = "name: looks\nsteps:\n  - run: echo hi\n    assert: stdout HUMAN_REVIEW\n"
ON_A_DEVICE = """\
vars: {word: hi}
steps:
  - run: touch made
  - device: dut-1
    run: echo ${{ word }}
    assert: stdout EQUALS hello
"""


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_run_judge_settle_and_prune(tmp_path):
    (tmp_path / "good.yaml").write_text(PASSING)
    (tmp_path / "looks.yaml").write_text(REVIEWED)
    options = ("--json", "--junit", "out/junit.xml")
    result = labproof(
        "run", "good.yaml", "looks.yaml", *options, cwd=tmp_path, env={"GREETING": "hey"}
    )
    good, looks = lines_of(result)
    assert (result.returncode, good["verdict"], looks["verdict"]) == (3, "PASS", "PARTIAL")
    folder = tmp_path.resolve() / ".wicked-testing/evidence" / good["run_id"]
    assert (good["evidence_dir"], "hey" in (folder / "step-1.json").read_text()) == (
        str(folder),
        True,
    )
    assert len(ElementTree.parse(tmp_path / "out/junit.xml").findall("testsuite")) == 2

    copy = shutil.copytree(folder, tmp_path / "elsewhere")
    judged = labproof("judge", copy, "--json", env={"LABPROOF_DIR": str(tmp_path / "none")})
    assert (judged.returncode, judged.stdout) == (0, (folder / "verdict.json").read_text())

    assert labproof("judge", looks["evidence_dir"], "--reject").returncode == 1
    assert "Removed 1 run." in labproof("runs", "prune", "--keep", "1").stdout
    listed = lines_of(labproof("runs", "list", "--json"))
    assert [(run["run_id"], run["verdict"]) for run in listed] == [(looks["run_id"], "FAIL")]
    assert "rejected by" in labproof("runs", "show", looks["run_id"]).stdout


def test_a_dry_run_and_a_mistake_run_nothing(tmp_path, sshd):
    landscape, _ = write_lab(tmp_path, [sshd.device("dut-1")])
    (tmp_path / "a.yaml").write_text(ON_A_DEVICE)
    (tmp_path / "b.yaml").write_text(ON_A_DEVICE.replace("dut-1", "dut-7"))
    lab = ("--landscape", landscape, "--var", "word=hello")
    dry = labproof("run", "a.yaml", "--dry-run", *lab, cwd=tmp_path)
    assert (dry.returncode, "STEP-2 on dut-1" in dry.stdout, "echo hello" in dry.stdout) == (
        0,
        1,
        1,
    )
    wrong = labproof("run", "a.yaml", "b.yaml", *lab, cwd=tmp_path)
    assert (wrong.returncode, "b.yaml:4: unknown device 'dut-7'" in wrong.stderr) == (2, True)
    assert not (tmp_path / "made").exists()
    assert labproof("run", "a.yaml", "--var=word=hello", cwd=tmp_path).returncode == 0


def test_a_local_step_cannot_leak_the_labs_secrets(tmp_path, sshd):
    secret = {"identifier": "pdu", "username": "admin", "password": "${PDU_PASSWORD}"}
    landscape, _ = write_lab(tmp_path, [sshd.device()], credentials=[secret])
    (tmp_path / "a.yaml").write_text(
        "steps:\n- run: env; env >&2\n  assert: stdout CONTAINS D=***\n"
    )
    env = {"PDU_PASSWORD": "correct-horse"}
    assert (
        labproof("run", "a.yaml", "--landscape", landscape, cwd=tmp_path, env=env).returncode == 0
    )
    written = [path.read_text() for path in tmp_path.glob(".wicked-testing/evidence/*/*.*")]
    assert written and not any("correct-horse" in text for text in written)


async def test_remote(servers, tmp_path, sshd):
    rig = await Rig(servers, tmp_path).start()
    await rig.add_lab([sshd.device("dut-1")])
    (tmp_path / "a.yaml").write_text(ON_A_DEVICE)
    pipeline = {"LABPROOF_BUS": servers.nats.url("pipeline")}

    async def run(*args, env):
        return await labproof_async(*args, "a.yaml", cwd=tmp_path, env=env)

    failed = await run("run", "--remote", env=servers.env)
    assert (failed.returncode, 'expected hello, found "hi"' in failed.stdout) == (1, True)
    assert len(list(tmp_path.glob(".wicked-testing/evidence/*/step-2.json"))) == 1
    refused = await run("run", "--remote", env=pipeline)
    assert (refused.returncode, "not approved" in refused.stderr) == (2, True)
    assert (await run("runs", "approve", "--var=word=hello", env=servers.env)).returncode == 0
    assert (await run("run", "--remote", "--var=word=hello", env=pipeline)).returncode == 0


@pytest.mark.parametrize("how", ["ctrl-c", "runs cancel"])
def test_an_embedded_run_cleans_up_when_it_is_stopped(tmp_path, how):
    plan = (
        "steps:\n- run: touch begun; sleep 300\n- run: touch late\ncleanup:\n- run: touch clean\n"
    )
    (tmp_path / "a.yaml").write_text(plan)
    command = [*LABPROOF, "run", "a.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "begun").exists)
        if how == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            labproof("runs", "cancel", process.stdout.readline().split()[-1].rstrip(")"))
        assert process.wait(60) == 3
    assert ((tmp_path / "clean").exists(), (tmp_path / "late").exists()) == (True, False)


async def test_an_embedded_run_tells_a_live_bus_and_ignores_a_frozen_one(servers, tmp_path):
    (tmp_path / "good.yaml").write_text(PASSING)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        for url in (servers.nats.url(), f"nats://127.0.0.1:{frozen.getsockname()[1]}"):
            result = await labproof_async(
                "run", "good.yaml", cwd=tmp_path, env={"LABPROOF_BUS": url}
            )
            assert (result.returncode, result.stderr) == (0, "")
    [step] = await servers.events("wicked.testrun.step")
    assert (step.payload["step"], step.payload["status"]) == ("STEP-1", "captured")
