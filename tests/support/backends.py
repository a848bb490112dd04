"""A bus and a store to mount services on: embedded, or NATS and Redis."""

from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing

from labproof.adapters.embedded_bus import EmbeddedBus
from labproof.adapters.folder_store import FolderStore
from labproof.adapters.jetstream.bus import NatsBus
from labproof.adapters.redis_store import RedisStore
from labproof.calls import patiently
from labproof.client import Client
from labproof.events import Envelope, Filter
from labproof.runtime import Ports
from labproof.runtime.host import Host
from labproof.runtime.policy import Policy
from tests.support.servers import NatsServer, RedisServer

_MARKER = {"event_type": "wicked.test.marked", "domain": "tests", "payload": {}}


class Backend:
    """`bus` and `client` are an operator's."""

    def __init__(self, stack, store):
        self._stack, self.store = stack, store

    async def mount(self, service, parts, **policy):
        ports = Ports(service, await self.connect(service), self.store)
        policy = {"backoff_seconds": 0.05, "finish_seconds": 2, "hand_over_seconds": 2} | policy
        host = await Host(ports, parts(ports), Policy(**policy)).__aenter__()
        self._stack.push_async_callback(host.abort)
        return host

    async def events(self, wanted="*"):
        """Everything that the stream holds now."""
        [end] = await patiently(lambda: self.bus.publish(Envelope(**_MARKER)), 30)
        wanted, found = Filter.parse(wanted), []
        async with aclosing(self.bus.follow(Filter(), 0)) as events:
            while (event := await anext(events)).event_id < end:
                if wanted.matches(event) and event.domain != _MARKER["domain"]:
                    found.append(event)
        return found


class Embedded(Backend):
    def __init__(self, stack, folder):
        super().__init__(stack, stack.enter_context(closing(FolderStore(folder))))
        self.bus = EmbeddedBus()
        self.client = Client(self.bus, self.store)

    async def connect(self, role):
        return self.bus.as_role(role)


class Servers(Backend):
    """`nats` and `redis` are the processes."""

    async def connect(self, role):
        return await self._stack.enter_async_context(NatsBus.connect(self.nats.url(role)))

    @property
    def env(self):
        return {"LABPROOF_BUS": self.nats.url()}


@asynccontextmanager
async def open_embedded(folder):
    async with AsyncExitStack() as stack:
        yield Embedded(stack, folder)


@asynccontextmanager
async def open_servers(folder, files=None):
    async with AsyncExitStack() as stack:
        nats, redis = (
            stack.enter_context(NatsServer(folder)),
            stack.enter_context(RedisServer(folder)),
        )
        store = await stack.enter_async_context(RedisStore.connect(redis.url, files=files))
        servers = Servers(stack, store)
        servers.nats, servers.redis = nats, redis
        servers.bus = await servers.connect("operator")
        servers.client = Client(servers.bus)
        await patiently((await servers.connect("reviewer")).extent, 30)  # Makes the stream.
        yield servers
