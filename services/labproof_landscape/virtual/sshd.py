"""A virtual device's SSH server."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import asyncssh

from labproof_landscape.virtual.machine import Machine
from labproof_landscape.virtual.process import MAX_BYTES, Process
from labproof_landscape.virtual.shell import Shell

_STDIN_SECONDS = 2


async def listen(
    machine: Machine, is_up: Callable[[], bool], host_key: asyncssh.SSHKey, client: asyncssh.SSHKey
) -> asyncssh.SSHAcceptor:
    connections: set[asyncssh.SSHServerConnection] = set()

    class Server(asyncssh.SSHServer):
        def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
            self._connection = conn
            connections.add(conn)
            if not is_up():
                conn.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            connections.discard(self._connection)

    def hang_up() -> None:
        for connection in list(connections):
            connection.abort()

    machine.on_halt.append(hang_up)
    return await asyncssh.listen(
        "127.0.0.1",
        0,
        config=None,
        server_factory=Server,
        server_host_keys=[host_key],
        authorized_client_keys=asyncssh.import_authorized_keys(client.export_public_key().decode()),
        process_factory=partial(_serve, machine),
        encoding=None,
        gss_host=None,
        allow_pty=False,
        agent_forwarding=False,
    )


async def _serve(machine: Machine, session: asyncssh.SSHServerProcess[bytes]) -> None:
    stdin = b""
    with suppress(TimeoutError, asyncssh.SignalReceived):
        async with asyncio.timeout(_STDIN_SECONDS):
            while len(stdin) <= MAX_BYTES and (data := await session.stdin.read(MAX_BYTES)):
                stdin += data
    pid = machine.new_pid()
    process = Process(machine, stdin, session.stdout.write, session.stderr.write)
    source = session.command or stdin.decode(errors="replace")
    task = machine.processes[pid] = asyncio.create_task(Shell({"$": str(pid)}).run(source, process))
    await asyncio.wait([task])
    del machine.processes[pid]
    if task.cancelled() or isinstance(task.exception(), BrokenPipeError):
        session.exit_with_signal("KILL")
    else:
        session.exit(task.result())
