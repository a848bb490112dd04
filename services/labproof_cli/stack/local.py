"""Everything on this machine: private servers and one replica of each service."""

import asyncio
import fcntl
import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from labproof import roles, settings
from labproof.adapters.jetstream.health import jetstream_is_off
from labproof.adapters.redis_link import RedisLink
from labproof.errors import InputError, UnavailableError
from labproof_cli.stack import layout
from labproof_cli.stack.layout import GATEWAY, Server
from labproof_cli.stack.loopback import HOST, free_port, is_free, is_listening
from labproof_cli.stack.passwords import write_private
from labproof_cli.stack.servers import explain_redis_exit, find_server
from labproof_cli.stack.supervisor import Child, Supervisor

_SERVERS = ("nats", "redis")


@asynccontextmanager
async def running(
    folder: Path, flags: Mapping[str, Sequence[str]], say: Callable[[str], None]
) -> AsyncIterator[dict[str, dict[str, str]]]:
    """`flags` are for each service's `serve`. Gives each role's environment once all is ready."""
    programs = {name: find_server(f"{name}-server") for name in _SERVERS}
    async with AsyncExitStack() as stack:
        ports = _choose_ports(folder / "ports.json", (*_SERVERS, *roles.SERVICES, GATEWAY))
        at = {name: f"{HOST}:{port}" for name, port in ports.items()}
        nats, redis = (Server(at[name], at[name], folder / name) for name in _SERVERS)
        redis.data.mkdir(mode=0o700, exist_ok=True)
        environments = layout.provision(folder, nats, redis, f"http://{at[GATEWAY]}")

        config = folder / "config"
        files = {settings.FILES: os.environ.get(settings.FILES) or str(folder / "files")}
        bus = Child(
            "nats",
            [programs["nats"], "-c", str(config / "nats.conf")],
            lambda: asyncio.to_thread(is_listening, ports["nats"]),
            is_stuck=partial(jetstream_is_off, environments[roles.OPERATOR][settings.BUS]),
        )
        store = Child(
            "redis",
            [programs["redis"], str(config / "redis.conf")],
            partial(_has_loaded, environments[roles.REVIEWER][settings.STORE]),
            explain=partial(explain_redis_exit, redis.data),
        )

        def service(name: str, option: str) -> Child:
            arguments = ["serve", name, option, at[name], *flags.get(name, ())]
            # -P keeps the current folder, which is the user's, off the import path.
            command = [sys.executable, "-P", "-m", "labproof_cli", *arguments]
            return Child(name, command, _readiness(ports[name]), environments[name] | files)

        supervisor = Supervisor(folder, say)
        await stack.enter_async_context(supervisor.running(bus, store))
        services = [service(name, "--monitor") for name in roles.SERVICES]
        await stack.enter_async_context(supervisor.running(*services, service(GATEWAY, "--listen")))
        write_private(folder / "env", layout.env_text(environments[roles.OPERATOR]))
        stack.callback((folder / "env").unlink, missing_ok=True)
        yield environments


@contextmanager
def exclusive_lock(folder: Path) -> Iterator[None]:
    settings.make_data_dir(folder)
    try:
        lock = (folder / "up.lock").open("w")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another `labproof up` uses {folder}; stop it, or give --dir"
            ) from None
        (folder / "env").unlink(missing_ok=True)  # Left by one that was killed.
        yield


def _choose_ports(path: Path, names: Sequence[str]) -> dict[str, int]:
    """The same as last time where they are free, so that clients and bookmarks keep working."""
    before: dict[str, int] = {}
    with suppress(OSError, ValueError):
        before = json.loads(path.read_text())
    ports = {n: before[n] if n in before and is_free(before[n]) else free_port() for n in names}
    path.write_text(json.dumps(ports))
    return ports


async def _has_loaded(url: str) -> bool:
    """Redis listens before it reads its data, and may then find that damaged."""
    with suppress(UnavailableError):
        async with RedisLink.open(url) as link:
            return bool(await link.call("PING"))
    return False


def _readiness(port: int) -> Callable[[], Awaitable[bool]]:
    def ask() -> bool:
        with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, 5)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == HTTPStatus.OK
        return False

    return lambda: asyncio.to_thread(ask)
