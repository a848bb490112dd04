"""Where each service is wired to its ports, for `serve` and for embedded commands alike.

A command talks to a client, whether the services are in its own process or elsewhere. Each service
is imported only when it is wanted, because start-up time counts.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from labproof import roles, settings
from labproof.client import Client
from labproof.runtime import Part, Ports

if TYPE_CHECKING:
    from labproof_landscape import Landscape

_PROBE_SECONDS = 30


class Service(NamedTuple):
    """A service with its settings, which lacks only its ports."""

    name: str
    parts: Callable[[Ports], Sequence[Part]]


def reviewer(*, concurrency: int = 2, evidence_only: bool = False) -> Service:
    """With `evidence_only` it judges runs, and spares the import of all that reviews a network."""
    from labproof_reviewer import evidence_service

    if evidence_only:
        return Service(roles.REVIEWER, evidence_service.parts)
    from labproof_reviewer import network_service

    def parts(ports: Ports) -> list[Part]:
        reviews = network_service.parts(ports, concurrency=concurrency)
        return [*reviews, *evidence_service.parts(ports)]

    return Service(roles.REVIEWER, parts)


def executor(
    *,
    embedded: bool,
    concurrency: int = 16,
    allow_local_shell: bool = False,
    keep_days: float | None = None,
    keep_megabytes: float | None = None,
    landscape: "Landscape | None" = None,
) -> Service:
    """The secrets of `landscape` can be read by local steps, and are masked in what they print."""
    from labproof_executor import service
    from labproof_executor.host import no_secrets
    from labproof_executor.retention import RunRetention

    def mask(data: bytes) -> bytes:
        if landscape is None:
            return bytes(data)
        return landscape.site.masker.mask(data, is_text=b"\0" not in data)

    parts = partial(
        service.parts,
        embedded=embedded,
        concurrency=concurrency,
        allow_local_shell=allow_local_shell,
        mask=mask,
        retention=RunRetention(keep_days, keep_megabytes) if keep_days or keep_megabytes else None,
        secrets=landscape.site.credentials.secret if landscape else no_secrets,
    )
    return Service(roles.EXECUTOR, parts)


def landscape_agent(landscape: "Landscape", *, embedded: bool, twins: int = 0) -> Service:
    """An embedded agent probes its devices only on request. It builds up to `twins` at once."""
    from labproof_landscape import service

    seconds = None if embedded else _PROBE_SECONDS
    parts = partial(service.parts, landscape=landscape, probe_seconds=seconds)
    if not twins:
        return Service(roles.LANDSCAPE_AGENT, parts)
    from labproof_landscape.twin import hosting

    def with_twins(ports: Ports) -> list[Part]:
        return [*parts(ports), *hosting.parts(ports, capacity=twins)]

    return Service(roles.LANDSCAPE_AGENT, with_twins)


def fuzzer(
    *,
    embedded: bool,
    concurrency: int = 2,
    workers: int | None = None,
    programs: Mapping[str, list[str]] | None = None,
    corpus: Path | None = None,
) -> Service:
    """An embedded fuzzer spends the user's own machine, so its campaigns have no limits."""
    from labproof_fuzzer import service

    parts = partial(
        service.parts, concurrency=concurrency, workers=workers, programs=programs, corpus=corpus
    )
    if embedded:
        parts = partial(parts, max_seconds=None, max_episodes=None)
    return Service(roles.FUZZER, parts)


def gate(*, embedded: bool, concurrency: int = 64) -> Service:
    from labproof_gate import service

    return Service(roles.GATE, partial(service.parts, embedded=embedded, concurrency=concurrency))


def run_services(
    landscape: Path | None = None, credentials: Path | None = None, *, evidence_only: bool = True
) -> list[Service]:
    """What an embedded run needs. The agent is first, so that it outlasts the executor."""
    if landscape is None and credentials is None:
        return [reviewer(evidence_only=evidence_only), executor(embedded=True)]
    from labproof_landscape import Landscape, load_landscape

    if landscape is None:
        local = executor(embedded=True, landscape=Landscape.empty(credentials))
        return [reviewer(evidence_only=evidence_only), local]
    return services_for(load_landscape(landscape, credentials), evidence_only=evidence_only)


def services_for(lab: "Landscape", *, evidence_only: bool = True, twins: int = 0) -> list[Service]:
    agent = landscape_agent(lab, embedded=True, twins=twins)
    return [agent, reviewer(evidence_only=evidence_only), executor(embedded=True, landscape=lab)]


def gate_services(
    landscape: Path | None,
    credentials: Path | None,
    *,
    fuzz: Mapping[str, list[str]] | None,
    twin: bool = False,
) -> list[Service]:
    """What an embedded gate needs, each service after those that it calls.

    With `fuzz` there is a fuzzer, which has these targets beside the installed ones.
    """
    if twin:
        from labproof_landscape import Landscape, load_landscape

        lab = load_landscape(landscape, credentials) if landscape else Landscape.empty(credentials)
        services = services_for(lab, evidence_only=False, twins=1)
    else:
        services = run_services(landscape, credentials, evidence_only=False)
    if fuzz is not None:
        services.append(fuzzer(embedded=True, programs=fuzz))
    return [*services, gate(embedded=True)]


def stored_gate_services() -> list[Service]:
    """What reads the gates of an embedded store, and takes in decisions. It opens no lab."""
    return [*run_services(evidence_only=False), gate(embedded=True)]


def open_client(
    remote: bool, services: Sequence[Service], *, keep: bool = True
) -> AbstractAsyncContextManager[Client]:
    """Unless `remote`, the services start here in their order, and stop in the reverse.

    Without `keep`, an embedded command leaves no store behind.
    """
    return Client.connect() if remote else _embedded(services, keep)


@asynccontextmanager
async def _embedded(services: Sequence[Service], keep: bool) -> AsyncIterator[Client]:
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
        for name, parts in services:
            ports = Ports(name, bus.as_role(name), store)
            await stack.enter_async_context(Host(ports, parts(ports), EMBEDDED))
        yield Client(bus, store)
