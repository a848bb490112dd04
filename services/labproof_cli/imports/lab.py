"""Reads the lab's devices under one lease, with commands that change nothing."""

import asyncio

from ntc_templates.parse import parse_output
from textfsm import TextFSMError

from labproof.formats.plaintext import one_line
from labproof.lab import DeviceInfo, Lease, Run
from labproof.platforms.registry import find_platform
from labproof.ports import Blobs
from labproof_cli.lab.session import LabSession, by_name, show_queue
from labproof_network.sources.lab import observe
from labproof_network.sources.lab.captures import NOT_INSTALLED, Capture, Neighbour, Observation
from labproof_network.sources.lab.linux import COMMANDS
from labproof_network.sources.secrets import redact

_CONFIGURATION = {"configuration": "show running-config"}
_NO_SUCH_COMMAND = 127
_LLDP = "show lldp neighbors"
_COMMANDS = {
    "linux": {key: f"PATH=$PATH:/usr/sbin:/sbin; {each}" for key, each in COMMANDS.items()},
    "frr": _CONFIGURATION,
    **{platform: _CONFIGURATION | {"neighbours": _LLDP} for platform in ("ios", "iosxe", "eos")},
}


def observe_lab(session: LabSession) -> list[Observation]:
    captures: list[Capture] = []

    async def read_all() -> int:
        async with session.open() as lab:
            devices = await session.choose(lab, required=False)
            captures.extend(map(_blank, sorted(devices, key=lambda device: device.name)))
            if readable := {capture.device: capture for capture in captures if capture.platform}:
                wanted = by_name([device for device in devices if device.name in readable])
                request = session.request(wanted, "reading", capture=False)
                async with lab.lease(request, wait=session.wait, on_queued=show_queue) as lease:
                    await asyncio.gather(
                        *(_fill(c, lease, session.blobs) for c in readable.values())
                    )
        return 0

    if code := session.run(read_all()):
        raise SystemExit(code)
    return list(map(observe, captures))


def _blank(device: DeviceInfo) -> Capture:
    known = find_platform(device.platform or "linux")
    capture = Capture(device.name, None, device.role, is_twin=device.device_type == "twin")
    if device.unsupported or not device.extension_for("commands"):
        capture.failures["configuration"] = device.unsupported or "it runs no commands"
    elif known is None or known.name not in _COMMANDS:
        capture.failures["configuration"] = f"the platform {device.platform} is not read"
    else:
        capture.platform = known.name
    return capture


async def _fill(capture: Capture, lease: Lease, blobs: Blobs) -> None:
    lost = None
    for key, command in _COMMANDS[capture.platform or ""].items():
        if lost:
            capture.failures[key] = lost
            continue
        outcome = await lease.act(capture.device, Run(command=command))
        stdout, stderr = [await each.read(blobs) for each in (outcome.stdout, outcome.stderr)]
        if outcome.status != "done":
            lost = capture.failures[key] = outcome.error or outcome.status
        elif outcome.exit_code == _NO_SUCH_COMMAND:
            capture.failures[key] = NOT_INSTALLED
        elif outcome.exit_code:
            # Warnings come first, and the cause last.
            said = (stderr or stdout).decode(errors="replace").strip().rpartition("\n")[2]
            capture.failures[key] = one_line(redact(said)[0][:200]) or f"exit {outcome.exit_code}"
        elif outcome.stdout.truncated or outcome.stdout.incomplete:
            capture.failures[key] = "the output was cut short"
        else:
            capture.outputs[key] = stdout.decode(errors="replace").replace("\r\n", "\n")
    if capture.platform != "linux" and "neighbours" in capture.outputs:
        _read_neighbours(capture)


def _read_neighbours(capture: Capture) -> None:
    platform = "arista_eos" if capture.platform == "eos" else "cisco_ios"
    try:
        rows = parse_output(platform, _LLDP, capture.outputs["neighbours"])
    except TextFSMError:
        capture.failures["neighbours"] = f"the output of `{_LLDP}` is not understood"
        return
    capture.neighbours = [
        Neighbour(row["local_interface"], row["neighbor_name"], (row["neighbor_interface"],))
        for row in rows
    ]
