"""One service as a process of its own, until it is told to stop."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from typing import TypeVar

from labproof import roles, settings
from labproof.adapters.jetstream.bus import NatsBus
from labproof.adapters.jetstream.stream import Retention
from labproof.calls import patiently
from labproof.errors import InputError, UnavailableError
from labproof.runtime import Ports
from labproof.tasks import first
from labproof_cli.signals import stop_event
from labproof_cli.stack.layout import gateway_variables
from labproof_cli.wiring import Service

log = logging.getLogger(__name__)

T = TypeVar("T")

_START_SECONDS = 30


async def run_service(service: Service, monitor_at: tuple[str, int], retention: Retention) -> None:
    from labproof.adapters.redis_store import RedisStore
    from labproof.runtime.host import Host
    from labproof.runtime.monitor import Monitor

    name, parts = service
    bus_url, store_url = _take_addresses(name, settings.BUS, settings.STORE)
    files = os.environ.get(settings.FILES)
    stop, monitor = stop_event(), Monitor()

    async with AsyncExitStack() as stack:

        async def start() -> None:
            url = stack.enter_context(monitor.listen(*monitor_at))
            bus = await _connect_with_retries(
                stack, lambda: NatsBus.connect(bus_url, role=name, retention=retention)
            )
            await patiently(bus.extent, _START_SECONDS)
            ports = Ports(
                name,
                bus,
                await _connect_with_retries(
                    stack, lambda: RedisStore.connect(store_url, files=files)
                ),
            )
            monitor.host = await stack.enter_async_context(Host(ports, parts(ports), monitor=url))
            log.info("ready; health and metrics are at %s", url)

        await first(start(), stop.wait())
        await stop.wait()
        log.info("draining")


async def run_gateway(host: str, port: int) -> None:
    from labproof_gateway.server import serve

    stop, buses, tokens = stop_event(), {}, {}
    async with AsyncExitStack() as stack:
        for role in roles.USERS:
            url, tokens[role] = _take_addresses("gateway", *gateway_variables(role))
            buses[role] = await _connect_with_retries(
                stack, partial(NatsBus.connect, url, role=role)
            )
        await serve(buses, tokens, host, port, stop)


def _take_addresses(service: str, *names: str) -> list[str]:
    """They hold passwords, so they leave the environment before any child can inherit it."""
    if all(os.environ.get(name) for name in names):
        return [os.environ.pop(name) for name in names]
    written = settings.data_dir() / "access" / f"{service}.env"
    if written.exists() and not any(name in os.environ for name in names[1:]):
        return [settings.read_env_file(written)[name] for name in names]
    raise InputError(
        f"the {service} needs {' and '.join(names)}; `labproof provision` and `labproof up` "
        f"write them to access/{service}.env"
    )


async def _connect_with_retries(
    stack: AsyncExitStack, connect: Callable[[], AbstractAsyncContextManager[T]]
) -> T:
    """Servers and services are often started together, in no order."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return await stack.enter_async_context(connect())
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            log.warning("waiting: %s", error)
        await asyncio.sleep(0.5)
