"""`device.ssh`."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import asyncssh

from labproof.errors import InputError
from labproof.lab.calls import HostKey
from labproof.ports import MAX_BLOB_BYTES
from labproof_landscape.capabilities import CommandRunner, FileTransfer
from labproof_landscape.errors import (
    DeviceError,
    DeviceTimeoutError,
    LinkLostError,
    MissingFileError,
    UnreachableError,
    UntrustedError,
    cause_of,
)
from labproof_landscape.extension import Extension
from labproof_landscape.masking import Masker
from labproof_landscape.results import Result
from labproof_landscape.ssh.command import Command
from labproof_landscape.ssh.files import read_file, write_file
from labproof_landscape.ssh.pool import Link, NotOpened, Pool
from labproof_landscape.ssh.shells import Shell
from labproof_landscape.ssh.terminal import SshTerminal

MAX_COMMANDS = 64
_BOOT_SECONDS = 600
_POLL_SECONDS = 0.25
_PROBE_SECONDS = 3


class _NoSftp(Exception):
    pass


class SshExtension(Extension, CommandRunner, FileTransfer):
    """Every method takes `credential`, to use another of the device's than the first."""

    def __init__(self, pool: Pool, shell: Shell, masker: Masker) -> None:
        self._pool, self._shell, self._masker = pool, shell, masker
        self._slots = asyncio.Semaphore(MAX_COMMANDS)
        self._booting_until = 0.0
        self.cli: CommandRunner | None = None
        """A switch's command line, which takes the commands."""

    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        """Run a command. A timeout or a cancellation kills it and all that it started."""
        run = self.cli.run_cmd if self.cli else self.run_on_exec_channel
        return await run(command, timeout=timeout, stdin=stdin, credential=credential, into=into)

    async def run_on_exec_channel(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        if "\0" in (line := self._shell.line(command)):
            raise InputError("a command cannot hold a NUL character; pass such bytes as stdin")
        result = into or Result(self._masker)
        grouped = self._shell.has_process_groups
        running = Command(self._pool, credential, line, result, grouped=grouped)
        try:
            async with self._within(timeout, credential), self._slots:
                await running.run(stdin)
        except TimeoutError:
            if not running.started:
                raise UnreachableError(f"{self._pool} did not answer in {timeout:g} s") from None
            if not running.began:
                raise LinkLostError(
                    f"the shell of {self._pool} did not start the command in {timeout:g} s"
                ) from None
            raise DeviceTimeoutError(
                f"the command on {self._pool} timed out after {timeout:g} s; {running.fate}"
            ) from None
        return result

    async def open_terminal(self, credential: str | None) -> SshTerminal:
        await self._wait_for_boot(credential)
        return await SshTerminal.open(self._pool, credential)

    async def put(
        self,
        path: str,
        data: bytes,
        *,
        mode: int | None = None,
        timeout: float = 60,
        credential: str | None = None,
    ) -> None:
        try:
            async with self._sftp(path, timeout, credential) as sftp:
                await write_file(sftp, path, data, mode)
        except _NoSftp:
            quoted = self._shell.join([path.removeprefix("~/")])
            line = f"cat > {quoted}" + ("" if mode is None else f" && chmod {mode:o} -- {quoted}")
            done = await self.run_cmd(line, stdin=data, timeout=timeout, credential=credential)
            self._check_copy(path, done)

    async def get(
        self,
        path: str,
        *,
        timeout: float = 60,
        credential: str | None = None,
        into: Result | None = None,
    ) -> bytes:
        """A file's content, with secrets masked. One too large is an error, unless read `into`."""
        result = into or Result(self._masker, MAX_BLOB_BYTES)
        try:
            async with self._sftp(path, timeout, credential) as sftp:
                await read_file(sftp, path, result.out)
        except _NoSftp:
            command = ["cat", "--", path.removeprefix("~/")]
            await self.run_cmd(command, timeout=timeout, credential=credential, into=result)
            self._check_copy(path, result)
        if result.truncated and not into:
            raise DeviceError(f"{path} on {self._pool} is cut, or over {MAX_BLOB_BYTES:,} bytes")
        return result.stdout

    async def wait_until_reachable(
        self, *, timeout: float = 60, credential: str | None = None
    ) -> None:
        """Until a new login succeeds. A refused one is tried again, as a boot may cause it."""
        problem = f"{self._pool} does not answer"
        try:
            async with asyncio.timeout(timeout):
                while True:
                    try:
                        return await self._log_in(credential)
                    except UntrustedError:
                        raise
                    except DeviceError as error:
                        problem = str(error)
                    self._pool.retire()
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise DeviceTimeoutError(f"after {timeout:g} s, {problem}") from None

    async def wait_until_down(self, *, timeout: float = 60, credential: str | None = None) -> None:
        try:
            async with asyncio.timeout(timeout):
                while await self._answers(credential):
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            raise DeviceTimeoutError(f"{self._pool} is still up after {timeout:g} s") from None
        self._pool.retire()
        self._booting_until = time.monotonic() + _BOOT_SECONDS

    async def host_key(self, trust: str | None = None) -> HostKey:
        return await self._pool.host_key(trust)

    async def powering(self, on: bool) -> None:
        # A device that loses power says no goodbye, and its connections would only hang.
        if not on:
            self._pool.drop()
        self._booting_until = time.monotonic() + _BOOT_SECONDS if on else 0

    async def check(self) -> None:
        await self._log_in(None)

    async def close(self) -> None:
        await self._pool.close()

    async def _log_in(self, credential: str | None) -> None:
        (await self._pool.connect(credential)).close()
        self._booting_until = 0

    async def _answers(self, credential: str | None) -> bool:
        try:
            await asyncio.wait_for(self._log_in(credential), _PROBE_SECONDS)
        except (UnreachableError, TimeoutError):
            return False
        return True

    @asynccontextmanager
    async def _within(self, timeout: float, credential: str | None) -> AsyncIterator[None]:
        """A deadline, under which a device that was just powered on is first waited for."""
        async with asyncio.timeout(timeout):
            await self._wait_for_boot(credential)
            yield

    async def _wait_for_boot(self, credential: str | None) -> None:
        while time.monotonic() < self._booting_until and not await self._answers(credential):
            await asyncio.sleep(_POLL_SECONDS)

    @asynccontextmanager
    async def _sftp(
        self, path: str, timeout: float, credential: str | None
    ) -> AsyncIterator[asyncssh.SFTPClient]:
        where = f"{path} on {self._pool}"
        try:
            async with (
                self._within(timeout, credential),
                self._pool.channel(credential, self._open_sftp) as sftp,
            ):
                try:
                    yield sftp
                finally:
                    sftp.exit()
        except TimeoutError:
            raise DeviceTimeoutError(f"copying {where} timed out after {timeout:g} s") from None
        except asyncssh.SFTPNoSuchFile:
            raise MissingFileError(f"{where}: no such file or directory") from None
        except (asyncssh.SFTPConnectionLost, asyncssh.DisconnectError, OSError):
            raise LinkLostError(f"the connection was lost while copying {where}") from None
        except asyncssh.Error as error:
            raise DeviceError(f"{where}: {cause_of(error).lower()}") from None

    async def _open_sftp(self, link: Link) -> asyncssh.SFTPClient:
        try:
            return await link.connection.start_sftp_client()
        except (OSError, asyncssh.Error) as error:
            declined = isinstance(error, asyncssh.SFTPError) or (
                getattr(error, "code", None) == asyncssh.OPEN_REQUEST_SESSION_FAILED
            )
            if not declined or link.connection.is_closed():
                raise NotOpened from error
            if self._shell.has_process_groups:
                raise _NoSftp from error
            raise DeviceError(f"{self._pool} offers no SFTP, so no file can be copied") from None

    def _check_copy(self, path: str, result: Result) -> None:
        if result.exit_code:
            problem = result.stderr.decode(errors="replace").strip().rpartition(": ")[2].lower()
            kind = MissingFileError if "no such file" in problem else DeviceError
            raise kind(f"{path} on {self._pool}: {problem}")
