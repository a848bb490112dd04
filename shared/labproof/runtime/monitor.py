"""A replica's /healthz, /readyz and /metrics."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from labproof.errors import InputError, LabproofError
from labproof.runtime.host import Host

_PROBE_SECONDS = 3


class Monitor(Collector):
    """Answers from a thread of its own, so that an event loop that is stuck shows as unhealthy."""

    def __init__(self) -> None:
        self.host: Host | None = None
        self._loop = asyncio.get_running_loop()
        self._registry = CollectorRegistry()
        self._registry.register(self)

    @contextmanager
    def listen(self, address: str, port: int) -> Iterator[str]:
        """Gives the URL. Port 0 takes a free one."""
        probe = self._probe

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                status, body = probe(self.path.partition("?")[0])
                self.send_response(status)
                self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                """A probe every few seconds is not news."""

        try:
            server = ThreadingHTTPServer((address, port), Handler)
        except OSError as error:
            raise InputError(f"cannot listen on {address}:{port}: {error.strerror}") from None
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://{address}:{server.server_port}"
            finally:
                server.shutdown()

    def collect(self) -> Iterator[Metric]:
        if not (host := self.host):
            return
        jobs = CounterMetricFamily(
            "labproof_jobs", "Attempts at jobs.", labels=["queue", "outcome"]
        )
        running = GaugeMetricFamily("labproof_jobs_running", "Jobs in hand.", labels=["queue"])
        for runner in host.runners:
            running.add_metric([runner.queue], len(runner.running))
            for outcome, count in runner.outcomes.items():
                jobs.add_metric([runner.queue, outcome], count)
        calls = CounterMetricFamily("labproof_calls", "Calls served.", labels=["call", "outcome"])
        for labels, count in host.calls.items():
            calls.add_metric(labels, count)
        yield from (jobs, running, calls)
        yield CounterMetricFamily("labproof_events", "Events relayed.", host.relay.published)

    def _probe(self, path: str) -> tuple[HTTPStatus, bytes]:
        answer = asyncio.run_coroutine_threadsafe(self._answer(path), self._loop)
        try:
            return answer.result(_PROBE_SECONDS)
        except TimeoutError:
            answer.cancel()
            return HTTPStatus.SERVICE_UNAVAILABLE, f"no answer in {_PROBE_SECONDS} s\n".encode()

    async def _answer(self, path: str) -> tuple[HTTPStatus, bytes]:
        if path == "/metrics":
            return HTTPStatus.OK, generate_latest(REGISTRY) + generate_latest(self._registry)
        if path == "/readyz" and (problem := await self._why_unready()):
            return HTTPStatus.SERVICE_UNAVAILABLE, f"{problem}\n".encode()
        if path in ("/healthz", "/readyz"):
            return HTTPStatus.OK, b"ok\n"
        return HTTPStatus.NOT_FOUND, b"try /healthz, /readyz or /metrics\n"

    async def _why_unready(self) -> str | None:
        if not (self.host and self.host.accepting):
            return "starting or stopping"
        try:
            await self.host.ports.bus.extent()
            await self.host.ports.store.has_room()
        except LabproofError as error:
            return str(error)
        return None
