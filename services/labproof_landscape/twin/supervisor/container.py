"""The processes and files of one stack. It is made when the first is needed."""

import asyncio
import json
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from labproof_landscape.twin import limits
from labproof_landscape.twin.blueprint import Stack
from labproof_landscape.twin.machine import TwinError, has_program
from labproof_landscape.twin.protocol import ready
from labproof_landscape.twin.supervisor.namespace import Namespace, exit_code
from labproof_landscape.twin.supervisor.sandbox import HOLD, memory_file, read_and_close

_FOLDERS = ("/tmp", "/run", "/root", "/etc/frr", "/var/lib")
_COMMAND_CAPABILITIES = "-all,+net_admin,+net_raw,+net_bind_service,+kill"
_COMMAND_LIMITS = (f"--cpu={limits.COMMAND_CPU_SECONDS}", f"--data={limits.COMMAND_DATA_BYTES}")
_START_FRR = """
mkdir /run/frr /var/lib/frr; cat > /etc/frr/frr.conf; : > /etc/frr/vtysh.conf
ulimit -n 1024
for daemon; do "$daemon" --daemon --user root --group root --vty_port 0 < /dev/null; done
vtysh --inputfile /etc/frr/frr.conf
"""
_REFUSED = "% Configuration failed."
_VTY_END = b"\0\0\0"


class Container:
    def __init__(self, stack: Stack, namespace: Namespace) -> None:
        self._stack, self._namespace = stack, namespace
        self._holder: subprocess.Popen[bytes] | None = None
        self._pid = 0
        self._starting = asyncio.Lock()

    async def start_daemons(self) -> None:
        if not self._stack.daemons:
            return
        # From FRR 9 on, mgmtd holds the configuration of some of the others.
        daemons = [*filter(has_program, ["mgmtd"]), "zebra", *self._stack.daemons]
        script = [*await self._entry(), "sh", "-ec", _START_FRR, "sh", *daemons]
        try:
            printed = await self._namespace.run(script, self._stack.frr_conf)
            # vtysh exits with 0 when a daemon refuses a whole group of lines.
            if refusal := printed.partition(_REFUSED)[2]:
                raise TwinError(f"{self._stack.name}: {refusal.strip()[:1500]}")
        except TwinError as error:
            raise TwinError(f"FRR did not take the configuration of {error}") from None

    async def execute(self, argv: Sequence[str], streams: Sequence[int]) -> int:
        """Cancelling kills the command. What it leaves in the background runs until power off."""
        confined = ["setpriv", f"--bounding-set={_COMMAND_CAPABILITIES}", "--inh-caps=-all"]
        confined += ["prlimit", *_COMMAND_LIMITS]
        stdin, stdout, stderr = streams
        command = [*await self._entry(), *confined, "env", "--chdir=/root", "--", *argv]
        process = self._namespace.spawn(command, stdin=stdin, stdout=stdout, stderr=stderr)
        try:
            code = await exit_code(process)
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
        return code if code >= 0 else 128 - code

    async def ask(self, daemon: str, *commands: str) -> str:
        """As vtysh does, without the tenth of a second that it takes to start."""
        path = f"/proc/{self._pid}/root/run/frr/{daemon}.vty"
        reader, writer = await asyncio.open_unix_connection(path, limit=limits.FOLDER_BYTES)
        try:
            answers = b""
            for command in commands:
                writer.write(command.encode() + b"\0")
                answers += (await reader.readuntil(_VTY_END)).removesuffix(_VTY_END)
                await reader.readexactly(1)  # The command's status.
            return answers.decode(errors="replace")
        finally:
            writer.close()

    async def stop(self) -> None:
        async with self._starting:
            if holder := self._holder:
                self._holder = None
                holder.kill()
                await exit_code(holder)
                holder.communicate()

    async def _entry(self) -> list[str]:
        async with self._starting:
            if self._holder is None or self._holder.poll() is not None:
                await self._start()
        return ["nsenter", f"--target={self._pid}", "--mount", "--pid", "--uts", "--ipc"]

    async def _start(self) -> None:
        info = memory_file()
        hostname = re.sub(r"[^\w.-]", "-", self._stack.name.rpartition("/")[2])[:63]
        options = ["--info-fd", str(info), "--die-with-parent", "--dev-bind", "/", "/"]
        options += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", hostname]
        for folder in _FOLDERS:
            options += ["--size", str(limits.FOLDER_BYTES), "--tmpfs", folder]
        holder = self._namespace.spawn(
            ["bwrap", *options, "--proc", "/proc", *HOLD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[info],
        )
        assert holder.stdout
        await ready(holder.stdout.fileno())
        if problem := holder.stdout.readline().strip():
            raise TwinError(f"{self._stack.name} did not start: {problem.decode()}")
        self._holder, self._pid = holder, json.loads(read_and_close(info))["child-pid"]
