"""A leased device of another agent, with the methods that a local one has."""

import json
import re
import shlex
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from labproof.errors import InputError
from labproof.lab import (
    Action,
    Content,
    DeviceInfo,
    GetFile,
    Invoke,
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
    """Has the fields of a `DeviceInfo`. A plugin's extension has the methods that are actions."""

    def __init__(self, lease: Lease, info: DeviceInfo, blobs: Blobs) -> None:
        self._info = info
        for name in info.extensions:
            setattr(self, name, _proxy_class(name, info)(lease, info.name, name, blobs))

    def __repr__(self) -> str:
        return f"<RemoteDevice {self._info.name}>"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._info, name)


class _Remote:
    def __init__(self, lease: Lease, device: str, extension: str, blobs: Blobs) -> None:
        self._lease, self._device, self._extension, self._blobs = lease, device, extension, blobs

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        """Any other method is an action of the extension, which the agent looks up."""
        if name.startswith("_"):
            raise AttributeError(name)

        async def invoke(*args: Any, **kwargs: Any) -> Any:
            options = {key: kwargs.pop(key) for key in ("timeout", "credential") if key in kwargs}
            result = await self._result(
                Invoke(
                    extension=self._extension,
                    name=name,
                    positional=list(args),
                    arguments=kwargs,
                    **options,
                )
            )
            if result.exit_code is not None:
                return result
            try:
                return json.loads(result.stdout or b"null")
            except ValueError:
                raise DeviceError(
                    f"the value of {name} on {self._device} is too large, or has a number "
                    "that was masked as a secret"
                ) from None

        return invoke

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
            capture.incomplete = content.incomplete
        result.exit_code = outcome.exit_code
        return result


class _Commands(_Remote):
    async def run_cmd(
        self, command: str | Sequence[str], *, stdin: bytes = b"", **options: Any
    ) -> Result:
        words = command if isinstance(command, str) else list(command)
        content = await Content.of(stdin, self._blobs)
        return await self._result(Run(command=words, stdin=content, **options))


class _Files(_Remote):
    async def put(self, path: str, data: bytes, **options: Any) -> None:
        await self._act(PutFile(path=path, content=await Content.of(data, self._blobs), **options))

    async def get(self, path: str, **options: Any) -> bytes:
        if (result := await self._result(GetFile(path=path, **options))).truncated:
            raise DeviceError(f"{path} on {self._device} is cut, or over {MAX_BLOB_BYTES:,} bytes")
        return result.stdout


class _Ssh(_Commands, _Files):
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


_BUILT_IN: dict[str, type[_Remote]] = {"ssh": _Ssh, "serial": _Serial, "power": _Power}
_BY_CAPABILITY: dict[str, type[_Remote]] = {"commands": _Commands, "files": _Files, "power": _Power}


def _proxy_class(extension: str, info: DeviceInfo) -> type[_Remote]:
    """A plugin's extension gets the methods of each capability that it serves."""
    if extension in _BUILT_IN:
        return _BUILT_IN[extension]
    served = [
        cls for name, cls in _BY_CAPABILITY.items() if info.capabilities.get(name) == extension
    ]
    return type("RemoteExtension", (*served, _Remote), {})


def _as_text(data: str | bytes) -> str:
    try:
        return data if isinstance(data, str) else data.decode()
    except UnicodeDecodeError:
        raise InputError(f"{data!r} is not UTF-8, which a remote console needs") from None
