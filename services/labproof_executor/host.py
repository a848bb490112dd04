"""The executor's own host as a target: its shell, its files and its network."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from labproof.errors import InputError
from labproof.formats.actions import Action, FindFile, GetFile, Http, PutFile, Shell
from labproof.ports import Blobs
from labproof_executor import http
from labproof_executor.observations import MAX_OUTPUT_BYTES, Observation, Output, no_such_file
from labproof_executor.processes import run_process

Mask = Callable[[bytes], bytes]
"""Takes the lab's secrets out of some output."""
Secrets = Callable[[str], str]
"""Gives a credential's secret by the credential's name, or raises `InputError`."""

# A list of what is let through, because a service's secrets can have any name.
_HARMLESS = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TERM")
_SHELLS_OWN = ("_", "SHLVL", "PWD", "OLDPWD")

# The script is $1. The trap serves a script that exits; the last lines, one with its own trap.
_KEEPING_EXPORTS = """\
labproof_keep() {{ command -p env -0 >| {file}; }}
trap labproof_keep EXIT
eval "shift; $1"
labproof_status=$?
labproof_keep
exit $labproof_status
"""


def no_secrets(credential: str) -> str:
    raise InputError(
        f"the secret of {credential} is wanted on the executor's host, which has no credentials; "
        "read it in a step on a device, or run embedded with --credentials"
    )


@dataclass(frozen=True)
class LocalEnvironment:
    """What local steps start from."""

    environment: Mapping[str, str]
    directory: Path | None
    """With none, each run gets an empty one of its own."""
    mask: Mask = bytes
    secrets: Secrets = no_secrets

    @classmethod
    def of_user(cls, mask: Mask, secrets: Secrets) -> Self:
        return cls(dict(os.environ), Path.cwd(), mask, secrets)

    @classmethod
    def of_service(cls) -> Self:
        kept = (name for name in os.environ if name in _HARMLESS or name.startswith("LC_"))
        return cls({name: os.environ[name] for name in kept}, None)


class Host:
    def __init__(
        self, local: LocalEnvironment, directory: Path, exports: Mapping[str, str], blobs: Blobs
    ) -> None:
        self.exports = dict(exports)
        self._base, self._mask = local.environment, local.mask
        self._secrets = local.secrets
        self._directory, self._blobs = directory, blobs
        self._shell = shutil.which("bash") or "/bin/sh"

    @classmethod
    @contextmanager
    def open(
        cls, local: LocalEnvironment, exports: Mapping[str, str], blobs: Blobs
    ) -> Iterator[Self]:
        if local.directory:
            yield cls(local, local.directory, exports, blobs)
            return
        with tempfile.TemporaryDirectory(prefix="labproof-", ignore_cleanup_errors=True) as scratch:
            yield cls(local, Path(scratch), exports, blobs)

    def lacks(self, tools: Sequence[str]) -> list[str]:
        path = self.exports.get("PATH") or self._base.get("PATH")
        return [tool for tool in tools if not shutil.which(tool, path=path)]

    def secret(self, credential: str) -> str:
        try:
            return self._secrets(credential)
        except InputError as error:
            raise ValueError(str(error)) from None

    async def perform(self, action: Action, timeout: float, key: str) -> Observation:
        seen = await self._perform(action, timeout)
        seen.stderr = self._masked(seen.stderr)
        if seen.output:
            seen.output = self._masked(seen.output)
        seen.error = seen.error and self._masked_text(seen.error)
        if headers := seen.headers:
            seen.headers = {name: self._masked_text(value) for name, value in headers.items()}
            seen.headers_masked = seen.headers != headers
        return seen

    def _masked_text(self, text: str) -> str:
        return self._mask(text.encode(errors="replace")).decode(errors="replace")

    def _masked(self, output: Output) -> Output:
        data = self._mask(output.data)
        return output._replace(data=data, masked=data != output.data)

    async def _perform(self, action: Action, timeout: float) -> Observation:
        try:
            match action:
                case Http():
                    return await http.send(action, timeout)
                case Shell(exports=True):
                    return await self._run_keeping_exports(action.command, timeout)
                case Shell():
                    return await self._run(
                        [self._shell, "-c", action.command], timeout, (action.stdin or "").encode()
                    )
                case GetFile():
                    return await self._get(action.path, timeout)
                case FindFile():
                    return Observation(exists=self._resolve(action.path).exists())
                case PutFile():
                    [data] = await self._blobs.get_blobs([action.sha256])
                    await asyncio.to_thread(_write, self._resolve(action.path), data, action.mode)
                    return Observation(output=Output(), exit_code=0)
        except (OSError, ValueError, RuntimeError) as error:
            return Observation(error=f"cannot {action}: {getattr(error, 'strerror', error)}")
        return Observation(error=f"{action} needs a device")

    async def _run(self, command: Sequence[str], timeout: float, stdin: bytes = b"") -> Observation:
        environment = {**self._base, **self.exports}
        return await run_process(command, timeout, environment, self._directory, stdin)

    async def _run_keeping_exports(self, script: str, timeout: float) -> Observation:
        with tempfile.NamedTemporaryFile(prefix="labproof-exports-") as file:
            wrapper = _KEEPING_EXPORTS.format(file=shlex.quote(file.name))
            seen = await self._run([self._shell, "-c", wrapper, self._shell, script], timeout)
            entries = file.read().decode(errors="replace").split("\0")
        for name, _, value in (entry.partition("=") for entry in entries if entry):
            is_new = name in self.exports or self._base.get(name) != value
            if is_new and name not in _SHELLS_OWN:
                self.exports[name] = value
        return seen

    async def _get(self, name: str, timeout: float) -> Observation:
        if not (path := self._resolve(name)).exists():
            return no_such_file(name)
        # A child reads it: a pipe cannot then hang this process, and /proc/self is not this one.
        seen = await self._run(["head", "-c", str(MAX_OUTPUT_BYTES + 1), str(path)], timeout)
        seen.exists = True
        if seen.exit_code:
            cause = seen.stderr.data.decode(errors="replace").strip().rpartition(": ")[2]
            seen.output, seen.error = None, f"cannot read {name}: {cause}"
        return seen

    def _resolve(self, path: str) -> Path:
        return self._directory / Path(path).expanduser()


def _write(path: Path, data: bytes, mode: int | None) -> None:
    if mode is not None:
        path.touch(mode)
        path.chmod(mode)
    path.write_bytes(data)
