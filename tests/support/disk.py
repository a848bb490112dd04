"""A real tmpfs that a test can fill."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest


class SmallDisk(ExitStack):
    """Mounted at `path` for the commands that start with `enter`, and for nobody else."""

    def __init__(self, path, megabytes=100):
        super().__init__()
        path.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m small "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.enter_context(subprocess.Popen(command, **pipes))
        assert holder.stdout.readline() == b"mounted\n", "this test needs user namespaces"
        self.path, self.from_outside = path, Path(f"/proc/{holder.pid}/root{path}")
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--preserve-credentials"]
        self.enter += ["--mount", f"--wd={path.parent}"]

    def take_in(self, server):
        """Move the data of a server that has not started yet to this disk."""
        for root in (self.path, self.from_outside):
            (root / server.data.name).mkdir()
        if server.data.exists():
            server.data.rmdir()
        server.data.symlink_to(self.path / server.data.name)
        server.command = [*self.enter, *server.command]

    def fill(self):
        with pytest.raises(OSError, match="No space"), (self.from_outside / "x").open("ab") as file:
            while True:
                file.write(bytes(2**20))

    def free(self):
        (self.from_outside / "x").unlink()
