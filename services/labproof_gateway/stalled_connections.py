"""Dropping the peers that hold a connection, but neither ask nor read."""

import asyncio
import logging
import time
from collections.abc import Collection
from typing import Any, NoReturn

log = logging.getLogger(__name__)

_LOOKS_PER_STALL = 10


async def drop_stalled(connections: Collection[Any], seconds: float) -> NoReturn:
    """uvicorn would wait for ever, both for a request's headers and for a peer to read."""
    since: dict[tuple[Any, Any, int], float] = {}
    while True:
        now = time.monotonic()
        states = [_state(connection) for connection in connections if _waits_for_peer(connection)]
        since = {state: since.get(state, now) for state in states}
        for (connection, _, unread), then in since.items():
            if now - then >= seconds:
                if unread:
                    log.warning("dropped a peer that did not read for %g s", seconds)
                connection.transport.abort()
        await asyncio.sleep(seconds / _LOOKS_PER_STALL)


def _state(connection: Any) -> tuple[Any, Any, int]:
    """It changes when the peer makes a request or reads."""
    return connection, connection.cycle, connection.transport.get_write_buffer_size()


def _waits_for_peer(connection: Any) -> bool:
    is_idle = connection.cycle is None or connection.cycle.response_complete
    return bool(is_idle or connection.transport.get_write_buffer_size())
