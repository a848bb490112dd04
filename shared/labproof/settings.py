"""Where the servers and the data are."""

import os
from pathlib import Path

from labproof.errors import InputError
from labproof.formats.text import read_text

BUS, URL, TOKEN, STORE = "LABPROOF_BUS", "LABPROOF_URL", "LABPROOF_TOKEN", "LABPROOF_STORE"
FILES = "LABPROOF_FILES"


def data_dir() -> Path:
    return Path(os.environ.get("LABPROOF_DIR") or ".labproof")


def make_data_dir(folder: Path) -> None:
    """Make a folder that only its owner can read, and that git leaves alone."""
    try:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


def read_env_file(path: Path) -> dict[str, str]:
    lines = (line.partition("=") for line in read_text(path).splitlines())
    return {name: value for name, _, value in lines if value}


def connection() -> dict[str, str]:
    """How to reach the services: from the environment, else as `labproof up` wrote it down."""
    found = {name: value for name in (BUS, URL, TOKEN) if (value := os.environ.get(name))}
    written = data_dir() / "env"
    if BUS in found or URL in found or not os.access(written, os.R_OK):
        return found
    return read_env_file(written) | found
