"""Builds an adapter once for each version of its sources, and keeps it in the user's cache."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from labproof.errors import InputError
from labproof.formats.text import read_bytes

_LONGEST_COMPLAINT = 2000


def fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(file.name.encode() + hashlib.sha256(read_bytes(file)).digest())
    return digest.hexdigest()[:16]


def checkout_label(files: Iterable[Path]) -> str:
    """Stands for a checkout's version, so that a campaign is not resumed on other code."""
    return f"(checkout {fingerprint(files)[:8]})"


def require_in_checkout(source: Path, sign: str, library: str) -> None:
    if not (source / sign).exists():
        raise InputError(f"{source} is no checkout of {library}: it has no {sign}")


def cached(name: str, files: Iterable[Path], build: Callable[[Path], None]) -> Path:
    """`build` is given an empty folder, in which to make a program named `adapter`."""
    cache = _cache_folder()
    adapter = cache / f"{name}-{fingerprint(files)}"
    if not adapter.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            build(Path(scratch))
            Path(scratch, "adapter").replace(adapter)
    return adapter


def find_compiler(program: str, missing: str) -> str:
    if (path := shutil.which(program)) is None:
        raise InputError(missing)
    return path


def run_compiler(
    command: Sequence[str | Path], folder: Path, failure: str, env: Mapping[str, str] | None = None
) -> None:
    environment = {**os.environ, **(env or {})}
    built = subprocess.run(command, env=environment, cwd=folder, capture_output=True)
    if built.returncode:
        complaint = built.stderr.decode(errors="replace").strip()
        raise InputError(f"{failure}:\n{complaint[-_LONGEST_COMPLAINT:]}")


def _cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "labproof").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"adapters are built in {folder}: {error.strerror}; "
            "set XDG_CACHE_HOME to a folder that you can write"
        ) from None
    return folder
