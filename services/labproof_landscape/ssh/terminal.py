"""An interactive SSH session, on a connection of its own: many switches allow no second channel."""

import asyncio
from contextlib import suppress
from typing import Self

import asyncssh

from labproof_landscape.errors import LinkLostError, NoCommandLineError, UnreachableError, cause_of
from labproof_landscape.ssh.pool import Pool

_COLUMNS, _ROWS = 511, 1000


class SshTerminal(asyncssh.SSHClientSession[bytes]):
    is_console = False
    _channel: asyncssh.SSHClientChannel[bytes]

    def __init__(self, title: str, connection: asyncssh.SSHClientConnection) -> None:
        self._title, self._connection = title, connection
        self._unread = bytearray()
        self._news = asyncio.Event()
        self._closed = False

    @classmethod
    async def open(cls, pool: Pool, credential: str | None) -> Self:
        connection = await pool.connect_alone(credential)
        terminal = cls(str(pool), connection)
        try:
            terminal._channel, _ = await connection.create_session(
                lambda: terminal, term_type="vt100", term_size=(_COLUMNS, _ROWS), encoding=None
            )
        except BaseException as error:
            was_lost = connection.is_closed()
            connection.abort()
            if not isinstance(error, OSError | asyncssh.Error):
                raise
            kind = UnreachableError if was_lost else NoCommandLineError
            raise kind(f"{pool} gives no terminal: {cause_of(error)}") from None
        return terminal

    async def resume(self) -> bool:
        self._unread.clear()
        return not self._closed

    async def read(self) -> bytes:
        while not self._unread:
            if self._closed:
                raise LinkLostError(f"{self._title} ended the session before it showed a prompt")
            self._news.clear()
            await self._news.wait()
        data = bytes(self._unread)
        self._unread.clear()
        return data

    async def write(self, keys: bytes) -> None:
        self._send(keys)

    def close(self) -> None:
        self._connection.close()

    def interrupt(self) -> None:
        self._send(b"\x03")

    def _send(self, keys: bytes) -> None:
        with suppress(BrokenPipeError):  # The next read says so.
            self._channel.write(keys)

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        self._unread += data
        self._news.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        self._news.set()
