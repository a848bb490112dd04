"""A virtual device's state: power, files, processes and what it prints as it boots."""

import asyncio
import copy
import hashlib
import itertools
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from labproof_landscape.virtual.network import Interface, Network

KERNEL = "6.1.0-virtual"
_BOOT_LINE_SECONDS = 0.06
_OS_RELEASE = b'PRETTY_NAME="labproof virtual device"\nID=labproof-virtual\n'


@dataclass(frozen=True)
class VirtualDevice:
    """What a virtual device starts as. Its interfaces keep their changes across a power cycle."""

    name: str
    interfaces: Sequence[Interface] = ()
    gateway: str | None = None
    role: str | None = None
    group: str | None = None
    features: dict[str, Any] = field(default_factory=dict)


class Machine:
    def __init__(self, device: VirtualDevice, neighbours: Sequence["Machine"]) -> None:
        self.name, self.neighbours = device.name, neighbours
        loopback = Interface("lo", ["127.0.0.1/8", "::1/128"], 65536, "00:00:00:00:00:00")
        interfaces = {i.name: i for i in copy.deepcopy([loopback, *device.interfaces])}
        self.network = Network(interfaces, device.gateway)
        for interface in interfaces.values():
            parent = interfaces.get(interface.parent or "")
            interface.mac = interface.mac or (parent and parent.mac) or self._mac(interface.name)
        self.files = {"/etc/hostname": f"{self.name}\n".encode(), "/etc/os-release": _OS_RELEASE}
        self._new_boot_id()
        self.processes: dict[int, asyncio.Task[Any]] = {}
        self.on_print: Callable[[bytes], None] = lambda _: None
        self.on_halt: list[Callable[[], None]] = []
        self.powered = self.running = True
        self.booted_at = time.monotonic()
        self._pids = itertools.count(100)
        self._booting: asyncio.Task[None] | None = None

    def new_pid(self) -> int:
        return next(self._pids)

    def power(self, on: bool) -> None:
        if on and not self.powered:
            self._booting = asyncio.create_task(self._boot())
        elif not on:
            self._halt()
        self.powered = on

    def reboot(self) -> None:
        if self.powered:
            self.power(on=False)
            self.power(on=True)

    def kernel_log(self) -> Iterator[str]:
        messages = [
            f"Linux version {KERNEL} (a simulation by labproof)",
            "Memory: 2048M available",
            *(
                f"virtio_net {i.name}: link {'up' if i.up else 'down'}, mtu {i.mtu}"
                for i in self.network.interfaces.values()
                if i.name != "lo"
            ),
            "EXT4-fs (vda1): mounted filesystem",
        ]
        for number, message in enumerate(messages):
            yield f"[{number * _BOOT_LINE_SECONDS:12.6f}] {message}"

    def _halt(self) -> None:
        self.running = False
        for task in (*self.processes.values(), *filter(None, [self._booting])):
            task.cancel()
        for listener in self.on_halt:
            listener()
        self.files = {path: data for path, data in self.files.items() if path[:5] != "/tmp/"}

    def _new_boot_id(self) -> None:
        self.files["/proc/sys/kernel/random/boot_id"] = f"{uuid.uuid4()}\n".encode()

    async def _boot(self) -> None:
        self._new_boot_id()
        self.booted_at = time.monotonic()
        banner = f"\r\nlabproof virtual firmware: booting {self.name}"
        for line in (banner, *self.kernel_log(), "Started OpenSSH server.", ""):
            await asyncio.sleep(_BOOT_LINE_SECONDS)
            self.on_print(f"{line}\r\n".encode())
        self.running = True
        self.on_print(f"{self.name} login: ".encode())

    def _mac(self, interface: str) -> str:
        return "02:" + hashlib.sha256(f"{self.name}/{interface}".encode()).digest()[:5].hex(":")
