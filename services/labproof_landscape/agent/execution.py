"""From an action to calls on a device, and from what happened to an outcome."""

import asyncio
import logging
import re
import time

from labproof.errors import InputError, LabproofError
from labproof.lab import Action, Content, GetFile, Outcome, Power, PutFile, Run, Serial, Wait
from labproof.lab.actions import DEFAULT_OUTPUT_LIMIT, Status
from labproof.lab.models import PowerState
from labproof.ports import Blobs
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceTimeoutError, LinkLostError, MissingFileError
from labproof_landscape.results import Result

_log = logging.getLogger(__name__)


class ActionExecution:
    """One action on one device."""

    def __init__(self, device: LandscapeDevice, action: Action, blobs: Blobs) -> None:
        self._device, self._action, self._blobs = device, action, blobs
        self._result = Result(device.site.masker, getattr(action, "limit", DEFAULT_OUTPUT_LIMIT))
        self._power: PowerState | None = None
        self._began = time.monotonic()

    async def run(self) -> Exception | None:
        """Carry the action out, and give what went wrong, if anything."""
        try:
            await self._dispatch()
        except LabproofError as error:
            return error
        except Exception as error:
            _log.exception("%s failed on %s", self._action.kind, self._device.name)
            return error
        return None

    async def outcome(self, error: BaseException | None) -> Outcome:
        seconds, out, err = time.monotonic() - self._began, self._result.out, self._result.err
        return Outcome(
            status=_status(error),
            error=self._device.site.masker.mask_text(str(error))[:2000] if error else None,
            exit_code=self._result.exit_code,
            stdout=await Content.of(out.data, self._blobs, out.dropped),
            stderr=await Content.of(err.data, self._blobs, err.dropped),
            power=self._power,
            missing=isinstance(error, MissingFileError),
            seconds=seconds,
        )

    async def _dispatch(self) -> None:
        device, action = self._device, self._action
        timeout, credential = action.timeout, action.credential
        match action:
            case Run():
                await self._run(action)
            case PutFile(path=path, mode=mode):
                data = await action.content.read(self._blobs)
                await device.ssh.put(path, data, mode=mode, timeout=timeout, credential=credential)
            case GetFile(path=path):
                await device.ssh.get(
                    path, timeout=timeout, credential=credential, into=self._result
                )
            case Serial():
                await self._serial(action)
            case Power(operation=operation):
                if operation != "status":
                    await getattr(device.power, operation)(timeout=timeout)
                self._power = await device.power.status(timeout=min(timeout, 10))
            case Wait(until="ssh"):
                await device.ssh.wait_until_reachable(timeout=timeout, credential=credential)
            case Wait():
                await device.ssh.wait_until_down(timeout=timeout, credential=credential)

    async def _run(self, action: Run) -> None:
        device, timeout, credential = self._device, action.timeout, action.credential
        stdin = await action.stdin.read(self._blobs) if action.stdin else b""
        if "ssh" in device.extensions or "serial" not in device.extensions:
            await device.ssh.run_cmd(
                action.command,
                timeout=timeout,
                stdin=stdin,
                credential=credential,
                into=self._result,
            )
        elif stdin:
            raise InputError(f"{device.name} has only a console, where a command takes no stdin")
        else:
            await device.serial.run_cmd(
                action.command, timeout=timeout, credential=credential, into=self._result
            )

    async def _serial(self, action: Serial) -> None:
        serial, credential = self._device.serial, action.credential
        wanted = _compile(action.expect) if action.expect and action.regex else action.expect

        def left() -> float:
            return max(0.1, round(action.timeout - (time.monotonic() - self._began), 1))

        if action.login:
            await serial.login(credential=credential, timeout=left())
        if action.send:
            await serial.write(action.send, timeout=left())
        if wanted:
            await serial.expect(wanted, timeout=left(), into=None if action.run else self._result)
        if action.run:
            await serial.run_cmd(
                action.run, timeout=left(), credential=credential, into=self._result
            )


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None


def _status(error: BaseException | None) -> Status:
    match error:
        case None:
            return "done"
        case DeviceTimeoutError():
            return "timeout"
        case LinkLostError():
            return "interrupted"
        case asyncio.CancelledError():
            return "cancelled"
    return "failed"
