"""A lab device as a target, reached through the landscape agent under the run's lease."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Self

from labproof import lab
from labproof.errors import DeniedError, NoAnswerError, NotFoundError
from labproof.formats import actions
from labproof.formats.plan import Step
from labproof.platforms.quoting import quote
from labproof.ports import Blobs
from labproof_executor.observations import MAX_OUTPUT_BYTES, Observation, Output, no_such_file

_ALL_OUTPUT_BYTES = 64 * 1024 * 1024
_LEAST_OUTPUT_BYTES = 1024 * 1024


def output_limit(devices: int) -> int:
    """They may all print at once, so the more there are, the less is kept of each."""
    return min(MAX_OUTPUT_BYTES, max(_LEAST_OUTPUT_BYTES, _ALL_OUTPUT_BYTES // devices))


def leased_devices(
    lease: lab.Lease, blobs: Blobs, templates: Mapping[str, str]
) -> dict[str, "LeasedDevice"]:
    names = lease.info.devices
    limit = output_limit(len(names))
    return {name: LeasedDevice(name, lease, blobs, limit, templates.get(name)) for name in names}


@dataclass(frozen=True)
class LeasedDevice:
    name: str
    lease: lab.Lease
    blobs: Blobs
    limit: int
    templates: str | None = None
    credential: str | None = None
    secrets: Mapping[str, str] = field(default_factory=dict)

    def for_step(self, step: Step) -> Self:
        return replace(self, credential=step.credential, secrets=step.secrets)

    async def perform(self, action: actions.Action, timeout: float, key: str) -> Observation:
        if isinstance(action, actions.FindFile):
            return await self._find(action.path, timeout, key)
        if isinstance(action, actions.Serial) and action.send_break:
            order: lab.Action = lab.Invoke(extension="serial", name="send_break", timeout=timeout)
            seen = await replace(self, credential=None)._act(order, f"{key}.break")
            if seen.error or (action.send is None and not action.expects):
                return seen
        order = self._translate(action, timeout)
        if isinstance(order, lab.Run) and isinstance(action, actions.Shell) and action.stdin:
            stdin = await lab.Content.of(action.stdin.encode(), self.blobs)
            order = order.model_copy(update={"stdin": stdin})
        seen = await self._act(order, key)
        if isinstance(action, actions.Shell) and action.parse and self.templates:
            from labproof_executor.parsing import add_parsed  # slow to import, and seldom needed

            await asyncio.to_thread(add_parsed, seen, self.templates, action.command)
        return _as_file(seen, action.path) if isinstance(action, actions.GetFile) else seen

    def _translate(self, action: actions.Action, timeout: float) -> lab.Action:
        match action:
            case actions.Shell():
                return lab.Run(
                    command=action.command, sudo=action.sudo, timeout=timeout, limit=self.limit
                )
            case actions.Power():
                return lab.Power(operation=action.switch, timeout=timeout)
            case actions.WaitForSsh():
                return lab.Wait(timeout=timeout)
            case actions.Serial():
                line = None if action.send is None else f"{action.send}\r"
                pattern = action.expect_regex or "|".join(map(re.escape, action.expect_any))
                return lab.Serial(
                    send=line, expect=pattern or action.expect, regex=bool(pattern), timeout=timeout
                )
            case actions.UBootShell(command=command):
                return lab.Invoke(
                    extension="serial",
                    name="run_uboot",
                    arguments={"command": command},
                    timeout=timeout,
                )
            case actions.Reboot():
                return lab.Reboot(
                    command=action.command, shell=action.shell, until=action.until, timeout=timeout
                )
            case actions.SerialShell():
                return lab.Serial(run=action.command, timeout=timeout)
            case actions.GetFile():
                path = _from_home(action.path)
                return lab.GetFile(path=path, timeout=timeout, limit=self.limit)
            case actions.PutFile():
                path, content = _from_home(action.path), lab.Content(digest=action.sha256)
                return lab.PutFile(path=path, content=content, mode=action.mode, timeout=timeout)
            case actions.Configure(lines=lines):
                return lab.Invoke(
                    extension="cli", name="configure", arguments={"lines": lines}, timeout=timeout
                )
            case actions.Invoke(extension=extension, name=name, arguments=arguments):
                return lab.Invoke(
                    extension=extension, name=name, arguments=arguments, timeout=timeout
                )
        raise TypeError(f"a device is never asked to {action}")

    async def _act(self, action: lab.Action, key: str) -> Observation:
        if self.credential or self.secrets:
            login = {"credential": self.credential, "secrets": dict(self.secrets)}
            action = action.model_copy(update=login)
        try:
            return await self._observe(action, await self.lease.act(self.name, action, key))
        except (DeniedError, NoAnswerError, NotFoundError) as error:
            return Observation(interrupted=True, error=str(error))

    async def _observe(self, action: lab.Action, outcome: lab.Outcome) -> Observation:
        stdout, stderr = outcome.stdout, outcome.stderr
        seen = Observation(
            output=Output(await stdout.read(self.blobs), stdout.truncated, stdout.masked),
            stderr=Output(await stderr.read(self.blobs), stderr.truncated, stderr.masked),
            left_open=outcome.left_open,
            from_console=outcome.from_console,
            exit_code=outcome.exit_code,
            exists=False if outcome.missing else None,
            timed_out=outcome.status == "timeout",
            interrupted=outcome.status in ("interrupted", "cancelled"),
            error=None if outcome.status == "done" else outcome.error or outcome.status,
        )
        if outcome.power:
            seen.output = Output(outcome.power.encode())
        if outcome.status != "done" or outcome.exit_code is not None:
            return seen
        if isinstance(action, lab.Run) or (isinstance(action, lab.Serial) and action.run):
            return replace(seen, interrupted=True, error="the command ended with no exit code")
        if isinstance(action, lab.Invoke) and seen.output == seen.stderr == Output():
            seen.output = None
        return replace(seen, exit_code=0)

    async def _find(self, path: str, timeout: float, key: str) -> Observation:
        seen = await self._act(lab.Run(command=_existence_test(path), timeout=timeout), key)
        words = (seen.output or Output()).data.split()
        if seen.error:
            return seen
        if b"labproof-hidden" in words:
            seen.error = f"cannot tell whether {path} exists: a folder above it cannot be entered"
        elif b"labproof-link" in words:
            seen.error = f"cannot tell whether {path} exists: a link on the way cannot be followed"
        elif words[-1:] in ([b"labproof-found"], [b"labproof-absent"]):
            seen.exists = words[-1] == b"labproof-found"
        else:
            seen.error = f"cannot tell whether {path} exists: the device has no Unix shell"
        return seen


def _existence_test(path: str) -> str:
    """For sh, fish and tcsh. A switch that repeats the line does not print one of its answers."""
    file = _from_home(path)
    folders = [quote(str(folder)) for folder in PurePosixPath(file).parents[:-1]]
    tests = [f"test -e {f} && test ! -x {f} && echo labproof-'hidden'" for f in folders]
    # A link into such a folder cannot be told from one that leads nowhere.
    links = (*folders, quote(file))
    tests += [f"test -h {link} && test ! -e {link} && echo labproof-'link'" for link in links]
    answer = f"test -e {quote(file)} && echo labproof-'found' || echo labproof-'absent'"
    return "; ".join([*tests, answer])


def _as_file(seen: Observation, path: str) -> Observation:
    if seen.exists is False:
        return no_such_file(path)
    return replace(seen, output=None) if seen.error else replace(seen, exists=True)


def _from_home(path: str) -> str:
    """A session starts in the home directory, and SFTP knows no `~`."""
    return path.removeprefix("~/")
