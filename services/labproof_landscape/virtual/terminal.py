"""A virtual device's serial console, served as a concentrator's raw TCP port."""

import asyncio
from contextlib import suppress

from labproof_landscape.virtual.machine import Machine
from labproof_landscape.virtual.process import Process
from labproof_landscape.virtual.shell import Shell

_INTERRUPT, _ERASE_LINE, _ERASE = b"\x03", b"\x15", (b"\x7f", b"\b")
_LONGEST_LINE = 64 * 1024


class Terminal:
    def __init__(self, machine: Machine, password: str) -> None:
        self._machine, self._password = machine, password
        self._client: asyncio.StreamWriter | None = None
        self._job: asyncio.Task[None] | None = None
        self._log_out()
        machine.on_print = self._show
        machine.on_halt.append(self._log_out)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._client:
            writer.write(b"Port already in use\r\n")
            writer.close()
            return
        self._client = writer
        with suppress(ConnectionError):
            while keys := await reader.read(4096):
                for at in range(len(keys) if self._machine.running else 0):
                    self._press(keys[at : at + 1])
        self.hang_up()

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def _log_out(self) -> None:
        if self._job:
            self._job.cancel()
        self._line = self._continued = b""
        self._user: bytes | None = None
        self._shell: Shell | None = None

    def _show(self, data: bytes) -> None:
        if self._client:
            self._client.write(data)

    def _print(self, data: bytes) -> None:
        self._show(data.replace(b"\n", b"\r\n"))

    def _prompt(self) -> None:
        name = self._machine.name
        asking = "Password: " if self._user else f"{name} login: "
        self._show((f"root@{name}:~# " if self._shell else asking).encode())

    def _press(self, key: bytes) -> None:
        echo = self._show if self._shell or not self._user else lambda _: None
        if key == _INTERRUPT:
            if self._job:
                self._job.cancel()
            self._line = self._continued = b""
            self._print(b"^C\n")
            self._prompt()
        elif key == _ERASE_LINE or key in _ERASE:
            kept = b"" if key == _ERASE_LINE else self._line[:-1]
            echo(b"\b \b" * (len(self._line) - len(kept)))
            self._line = kept
        elif key in b"\r\n":
            self._print(b"\n")
            line, self._line = self._line, b""
            self._enter(line)
        elif len(self._line) < _LONGEST_LINE:
            self._line += key
            echo(key)

    def _enter(self, line: bytes) -> None:
        if self._shell is None:
            self._log_in(line)
        elif line.endswith(b"\\"):
            self._continued += line + b"\n"
            self._show(b"> ")
        else:
            source, self._continued = self._continued + line, b""
            self._job = asyncio.create_task(self._run(self._shell, source, self._job))

    def _log_in(self, line: bytes) -> None:
        if not self._user:
            self._user = line
        elif (self._user, line) == (b"root", self._password.encode()):
            self._shell = Shell({"$": str(self._machine.new_pid())})
        else:
            self._user = None
            self._print(b"Login incorrect\n")
        self._prompt()

    async def _run(self, shell: Shell, source: bytes, earlier: asyncio.Task[None] | None) -> None:
        if earlier and not earlier.done() and not earlier.cancelling():
            await earlier
        process = Process(self._machine, b"", self._print, self._print)
        await shell.run(source.decode(errors="surrogateescape"), process)
        if shell.exited:
            self._user = self._shell = None
        self._prompt()
