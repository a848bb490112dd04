"""What `labproof twin` and `trace --twin` do. Each gives its exit code."""

import asyncio
import json
import os
import shutil
import sys
import threading
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, BinaryIO

import click
from msgspec import to_builtins

from labproof.errors import InputError
from labproof.tasks import first
from labproof.twins import Flow
from labproof_cli.global_options import GlobalOptions
from labproof_cli.inventories import load_whole
from labproof_cli.signals import stop_event
from labproof_cli.twin import display
from labproof_cli.twin.session import STALE, design_of, is_current, open_twin
from labproof_landscape.twin.local import KeptTwin
from labproof_landscape.twin.twin import Sink, UnconvergedError

_INTERRUPTED = 130


def run(work: Coroutine[Any, Any, int]) -> int:
    async def interruption() -> int:
        await stop_event().wait()
        return _INTERRUPTED

    async def main() -> int:
        return await first(work, interruption())

    return asyncio.run(main())


async def up(options: GlobalOptions, focus: Sequence[str], timeout: float, as_json: bool) -> int:
    kept, inventory = KeptTwin(options.inventory), load_whole(options)
    plan = design_of(inventory, focus)
    twin = await kept.attach()
    if not (twin and is_current(twin, inventory) and twin.report.devices == plan[1].devices):
        await kept.stop()
        twin = await kept.start(*plan)
    try:
        await twin.settle(timeout)
    except UnconvergedError:
        options.comment("The twin stays up for you to look at; labproof twin down removes it.")
        raise
    return await status(options, as_json)


async def down(options: GlobalOptions) -> int:
    kept = KeptTwin(options.inventory)
    was_up = kept.is_up
    await kept.stop()
    options.comment("The twin is down." if was_up else "No twin of this inventory is up.")
    return 0


async def status(options: GlobalOptions, as_json: bool) -> int:
    if not (twin := await KeptTwin(options.inventory).attach()):
        click.echo(json.dumps({"up": False}) if as_json else "No twin of this inventory is up.")
        return 1
    state = await twin.state()
    try:
        current = is_current(twin, load_whole(options))
    except InputError:
        current = False
    if as_json:
        report = twin.report.model_dump(mode="json", exclude={"fields"})
        click.echo(json.dumps({"up": True, "current": current, **to_builtins(state), **report}))
    else:
        click.echo(display.status(twin.report, state))
        if not current:
            click.echo(f"Note: {STALE}; labproof twin up renews it.")
    return 0


async def execute(options: GlobalOptions, device: str, words: Sequence[str]) -> int:
    """One word is a shell's command line, as with ssh."""
    argv = ["sh", "-c", *words] if len(words) == 1 else words
    async with open_twin(options, [device.partition("@")[0]]) as twin:
        stdout, stderr = _sink(sys.stdout.buffer), _sink(sys.stderr.buffer)
        ending = await twin.execute(device, argv, _piped_input(), stdout, stderr)
    return ending.exit_code


async def connect(options: GlobalOptions, cable: str, connected: bool) -> int:
    if not (twin := await KeptTwin(options.inventory).attach()):
        raise InputError("no twin of this inventory is up; run labproof twin up")
    await twin.cable(cable, connected=connected)
    await twin.settle()
    return 0


async def trace(options: GlobalOptions, flow: Flow, as_json: bool) -> int:
    ends = flow.source, flow.destination
    addresses = [end for end in ends if _is_address(end)]
    devices = [end.partition(":")[0] for end in ends if end not in addresses]
    async with open_twin(options, devices, addresses) as twin:
        [result] = await twin.probe([flow])
    if result.delivered is None:
        raise InputError(f"the flow was not probed: {result.reason}")
    document = {"source": "twin", "is_partial": twin.report.is_partial, **result.model_dump()}
    click.echo(json.dumps(document, indent=2) if as_json else display.trace(result, twin.report))
    return 0 if result.delivered else 1


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def _sink(stream: BinaryIO) -> Sink:
    def write(data: bytes) -> None:
        try:
            stream.write(data)
            stream.flush()
        except BrokenPipeError:
            os._exit(_INTERRUPTED)  # Nobody reads any more. The command ends with this process.

    return write


def _piped_input() -> int:
    """The twin gets a pipe, since it could open a file or terminal of the user's again to write."""
    reading, writing = os.pipe()

    def copy() -> None:
        with (
            suppress(OSError),
            os.fdopen(writing, "wb", 0) as pipe,
            os.fdopen(0, "rb", 0, closefd=False) as own,
        ):
            shutil.copyfileobj(own, pipe)

    threading.Thread(target=copy, daemon=True).start()
    return reading
