"""A leased device of another agent, with the methods that a local one has."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from labproof.errors import InputError
from labproof.lab import (
    Action,
    Content,
    DeviceInfo,
    GetFile,
    Lease,
    Outcome,
    Power,
    PutFile,
    Run,
    Serial,
    Wait,
)
from labproof.lab.models import PowerState
from labproof.ports import MAX_BLOB_BYTES, Blobs
from labproof_landscape.errors import (
    DeviceError,
    DeviceTimeoutError,
    LinkLostError,
    MissingFileError,
)
from labproof_landscape.masking import Masker
from labproof_landscape.results import Result

_ERRORS = {"timeout": DeviceTimeoutError, "interrupted": LinkLostError}


class RemoteDevice:
    """Has the fields of a `DeviceInfo`. A project's own extensions stay with the agent."""

    def __init__(self, lease: Lease, info: DeviceInfo, blobs: Blobs) -> None:
        self._info = info
        for name, kind in {"ssh": _Ssh, "serial": _Serial, "power": _Power}.items():
            if name in info.extensions:
                setattr(self, name, kind(lease, info.name, blobs))

    def __repr__(self) -> str:
        return f"<RemoteDevice {self._info.name}>"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._info, name)


class _Remote:
    def __init__(self, lease: Lease, device: str, blobs: Blobs) -> None:
        self._lease, self._device, self._blobs = lease, device, blobs

    async def _act(self, action: Action) -> Outcome:
        outcome = await self._lease.act(self._device, action)
        if outcome.status != "done":
            kind = MissingFileError if outcome.missing else _ERRORS.get(outcome.status, DeviceError)
            raise kind(outcome.error)
        return outcome

    async def _result(self, action: Action) -> Result:
        outcome, result = await self._act(action), Result(Masker(), MAX_BLOB_BYTES)
        for capture, content in ((result.out, outcome.stdout), (result.err, outcome.stderr)):
            capture.add(await content.read(self._blobs))
            capture.lose(content.dropped)
        result.exit_code = outcome.exit_code
        return result


class _Ssh(_Remote):
    async def run_cmd(
        self, command: str | Sequence[str], *, stdin: bytes = b"", **options: Any
    ) -> Result:
        words = command if isinstance(command, str) else list(command)
        content = await Content.of(stdin, self._blobs)
        return await self._result(Run(command=words, stdin=content, **options))

    async def put(self, path: str, data: bytes, **options: Any) -> None:
        await self._act(PutFile(path=path, content=await Content.of(data, self._blobs), **options))

    async def get(self, path: str, **options: Any) -> bytes:
        if (result := await self._result(GetFile(path=path, **options))).truncated:
            raise DeviceError(f"{path} on {self._device} is over {MAX_BLOB_BYTES:,} bytes")
        return result.stdout

    async def wait_until_reachable(self, **options: Any) -> None:
        await self._act(Wait(**options))

    async def wait_until_down(self, **options: Any) -> None:
        await self._act(Wait(until="down", **options))


class _Serial(_Remote):
    async def log(self) -> bytes:
        return await self._lease.console_log(self._device)

    async def write(self, data: str | bytes, **options: Any) -> None:
        await self._act(Serial(send=_as_text(data), **options))

    async def expect(self, wanted: str | bytes | re.Pattern[Any], **options: Any) -> bytes:
        if not isinstance(wanted, re.Pattern):
            return (await self._result(Serial(expect=_as_text(wanted), **options))).stdout
        flags = "".join(name for name in "isx" if wanted.flags & getattr(re, name.upper()))
        pattern = (f"(?{flags})" if flags else "") + _as_text(wanted.pattern)
        return (await self._result(Serial(expect=pattern, regex=True, **options))).stdout

    async def login(self, **options: Any) -> None:
        await self._act(Serial(login=True, **options))

    async def run_cmd(self, command: str | Sequence[str], **options: Any) -> Result:
        line = command if isinstance(command, str) else shlex.join(command)
        return await self._result(Serial(run=line, **options))


class _Power(_Remote):
    async def on(self, **options: Any) -> None:
        await self._act(Power(operation="on", **options))

    async def off(self, **options: Any) -> None:
        await self._act(Power(operation="off", **options))

    async def cycle(self, **options: Any) -> None:
        await self._act(Power(operation="cycle", **options))

    async def status(self, **options: Any) -> PowerState:
        return (await self._act(Power(operation="status", **options))).power or "unknown"


def _as_text(data: str | bytes) -> str:
    try:
        return data if isinstance(data, str) else data.decode()
    except UnicodeDecodeError:
        raise InputError(f"{data!r} is not UTF-8, which a remote console needs") from None
