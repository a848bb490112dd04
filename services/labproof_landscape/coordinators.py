"""A deviceType's coordinator makes its devices and wires their primary extension."""

from typing import ClassVar

from labproof.platforms import LINUX, MACOS, WINDOWS
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.serial.extension import SerialExtension
from labproof_landscape.serial.ports import own_port
from labproof_landscape.ssh.extension import SshExtension
from labproof_landscape.ssh_targets import pool_for, shell_for


class Coordinator:
    device_class: ClassVar[type[LandscapeDevice]] = LandscapeDevice
    platform: ClassVar[str | None] = None
    """The platform of a device that declares none."""

    def attach_primary(self, device: LandscapeDevice) -> None:
        raise NotImplementedError


class SshCoordinator(Coordinator):
    def attach_primary(self, device: LandscapeDevice) -> None:
        pool = pool_for(device.name, device.entry, device.site)
        shell = shell_for(device.entry, device.platform)
        device.address = pool.target.address
        device.attach_extension("ssh", SshExtension(pool, shell, device.site.masker))


class LinuxClientCoordinator(SshCoordinator):
    platform = LINUX.name


class MacClientCoordinator(SshCoordinator):
    platform = MACOS.name


class WindowsClientCoordinator(SshCoordinator):
    platform = WINDOWS.name


class SerialCoordinator(Coordinator):
    """A device that has only a console: its own `port`, or a `serial` feature."""

    def attach_primary(self, device: LandscapeDevice) -> None:
        if not isinstance(device.features.get("serial"), bool | None):
            return
        port, site = own_port(device.entry), device.site
        site.claim(f"the console {port}", device.name, device.entry["port"])
        device.address = str(port)
        console = SerialExtension(device.name, port, device.entry, device.credentials, site.masker)
        device.attach_extension("serial", console)


COORDINATORS: dict[str, type[Coordinator]] = {
    "network/ssh": SshCoordinator,
    "network/client-linux": LinuxClientCoordinator,
    "network/client-osx": MacClientCoordinator,
    "network/client-windows": WindowsClientCoordinator,
    "network/raspberrypi-node": LinuxClientCoordinator,
    "serial/console": SerialCoordinator,
}
