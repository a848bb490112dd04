"""Runs a command as root, with the credential's password on sudo's input and nowhere else."""

import time

from labproof.errors import InputError
from labproof.lab import Content, Run
from labproof.platforms.quoting import join
from labproof.ports import Blobs
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceError, DeviceTimeoutError

_MARK = "labproof-input"
# sudo leaves the password unread when it needs none, and the command must not be given it.
_AFTER_THE_MARK = f'while IFS= read -r l && [ "$l" != {_MARK} ]; do :; done; exec sh -c "$1"'


async def as_root(action: Run, device: LandscapeDevice, blobs: Blobs) -> Run:
    """Asks sudo first, so that its refusal is never taken for the command's own exit code."""
    if device.shell != "posix":
        raise InputError(f"{device.name} has no Unix shell, so it has no sudo")
    began, stdin = time.monotonic(), await action.stdin.read(blobs) if action.stdin else b""
    script = action.command if isinstance(action.command, str) else join(action.command)
    takes_input = device.extension_for("commands") != "serial" and device.credentials.names
    if takes_input and (password := device.credentials.choose(action.credential).password):
        sudo, line = ["sudo", "-k", "-S", "-p", ""], f"{password}\n".encode()
        words = [*sudo, "sh", "-c", _AFTER_THE_MARK, "sh", script]
        stdin = line + f"{_MARK}\n".encode() + stdin
    else:
        sudo, line = ["sudo", "-n"], b""
        words = [*sudo, "sh", "-c", script]
    await _ask(device, action, sudo, line)
    left = max(0.1, round(action.timeout - (time.monotonic() - began), 1))
    changes = {"command": join(words), "stdin": Content(data=stdin), "timeout": left}
    return action.model_copy(update=changes)


async def _ask(device: LandscapeDevice, action: Run, sudo: list[str], stdin: bytes) -> None:
    try:
        answer = await device.capability("commands").run_cmd(
            join([*sudo, "sh", "-c", ":"]),
            timeout=action.timeout,
            stdin=stdin,
            credential=action.credential,
        )
    except DeviceTimeoutError:
        raise DeviceError(f"sudo on {device.name} did not answer in {action.timeout:g} s") from None
    if answer.exit_code != 0:
        said = " ".join((answer.stderr or answer.stdout).decode(errors="replace").split())
        raise DeviceError(f"sudo on {device.name} refused, so nothing was run: {said[:200]}")
