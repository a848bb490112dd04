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
from labproof_landscape.ssh.pool import Link, NotOpened, Pool

KILL_SECONDS = 3

# sshd makes the shell lead a process group, and ignores signal requests for root; so the shell
# tells its id, and another channel kills the group.
_TELL_GROUP = "echo labproof-group=$$; "
_GROUP = re.compile(rb"labproof-group=(\d+)\r?\n")
_LONGEST_GREETING = 64 * 1024

_SIGNALS = {member.name.removeprefix("SIG"): member.value for member in signal.Signals}

_LINGER_SECONDS = 0.1
_TRICKLE_BYTES = 16 * 1024
# The most that can be under way when a command exits: the channel's window, and the pipes.
_BACKLOG_BYTES = 4 * 1024 * 1024


class Command(asyncssh.SSHClientSession[bytes]):
    def __init__(
        self, pool: Pool, credential: str | None, line: str, result: Result, *, grouped: bool
    ) -> None:
        self._pool, self._credential, self._result = pool, credential, result
        self._line = _TELL_GROUP + line if grouped else line
        self._greeting = b"" if grouped else None
        self._group: int | None = None
        self._link: Link | None = None
        self._channel: asyncssh.SSHClientChannel[bytes] | None = None
        self._news = asyncio.Event()
        self._abandoned = self._closed = self._at_eof = False
        self._loss: Exception | None = None
        self.killed = False

    @property
    def started(self) -> bool:
        return self._channel is not None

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

    async def _open(self, link: Link) -> asyncssh.SSHClientChannel[bytes]:
        self._link = link
        opening = link.connection.create_session(lambda: self, self._line, encoding=None)
        # Shielded, so that a command whose request is already sent still tells its group.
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
        if self._result.exit_code is not None:
            await self._drain()
        elif self._loss or not self._at_eof:
            raise self._lost(self._loss)

    async def _drain(self) -> None:
        """Take the output that follows the exit, but do not wait for a job in the background."""
        at_exit = self._size
        while not (self._at_eof or self._closed):
            before = self._size
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until_eof(), _LINGER_SECONDS)
                return
            await self._round_trip()
            if self._size - before < _TRICKLE_BYTES or self._size - at_exit > _BACKLOG_BYTES:
                return

    async def _round_trip(self) -> None:
        """Silence proves nothing on a slow link; an answer comes after all that was sent before."""
        assert self._link
        with suppress(OSError, asyncssh.Error):
            await self._link.connection.run("exit", stdin=asyncssh.DEVNULL, encoding=None)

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
                if self._group:
                    await self._kill_group(self._group)
                elif not self._closed:
                    self._channel.kill()
            self.killed = bool(self._group) or not self._loss
        except (TimeoutError, DeviceError):
            self._link.retire()

    async def _kill_group(self, group: int) -> None:
        # The group's id is also its session's, which holds the groups that the command made.
        line = f"kill -KILL -{group} || kill -KILL {group}; pkill -KILL -s {group}"
        await Command(self._pool, self._credential, line, Result(Masker()), grouped=False).run()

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
        if datatype is not None:
            self._result.err.add(data)
        elif self._greeting is None:
            self._result.out.add(data)
        else:
            # A shell's start-up files may print before it tells its group.
            seen = self._greeting = self._greeting + data
            if told := _GROUP.search(seen):
                self._group = int(told[1]) if int(told[1]) > 1 else None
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
