"""A gate whose disk fills up after `apply` still restores the lab. The disk is a real tmpfs."""

import json
import signal
import subprocess

import pytest

from tests.gate.projects import BASE, Repository, plan
from tests.support.cli import LABPROOF
from tests.support.disk import SmallDisk
from tests.support.servers import Process
from tests.support.waiting import wait_until


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path / "disk") as disk:
        yield disk


def start_gate(disk, *flags, **config):
    """Returns once its plan runs, which lasts until the file `go` is made."""
    folder = disk.path.parent
    repository = Repository(folder / "repository", head=BASE)
    waiting = f"touch {folder}/started; until [ -e {folder}/go ]; do sleep 0.1; done; seq 50000"
    repository.configure(
        plans=[{"path": repository.write("wait.yaml", plan(waiting))}],
        restore=repository.write("restore.yaml", plan(f"echo restored >> {folder}/ledger")),
        **config,
    )
    command = [*disk.enter, "env", "-C", repository.folder, f"LABPROOF_DIR={disk.path}/data"]
    command += [*LABPROOF, "gate", "--from", "main", "--json", *flags]
    gate = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    disk.callback(gate.kill)
    wait_until(lambda: (folder / "started").exists() or gate.poll() is not None, 90)
    assert gate.poll() is None, gate.stderr.read()
    return gate


@pytest.mark.parametrize("cause", ["cancelled", "deadline"])
def test_an_embedded_gate_stops_and_restores_on_a_full_disk(disk, tmp_path, cause):
    gate = start_gate(disk, timeout="6s" if cause == "deadline" else "1h")
    disk.fill()
    if cause == "cancelled":
        gate.send_signal(signal.SIGTERM)
    out, err = gate.communicate(timeout=60)
    assert (gate.returncode, json.loads(out)["stop"]["cause"]) == (3, cause), err
    assert (tmp_path / "ledger").read_text() == "restored\n"
    assert "kept in memory" in err


def test_up_recovers_from_a_full_disk_and_its_gate_restores(disk, tmp_path):
    command = [*disk.enter, *LABPROOF, "up", "--dir", disk.path / "data", "--allow-local-shell"]
    up = disk.enter_context(Process(command, tmp_path / "up.log"))
    wait_until(lambda: "is up" in up.log.read_text(), 150)
    gate = start_gate(disk, "--remote")
    disk.fill()
    (tmp_path / "go").touch()
    event = ["--type", "wicked.deploy.finished", "--domain", "mine"]
    event += ["--payload", json.dumps({"log": "x" * 50_000})]
    emit = [*disk.enter, "env", f"LABPROOF_DIR={disk.path}/data", *LABPROOF, "events", "emit"]
    disk.enter_context(Process([*emit, *event], tmp_path / "emit.log"))
    wait_until(lambda: "nats ended" in up.log.read_text(), 60)
    disk.free()
    out, err = gate.communicate(timeout=90)
    assert json.loads(out)["plans"][-1]["verdict"] == "PASS", err
    assert (tmp_path / "ledger").read_text() == "restored\n"
