"""One command on one channel, from its start to its end or its death."""

import asyncio
import re
import signal
from collections.abc import Awaitable
from contextlib import suppress

import asyncssh

from labproof_landscape.errors import DeviceError, LinkLostError, cause_of
from labproof_landscape.masking import Masker
from labproof_landscape.results import Result
from labproof_landscape.ssh.kill import kill_command
from labproof_landscape.ssh.pool import Link, NotOpened, Pool

KILL_SECONDS = 4

# The shell tells its process id, which shows that the command began and lets another channel
# kill it. fish refuses a bare `$$`, but takes `$$name` as empty; sh and tcsh put their id there.
_TELL_PID = 'test -n "$$_lp" && echo labproof-group=$$_lp || echo labproof-group=$fish_pid; '
_PID = re.compile(rb"labproof-group=(\d+)(?:_lp)?\r?\n")
_SYNTAX_ERROR = 2
_MAY_RUN = "some of its processes may still run"
_LONGEST_GREETING = 64 * 1024

_SIGNALS = {member.name.removeprefix("SIG"): member.value for member in signal.Signals}

_SILENCE_SECONDS = 5
_LINGER_SECONDS = 0.1
_TRICKLE_BYTES = 16 * 1024
# The most that OpenSSH has under way when a command exits: the channel's window, and the pipes.
_BACKLOG_BYTES = 4 * 1024 * 1024


class Command(asyncssh.SSHClientSession[bytes]):
    def __init__(
        self, pool: Pool, credential: str | None, line: str, result: Result, *, grouped: bool
    ) -> None:
        self._pool, self._credential, self._result = pool, credential, result
        self._line = _TELL_PID + line if grouped else line
        self._greeting = b"" if grouped else None
        self._pid: int | None = None
        self._link: Link | None = None
        self._channel: asyncssh.SSHClientChannel[bytes] | None = None
        self._news = asyncio.Event()
        self._abandoned = self._answered = self._closed = self._at_eof = False
        self._loss: Exception | None = None
        self._grouped = grouped
        self.fate = "the link is dead, so it may still run"
        """What became of it, if it was cancelled."""

    @property
    def started(self) -> bool:
        return self._channel is not None

    @property
    def began(self) -> bool:
        """Whether the shell got as far as the command, where a shell tells."""
        return self._pid is not None or not self._grouped

    async def run(self, stdin: bytes = b"") -> None:
        """Cancelling this kills the command."""
        try:
            async with self._pool.channel(self._credential, self._open) as channel:
                with suppress(BrokenPipeError):
                    channel.write(stdin)
                    channel.write_eof()
                await self._or_kill(self._finish())
        finally:
            self._end_greeting()
            if self._channel:
                self._channel.abort()
        if not self.began:
            self._refuse_result()

    def _refuse_result(self) -> None:
        """An exit code is not the command's if the command never ran, unless sh refused it."""
        result = self._result
        if result.exit_code == _SYNTAX_ERROR and b"syntax error" in result.stderr.lower():
            return
        result.exit_code = None
        said = " ".join((result.stderr or result.stdout)[:200].decode(errors="replace").split())
        raise DeviceError(
            f"the command never started on {self._pool}, which said {said or 'nothing'!r}; check "
            "its syntax, or if the device has no Unix shell, set its platform or `shell: none`"
        )

    async def _open(self, link: Link) -> asyncssh.SSHClientChannel[bytes]:
        self._link = link
        opening = link.connection.create_session(lambda: self, self._line, encoding=None)
        # Shielded, so that a command whose request is already sent still tells its id.
        task = asyncio.create_task(opening)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        try:
            await self._or_kill(asyncio.shield(task))
        except (OSError, asyncssh.Error) as error:
            if not self.started:
                raise NotOpened from error
            if link.connection.is_closed():
                raise self._lost(error) from None
            raise DeviceError(f"{self._pool} refuses to run commands: {cause_of(error)}") from None
        assert self._channel
        return self._channel

    async def _finish(self) -> None:
        while self._result.exit_code is None and not self._closed:
            await self._wait()
        assert self._link
        connection = self._link.connection
        if self._result.exit_code is None:
            if self._loss or connection.is_closed():
                raise self._lost(self._loss)
            raise LinkLostError(
                f"{self._pool} closed the channel with no exit status, so how the command ended "
                "is not known, and it may still run"
            )
        if "OpenSSH" in connection.get_extra_info("server_version", ""):
            self._result.left_open = await self._drain_backlog()
        else:
            await self._drain_until_silent()
        closed_cleanly = self._closed and not self._loss and not connection.is_closed()
        if not (self._at_eof or closed_cleanly or self._result.left_open):
            self._result.out.incomplete = self._result.err.incomplete = True

    async def _drain_until_silent(self) -> None:
        """A server may send the exit status before any amount of output."""
        with suppress(TimeoutError):
            while not (self._at_eof or self._closed):
                async with asyncio.timeout(_SILENCE_SECONDS):
                    await self._wait()

    async def _drain_backlog(self) -> bool:
        """Take the output that follows the exit. True if what may still come is a job's."""
        at_exit = self._size
        while not (self._at_eof or self._closed):
            before = self._size
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until_eof(), _LINGER_SECONDS)
                break
            if not await self._round_trip():
                await self._drain_until_silent()
                break
            if self._size - before < _TRICKLE_BYTES or self._size - at_exit > _BACKLOG_BYTES:
                return not (self._at_eof or self._closed)
        return False

    async def _round_trip(self) -> bool:
        """Silence proves nothing on a slow link; an answer comes after all that was sent before."""
        assert self._link
        try:
            await self._link.connection.run("exit", stdin=asyncssh.DEVNULL, encoding=None)
        except asyncssh.ChannelOpenError:
            return not self._link.connection.is_closed()  # A refusal is an answer too.
        except (OSError, asyncssh.Error):
            return False
        return True

    async def _until_eof(self) -> None:
        while not (self._at_eof or self._closed):
            await self._wait()

    async def _wait(self) -> None:
        self._news.clear()
        await self._news.wait()

    async def _or_kill(self, work: Awaitable[object]) -> None:
        try:
            await work
        except asyncio.CancelledError:
            await self._kill()
            raise

    async def _kill(self) -> None:
        self._abandoned = True
        if not (self._channel and self._link):
            return
        try:
            async with asyncio.timeout(KILL_SECONDS):
                while self._greeting is not None and not self._closed:
                    await self._wait()
                self.fate = await self._stop(self._channel)
        except TimeoutError:
            if self._answered:
                self.fate = _MAY_RUN
            self._link.retire()
        except DeviceError:
            self._link.retire()

    async def _stop(self, channel: asyncssh.SSHClientChannel[bytes]) -> str:
        if self._pid and self._pid > 1:
            return "it was killed" if await kill_command(self._pid, self._run_beside) else _MAY_RUN
        if not self._closed:
            channel.kill()
        return "the server was asked to kill it, but it may still run"

    async def _run_beside(self, line: str) -> Result:
        result = Result(Masker())
        await Command(self._pool, self._credential, line, result, grouped=False).run()
        self._answered = True
        return result

    def _lost(self, error: Exception | None) -> LinkLostError:
        cause = f" ({cause_of(error)})" if error else ""
        return LinkLostError(f"the connection to {self._pool} was lost{cause} during the command")

    @property
    def _size(self) -> int:
        return self._result.out.size + self._result.err.size

    def _end_greeting(self) -> None:
        if self._greeting:
            self._result.out.add(self._greeting)
        self._greeting = None
        self._news.set()

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        if self._abandoned:
            chan.abort()
        else:
            self._channel = chan

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        if self._result.exit_code is not None:
            self._news.set()
        if datatype is not None:
            self._result.err.add(data)
        elif self._greeting is None:
            self._result.out.add(data)
        else:
            # A shell's start-up files may print before it tells its id.
            seen = self._greeting = self._greeting + data
            if told := _PID.search(seen):
                self._pid = int(told[1])
                self._greeting = seen[: told.start()] + seen[told.end() :]
            if told or len(seen) > _LONGEST_GREETING:
                self._end_greeting()

    def exit_status_received(self, status: int) -> None:
        if not self._abandoned:
            self._result.exit_code = status
        self._news.set()

    def exit_signal_received(self, signal: str, core_dumped: bool, msg: str, lang: str) -> None:
        self.exit_status_received(128 + _SIGNALS.get(signal, 127))

    def eof_received(self) -> bool:
        self._at_eof = True
        self._news.set()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed, self._loss = True, exc
        self._news.set()
