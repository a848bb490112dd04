"""Running the gateway. It has no store: the bus decides what each role may do."""

import asyncio
import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote

import uvicorn

from labproof.errors import InputError
from labproof.ports import Bus
from labproof.tasks import background
from labproof_gateway.app import make_app
from labproof_gateway.callers import Gateway
from labproof_gateway.limits import Limits
from labproof_gateway.stalled_connections import drop_stalled

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1
_KEEP_ALIVE_SECONDS = 30


def sign_in_link(base_url: str, token: str) -> str:
    """The token is in the fragment, which a browser sends to no server and in no Referer."""
    return f"{base_url.rstrip('/')}/#token={quote(token, safe='')}"


async def serve(
    buses: Mapping[str, Bus],
    tokens: Mapping[str, str],
    host: str,
    port: int,
    stop: asyncio.Event,
    limits: Limits | None = None,
) -> None:
    """Answer requests until `stop` is set. Both mappings are keyed by role."""
    limits = limits or Limits()
    config = uvicorn.Config(
        make_app(Gateway(buses, tokens, stop, limits)),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=limits.connections,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    server = _Server(config)
    with _listen(host, port) as listener:
        log.info("listening on %s:%d", host, listener.getsockname()[1])
        sweeping = drop_stalled(server.server_state.connections, limits.stall_seconds)
        async with background(sweeping, server.end_after(stop)):
            await server.serve([listener])


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals belong to whoever owns the process.

    async def end_after(self, stop: asyncio.Event) -> None:
        await stop.wait()
        log.info("stopping")
        self.should_exit = True
        await asyncio.sleep(_GRACE_SECONDS)
        # A connection whose peer does not read would otherwise never close.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(_GRACE_SECONDS)
        self.force_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        raise InputError(f"the gateway cannot listen on {host}:{port}: {cause}") from None
    # Connections inherit this. Without it a small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
