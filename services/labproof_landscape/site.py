"""What the devices of one Landscape share."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from labproof_landscape.declaration.credentials import Credentials
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.services import (
    ServiceReference,
    read_services,
    resolve_reference,
)
from labproof_landscape.ssh.pool import Pool


class Site:
    """A Landscape's services, credentials and jump hosts, and who has which port."""

    def __init__(self, folder: Path, entries: Iterable[Entry], credentials: Credentials) -> None:
        self.folder, self.credentials = folder, credentials
        self.masker = credentials.masker
        self.services = read_services(entries, credentials)
        self.devices: dict[str, Entry] = {}
        self.jump_hosts: dict[str, Pool] = {}
        self.login_slots: dict[object, asyncio.Semaphore] = {}
        self._claims: dict[str, tuple[str, int]] = {}

    def resolve(self, entry: Entry) -> ServiceReference:
        return resolve_reference(entry, self.services)

    def claim(self, what: str, device: str, entry: Entry) -> None:
        """Refuse a second device on one outlet or console."""
        owner, line = self._claims.setdefault(what, (device, entry.line))
        if owner != device:
            raise entry.error(
                f"{what} is claimed twice: by {device} here and by {owner} on line {line}"
            )
