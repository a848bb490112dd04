"""What answers for a host's services: a TCP one greets and hangs up, and a UDP one echoes."""

import asyncio
import errno
import socket
from contextlib import suppress

from labproof_landscape.twin.blueprint import Listener, Stack
from labproof_landscape.twin.supervisor.namespace import Namespace

_IP_FREEBIND = 15


def listen(stack: Stack, namespace: Namespace) -> None:
    for listener in stack.listeners:
        try:
            server = _bound(listener, namespace)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:  # By a routing daemon, or for every address.
                raise
            continue
        greeting = f"{stack.device} {listener.protocol}/{listener.port}\n".encode()
        asyncio.get_running_loop().add_reader(server, _answer, server, greeting)


def _bound(listener: Listener, namespace: Namespace) -> socket.socket:
    address = listener.address or "::"
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    kind = socket.SOCK_STREAM if listener.protocol == "tcp" else socket.SOCK_DGRAM
    server = namespace.open_socket(family, kind)
    server.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
    server.bind((address, listener.port))
    if listener.protocol == "tcp":
        server.listen()
    return server


def _answer(server: socket.socket, greeting: bytes) -> None:
    with suppress(OSError):
        if server.type == socket.SOCK_DGRAM:
            data, sender = server.recvfrom(65535)
            if not data.startswith(b"twn"):  # The prober answers its own datagrams.
                server.sendto(data, sender)
        else:
            with server.accept()[0] as client:
                client.send(greeting)
