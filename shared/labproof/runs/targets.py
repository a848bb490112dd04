"""Which devices each step of a plan acts on."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from labproof.errors import InputError, SourceError
from labproof.formats.actions import Action, Poll, Reboot, Shell, device_access
from labproof.formats.plan import Procedure, Selector, Step
from labproof.formats.suggest import did_you_mean
from labproof.lab.models import DeviceInfo, Want
from labproof.messages import Message
from labproof.platforms import find_platform

_MAX_PROBLEMS = 10

Dialect = Literal["posix", "console", "other"]
"""What reads a device's commands: a Unix shell, one behind a terminal, or anything else."""


class Targets(Message):
    """Settled before the first step, so that a run means the same from start to end."""

    matches: dict[str, list[str]]
    """Device names, by the selector's text."""
    skipped: list[str]
    dialects: dict[str, Dialect] = Field(default_factory=dict, description="Of those not posix.")
    templates: dict[str, str] = Field(
        default_factory=dict, description="Their ntc-templates names."
    )
    consoles: list[str] = Field(default_factory=list, description="Those in use that have one.")

    def of(self, step: Step) -> list[str]:
        return self.matches[str(step.device)] if step.device else []

    @property
    def active(self) -> list[str]:
        names = {name: None for found in self.matches.values() for name in found}
        return [name for name in names if name not in self.skipped]


def needs_devices(procedure: Procedure) -> bool:
    return any(step.device for step in procedure.steps)


def resolve(procedure: Procedure, devices: Sequence[DeviceInfo], source: str) -> Targets:
    """Raises `InputError` with the line of each step that the lab cannot serve."""
    matches: dict[str, list[DeviceInfo]] = {}
    problems: dict[str, None] = {}
    for step in procedure.steps:
        if not step.device:
            continue
        if (key := str(step.device)) not in matches:
            matches[key] = list(filter(Want(**step.device.model_dump()).matches, devices))
        problem = _lack(step, matches[key]) if matches[key] else _unknown(step.device, devices)
        if problem:
            problems[str(SourceError(source, problem, step.line))] = None
    if problems:
        raise InputError("\n".join(list(problems)[:_MAX_PROBLEMS]))
    dialects = {device.name: _dialect(device) for found in matches.values() for device in found}
    return Targets(
        matches={key: [device.name for device in found] for key, found in matches.items()},
        skipped=sorted({d.name for found in matches.values() for d in found if d.skip}),
        dialects={name: dialect for name, dialect in dialects.items() if dialect != "posix"},
        templates={
            d.name: name for found in matches.values() for d in found if (name := _templates(d))
        },
        consoles=sorted(
            {
                d.name
                for ds in matches.values()
                for d in ds
                if "serial" in d.extensions and not d.skip
            }
        ),
    )


def _unknown(selector: Selector, devices: Sequence[DeviceInfo]) -> str:
    for field, wanted in selector.model_dump(exclude_none=True).items():
        known = {value for device in devices if (value := getattr(device, field))}
        if wanted not in known:
            noun = "device" if field == "name" else field
            hint = did_you_mean(wanted, known) or "; see labproof lab list"
            return f"unknown {noun} {wanted!r}{hint}"
    return f"no device has all of {selector}; see labproof lab list"


def _dialect(device: DeviceInfo) -> Dialect:
    if device.shell != "posix":
        return "other"
    return "console" if device.extension_for("commands") == "serial" else "posix"


def _templates(device: DeviceInfo) -> str | None:
    platform = find_platform(device.platform) if device.shell == "none" else None
    return platform.command_line.templates if platform and platform.command_line else None


def _lack(step: Step, devices: Sequence[DeviceInfo]) -> str | None:
    needs_sudo = isinstance(step.action, Shell | Poll) and step.action.sudo
    for device in (device for device in devices if not device.skip):
        if device.unsupported:
            return f"{step.id} cannot use {device.name}: {device.unsupported}"
        # An agent of the first release tells no shell, and would pass over both in silence.
        if device.shell is None and (needs_sudo or step.secrets):
            return f"{step.id} needs sudo or secrets; upgrade the agent that serves {device.name}"
        if isinstance(step.action, Reboot) and (need := _reboot_lacks(step.action, device)):
            return f"{step.id} needs {need}, which the Landscape does not give {device.name}"
        if needs_sudo and device.shell != "posix":
            return f"{step.id} needs sudo, and {device.name} has no Unix shell"
        if isinstance(step.action, Shell) and step.action.parse and not _templates(device):
            return f"{step.id} cannot parse: the platform of {device.name} has no templates"
    for action in step.actions:
        if not (access := device_access(action)):
            continue
        for device in devices:
            if not device.skip and not _can_take(device, action):
                return f"{step.id} needs {access}, which the Landscape does not give {device.name}"
    return None


def _reboot_lacks(reboot: Reboot, device: DeviceInfo) -> str | None:
    if reboot.command is None and not device.extension_for("power"):
        return "power"
    until = reboot.until or ("ssh" if "ssh" in device.extensions else "console")
    needs = {"ssh" if until == "ssh" else "serial", *(["serial"] * (reboot.shell == "uboot"))}
    return min(needs - set(device.extensions), default=None)


def _can_take(device: DeviceInfo, action: Action) -> bool:
    if isinstance(action, Reboot) or device_access(action) in device.extensions:
        return True
    extension = device.extension_for(action.capability) if action.capability else None
    # Of the steps that run a command, a console takes only `run`.
    return isinstance(action, Shell) if extension == "serial" else extension is not None
