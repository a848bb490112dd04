"""Builds the adapter for Canonical's C library, libraft."""

import os
from pathlib import Path

from labproof.errors import InputError
from labproof_fuzzer.targets.building import (
    cached,
    checkout_label,
    find_compiler,
    require_in_checkout,
    run_compiler,
)

_ADAPTER = Path(__file__).with_name("libraft_adapter")
_HEADER = Path("/usr/include/raft.h")
_INSTALL = "on Debian or Ubuntu, run: sudo apt-get install gcc libc6-dev libraft-dev"
_NOT_THE_CORE = ("uv", "fixture", "compress", "syscall")
"""The adapter stands in for the library's own disks and network."""


def build_libraft(source: Path | None = None) -> Path:
    """The adapter for the installed library, or for a checkout of it."""
    if source is None:
        if not _HEADER.exists():
            raise InputError(f"the libraft target needs {_HEADER}; {_INSTALL}")
        return _build([_HEADER], _installed_version(), ["-lraft"])
    for sign in ("include/raft.h", "src/replication.c"):
        require_in_checkout(source, sign, "libraft")
    files = [source / "include/raft.h", *source.glob("src/*.[ch]")]
    core = [f for f in files if f.suffix == ".c" and not f.name.startswith(_NOT_THE_CORE)]
    options = [f"-I{source}/include", f'-DLOG_HEADER="{source}/src/log.h"', *map(str, core)]
    return _build(files, checkout_label(files), options)


def _build(files: list[Path], version: str, options: list[str]) -> Path:
    def build(scratch: Path) -> None:
        program = os.environ.get("CC") or "cc"
        cc = find_compiler(program, f"the libraft target needs `{program}`; {_INSTALL}")
        flags = ["-O1", "-D_GNU_SOURCE", "-rdynamic", f'-DLIBRARY="libraft {version}"']
        command = [cc, *flags, "-o", "adapter", *map(str, sorted(_ADAPTER.glob("*.c"))), *options]
        failure = "the libraft adapter, which is written for 0.15 to 0.18, does not build"
        run_compiler(command, scratch, failure)

    return cached("libraft", [*_ADAPTER.glob("*.[ch]"), *files], build)


def _installed_version() -> str:
    for file in Path("/usr/lib").glob("*/pkgconfig/raft.pc"):
        for line in file.read_text(encoding="utf-8").splitlines():
            if line.startswith("Version:"):
                return line.split()[-1]
    return "of an unknown version"
