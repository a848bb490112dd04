"""`labproof twin`, and the commands that take `--twin`."""

import json
import subprocess
import sys

import pytest

from tests.support.cli import labproof
from tests.twin.networks import two_ways

_PLAN = (
    "{name: ping, steps: [{device: left, run: ping -c1 10.2.0.10, assert: [exit_code EQUALS 0]}]}"
)
_TEST = """
import pytest

@pytest.mark.lab("left")
def test_reaches_right(lab_device):
    assert lab_device.twin.run_cmd("cat note").text == "kept"
    assert lab_device.twin.probe("right", port=443).delivered
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "net.yaml").write_text(two_ways().text)
    yield lambda *words, **options: labproof("-i", "net.yaml", *words, cwd=tmp_path, **options)
    labproof("-i", "net.yaml", "twin", "down", cwd=tmp_path)


def test_a_twin_stays_up_for_every_command_until_it_is_taken_down(run, tmp_path):
    assert json.loads(run("twin", "up", "--json").stdout)["devices"] == [
        "r1",
        "left",
        "r2",
        "right",
    ]
    assert run("twin", "exec", "left", "--", "cat > note; exit 7", input="kept").returncode == 7
    assert run("lab", "exec", "--twin", "left", "--", "cat", "note").stdout == "kept"
    (tmp_path / "test_it.py").write_text(_TEST)
    pytest_ = [sys.executable, "-m", "pytest", "-q", "--lab-twin=net.yaml"]
    done = subprocess.run(pytest_, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout

    assert run("twin", "cut", "r1:main").returncode == 0
    traced = json.loads(run("trace", "left", "right", "--twin", "--json").stdout)
    assert traced["delivered"]
    assert [hop["egress"] for hop in traced["paths"][0]["hops"]] == [None, "backup", "right", None]

    (tmp_path / "net.yaml").write_text(two_ways().text.replace("10.1.0.0/24", "10.7.0.0/24"))
    traced = run("trace", "left", "right", "--twin")
    assert traced.returncode == 1
    assert "the reply is lost: r2 has no route to 10.1.0.10" in traced.stdout
    assert "the inventory has changed" in traced.stderr

    assert run("twin", "down").stderr == "The twin is down.\n"
    assert run("twin", "status").returncode == 1


def test_a_plan_runs_on_a_twin_that_is_built_for_it(run, tmp_path):
    (tmp_path / "plan.yaml").write_text(_PLAN)
    done = run("run", "plan.yaml", "--twin")
    assert done.returncode == 0, done.stdout + done.stderr
