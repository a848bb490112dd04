"""Builds the adapter for etcd raft, once for each version of its sources."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import orjson

from labproof.errors import InputError

_ADAPTER = Path(__file__).with_name("etcd_adapter")
_DEBIAN_GOPATH = "/usr/share/gocode"
_RAFT = "src/go.etcd.io/etcd/raft"
_INSTALL = "on Debian or Ubuntu, run: sudo apt-get install golang-go golang-etcd-server-dev"


def raft_source() -> Path:
    for root in _gopath().split(os.pathsep):
        if (source := Path(root, _RAFT)).is_dir():
            return source
    raise InputError(
        f"the etcd target needs etcd's source, and {_RAFT} is not in {_gopath()}; {_INSTALL}"
    )


def build_adapter(overlay: Mapping[str, str] | None = None) -> Path:
    """The adapter's path. `overlay` gives other text for some files of the raft package."""
    source = raft_source()
    fingerprint = hashlib.sha256(orjson.dumps(overlay))
    for file in (*sorted(_ADAPTER.glob("*.go")), *sorted(source.rglob("*.go"))):
        fingerprint.update(file.read_bytes())
    cache = _cache_folder()
    adapter = cache / f"etcd-{fingerprint.hexdigest()[:16]}"
    if not adapter.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _compile(source, overlay or {}, Path(scratch)).replace(adapter)
    return adapter


def _compile(source: Path, overlay: Mapping[str, str], scratch: Path) -> Path:
    if (go := shutil.which("go")) is None:
        raise InputError(f"the etcd target needs Go, and `go` is not on the PATH; {_INSTALL}")
    replaced = {}
    for number, (name, text) in enumerate(overlay.items()):
        (file := scratch / f"{number}.txt").write_text(text, encoding="utf-8")
        replaced[str(source / name)] = str(file)
    (listing := scratch / "overlay.json").write_bytes(orjson.dumps({"Replace": replaced}))
    binary = scratch / "adapter"
    environment = {"GO111MODULE": "off", "GOPATH": _gopath(), "GOFLAGS": "", "CGO_ENABLED": "0"}
    built = subprocess.run(
        [go, "build", "-overlay", listing, "-o", binary, *sorted(_ADAPTER.glob("*.go"))],
        env={"GOCACHE": str(scratch.parent / "go"), **os.environ, **environment},
        cwd=scratch,
        capture_output=True,
        text=True,
    )
    if built.returncode:
        raise InputError(
            f"the etcd adapter, which is written for etcd 3.4, does not build against {source}:\n"
            f"{built.stderr.strip()[-2000:]}"
        )
    return binary


def _gopath() -> str:
    return os.environ.get("LABPROOF_GOPATH") or _DEBIAN_GOPATH


def _cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "labproof").absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"the etcd adapter is built in {folder}: {error.strerror}; "
            "set XDG_CACHE_HOME to a folder that you can write"
        ) from None
    return folder
