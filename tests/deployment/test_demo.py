import subprocess
import sys
from pathlib import Path

import pytest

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
