"""Switches that others simulate, and vtysh behind a serial port."""

import os
import subprocess
import threading
import tty
from contextlib import contextmanager, suppress
from functools import cache

import asyncssh
from fakenos import FakeNOS

from tests.support.net import free_port

LOGIN = {"identifier": "switch", "username": "operator", "password": "login-secret"}


@cache
def _host_key():
    return asyncssh.generate_private_key("ssh-rsa")


@contextmanager
def simulated_switch(folder, platform, commands=None):
    """fakenos, which takes no exec channel. Gives an entry for `write_lab`."""
    key, port = folder / "switch_key", free_port()
    key.write_bytes(_host_key().export_private_key("pkcs1-pem"))
    settings = {"address": "127.0.0.1", "ssh_key_file": str(key), "timeout": 1}
    host = {
        **{name: LOGIN[name] for name in ("username", "password")},
        "port": port,
        "server": {"plugin": "ParamikoSshServer", "configuration": settings},
        "nos": {"plugin": platform, "configuration": {"commands": commands or {}}},
    }
    network = FakeNOS(inventory={"hosts": {"sw1": host}})
    network.start()
    try:
        yield {
            "deviceType": "network/ssh",
            "name": "sw1",
            "host": "127.0.0.1",
            "port": port,
            "platform": platform,
            "hostKey": _host_key().export_public_key().decode().strip(),
            "credentials": [LOGIN],
        }
    finally:
        network.stop()


@contextmanager
def on_a_console(command):
    """Runs a program on a terminal, and gives the path of a serial port that is wired to it."""
    (wire, port), (terminal, inner) = os.openpty(), os.openpty()
    tty.setraw(port)

    def copy(source, target):
        with suppress(OSError):
            while data := os.read(source, 4096):
                os.write(target, data)

    ways = [
        threading.Thread(target=copy, args=ends) for ends in ((wire, terminal), (terminal, wire))
    ]
    for way in ways:
        way.start()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
    environment = {**os.environ, "TERM": "vt100"}
    process = subprocess.Popen(["setsid", "--ctty", *command], env=environment, **streams)
    try:
        yield os.ttyname(port)
    finally:
        process.kill()
        process.wait()
        os.close(port), os.close(inner)
        for way in ways:
            way.join()
        os.close(wire), os.close(terminal)
