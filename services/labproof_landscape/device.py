"""One device: what is declared of it, and the extensions through which it is reached."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, overload

from labproof.lab import DeviceInfo
from labproof.lab.models import BUILT_IN_EXTENSIONS, Capability
from labproof.platforms import find_platform
from labproof_landscape.capabilities import PROTOCOLS, CommandRunner, FileTransfer, PowerSwitch
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import DeviceFields
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError
from labproof_landscape.extension import Extension
from labproof_landscape.power.extension import PowerExtension
from labproof_landscape.power.outlets import outlet_for
from labproof_landscape.serial.extension import SerialExtension
from labproof_landscape.serial.ports import port_for
from labproof_landscape.site import Site
from labproof_landscape.ssh.extension import SshExtension


class NoExtensionError(DeviceError, AttributeError):
    """Also an `AttributeError`, so that `hasattr(device, "power")` answers."""


class LandscapeDevice:
    """A project's subclass may override `attach_features` and read `_features` and `fields`."""

    ssh: SshExtension
    serial: SerialExtension
    power: PowerExtension

    def __init__(
        self, name: str, entry: Entry, site: Site, features: Mapping[str, Callable[..., object]]
    ) -> None:
        declared = entry.parse(DeviceFields)
        self.name, self.entry, self.site = name, entry, site
        self.device_type, self.host = declared.device_type, declared.host
        self.role, self.group, self.platform = declared.role, declared.group, declared.platform
        self.skip = declared.skip
        self.unsupported: str | None = None
        """Why nothing can be done with it, if labproof lacks its type."""
        self.address = self.host or ""
        self.credentials = site.credentials.of(entry)
        self.extensions: dict[str, object] = {}
        self._features = declared.features
        self._builders = {"serial": _serial, "power": _power, **features}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def __getattr__(self, name: str) -> Any:
        if name in ("ssh", "serial", "power"):
            raise self._lacks(name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def features(self) -> dict[str, Any]:
        return self._features

    @property
    def fields(self) -> dict[str, Any]:
        """Everything that was declared, known or not."""
        return dict(self.entry.data)

    @property
    def shell(self) -> str:
        """What reads its commands."""
        platform = find_platform(self.platform)
        return str(self.entry["shell"].data or (platform.shell if platform else "posix"))

    def attach_features(self) -> None:
        """Give an extension to each feature that has a builder and is more than a flag."""
        for feature, build in self._builders.items():
            if not isinstance(self._features.get(feature), bool | None):
                self.attach_extension(feature, build(self, self.reference(feature)))

    def attach_extension(self, name: str, extension: object) -> None:
        self.extensions[name] = extension
        setattr(self, name, extension)

    def extension(self, name: str) -> object:
        if name not in self.extensions:
            raise self._lacks(name)
        return self.extensions[name]

    @overload
    def capability(self, name: Literal["commands"]) -> CommandRunner: ...
    @overload
    def capability(self, name: Literal["files"]) -> FileTransfer: ...
    @overload
    def capability(self, name: Literal["power"]) -> PowerSwitch: ...
    def capability(self, name: Capability) -> object:
        """The extension that runs this device's commands, moves its files or switches it."""
        return getattr(self, self.extension_for(name) or BUILT_IN_EXTENSIONS[name][0])

    def extension_for(self, capability: Capability) -> str | None:
        """The first that was attached and has the capability. The console is the last resort."""
        # Only a subclass counts: a lamp that has `on` and `off` is not the device's power.
        able = [
            name
            for name, extension in self.extensions.items()
            if name in BUILT_IN_EXTENSIONS[capability]
            or PROTOCOLS[capability] in type(extension).__mro__
        ]
        return min(able, key=lambda name: name == "serial", default=None)

    def reference(self, feature: str) -> ServiceReference:
        """The service and port that a feature names."""
        return self.site.resolve(self.entry["features"][feature])

    def hooked(self) -> dict[str, Extension]:
        return {name: e for name, e in self.extensions.items() if isinstance(e, Extension)}

    def describe(self) -> DeviceInfo:
        return DeviceInfo(
            name=self.name,
            device_type=self.device_type,
            address=self.address,
            role=self.role,
            group=self.group,
            platform=self.platform,
            skip=self.skip,
            features=self._features,
            extensions=list(self.extensions),
            capabilities={c: name for c in PROTOCOLS if (name := self.extension_for(c))},
            shell=self.shell,
            unsupported=self.unsupported,
        )

    async def powering(self, on: bool) -> None:
        for extension in self.hooked().values():
            await extension.powering(on)

    async def close(self) -> None:
        for extension in self.hooked().values():
            await extension.close()

    def _lacks(self, extension: str) -> NoExtensionError:
        if self.unsupported:
            return NoExtensionError(f"{self.name} cannot be used: {self.unsupported}")
        return NoExtensionError(f"{self.name} has no {extension}; declare it in the Landscape")


def _serial(device: LandscapeDevice, reference: ServiceReference) -> SerialExtension:
    port = port_for(reference)
    device.site.claim(f"the console {port}", device.name, reference.entry)
    device.address = device.address or str(port)
    return SerialExtension(device.name, port, device.entry, device.credentials, device.site.masker)


def _power(device: LandscapeDevice, reference: ServiceReference) -> PowerExtension:
    outlet, port = outlet_for(reference), reference.port or "-"
    number = int(port) if port.isdecimal() else port
    device.site.claim(f"outlet {number} of {reference.service.name}", device.name, reference.entry)
    return PowerExtension(
        device.name, outlet, reference.service, device.powering, device.site.masker
    )
