"""Starts a supervisor, and hands it connections."""

import asyncio
import socket
import subprocess
import sys

from labproof_landscape.twin.machine import PATH, check_machine
from labproof_landscape.twin.protocol import send_descriptors


def python_module(name: str) -> list[str]:
    """The command that runs a module of this package, wherever this process found it."""
    run = f"runpy.run_module({name!r}, run_name='__main__')"
    return [sys.executable, "-I", "-c", f"import runpy, sys; sys.path[:] = {sys.path!r}; {run}"]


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
