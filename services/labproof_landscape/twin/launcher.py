"""Starts a supervisor, and hands it connections."""

import asyncio
import socket
import subprocess
import sys
from pathlib import Path

from labproof_landscape.twin.machine import PATH, check_machine
from labproof_landscape.twin.protocol import send_descriptors

_START = """
import runpy, sys
module, *sys.path[:] = sys.argv[1:]
runpy.run_module(module, run_name="__main__")
"""


def python_module(name: str) -> list[str]:
    """The command that runs a module of this package, wherever this process found it."""
    paths = [str(Path(path).absolute()) for path in sys.path]
    return [sys.executable, "-I", "-c", _START, name, *paths]


class Launcher:
    """The supervisor gets none of this process's environment, and ends when this process does."""

    def __init__(self) -> None:
        check_machine()
        self._door, inner = socket.socketpair()
        with inner:
            self.process = subprocess.Popen(
                python_module(f"{__package__}.supervisor"),
                stdin=inner.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": PATH},
                start_new_session=True,
            )

    def admit(self, connection: socket.socket) -> None:
        with connection:
            send_descriptors(self._door, [connection.fileno()])

    def connect(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        self.admit(theirs)
        return ours

    async def stop(self) -> None:
        self._door.close()
        self.process.kill()
        await asyncio.to_thread(self.process.wait)
