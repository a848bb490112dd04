"""Starts the virtual devices, and writes the Landscape that declares them."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import asyncssh
import yaml

from labproof_landscape.virtual import sshd
from labproof_landscape.virtual.machine import Machine, VirtualDevice
from labproof_landscape.virtual.network import Interface
from labproof_landscape.virtual.terminal import Terminal

DEMO_DEVICES = (
    VirtualDevice("router-1", [Interface("eth0", ["192.0.2.1/24"], 9000)], role="router"),
    VirtualDevice("dut-1", [Interface("eth0", ["192.0.2.11/24"], 9000)], "192.0.2.1", "worker"),
    VirtualDevice("dut-2", [Interface("eth0", ["192.0.2.12/24"], 9000)], "192.0.2.1", "worker"),
)

_VLANS = [Interface(f"eth0.{n}", [f"10.0.{n}.1/24"], vlan=n, parent="eth0") for n in (10, 20)]
SITE_DEVICES = (
    VirtualDevice("gw-1", [Interface("eth0", []), *_VLANS], role="gateway"),
    VirtualDevice("web-1", [Interface("eth0", ["10.0.10.11/24"], 1500)], "10.0.10.1"),
    VirtualDevice("db-1", [Interface("eth0", ["10.0.20.11/24"], 1500)], "10.0.20.1"),
    VirtualDevice("locks-1", [Interface("eth0", ["10.0.20.12/24"], 1500)], "10.0.20.1"),
)
"""Those of the inventory in examples/demo/site."""

_POLL_SECONDS = 0.05
_HEADER = "# Virtual devices, simulated on this machine for as long as the demo lab runs.\n"
_PDU = {
    "serviceType": "power/command",
    "name": "virtual-pdu",
    "cycleDelay": 0.3,
    "commands": {
        "on": "echo on >> outlets/{port}",
        "off": "echo off >> outlets/{port}",
        "status": "tail -n 1 outlets/{port}",
    },
}


@dataclass(frozen=True)
class VirtualLab:
    landscape: Path
    credentials: Path


class _Outlet:
    """A file to which each switching adds a line, so that no quick cycle is missed."""

    def __init__(self, path: Path, machine: Machine) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text("on\n")
        self._file, self._machine = path.open(), machine

    def follow(self) -> bool:
        """Apply what was switched, and say whether the device is up."""
        for line in self._file.readlines():
            self._machine.power(on=line.strip() == "on")
        return self._machine.running

    def close(self) -> None:
        self._file.close()
        self._machine.power(on=False)


@asynccontextmanager
async def virtual_lab(
    folder: Path, devices: Sequence[VirtualDevice] = DEMO_DEVICES
) -> AsyncIterator[VirtualLab]:
    """The devices run in this event loop, so it must not be blocked while they are used."""
    folder.mkdir(parents=True, exist_ok=True)
    key, password = asyncssh.generate_private_key("ssh-ed25519"), secrets.token_urlsafe(12)
    machines: list[Machine] = []
    machines += [Machine(device, machines) for device in devices]
    outlets, consoles, entries = [], {}, []
    async with AsyncExitStack() as stack:
        for port, (device, machine) in enumerate(zip(devices, machines, strict=True), 1):
            outlets.append(outlet := _Outlet(folder / "outlets" / str(port), machine))
            host_key = asyncssh.generate_private_key("ssh-ed25519")
            server = await sshd.listen(machine, outlet.follow, host_key, key)
            terminal = Terminal(machine, password)
            console = await asyncio.start_server(terminal.serve, "127.0.0.1", 0)
            for close in (outlet.close, terminal.hang_up, console.close, server.close):
                stack.callback(close)
            consoles[port] = console.sockets[0].getsockname()[1]
            entries.append(_declare(device, port, server.get_port(), host_key))
        stack.callback(asyncio.create_task(_follow(outlets)).cancel)
        yield _write(folder, entries, consoles, key, password)
    await asyncio.sleep(_POLL_SECONDS)  # The closed connections' handlers end by themselves.


async def _follow(outlets: Sequence[_Outlet]) -> None:
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for outlet in outlets:
            outlet.follow()


def _declare(device: VirtualDevice, port: int, ssh: int, key: asyncssh.SSHKey) -> dict[str, Any]:
    wiring = {"serial": f"virtual-concentrator: {port}", "power": f"{_PDU['name']}: {port}"}
    return {
        "deviceType": "network/client-linux",
        "name": device.name,
        **({"role": device.role} if device.role else {}),
        **({"group": device.group} if device.group else {}),
        "host": "127.0.0.1",
        "port": ssh,
        "hostKey": key.export_public_key().decode().strip(),
        "credentials": ["virtual-root"],
        "features": {"virtual": True, **wiring, **device.features},
    }


def _write(
    folder: Path,
    devices: list[dict[str, Any]],
    consoles: dict[int, int],
    key: asyncssh.SSHKey,
    password: str,
) -> VirtualLab:
    lab = VirtualLab(folder / "landscape.yaml", folder / "credentials.yaml")
    concentrator = {"serviceType": "network/tcpserial", "name": "virtual-concentrator"}
    services = [{**concentrator, "host": "127.0.0.1", "ports": consoles}, _PDU]
    landscape = {"apod": {"devices": devices}, "infrastructure": {"services": services}}
    lab.landscape.write_text(_HEADER + yaml.safe_dump(landscape, sort_keys=False, width=200))
    login = {"identifier": "virtual-root", "category": "ssh", "username": "root"}
    secret = {"password": password, "keyraw": key.export_private_key().decode()}
    with open(lab.credentials, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        yaml.safe_dump({"credentials": [login | secret]}, file, sort_keys=False)
    return lab
