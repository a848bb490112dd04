"""`lab list`, `check` and `trust`, which need no lease."""

import asyncio

import click

from labproof.errors import InputError, LabproofError
from labproof.formats.plaintext import one_line
from labproof.lab import DeviceInfo, Health, Lab
from labproof_cli.lab.session import LabSession, note
from labproof_cli.lab.tables import show_json, show_table

_PROBES_AT_ONCE = 32
_COMMANDS = {True: "run", False: "fail", None: "not tried"}


async def list_devices(session: LabSession, as_json: bool) -> int:
    async with session.open(leasing=False) as lab:
        found = await (session.choose(lab) if session.names else lab.devices())
    devices = list(filter(session.selector.matches, found))
    for problem in session.local.credential_problems() if session.local else ():
        note(f"warning: {problem}")
    for device in (device for device in devices if device.unsupported and not device.skip):
        note(f"warning: {device.name} cannot be used: {device.unsupported}")
    if as_json:
        show_json([device.model_dump(mode="json") for device in devices])
    else:
        header = ("NAME", "TYPE", "ADDRESS", "ROLE", "GROUP", "ACCESS", "HEALTH", "POWER", "HOLDER")
        show_table(header, [_row(device) for device in devices])
    return 0


async def check(session: LabSession, as_json: bool) -> int:
    turns = asyncio.Semaphore(_PROBES_AT_ONCE)

    async def probe(lab: Lab, device: DeviceInfo) -> Health:
        async with turns:
            return await lab.probe(device)

    async with session.open(leasing=False) as lab:
        devices = await session.choose(lab, required=False)
        for device in (d for d in devices if session.local and not d.unsupported):
            assert session.local
            for credential in session.local.device(device.name).credentials.all()[:1]:
                credential.verify()
        healths = await asyncio.gather(*(probe(lab, device) for device in devices))
    found = list(zip(devices, healths, strict=True))
    if as_json:
        show_json([{"name": device.name, **health.model_dump()} for device, health in found])
    else:
        rows = [
            (
                device.name,
                health.state,
                _COMMANDS[health.commands],
                _power(device, health),
                "; ".join(health.problems),
            )
            for device, health in found
        ]
        show_table(("NAME", "HEALTH", "COMMANDS", "POWER", "PROBLEMS"), rows)
    return int(any(health.problems for health in healths))


async def trust(session: LabSession, fingerprint: str | None, replace: bool) -> int:
    failed = False
    async with session.open(leasing=False) as lab:
        devices = await session.choose(lab, required=bool(replace or fingerprint))
        over_ssh = [device for device in devices if "ssh" in device.extensions]
        if not (over_ssh or session.names or session.has_selector):
            note("no device in use has SSH, so there is no host key to record")
            return 0
        for device in over_ssh or devices:
            try:
                await _trust(lab, device, fingerprint, replace)
            except LabproofError as error:
                note(f"error: {device.name}: {error}")
                failed = True
    return 2 if failed else 0


async def _trust(lab: Lab, device: DeviceInfo, fingerprint: str | None, replace: bool) -> None:
    """Each jump host on the way in turn, and then the device."""
    recorded: set[str] = set()
    while not (key := await lab.trust(device)).trusted:
        if key.address in recorded or (key.changed and not replace):
            raise InputError(
                f"the host key of {key.address} has changed to {key.fingerprint}; "
                "if that is expected, give --replace"
            )
        await lab.trust(device, fingerprint or key.fingerprint)
        recorded.add(key.address)
        click.echo(one_line(f"{device.name}: now trusting {key.fingerprint} at {key.address}"))
    if fingerprint not in (None, key.fingerprint):
        raise InputError(f"its key is {key.fingerprint}, not {fingerprint}")
    if not recorded:
        click.echo(one_line(f"{device.name}: {key.fingerprint} is already trusted"))


def _row(device: DeviceInfo) -> list[str | None]:
    health = (
        "skipped" if device.skip else "unsupported" if device.unsupported else device.health.state
    )
    return [
        device.name,
        device.device_type + (" (virtual)" if device.features.get("virtual") is True else ""),
        device.address,
        device.role,
        device.group,
        ",".join(device.extensions),
        health,
        _power(device, device.health),
        device.holder or device.lease,
    ]


def _power(device: DeviceInfo, health: Health) -> str | None:
    return health.power if device.extension_for("power") else None
