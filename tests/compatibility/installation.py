"""Drives the installed labproof as a user does: by its commands, and through its gateway."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.waiting import wait_until

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in (HERE / "releases").glob("*") if folder.is_dir())
_PATIENCE = 150
_LINE_BY_LINE = ("runs list", "gates list", "runs approvals", "events subscribe")


class Installation:
    """A copy of `project` to work in. Its clock starts at `now_ns`."""

    def __init__(self, folder, now_ns=None):
        self.folder = shutil.copytree(HERE / "project", folder)
        self.data = folder / ".labproof"
        self.env = {
            "PATH": os.environ["PATH"],
            "USER": "operator",
            "PYTHONPATH": str(HERE / "clock"),
            "PYTHONDONTWRITEBYTECODE": os.environ.get("PYTHONDONTWRITEBYTECODE", ""),
            "CLOCK_OFFSET_NS": str(now_ns - time.time_ns() if now_ns else 0),
        }

    @contextmanager
    def started(self, line):
        command = [sys.executable, "-m", "labproof_cli", *line.split()]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        with subprocess.Popen(
            command, cwd=self.folder, env=self.env, text=True, **streams
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, line, exits=0):
        with self.started(line) as process:
            output, errors = process.communicate(timeout=_PATIENCE)
        assert process.returncode == exits, f"labproof {line}\n{output}{errors}"
        return output

    def json(self, line, exits=0):
        """A command prints one document, or one on each line, which are given as a list."""
        output = self.run(f"{line} --json", exits)
        if line.startswith(_LINE_BY_LINE):
            return [json.loads(document) for document in output.splitlines()]
        return json.loads(output)

    @contextmanager
    def up(self):
        with self.started("up --demo-lab --allow-local-shell") as process:
            wait_until(
                lambda: process.poll() is not None or (self.data / "env").exists(), _PATIENCE
            )
            assert process.poll() is None, process.stderr.read()
            access = self.access("operator")
            token = {"Authorization": f"Bearer {access['LABPROOF_TOKEN']}"}
            with httpx.Client(
                base_url=access["LABPROOF_URL"], headers=token, timeout=_PATIENCE, trust_env=False
            ) as self.http:
                yield

    def access(self, role):
        lines = (self.data / "access" / f"{role}.env").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def request(self, method, route, body=None):
        response = self.http.request(method, route, json=body)
        assert response.is_success, f"{method} {route}: {response.text}"
        return response

    def call(self, call, /, **question):
        return self.request("POST", f"/api/calls/{call}?timeout=60", question).json()

    def until(self, check):
        """The first true value of `check`, asked seldom enough for the gateway's rate limit."""
        return wait_until(lambda: time.sleep(0.1) or check(), _PATIENCE)
