"""`lab exec` and `lab power`: one action on many devices, under one lease."""

import asyncio
import shlex
from collections.abc import Sequence
from typing import Any, Literal

import click

from labproof.errors import InputError
from labproof.formats.plaintext import one_line
from labproof.lab import Action, DeviceInfo, Lease, Outcome, Power, Run, Serial
from labproof_cli.lab.session import LabSession, by_name, names_devices, note, show_queue
from labproof_cli.lab.tables import show_json

TIMED_OUT = 124
MARK_THE_COMMAND = "put -- before the command, as in: lab exec dut-1 -- ls --all"


async def execute(
    session: LabSession,
    words: list[str],
    *,
    unmarked: bool,
    timeout: float,
    credential: str | None,
    serial: bool,
    as_json: bool,
) -> int:
    """`unmarked` if no `--` says where the devices end and the command begins."""

    async def run_on(lease: Lease, device: str, label: str) -> Outcome:
        outcome = await lease.act(device, action)
        streams = [await stream.read(session.blobs) for stream in (outcome.stdout, outcome.stderr)]
        if as_json:
            show_json(_as_json(device, outcome, *streams))
        else:
            _show(device, label, outcome, *streams)
        return outcome

    async with session.open() as lab:
        if unmarked:
            words = _without_devices(words, session, await lab.devices())
        action = _command(words, serial, timeout=timeout, credential=credential)
        devices = await session.choose(lab)
        request = session.request(by_name(devices), "exec", capture=False)
        async with lab.lease(request, wait=session.wait, on_queued=show_queue) as lease:
            width = max(len(device.name) for device in devices)
            labels = {d.name: f"{d.name:{width}} | " if len(devices) > 1 else "" for d in devices}
            outcomes = await asyncio.gather(*(run_on(lease, *item) for item in labels.items()))
    codes = [_exit_code(outcome) for outcome in outcomes]
    return codes[0] if len(codes) == 1 else int(any(codes))


async def power(
    session: LabSession,
    operation: Literal["on", "off", "cycle", "status"],
    timeout: float,
    as_json: bool,
) -> int:
    reading = operation == "status"
    async with session.open(leasing=not reading) as lab:
        devices = _with_power(await session.choose(lab, required=not reading), session)
        if reading:
            healths = await asyncio.gather(*(lab.probe(d, power_only=True) for d in devices))
            outcomes = [Outcome(power=health.power) for health in healths]
        else:
            request = session.request(by_name(devices), f"power {operation}", capture=False)
            async with lab.lease(request, wait=session.wait, on_queued=show_queue) as lease:
                action = Power(operation=operation, timeout=timeout)
                outcomes = await asyncio.gather(*(lease.act(d.name, action) for d in devices))
    for device, outcome in zip(devices, outcomes, strict=True):
        if as_json:
            show_json({"device": device.name, "power": outcome.power, "error": outcome.error})
        elif outcome.error:
            note(f"error: {outcome.error}")
        elif outcome.power == "unknown" and not reading:
            click.echo(one_line(f"{device.name}: {operation} was sent; its state is unknown"))
        else:
            click.echo(one_line(f"{device.name}: {outcome.power}"))
    return 2 if any(outcome.error for outcome in outcomes) else 0


def _without_devices(
    words: list[str], session: LabSession, known: Sequence[DeviceInfo]
) -> list[str]:
    """The command, once the devices before it have joined the session's."""
    if len(words) == 1:
        return words
    if not session.has_selector and all(names_devices(word, known) for word in words[:-1]):
        session.names = [*session.names, *words[:-1]]
        return words[-1:]
    # Else `exec dut-1 ls --all` would run `dut-1 ls` on every device.
    if names_devices(words[0], known):
        raise InputError(f"{words[0]} is a device, where a command is expected; {MARK_THE_COMMAND}")
    return words


def _command(words: list[str], serial: bool, **options: Any) -> Action:
    if serial:
        return Serial(run=words[0] if len(words) == 1 else shlex.join(words), **options)
    return Run(command=words[0] if len(words) == 1 else words, **options)


def _with_power(devices: Sequence[DeviceInfo], session: LabSession) -> list[DeviceInfo]:
    """A device without an outlet is passed over, unless it was named or there is no other."""
    powered = [device for device in devices if device.extension_for("power")]
    for device in devices:
        if device not in powered and (device.name in session.names or not powered):
            raise InputError(f"{device.name} has no power feature; declare one in the Landscape")
    return powered


def _exit_code(outcome: Outcome) -> int:
    if outcome.status == "done" and outcome.exit_code is not None:
        return outcome.exit_code
    return TIMED_OUT if outcome.status == "timeout" else 2


def _as_json(device: str, outcome: Outcome, stdout: bytes, stderr: bytes) -> dict[str, object]:
    return {
        "device": device,
        **outcome.model_dump(include={"status", "error", "exit_code", "seconds"}),
        "stdout": stdout.decode(errors="backslashreplace"),
        "stderr": stderr.decode(errors="backslashreplace"),
        "truncated": outcome.stdout.truncated or outcome.stderr.truncated,
    }


def _show(device: str, label: str, outcome: Outcome, stdout: bytes, stderr: bytes) -> None:
    for data, is_error in ((stdout, False), (stderr, True)):
        labelled = (label.encode() + line + b"\n" for line in data.splitlines())
        click.echo(b"".join(labelled) if label else data, nl=False, err=is_error)
    if dropped := outcome.stdout.dropped + outcome.stderr.dropped:
        note(f"warning: {device} printed {dropped:,} more bytes, past the limit")
    if outcome.stdout.incomplete:
        note(f"warning: some of what {device} printed may not have been seen")
    if outcome.error:
        note(f"{label}error: {outcome.error}")
    elif label and outcome.exit_code:
        note(f"{label}exit code {outcome.exit_code}")
