"""A Landscape file, loaded into devices."""

import asyncio
import re
from collections.abc import Container, Iterable
from difflib import get_close_matches
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any, Self

from labproof.errors import InputError
from labproof.lab import Want
from labproof_landscape.cli.extension import attach_command_line
from labproof_landscape.coordinators import COORDINATORS, Coordinator
from labproof_landscape.declaration.credentials import Credentials
from labproof_landscape.declaration.entries import (
    Entry,
    device_entries,
    read_landscape,
    service_entries,
)
from labproof_landscape.declaration.fields import DeviceFields
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.plugins import Plugins, installed_plugins
from labproof_landscape.site import Site

_MISSPELT = 0.85
"""How like a known deviceType another must be, to count as a slip for it."""


class Landscape:
    """Nothing is connected until it is used; leaving `async with` closes it all."""

    def __init__(self, devices: Iterable[LandscapeDevice], site: Site) -> None:
        self._devices = {device.name: device for device in devices}
        self.site = site

    @classmethod
    def empty(cls, credentials: Path | None = None) -> Self:
        return cls((), Site(Path(), (), Credentials(credentials)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def devices(self) -> list[LandscapeDevice]:
        return list(self._devices.values())

    def device(self, name: str) -> LandscapeDevice:
        if name not in self._devices:
            Want(name=name).candidates([device.describe() for device in self.devices])
        return self._devices[name]

    def select(self, **wanted: Any) -> list[LandscapeDevice]:
        """The devices that can be used and fit a role, group, platform and features."""
        want = Want.model_validate(wanted, extra="forbid")
        return [
            d for d in self.devices if not (d.skip or d.unsupported) and want.matches(d.describe())
        ]

    def devices_by_role(self, role: str) -> list[LandscapeDevice]:
        return self.select(role=role)

    def credential_problems(self) -> list[str]:
        """What would keep a device that is not skipped from using its primary credential."""
        problems: dict[str, None] = {}
        for device in self.select():
            try:
                if device.credentials.names:
                    device.credentials.choose().verify()
            except InputError as error:
                problems[str(error)] = None
        return list(problems)

    async def close(self) -> None:
        await asyncio.gather(*(device.close() for device in self.devices))
        await asyncio.gather(*(pool.close() for pool in self.site.jump_hosts.values()))


def load_landscape(
    path: str | PathLike[str],
    credentials: str | PathLike[str] | None = None,
    *,
    verify: bool = True,
) -> Landscape:
    """Read a Landscape, with credentials.yaml beside it unless other credentials are named.

    With `verify`, a key file or environment variable that is missing is an error at once.
    """
    path = Path(path)
    root = read_landscape(path)
    beside = path.with_name("credentials.yaml")
    keys = Credentials(Path(credentials) if credentials else beside if beside.exists() else None)
    site = Site(root.folder, service_entries(root), keys)
    for entry in device_entries(root):
        name = _name_of(entry, site.devices)
        if other := site.devices.get(name):
            raise entry["name"].error(
                f"the name {name!r} is already used by the device on line {other.line}; "
                "give each device a name of its own"
            )
        site.devices[name] = entry
    plugins = installed_plugins()
    landscape = Landscape([_build(name, site, plugins) for name in site.devices], site)
    if verify and (problems := landscape.credential_problems()):
        raise InputError("\n".join(problems[:10]))
    return landscape


def _name_of(entry: Entry, taken: Container[str]) -> str:
    fields = entry.parse(DeviceFields)
    if fields.name:
        return fields.name
    port = entry.data.get("port")
    place = [part for part in (fields.host, None if port == 22 else port) if part]
    parts = [fields.device_type.rpartition("/")[2], *(place or [fields.features.get("serial")])]
    name = re.sub(r"[^\w.]+", "-", "-".join(str(part) for part in parts if part)).strip("-")
    if any(parts[1:]):
        return name
    # Nothing that labproof reads tells such devices apart, so they are numbered.
    return next(n for n in chain([name], (f"{name}-{at}" for at in count(2))) if n not in taken)


def _build(name: str, site: Site, plugins: Plugins) -> LandscapeDevice:
    entry = site.devices[name]
    device_type = entry.parse(DeviceFields).device_type
    coordinators: dict[str, type[Coordinator]] = COORDINATORS | plugins.device_types
    if device_type not in coordinators:
        return _unsupported(LandscapeDevice(name, entry, site, {}), list(coordinators))
    coordinator = coordinators[device_type]()
    subclasses = [cls for kind, cls in plugins.device_classes if kind in ("all", device_type)]
    device = _combined([*subclasses, coordinator.device_class])(name, entry, site, plugins.features)
    device.platform = device.platform or coordinator.platform
    coordinator.attach_primary(device)
    device.attach_features()
    attach_command_line(device)
    return device


def _unsupported(device: LandscapeDevice, known: list[str]) -> LandscapeDevice:
    """A Landscape may be shared with other tools, so only a slip of the pen fails the file."""
    problem = f"unknown deviceType {device.device_type!r}"
    close = get_close_matches(device.device_type.lower(), known, n=1, cutoff=_MISSPELT)
    if close and not device.skip:
        raise device.entry["deviceType"].error(f"{problem}; did you mean {close[0]!r}?")
    device.unsupported = f"{problem}; install its plugin, or use one of {', '.join(known)}"
    return device


def _combined(classes: list[type]) -> type[LandscapeDevice]:
    """One class that is all of these, so that two projects' subclasses work together."""
    distinct = dict.fromkeys(classes)
    leaves = tuple(
        c for c in distinct if not any(o is not c and issubclass(o, c) for o in distinct)
    )
    return leaves[0] if len(leaves) == 1 else type(leaves[0].__name__, leaves, {})
