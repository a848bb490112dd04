"""The connections to Redis, directly or through Sentinel, and what its refusals mean."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, Self
from urllib.parse import SplitResult, urlsplit

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis, Sentinel, SentinelConnectionPool
from redis.asyncio.connection import parse_url

from labproof.errors import DeniedError, InputError, UnavailableError
from labproof.tasks import background, heeding_cancellation

Word = str | bytes | int

_SCRIPT = files(__package__).joinpath("store.lua").read_text()
_SHA = hashlib.sha1(_SCRIPT.encode(), usedforsecurity=False).hexdigest()
SOCKET_SECONDS = 10
_SENTINEL_SECONDS = 2
_WATCH_SECONDS = 0.25
_SENTINEL_PORT = 26379
_POOL: dict[str, Any] = {
    "protocol": 2,
    "max_connections": 32,
    "timeout": None,
    "socket_timeout": SOCKET_SECONDS,
    "socket_connect_timeout": SOCKET_SECONDS,
}
_IS_REPLICA = "is a read-only replica; give the primary's address, or its Sentinels'"
# Refusals that end when a failover does, or when the disk has room again, by their first word.
_PASSING = {
    "UNBLOCKED": _IS_REPLICA,
    "MISCONF": "cannot write to its disk, which may be full",
    "NOREPLICAS": "has fewer replicas than its min-replicas-to-write",
    "BUSY": "is busy with a script",
}


class _SentinelPool(SentinelConnectionPool, BlockingConnectionPool):  # type: ignore[misc]
    """Follows the primary, and waits for a free connection where Sentinel's own pool raises."""

    async def watch_primary(self) -> None:
        """After a planned failover the old primary answers for ten more seconds, and then drops
        all that it took. Asking for the address closes the connections to it."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(exceptions.RedisError), heeding_cancellation():
                await self.get_master_address()  # type: ignore[no-untyped-call]


class RedisLink:
    """Tries a command again for `patience` seconds while Redis is away, so each must be safe to
    repeat."""

    def __init__(self, redis: Redis, name: str) -> None:
        self._redis, self.name, self.patience = redis, name, 0.0

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            try:
                parts = urlsplit(url)
                name = f"Redis at {parts.netloc.rpartition('@')[2]}"
                if parts.scheme.endswith("+sentinel"):
                    pool: BlockingConnectionPool = _sentinel_pool(parts, stack)
                else:
                    pool = BlockingConnectionPool.from_url(url, **_POOL)
            except ValueError as error:
                raise InputError(f"the store's address is not a Redis URL: {error}") from None
            redis = await stack.enter_async_context(Redis.from_pool(pool))
            if isinstance(pool, _SentinelPool):
                await stack.enter_async_context(background(pool.watch_primary()))
            yield cls(redis, name)

    async def run(self, *words: Word) -> Any:
        """One operation of `store.lua`."""
        while True:
            try:
                return await self.call("EVALSHA", _SHA, 0, *words)
            except exceptions.NoScriptError:
                await self.call("SCRIPT LOAD", _SCRIPT)

    async def now(self) -> float:
        seconds, microseconds = await self.call("TIME")
        return float(seconds + microseconds / 1e6)

    async def call(self, *command: Word) -> Any:
        deadline, pause = time.monotonic() + self.patience, 0.02
        while True:
            try:
                with heeding_cancellation():
                    return await self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
            except exceptions.NoScriptError:
                raise
            except exceptions.RedisError as error:
                problem = self._passing_problem(error)
            if time.monotonic() > deadline:
                raise UnavailableError(f"{self.name} {problem}")
            if problem is _IS_REPLICA:  # Its name may lead to the new primary by now.
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            await asyncio.sleep(pause := min(pause * 2, 0.5))

    def _passing_problem(self, error: exceptions.RedisError) -> str:
        """What is wrong, if waiting may help. Any other refusal is raised."""
        match error:
            case exceptions.AuthenticationError():
                raise DeniedError(f"{self.name} refused the password") from None
            case exceptions.NoPermissionError():
                raise DeniedError(f"the ACL of {self.name} refuses: {error}") from None
            case exceptions.OutOfMemoryError():
                raise UnavailableError(f"{self.name} is full") from None
            case exceptions.ReadOnlyError() | exceptions.MasterDownError():
                return _IS_REPLICA
            case exceptions.ConnectionError() | exceptions.TimeoutError():
                return f"does not answer: {error}"
        if problem := _PASSING.get(str(error).partition(" ")[0]):
            return problem
        raise UnavailableError(f"{self.name} refuses: {error}") from None


def _sentinel_pool(url: SplitResult, stack: AsyncExitStack) -> _SentinelPool:
    """For `redis+sentinel://[USER]:PASSWORD@HOST[:PORT],.../NAME[/DB][?OPTIONS]`."""
    login, at, hosts = url.netloc.rpartition("@")
    name, _, database = url.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not name or not all(address.hostname for address in addresses):
        raise ValueError("write redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/NAME")
    scheme = url.scheme.removesuffix("+sentinel")
    options: dict[str, Any] = dict(parse_url(f"{scheme}://{login}{at}/{database}?{url.query}"))
    options["ssl"] = options.pop("connection_class", None) is not None
    of_sentinels = {key: value for key, value in options.items() if key.startswith("ssl")} | {
        "username": options.pop("sentinel_username", None),
        "password": options.pop("sentinel_password", None),
        "protocol": 2,
        "socket_timeout": _SENTINEL_SECONDS,
    }
    sentinel = Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=of_sentinels,
    )
    for client in sentinel.sentinels:
        stack.push_async_callback(client.aclose)
    return _SentinelPool(name, sentinel, **(_POOL | options))  # type: ignore[no-untyped-call]
