"""A real U-Boot on a QEMU board, with an outlet that starts and kills it."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.net import free_port

UBOOT = Path("/usr/lib/u-boot/qemu_arm/u-boot.bin")

_OFF = """
[ -s qemu.pid ] || exit 0
pid=$(cat qemu.pid); rm qemu.pid; kill -KILL "$pid"
while ps -o stat= -p "$pid" | grep -qv Z; do sleep 0.01; done
"""


@contextmanager
def qemu_board(folder):
    """Gives a device, which is off, and its services, for a Landscape in `folder`.

    Its console's port comes and goes with the power, as a USB console's does.
    """
    assert shutil.which("qemu-system-arm"), "install qemu-system-arm"
    assert UBOOT.exists(), "install u-boot-qemu"
    port = free_port()
    on = (
        "[ -s qemu.pid ] && exit 0; qemu-system-arm -M virt,highmem=off -m 256 -display none "
        f"-monitor none -nic none -bios {UBOOT} "
        f"-serial telnet:127.0.0.1:{port},server=on,wait=off,nodelay=on & echo $! > qemu.pid"
    )
    commands = {"on": on, "off": _OFF, "status": "[ -s qemu.pid ] && echo on || echo off"}
    services = [
        {"serviceType": "power/command", "name": "pdu", "commands": commands, "cycleDelay": 0},
        {"serviceType": "network/telnet", "name": "tty", "host": "127.0.0.1", "ports": {1: port}},
    ]
    features = {"power": "pdu: 1", "serial": "tty: 1"}
    try:
        yield {"deviceType": "serial/console", "name": "board", "features": features}, services
    finally:
        subprocess.run(["sh", "-c", _OFF], cwd=folder, check=False)
