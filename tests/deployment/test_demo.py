import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from labproof.settings import read_env_file
from tests.deployment.test_up import up

DEMO = Path(__file__).parents[2] / "examples/demo/demo.py"


@pytest.mark.timeout(300)
def test_the_demo_shows_each_kind_of_proof(tmp_path):
    shown = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stdout + shown.stderr
    for words in (
        "LP007",
        "FAIL  plan plans/failover.yaml on the twin",
        "The change was proved on the twin",
        "LP001",
        "eth0 mtu should be 9000, found 1500",
        "campaign pysyncobj",
        "db-1 login:",
        "PASS: the review",
    ):
        assert words in shown.stdout
    assert "testrun.step" in shown.stderr


def test_where_no_twin_can_run_the_demo_says_so_and_goes_on(tmp_path):
    # The limit holds only inside this new user namespace.
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    twin_part = (
        "import asyncio, pathlib, sys, demo; folder = pathlib.Path(sys.argv[1]); "
        "asyncio.run(demo.show(demo.new_repository('wan', folder), demo.ON_THE_TWIN))"
    )
    command = ["unshare", "-Ur", "sh", "-ec", forbid, "sh", sys.executable, "-Bc", twin_part]
    shown = subprocess.run([*command, tmp_path], cwd=DEMO.parent, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stdout + shown.stderr
    assert shown.stdout.endswith("The twin cannot run here, so the demo goes on without.\n")


@pytest.mark.timeout(600)
def test_one_command_fills_the_dashboard_of_the_demo_lab(tmp_path):
    def fill():
        env = os.environ | {"LABPROOF_DIR": str(tmp_path / "data")}
        command = [sys.executable, DEMO, "--remote"]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "run `make up` in another terminal first" in fill().stderr
    with up(tmp_path, "--demo-lab"):
        filled = fill()
        assert filled.returncode == 0, filled.stdout + filled.stderr
        env = read_env_file(tmp_path / "data/env")
        token = {"Authorization": f"Bearer {env['LABPROOF_TOKEN']}"}
        with httpx.Client(base_url=env["LABPROOF_URL"], headers=token, trust_env=False) as http:
            gates = http.post("/api/calls/gates.list").json()["gates"]
            campaigns = http.post("/api/calls/fuzz.list").json()["campaigns"]
    assert {gate["verdict"] for gate in gates} == {"PASS", "FAIL", "PARTIAL"}
    assert [campaign["progress"]["findings"] > 0 for campaign in campaigns] == [True]
