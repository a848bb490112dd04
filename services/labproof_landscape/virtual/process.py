"""What a virtual device's programs are given."""

import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from labproof_landscape.virtual.machine import Machine

MAX_BYTES = 16 * 1024 * 1024

Sink = Callable[[bytes], object]


class Failure(Exception):
    """A program's complaint, which the shell prints after its name."""

    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Process:
    machine: Machine
    stdin: bytes
    out: Sink
    err: Sink

    def print(self, *lines: str) -> None:
        self.out("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))

    def read(self, path: str) -> bytes:
        if path == "/dev/null":
            return b""
        if (data := self.machine.files.get(absolute(path))) is None:
            raise Failure(f"{path}: No such file or directory")
        return data

    def writer(self, path: str, *, append: bool) -> Sink:
        if path == "/dev/null":
            return lambda _: None
        files, path = self.machine.files, absolute(path)
        files[path] = files.get(path, b"") if append else b""

        def write(data: bytes) -> None:
            if sum(map(len, files.values())) + len(data) > MAX_BYTES:
                raise Failure(f"{path}: No space left on device")
            files[path] = files.get(path, b"") + data

        return write


Program = Callable[[Process, list[str]], Awaitable[int | None]]


def absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join("/root", path))
