"""The fuzzer's findings as files on the user's side."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import ConfigDict

from labproof.errors import InputError
from labproof.events.fuzz import Finding, KnownFinding
from labproof.ports import Blobs

FILE_NAMES = {"trace": "trace.json", "account": "account.md", "diagram": "diagram.svg"}


class KnownEntry(KnownFinding):
    """As a user writes it. A misspelt key would silently widen what it matches."""

    model_config = ConfigDict(extra="forbid")


def save_files(folder: Path, files: Mapping[str, bytes], flag: str = "--out") -> None:
    with _explained(folder, flag):
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)


def save_finding(out: Path, cause: str, contents: Mapping[str, bytes]) -> dict[str, str]:
    """Save in a folder named for the cause, and give the paths. Another trace is never replaced."""
    with _explained(out):
        folder, copy = out / cause, 1
        while (old := folder / FILE_NAMES["trace"]).exists() and old.read_bytes() != contents[
            "trace"
        ]:
            folder = out / f"{cause}-{(copy := copy + 1)}"
    save_files(folder, {FILE_NAMES[kind]: data for kind, data in contents.items()})
    return {kind: str((folder / name).absolute()) for kind, name in FILE_NAMES.items()}


async def download_finding(blobs: Blobs, finding: Finding, out: Path) -> dict[str, str]:
    """Fetch a finding's files from the store, and save them as `save_finding` does."""
    contents = await blobs.get_blobs([getattr(finding, kind) for kind in FILE_NAMES])
    return save_finding(out, finding.id, dict(zip(FILE_NAMES, contents, strict=True)))


@contextmanager
def _explained(folder: Path, flag: str = "--out") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write in {folder}: {error.strerror}; choose another {flag}"
        ) from None
