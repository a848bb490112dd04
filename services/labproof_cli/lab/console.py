"""`lab console`: this terminal, joined to a device's."""

import asyncio
import codecs
import os
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from labproof.errors import InputError, UnavailableError
from labproof.lab import DeviceInfo, Lab, Lease, Serial
from labproof.tasks import first
from labproof_cli.lab.session import LabSession, by_name, note, show_queue

ESCAPE = b"\x1d"
_QUIET_SECONDS = 1.0
_CONNECT_SECONDS = 3.0
_KEYS_AT_ONCE = 256


async def attach(session: LabSession, watch: bool) -> int:
    async with session.open() as lab:
        device, *others = await session.choose(lab)
        if others:
            raise InputError(f"{session.names[0]} names {len(others) + 1} devices; name one")
        if "serial" not in device.extensions:
            raise InputError(f"{device.name} has no serial feature; declare one in the Landscape")
        if watch and device.lease and session.remote:
            return await _watch_beside(lab, device)
        request = session.request(by_name([device]), "console")
        async with lab.lease(request, wait=session.wait, on_queued=show_queue) as lease:
            screen = _Screen(lease, device.name)
            note(f"on the console of {device.name}; Ctrl-{'C' if watch else ']'} leaves")
            if watch:
                return await screen.show()
            with _raw_keys():
                return await first(screen.show(), screen.type())


async def _watch_beside(lab: Lab, device: DeviceInfo) -> int:
    for lease in await lab.leases():
        if lease.name == device.lease:
            note(f"watching {device.name}, which {lease.holder or lease.name} holds")
            return await _Screen(lab.observe(lease, device), device.name).show()
    raise UnavailableError(f"the lease on {device.name} has just ended; try again")


class _Screen:
    def __init__(self, lease: Lease, device: str) -> None:
        self._lease, self._device = lease, device
        self._shown = 0

    async def show(self) -> int:
        clock = asyncio.get_running_loop().time
        deadline, problem = clock() + _CONNECT_SECONDS, None
        async for piece in self._lease.watch_console(self._device):
            click.echo(piece.data, nl=False)
            self._shown += len(piece.data)
            if not piece.problem:
                deadline = float("inf")
            elif clock() > deadline:
                raise UnavailableError(piece.problem)
            elif piece.problem != problem and deadline == float("inf"):
                click.echo(f"\r\n[{piece.problem}]\r", err=True)
            problem = piece.problem
        return 0

    async def type(self) -> int:
        keyboard = _read_keys()
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while keys := await keyboard.read(_KEYS_AT_ONCE):
            keys, escape, _ = keys.partition(ESCAPE)
            if text := decoder.decode(keys):
                outcome = await self._lease.act(self._device, Serial(send=text))
                if outcome.error:
                    raise UnavailableError(outcome.error)
            if escape:
                return 0
        # The input was a file or a pipe, so stay for the answer to it.
        shown = -1
        while shown < self._shown:
            shown = self._shown
            await asyncio.sleep(_QUIET_SECONDS)
        return 0


def _read_keys() -> asyncio.StreamReader:
    """A thread reads, since the event loop cannot wait on a plain file."""
    keys, loop = asyncio.StreamReader(), asyncio.get_running_loop()

    def read() -> None:
        with suppress(OSError, RuntimeError):
            while data := os.read(sys.stdin.fileno(), _KEYS_AT_ONCE):
                loop.call_soon_threadsafe(keys.feed_data, data)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(keys.feed_eof)

    threading.Thread(target=read, daemon=True).start()
    return keys


@contextmanager
def _raw_keys() -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
            click.echo()
