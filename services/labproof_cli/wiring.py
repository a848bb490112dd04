"""One code path: a command talks to a client, whether the services are here or elsewhere."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, closing

from labproof import settings
from labproof.client import Client
from labproof.runtime import Part, Ports

Mounts = Mapping[str, Callable[[Ports], Sequence[Part]]]
"""For each service's name, what makes its parts."""


def open_client(
    remote: bool, mounts: Mounts, *, keep: bool = True
) -> AbstractAsyncContextManager[Client]:
    """Without `keep`, an embedded command leaves no store behind."""
    return Client.connect() if remote else _embedded(mounts, keep)


@asynccontextmanager
async def _embedded(mounts: Mounts, keep: bool) -> AsyncIterator[Client]:
    from labproof.adapters.embedded_bus import EmbeddedBus
    from labproof.adapters.folder_store import FolderStore
    from labproof.runtime.host import Host
    from labproof.runtime.policy import EMBEDDED

    async with AsyncExitStack() as stack:
        bus = EmbeddedBus()
        store = stack.enter_context(closing(FolderStore(settings.data_dir() if keep else None)))
        if url := settings.connection().get(settings.BUS):
            from labproof.adapters.jetstream.mirror import mirror

            await stack.enter_async_context(mirror(bus, url))
        for service, parts in mounts.items():
            ports = Ports(service, bus.as_role(service), store)
            await stack.enter_async_context(Host(ports, parts(ports), EMBEDDED))
        yield Client(bus, store)
