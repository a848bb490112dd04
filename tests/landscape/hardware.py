"""What stands at the far end of a cable: a board with a UART, a concentrator, a bad link."""

import asyncio
import os
import select
import shutil
import signal
import subprocess
import termios
import threading
import time
import tty
from contextlib import asynccontextmanager, contextmanager, suppress

from tests.support.net import free_port, is_listening
from tests.support.waiting import wait_until

PASSWORD = "tr0ub4dor&3"
LOGIN = {"identifier": "console", "username": "admin", "password": PASSWORD}
KERNEL_LINE = b"[   12.345678] eth0: link becomes ready\r\n"

_GETTY = f"""
exec <"$0" >"$0" 2>&1
while :; do
    printf '\\nboard login: '; read -r user
    [ -n "$user" ] || continue
    stty -echo; printf 'Password: '; read -r password; stty echo; echo
    [ "$user:$password" = 'admin:{PASSWORD}' ] && PS1='board# ' exec bash --norc --noprofile -i
    echo 'Login incorrect'
done
"""


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    assert found, f"{name} is missing; install it"
    return found


class Board:
    """A login prompt and a real bash, 40 columns wide, behind the serial port at `path`."""

    def __init__(self, folder):
        self._folder = folder
        self.wire, self.port = os.openpty()
        self._terminal, self._inner = os.openpty()
        tty.setraw(self.port)
        termios.tcsetwinsize(self._terminal, (24, 40))
        self.path = os.ttyname(self.port)
        self.byte_seconds = 0
        """Input that comes sooner than this after the last byte is dropped."""
        self.cut_into = ()
        """A kernel line is printed in the middle of each of these."""
        self.dropped = 0
        self._last_input = 0
        self._running = True

    def __enter__(self):
        self._getty = subprocess.Popen(
            ["sh", "-c", _GETTY, os.ttyname(self._inner)],
            cwd=self._folder,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", "HISTFILE": "/dev/null"},
            start_new_session=True,
        )
        self._relay = threading.Thread(target=self._carry)
        self._relay.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._relay.join()
        self._getty.kill()
        self._getty.wait()
        for descriptor in (self.wire, self.port, self._terminal, self._inner):
            os.close(descriptor)

    def print(self, data):
        os.write(self.wire, data)

    def device(self, **fields):
        entry = {"deviceType": "serial/console", "name": "board", "credentials": [LOGIN]}
        return entry | ({"port": self.path} if "features" not in fields else {}) | fields

    def _carry(self):
        while self._running:
            for end in select.select([self.wire, self._terminal], [], [], 0.02)[0]:
                data = os.read(end, 4096)
                if end == self.wire:
                    os.write(self._terminal, self._received(data))
                else:
                    self.print(self._interrupted(data))

    def _received(self, data):
        if not self.byte_seconds:
            return data
        kept = data[:1] if time.monotonic() - self._last_input > self.byte_seconds else b""
        self._last_input = time.monotonic()
        self.dropped += len(data) - len(kept)
        return kept

    def _interrupted(self, data):
        for text in self.cut_into:
            half = len(text) // 2
            data = data.replace(text, text[:half] + KERNEL_LINE + text[half:])
        return data


@contextmanager
def running(command, ready, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, start_new_session=True, **quiet, **options)
    try:
        wait_until(lambda: ready() or process.poll() is not None)
        assert process.poll() is None, f"{command} exited"
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def ser2net(folder, path, accepter="tcp"):
    """A real concentrator in front of a port. Gives its TCP port."""
    port, control = free_port(), free_port()
    config = folder / "ser2net.yaml"
    config.write_text(
        f"connection: &board\n  accepter: {accepter},127.0.0.1,{port}\n"
        f"  connector: serialdev(nouucplock),{path},9600n81,local\n"
        "  options: {chardelay: false}\n"
        f"admin:\n  accepter: tcp,127.0.0.1,{control}\n"
    )
    with running([program("ser2net"), "-n", "-c", config], lambda: is_listening(control)):
        yield port


class Cable:
    """A TCP link that can freeze: what is then sent on its connections is never seen again."""

    def __init__(self, far_port):
        self._far_port, self._live, self._writers = far_port, set(), []

    def freeze(self):
        self._live.clear()

    @asynccontextmanager
    async def plugged_in(self):
        server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield self
        finally:
            server.close()
            for writer in self._writers:
                writer.close()
            await asyncio.sleep(0.01)

    async def _join(self, near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._far_port)
        self._writers += [near_writer, far_writer]
        self._live |= {near_writer, far_writer}
        await asyncio.gather(
            self._carry(near_reader, far_writer), self._carry(far_reader, near_writer)
        )

    async def _carry(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if writer in self._live:
                    writer.write(data)
        if writer in self._live:
            writer.close()


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(int(pid))], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")
