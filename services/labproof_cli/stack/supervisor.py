"""Keeps child processes running."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from labproof.errors import UnavailableError
from labproof.tasks import background
from labproof_cli.stack.passwords import write_private

_READY_SECONDS = 120
_STOP_SECONDS = 35
_STEADY_SECONDS = 10
_MAX_PAUSE_SECONDS = 5
_PROBE_SECONDS = 2
_MAX_LOG_BYTES = 20 * 1024 * 1024
_PR_SET_PDEATHSIG = 1


def last_line(log: str) -> str:
    return log.strip().rpartition("\n")[2]


@dataclass
class Child:
    name: str
    command: Sequence[str]
    is_ready: Callable[[], Awaitable[bool]]
    env: Mapping[str, str] = field(default_factory=dict)
    is_stuck: Callable[[], Awaitable[bool]] | None = None
    """Whether it runs but has stopped serving, so that only a restart helps."""
    explain: Callable[[str], str] = last_line
    """Why it ended, given what it logged since it was started."""


class Supervisor:
    """Each child has `run/<name>.pid` and `logs/<name>.log` in the folder."""

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder, self._say = folder, say
        self._processes: dict[str, asyncio.subprocess.Process] = {}
        self._log_starts: dict[str, int] = {}
        for name in ("run", "logs"):
            (folder / name).mkdir(exist_ok=True)

    @asynccontextmanager
    async def running(self, *children: Child) -> AsyncIterator[None]:
        """Start the children together, wait until all are ready, and restart any that dies."""
        try:
            for child in children:
                await self._spawn(child)
            for child in children:
                await self._await_ready(child)
            async with background(*map(self._keep_alive, children), *map(self._watch, children)):
                yield
        finally:
            await asyncio.gather(*map(self._stop, children))

    async def _spawn(self, child: Child) -> None:
        log = self._log(child)
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        with log.open("ab") as output:
            self._log_starts[child.name] = output.tell()
            self._processes[child.name] = process = await asyncio.create_subprocess_exec(
                *child.command,
                env={**os.environ, **child.env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches us alone, and we stop them in order.
                preexec_fn=_die_with_parent(),
            )
        try:
            write_private(self._pid_file(child), f"{process.pid}\n")
        except OSError:  # The disk is full. No file is better than one that names another process.
            self._pid_file(child).unlink(missing_ok=True)

    async def _await_ready(self, child: Child) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        while not await child.is_ready():
            if self._processes[child.name].returncode is not None or time.monotonic() > deadline:
                raise UnavailableError(
                    f"{child.name} did not start: {self._explain(child)}\nsee {self._log(child)}"
                )
            await asyncio.sleep(0.05)

    async def _keep_alive(self, child: Child) -> NoReturn:
        pause = 0.1
        while True:
            started, status = time.monotonic(), await self._processes[child.name].wait()
            steady = time.monotonic() - started > _STEADY_SECONDS
            pause = 0.1 if steady else min(2 * pause, _MAX_PAUSE_SECONDS)
            cause = f": {self._explain(child)}" if status > 0 else ""
            self._say(f"{child.name} ended with status {status}; starting it again{cause}")
            await asyncio.sleep(pause)
            await self._spawn(child)

    async def _watch(self, child: Child) -> None:
        """Kill it when two probes running find the same process stuck."""
        suspect = None
        while child.is_stuck:
            await asyncio.sleep(_PROBE_SECONDS)
            process = self._processes[child.name]
            if not await child.is_stuck():
                suspect = None
            elif suspect is not process:
                suspect = process
            else:
                self._say(f"{child.name} has stopped serving, as it does after a full disk")
                _signal(process, signal.SIGKILL)

    def _explain(self, child: Child) -> str:
        with self._log(child).open("rb") as log:
            log.seek(self._log_starts[child.name])
            return child.explain(log.read().decode(errors="replace"))

    async def _stop(self, child: Child) -> None:
        if process := self._processes.pop(child.name, None):
            _signal(process, signal.SIGCONT, signal.SIGTERM)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _STOP_SECONDS)
            _signal(process, signal.SIGKILL)
            await process.wait()
        self._pid_file(child).unlink(missing_ok=True)

    def _log(self, child: Child) -> Path:
        return self._folder / "logs" / f"{child.name}.log"

    def _pid_file(self, child: Child) -> Path:
        return self._folder / "run" / f"{child.name}.pid"


def _signal(process: asyncio.subprocess.Process, *numbers: signal.Signals) -> None:
    """`send_signal` may reap the child behind asyncio's back, which then warns of a stranger."""
    with suppress(ProcessLookupError):
        for number in numbers if process.returncode is None else ():
            os.kill(process.pid, number)


def _die_with_parent() -> Callable[[], object] | None:
    """Else a supervisor that is killed leaves servers that hold the data and the ports."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
