"""What a supervisor and a monitor ask, with no token."""

import asyncio
import time
from collections.abc import Iterable

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from labproof.errors import LabproofError, UnavailableError
from labproof.ports import UserBus

_FRESH_SECONDS = 0.5


class Readiness:
    """Whether every connection works. The answer is shared, so strangers cannot load the bus."""

    def __init__(self, buses: Iterable[UserBus]) -> None:
        self._buses, self._lock = list(buses), asyncio.Lock()
        self._is_ready, self._stale_at = False, 0.0

    async def check(self) -> bool:
        async with self._lock:
            if time.monotonic() >= self._stale_at:
                self._is_ready = await self._probe()
                self._stale_at = time.monotonic() + _FRESH_SECONDS
            return self._is_ready

    async def _probe(self) -> bool:
        try:
            for bus in self._buses:
                await bus.extent()
        except LabproofError:
            return False
        return True


def router(readiness: Readiness, registry: CollectorRegistry) -> APIRouter:
    routes = APIRouter(tags=["operations"], default_response_class=PlainTextResponse)

    @routes.get("/healthz")
    async def health() -> str:
        """The process is alive."""
        return "ok\n"

    @routes.get("/readyz")
    async def ready() -> str:
        """Every role's connection reaches the event stream; 503 if not."""
        if not await readiness.check():
            raise UnavailableError("the gateway cannot reach the event stream")
        return "ok\n"

    @routes.get("/metrics")
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return routes
