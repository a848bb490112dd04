import subprocess
import sys

from tests.support.sshd import Sshd, write_lab


def test_a_users_pytest_shows_none_of_asyncsshs_deprecations(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "def test_it(lab_device):\n    lab_device.ssh.run_cmd(':')"
    )
    with Sshd(tmp_path / "s", options={"KexAlgorithms": "diffie-hellman-group14-sha256"}) as server:
        write_lab(tmp_path, [server.device()])
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:asyncio"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "asyncssh" in done.stdout + done.stderr) == (0, False), done.stdout
