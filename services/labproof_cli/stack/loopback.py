"""Ports on this machine."""

import random
import socket

HOST = "127.0.0.1"

# Below the range for outgoing connections, one of which could take the port of a server that
# is restarting.
_PORTS = range(15_000, 32_000)
_given: set[int] = set()


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_PORTS)
        if port not in _given and is_free(port):
            _given.add(port)
            return port


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0
