"""The process that keeps a twin up between commands, and lets in its own user only.

Its input is a listening socket with an abstract name, which leaves no file behind.
"""

import os
import select
import socket
import struct
from contextlib import suppress

from labproof_landscape.twin.launcher import Launcher


def is_own_user(connection: socket.socket) -> bool:
    _, uid, _ = struct.unpack(
        "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    )
    return bool(uid == os.geteuid())


def main() -> None:
    listener, launcher = socket.socket(fileno=0), Launcher()
    ended = os.pidfd_open(launcher.process.pid)
    while ended not in select.select([listener.fileno(), ended], [], [])[0]:
        with suppress(OSError), listener.accept()[0] as connection:
            if is_own_user(connection):
                launcher.admit(connection)


if __name__ == "__main__":
    main()
