"""A gateway on loopback, in the test's own event loop."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager

import httpx

from labproof import roles, tokens
from labproof.calls import patiently
from labproof.events import Envelope
from labproof_gateway.limits import Limits
from labproof_gateway.server import serve
from tests.support.net import free_port, is_listening
from tests.support.waiting import eventually

TOKENS = {role: f"token-of-the-{role}" for role in roles.USERS}


class RunningGateway:
    def __init__(self, buses):
        self.buses, self.port = buses, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.AsyncClient(base_url=self.url, trust_env=False, timeout=60)

    async def start(self, **limits):
        self._stop = asyncio.Event()
        serving = serve(self.buses, TOKENS, "127.0.0.1", self.port, self._stop, Limits(**limits))
        self._task = asyncio.create_task(serving)
        await eventually(lambda: self._task.done() or is_listening(self.port))
        assert not self._task.done(), self._task.exception()

    async def stop(self):
        self._stop.set()
        await self._task

    async def restart(self, **limits):
        await self.stop()
        await self.start(**limits)

    def env(self, role="pipeline"):
        return {"LABPROOF_URL": self.url, "LABPROOF_TOKEN": TOKENS[role]}

    async def send(self, method, path, role="operator", headers=None, **options):
        return await self.http.request(method, path, headers=bearer(role, headers), **options)

    @asynccontextmanager
    async def subscribe(self, query="", role="viewer", headers=None):
        """Gives the fields of each server-sent event, with `data` parsed."""
        path = f"/api/events?{query}"
        async with self.http.stream("GET", path, headers=bearer(role, headers)) as response:
            assert response.status_code == 200, await response.aread()
            yield _frames(response)

    async def has_streams(self, count):
        return await self.metric("labproof_gateway_open_streams") == count

    async def metric(self, name):
        lines = (await self.http.get("/metrics")).text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(name))


def bearer(role, headers=None):
    return {"Authorization": f"Bearer {TOKENS[role]}", **(headers or {})}


async def add_token(backend, name, role):
    """A named token. Some service must be mounted, to store it."""
    token = tokens.new_token(name)
    await tokens.ADD(backend.bus, tokens.NewToken(**dict(tokens.Credential.of(token)), role=role))
    return token


async def revoke_token(backend, name):
    await tokens.REVOKE(backend.bus, tokens.TokenName(name=name))


def note(number=0, event_type="wicked.note.added", **payload):
    return Envelope(event_type=event_type, domain="ops", payload={"number": number, **payload})


async def lose_the_stream(servers):
    """NATS comes back without its data, and a service makes the stream again."""
    servers.nats.kill()
    shutil.rmtree(servers.nats.data)
    servers.nats.start()
    for bus in (await servers.connect("reviewer"), servers.bus):
        await patiently(bus.extent, 30)


async def _frames(response):
    fields = {}
    async for line in response.aiter_lines():
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name == "data" else value
        elif not line and fields:
            yield fields
            fields = {}


@asynccontextmanager
async def open_gateway(backend):
    gateway = RunningGateway({role: await backend.connect(role) for role in roles.USERS})
    await gateway.start()
    try:
        async with gateway.http:
            yield gateway
    finally:
        await gateway.stop()
