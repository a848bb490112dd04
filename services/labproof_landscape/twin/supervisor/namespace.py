"""A network namespace, which only a descriptor of the supervisor keeps alive."""

import asyncio
import fcntl
import os
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from labproof_landscape.twin.machine import TwinError
from labproof_landscape.twin.protocol import ready
from labproof_landscape.twin.supervisor.sandbox import (
    ENVIRONMENT,
    checked,
    libc,
    memory_file,
    read_and_close,
)

_CLONE_NEWNET = 0x40000000
_SIOCGSKNS, _SIOCGIFFLAGS = 0x894C, 0x8913
_IFF_RUNNING = 0x40

_running_tools = asyncio.Semaphore(16)


@cache
def _home() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        return fcntl.ioctl(handle, _SIOCGSKNS)


class Namespace:
    def __init__(self, name: str) -> None:
        self.name, home = name, _home()
        try:
            checked(libc.unshare(_CLONE_NEWNET))
            self._handle = socket.socket(type=socket.SOCK_DGRAM)
        finally:
            checked(libc.setns(home, _CLONE_NEWNET))
        self.descriptor = fcntl.ioctl(self._handle, _SIOCGSKNS)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Never await in here: the whole process is in the namespace."""
        checked(libc.setns(self.descriptor, _CLONE_NEWNET))
        try:
            yield
        finally:
            checked(libc.setns(_home(), _CLONE_NEWNET))

    def open_socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        with self.entered():
            return socket.socket(family, kind | socket.SOCK_NONBLOCK, protocol)

    def set(self, settings: Mapping[str, object]) -> None:
        """Write under /proc/sys/net. What this kernel lacks needs no setting."""
        with self.entered():
            for name, value in settings.items():
                with suppress(FileNotFoundError):
                    Path(f"/proc/sys/net/{name}").write_bytes(str(value).encode())

    def is_running(self, interface: str) -> bool:
        answer = fcntl.ioctl(self._handle, _SIOCGIFFLAGS, struct.pack("40s", interface.encode()))
        return bool(struct.unpack_from("H", answer, 16)[0] & _IFF_RUNNING)

    def spawn(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        with self.entered():
            return subprocess.Popen(argv, env=ENVIRONMENT, start_new_session=True, **options)

    async def run(self, argv: Sequence[str], text: str = "", **options: Any) -> str:
        """Run a tool with `text` as its input, and give what it printed."""
        async with _running_tools:
            given, printed = memory_file(text), memory_file()
            process = self.spawn(argv, stdin=given, stdout=printed, stderr=printed, **options)
            os.close(given)
            code = await exit_code(process)
        output = read_and_close(printed)
        if code:
            raise TwinError(f"{self.name or 'the twin'}: {output.strip()[-1500:]}")
        return output

    async def ip(self, commands: Sequence[str], **options: Any) -> None:
        if not commands:
            return
        try:
            await self.run(["ip", "-batch", "-"], "\n".join(commands) + "\n", **options)
        except TwinError as error:
            problem, _, line = str(error).rpartition("Command failed -:")
            if not line.isdigit():
                raise
            raise TwinError(f"{problem.strip()} (ip {commands[int(line) - 1]})") from None


async def exit_code(process: "subprocess.Popen[bytes]") -> int:
    descriptor = os.pidfd_open(process.pid)
    try:
        await ready(descriptor)
    finally:
        os.close(descriptor)
    return process.wait()
