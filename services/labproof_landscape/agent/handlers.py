"""One handler for each kind of action on the bus: from the message to calls on a device."""

import asyncio
import inspect
import re
import time
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from labproof.errors import InputError
from labproof.lab import Action, GetFile, Invoke, Power, PutFile, Run, Serial, Wait
from labproof.lab.models import PowerState
from labproof.ports import Blobs
from labproof_landscape.actions import find_action
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceTimeoutError, LinkLostError
from labproof_landscape.masking import Masker
from labproof_landscape.results import Result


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
    await context.device.capability("commands").run_cmd(
        action.command,
        timeout=action.timeout,
        stdin=stdin,
        credential=action.credential,
        into=context.result,
    )


@handle.register
async def _put(action: PutFile, context: ActionContext) -> None:
    data = await action.content.read(context.blobs)
    await context.device.capability("files").put(
        action.path, data, mode=action.mode, timeout=action.timeout, credential=action.credential
    )


@handle.register
async def _get(action: GetFile, context: ActionContext) -> None:
    await context.device.capability("files").get(
        action.path, timeout=action.timeout, credential=action.credential, into=context.result
    )


@handle.register
async def _power(action: Power, context: ActionContext) -> None:
    switch = context.device.capability("power")
    if action.operation != "status":
        await getattr(switch, action.operation)(timeout=action.timeout)
    context.power = await switch.status(timeout=min(action.timeout, 10))


@handle.register
async def _wait(action: Wait, context: ActionContext) -> None:
    ssh = context.device.ssh
    wait = ssh.wait_until_reachable if action.until == "ssh" else ssh.wait_until_down
    await wait(timeout=action.timeout, credential=action.credential)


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
        async with asyncio.timeout(action.timeout) as deadline:
            value = await method(*action.positional, **action.arguments, **supplied)
    except TimeoutError:
        if not deadline.expired():
            raise
        raise DeviceTimeoutError(
            f"{action.name} of {title} timed out after {action.timeout:g} s"
        ) from None
    if isinstance(value, Result):
        if value is not context.result:
            context.result.extend(value)
        if value.exit_code is None:
            raise LinkLostError(f"{action.name} of {title} ended with no exit code")
    elif value is not None:
        context.result.out.add(to_json(_masked(to_jsonable_python(value), device.site.masker)))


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
