"""Where the lab is, which of its devices are meant, and a lease on them."""

import asyncio
import getpass
import os
import signal
import socket
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from labproof import settings
from labproof.errors import InputError, NotFoundError
from labproof.formats.models import explain
from labproof.formats.plaintext import one_line
from labproof.formats.yaml import plain_scalar
from labproof.lab import DeviceInfo, Lab, LeaseInfo, LeaseRequest, Want
from labproof.ports import Blobs
from labproof.tasks import first
from labproof_cli.global_options import GlobalOptions
from labproof_cli.signals import stop_event
from labproof_cli.wiring import Service, landscape_agent, open_client

if TYPE_CHECKING:
    from labproof_landscape import Landscape

INTERRUPTED = 128 + signal.SIGINT
_AGENT_PATIENCE = 10


@dataclass
class LabSession:
    landscape: Path | None = None
    credentials: Path | None = None
    remote: bool = False
    names: Sequence[str] = ()
    role: str | None = None
    group: str | None = None
    platform: str | None = None
    features: Sequence[str] = ()
    everything: bool = False
    wait: float | None = None
    within: str | None = None
    twin: GlobalOptions | None = None
    """These name the inventory whose twin is the lab."""

    local: "Landscape | None" = field(default=None, init=False)
    blobs: Blobs = field(init=False)

    def run(self, work: Coroutine[Any, Any, int]) -> int:
        """A signal cancels the work, which kills its commands and ends its lease."""

        async def interruption(stop: asyncio.Event) -> int:
            await stop.wait()
            return INTERRUPTED

        async def main() -> int:
            return await first(work, interruption(stop_event()))

        try:
            return asyncio.run(main())
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @asynccontextmanager
    async def open(self, *, leasing: bool = True) -> AsyncIterator[Lab]:
        keep = leasing or settings.data_dir().is_dir()
        async with AsyncExitStack() as stack:
            if self.twin:
                from labproof_cli.twin.session import twin_landscape

                lab = twin_landscape(self.twin, remote=self.remote)
                self.local = await stack.enter_async_context(lab)
            opening = open_client(self.remote, self._services(), keep=keep)
            client = await stack.enter_async_context(opening)
            self.blobs = client.blobs
            yield Lab(client.bus, patience=_AGENT_PATIENCE)

    @property
    def has_selector(self) -> bool:
        return any((self.role, self.group, self.platform, self.features, self.everything))

    @property
    def selector(self) -> Want:
        pairs = (feature.partition("=") for feature in self.features)
        features = {name: plain_scalar(value) if sign else True for name, sign, value in pairs}
        return Want(role=self.role, group=self.group, platform=self.platform, features=features)

    async def choose(self, lab: Lab, *, required: bool = True) -> list[DeviceInfo]:
        """The devices that are meant. A skipped one is meant only by its exact name."""
        if required and not (self.names or self.has_selector):
            raise InputError(
                "name a device, or give --role, --group, --platform, --feature or --all"
            )
        devices = await lab.devices()
        if not self.names:
            return self.selector.candidates(devices)
        named = {device.name: device for word in self.names for device in _named(word, devices)}
        if not (chosen := list(filter(self.selector.matches, named.values()))):
            raise NotFoundError(f"none of {', '.join(named)} matches {self.selector}")
        return chosen

    def request(self, wants: Sequence[Want], purpose: str, **options: Any) -> LeaseRequest:
        holder = f"{_user()}@{socket.gethostname()} ({purpose}, pid {os.getpid()})"
        return LeaseRequest(wants=list(wants), holder=holder[:256], within=self.within, **options)

    def _services(self) -> list[Service]:
        if self.remote:
            return []
        if self.twin and self.local:
            return [landscape_agent(self.local, embedded=True)]
        from labproof_landscape import load_landscape

        path = self.landscape or Path("landscape.yaml")
        if not (self.landscape or path.exists()):
            raise InputError("there is no landscape.yaml here; give --landscape FILE, or --remote")
        self.local = load_landscape(path, self.credentials, verify=False)
        return [landscape_agent(self.local, embedded=True)]


SESSION_OPTIONS = [option.name for option in fields(LabSession) if option.init]


def by_name(devices: Sequence[DeviceInfo]) -> list[Want]:
    return [Want(name=device.name) for device in devices]


def names_devices(word: str, devices: Sequence[DeviceInfo]) -> bool:
    try:
        return bool(_named(word, devices))
    except (NotFoundError, ValidationError):
        return False


def show_queue(lease: LeaseInfo) -> None:
    note(f"waiting for {'; '.join(lease.wanted)}, behind {', '.join(lease.behind)}")


def note(text: str) -> None:
    click.echo(one_line(text), err=True)


def _named(word: str, devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    if exact := [device for device in devices if device.name == word]:
        return exact
    if "," in word.strip(","):
        return [device for part in word.split(",") if part for device in _named(part, devices)]
    globbed = [device for device in devices if fnmatchcase(device.name, word) and not device.skip]
    return globbed or Want(name=word or " ").candidates(devices)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
