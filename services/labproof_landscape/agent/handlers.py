"""One handler for each kind of action on the bus: from the message to calls on a device."""

import asyncio
import inspect
import re
import time
from dataclasses import dataclass, field
from functools import partial, singledispatch
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from labproof.errors import InputError
from labproof.lab import Action, GetFile, Invoke, Power, PutFile, Reboot, Run, Serial, Wait
from labproof.lab.models import PowerState
from labproof.ports import Blobs
from labproof_landscape.actions import find_action
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceTimeoutError, LinkLostError
from labproof_landscape.masking import Masker
from labproof_landscape.power.readback import SETTLE_SECONDS, confirm
from labproof_landscape.reboot import DeviceReboot
from labproof_landscape.results import Result

_GRACE_SECONDS = 0.1


@dataclass
class ActionContext:
    """What a handler works on. It fills in `result` and `power` as it goes."""

    device: LandscapeDevice
    blobs: Blobs
    result: Result
    power: PowerState | None = None
    began: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began


@singledispatch
async def handle(action: Action, context: ActionContext) -> None:
    raise NotImplementedError(f"no handler is registered for {action.kind}")


@handle.register
async def _run(action: Run, context: ActionContext) -> None:
    stdin = await action.stdin.read(context.blobs) if action.stdin else b""
    returned = await context.device.capability("commands").run_cmd(
        action.command,
        timeout=action.timeout,
        stdin=stdin,
        credential=action.credential,
        into=context.result,
    )
    _take_result(returned, context, f"the command on {context.device.name}")


@handle.register
async def _put(action: PutFile, context: ActionContext) -> None:
    data = await action.content.read(context.blobs)
    await context.device.capability("files").put(
        action.path, data, mode=action.mode, timeout=action.timeout, credential=action.credential
    )


@handle.register
async def _get(action: GetFile, context: ActionContext) -> None:
    data = await context.device.capability("files").get(
        action.path, timeout=action.timeout, credential=action.credential, into=context.result
    )
    if not context.result.out.size:  # A plugin may return the content and pass over `into`.
        context.result.out.add(data)


@handle.register
async def _power(action: Power, context: ActionContext) -> None:
    switch = context.device.capability("power")
    if action.operation != "status":
        await getattr(switch, action.operation)(timeout=action.timeout)
    read = partial(switch.status, timeout=min(action.timeout, 10))
    context.power = await read()
    wanted: PowerState = "off" if action.operation == "off" else "on"
    # The built-in switch has read its state back already, but a plugin's may not have.
    if action.operation != "status" and context.power not in (wanted, "unknown"):
        await confirm(read, wanted, min(action.timeout, SETTLE_SECONDS))
        context.power = wanted


@handle.register
async def _wait(action: Wait, context: ActionContext) -> None:
    ssh = context.device.ssh
    wait = ssh.wait_until_reachable if action.until == "ssh" else ssh.wait_until_down
    await wait(timeout=action.timeout, credential=action.credential)


@handle.register
async def _reboot(action: Reboot, context: ActionContext) -> None:
    await DeviceReboot(context.device, action, context.result).run()


@handle.register
async def _serial(action: Serial, context: ActionContext) -> None:
    serial, credential, result = context.device.serial, action.credential, context.result
    wanted = _compile(action.expect) if action.expect and action.regex else action.expect

    def left() -> float:
        return max(0.1, round(action.timeout - context.elapsed, 1))

    if action.login:
        await serial.login(credential=credential, timeout=left())
    if action.send:
        await serial.write(action.send, timeout=left())
    if wanted:
        await serial.expect(wanted, timeout=left(), into=None if action.run else result)
    if action.run:
        await serial.run_cmd(action.run, timeout=left(), credential=credential, into=result)


@handle.register
async def _invoke(action: Invoke, context: ActionContext) -> None:
    device = context.device
    title = f"{device.name}'s {action.extension}"
    method = find_action(device.extension(action.extension), action.name, title)
    supplied: dict[str, Any] = {"timeout": action.timeout, "into": context.result}
    if clash := action.arguments.keys() & {*supplied, "credential"}:
        raise InputError(f"{min(clash)} cannot be an argument of {action.name}: the agent sets it")
    parameters = inspect.signature(method).parameters
    supplied = {name: value for name, value in supplied.items() if name in parameters}
    if action.credential:
        supplied["credential"] = action.credential
    try:
        # A method that takes the timeout can say more about it, so it goes first.
        grace = _GRACE_SECONDS if "timeout" in supplied else 0
        async with asyncio.timeout(action.timeout + grace) as deadline:
            value = await method(*action.positional, **action.arguments, **supplied)
    except TimeoutError:
        if not deadline.expired():
            raise
        raise DeviceTimeoutError(
            f"{action.name} of {title} timed out after {action.timeout:g} s"
        ) from None
    if isinstance(value, Result):
        _take_result(value, context, f"{action.name} of {title}")
    elif value is not None:
        plain = to_jsonable_python(value)
        masked = _masked(plain, device.site.masker)
        context.result.out.add_masked(to_json(masked), had_secret=masked != plain)


def _take_result(returned: Result | None, context: ActionContext, title: str) -> None:
    """A plugin may return a result of its own, and not fill in the one that it was given."""
    if returned and returned is not context.result:
        context.result.extend(returned)
    if context.result.exit_code is None:
        raise LinkLostError(f"{title} ended with no exit code")


def _masked(value: Any, masker: Masker) -> Any:
    """Text is masked before it is encoded, since JSON's escapes would disguise a secret."""
    if isinstance(value, dict):
        return {masker.mask_text(key): _masked(item, masker) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, masker) for item in value]
    return masker.mask_text(value) if isinstance(value, str) else value


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
