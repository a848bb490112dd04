"""Builds the adapter for etcd raft: `etcd` from a GOPATH, and `etcd-raft` from the Go module."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

import orjson

from labproof.errors import InputError
from labproof.formats.text import read_text
from labproof_fuzzer.targets.building import (
    cached,
    checkout_label,
    find_compiler,
    require_in_checkout,
    run_compiler,
)

MODULE = "go.etcd.io/raft/v3"

_ADAPTER = Path(__file__).with_name("etcd_adapter")
_DEBIAN_GOPATH = "/usr/share/gocode"
_ETCD = "go.etcd.io/etcd"
_INSTALL = "on Debian or Ubuntu, run: sudo apt-get install golang-go golang-etcd-server-dev"


def debian_source() -> Path:
    """The root of etcd's source, whose folder `raft` is the library."""
    for root in _gopath().split(os.pathsep):
        if (source := Path(root, "src", _ETCD)).joinpath("raft").is_dir():
            return source
    raise InputError(
        f"the etcd target needs etcd's source, and src/{_ETCD}/raft is not in {_gopath()}; "
        f"{_INSTALL}"
    )


def build_etcd(source: Path | None = None) -> Path:
    """The adapter for etcd 3.4, or for a checkout of it."""
    root = source or debian_source()
    require_in_checkout(root, "raft/raft.go", "etcd")
    files = list((root / "raft").rglob("*.go"))
    version = (
        checkout_label(files)
        if source
        else _find(r'\bVersion += "(.*)"', root / "version/version.go")
    )

    def build(scratch: Path) -> None:
        (link := scratch / "gopath/src" / _ETCD).parent.mkdir(parents=True)
        link.symlink_to(root)
        _copy_adapter(scratch, f"{_ETCD}/raft", _bridges(root / "raft"))
        environment = {"GO111MODULE": "off", "GOPATH": f"{scratch}/gopath{os.pathsep}{_gopath()}"}
        failure = f"the etcd adapter, which is written for etcd 3.4, does not build against {root}"
        _compile(scratch, version, failure, environment)

    return cached("etcd-checkout" if source else "etcd", [*_adapter_files(), *files], build)


def build_etcd_raft(source: Path | None = None) -> Path:
    """The adapter for the release of the module that go.mod pins, or for a checkout of it."""
    if source is None:
        return cached("etcd-raft", _adapter_files(), _build_pinned)
    for sign in ("raft.go", "go.mod", "raftpb/raft.pb.go"):
        require_in_checkout(source, sign, MODULE)
    files = [*source.rglob("*.go"), source / "go.mod"]

    def build(scratch: Path) -> None:
        module = _find(r"module (\S+)", source / "go.mod")
        place = orjson.dumps(str(source)).decode()
        lines = (
            "module adapter",
            "go 1.19",
            f"require {module} v3.0.0",
            f"replace {module} => {place}",
        )
        (scratch / "go.mod").write_text("\n".join(lines) + "\n", encoding="utf-8")
        _copy_adapter(scratch, module, _bridges(source))
        failure = f"the etcd-raft adapter does not build against {source}"
        _compile(scratch, checkout_label(files), failure, {"GOFLAGS": "-mod=mod -buildvcs=false"})

    return cached("etcd-raft", [*_adapter_files(), *files], build)


def _build_pinned(scratch: Path) -> None:
    for name in ("go.mod", "go.sum"):
        shutil.copy(_ADAPTER / name, scratch)
    version, go = (_find(rf"{word} v?(\S+)", _ADAPTER / "go.mod") for word in (MODULE, r"\bgo"))
    _copy_adapter(scratch, MODULE, ["pointers", "async"])
    failure = (
        f"the etcd-raft adapter does not build; it needs Go {go}, and the first time a way to "
        f"download {MODULE}"
    )
    _compile(scratch, version, failure, {})


def _bridges(library: Path) -> list[str]:
    """Which files of api/ fit a version of the library."""
    pointers = "google.golang.org/protobuf" in read_text(library / "raftpb/raft.pb.go")
    waits = "AsyncStorageWrites" not in read_text(library / "raft.go")
    return ["pointers" if pointers else "values", "blocking" if waits else "async"]


def _copy_adapter(scratch: Path, import_path: str, bridges: list[str]) -> None:
    for file in (*_ADAPTER.glob("*.go"), *(_ADAPTER / f"api/{name}.go" for name in bridges)):
        text = read_text(file).replace(f'"{MODULE}', f'"{import_path}')
        (scratch / file.name).write_text(text, encoding="utf-8")


def _compile(scratch: Path, version: str, failure: str, environment: Mapping[str, str]) -> None:
    go = find_compiler("go", f"this target needs Go, and `go` is not on the PATH; {_INSTALL}")
    name = f"-ldflags=-X 'main.library=etcd raft {version}'"
    fixed = {"GO111MODULE": "on", "GOFLAGS": "-buildvcs=false", "GOWORK": "off", "CGO_ENABLED": "0"}
    cache = {"GOCACHE": os.environ.get("GOCACHE") or str(scratch.parent / "go")}
    files = sorted(file.name for file in scratch.glob("*.go"))
    command = [go, "build", "-trimpath", name, "-o", "adapter", *files]
    run_compiler(command, scratch, failure, {**fixed, **cache, **environment})


def _adapter_files() -> list[Path]:
    return [*_ADAPTER.rglob("*.go"), _ADAPTER / "go.mod"]


def _find(pattern: str, file: Path) -> str:
    if (match := re.search(pattern, read_text(file))) is None:
        raise InputError(f"{file} has no line like {pattern!r}")
    return match[1]


def _gopath() -> str:
    return os.environ.get("LABPROOF_GOPATH") or _DEBIAN_GOPATH
