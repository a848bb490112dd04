"""An outlet that shell commands on the agent's host switch and read."""

import asyncio
import os
import re
import shlex
import signal
import tempfile
from contextlib import suppress

from labproof.lab.models import PowerState
from labproof_landscape.declaration.fields import Declared
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError

_LONGEST_OUTPUT = 64 * 1024
_DENIAL = re.compile(r"(?i)\b(not|cannot|unable|failed|unknown)\b|n't\b|\berror(:| on\b)")
_WHOLE_ANSWERS: dict[str, PowerState] = {"1": "on", "true": "on", "0": "off", "false": "off"}


class _Commands(Declared):
    on: str
    off: str
    status: str | None = None


class _Settings(Declared):
    commands: _Commands


class Driver:
    def __init__(self, reference: ServiceReference) -> None:
        self._service, self._port = reference.service, reference.port
        self._commands = self._service.entry.parse(_Settings).commands
        self.readable = self._commands.status is not None
        if self._port is None and "{port}" in self._commands.on:
            reference.number()

    async def switch(self, on: bool) -> None:
        await self._run(self._commands.on if on else self._commands.off)

    async def read(self) -> PowerState:
        if self._commands.status is None:
            return "unknown"
        return state_in(await self._run(self._commands.status))

    async def _run(self, template: str) -> str:
        line = template.replace("{port}", shlex.quote(self._port or ""))
        # Files, not pipes: a command may leave a process behind, such as the machine it starts.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = await asyncio.create_subprocess_shell(
                line,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=self._service.entry.folder,
                env=self._environment(),
                start_new_session=True,
            )
            try:
                code = await process.wait()
            except asyncio.CancelledError:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
                raise
            printed, complaint = (
                os.pread(file.fileno(), _LONGEST_OUTPUT, 0).decode(errors="replace").strip()
                for file in (out, err)
            )
        if code:
            last_line = (complaint or printed).rpartition("\n")[2]
            raise DeviceError(f"its command exited with {code}" + (last_line and f": {last_line}"))
        return printed

    def _environment(self) -> dict[str, str]:
        if not self._service.credentials.names:
            return dict(os.environ)
        credential = self._service.credentials.choose()
        login = {"POWER_USERNAME": credential.username, "POWER_PASSWORD": credential.password or ""}
        return {**os.environ, **login}


def state_in(output: str) -> PowerState:
    """`on`, `1` or `Chassis Power is on`. Both words, neither, or a denial is unknown."""
    if _DENIAL.search(output):
        return "unknown"
    words = set(re.findall(r"\b(on|off)\b", output.lower()))
    if len(words) == 1:
        return "on" if "on" in words else "off"
    return _WHOLE_ANSWERS.get(output.lower(), "unknown")
