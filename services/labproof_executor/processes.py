"""Local commands, each in a process group of its own and with bounded memory."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from labproof_executor.observations import MAX_OUTPUT_BYTES, Observation, Output, timed_out

_READ_BYTES = 256 * 1024
_STRAGGLER_SECONDS = 0.1
# Enough to empty the largest pipe, of 1 MiB, and find its end.
_LAST_READS = 5


class _Pipe:
    """Keeps the start of a stream, and reads on to its end.

    A job left in the background may write long after its step. It must neither hold the step up
    nor die of a closed pipe.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._reading, self.writing = os.pipe()
        self._data, self._room, self._truncated = bytearray(), MAX_OUTPUT_BYTES, False
        self.ended = self._loop.create_future()
        os.set_blocking(self._reading, False)
        self._loop.add_reader(self._reading, self._read)

    def take(self) -> Output:
        for _ in range(_LAST_READS):
            if not self.ended.done():
                self._read()
        output = Output(bytes(self._data), self._truncated)
        self._data, self._room = bytearray(), 0
        return output

    def _read(self) -> None:
        try:
            chunk = os.read(self._reading, _READ_BYTES)
        except BlockingIOError:
            return
        if not chunk:
            self._loop.remove_reader(self._reading)
            os.close(self._reading)
            self.ended.set_result(None)
        self._truncated |= len(chunk) > self._room
        self._data += chunk[: self._room]
        self._room = max(0, self._room - len(chunk))


async def run_process(
    command: Sequence[str],
    timeout: float,
    environment: Mapping[str, str],
    directory: Path,
    stdin: bytes = b"",
) -> Observation:
    stdout, stderr = _Pipe(), _Pipe()
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
            stdout=stdout.writing,
            stderr=stderr.writing,
            env=environment,
            cwd=directory,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return Observation(error=f"the command could not be started: {error}")
    finally:
        os.close(stdout.writing)
        os.close(stderr.writing)
    if process.stdin:
        process.stdin.write(stdin)
        process.stdin.close()
    status = await _wait_or_kill(process, timeout)
    await asyncio.wait((stdout.ended, stderr.ended), timeout=_STRAGGLER_SECONDS)
    seen = Observation(output=stdout.take(), stderr=stderr.take())
    seen.left_open = not (stdout.ended.done() and stderr.ended.done())
    if status is None:
        seen.timed_out, seen.error = True, timed_out(timeout)
    else:
        seen.exit_code = status if status >= 0 else 128 - status
    return seen


async def _wait_or_kill(process: asyncio.subprocess.Process, timeout: float) -> int | None:
    status = None
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                status = await process.wait()
    finally:
        if status is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(TimeoutError):  # It may have become another user's, as sudo does.
                await asyncio.wait_for(process.wait(), 1)
    return status
