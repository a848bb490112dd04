"""From the name of a target to the command that runs it."""

import shlex
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from labproof.errors import InputError, NotFoundError
from labproof.formats.suggest import did_you_mean
from labproof_fuzzer.targets import serve
from labproof_fuzzer.targets.etcd import build_etcd, build_etcd_raft
from labproof_fuzzer.targets.libraft import build_libraft

ENTRY_POINT_GROUP = "labproof.fuzz_targets"

_COMPILED = {"etcd": build_etcd, "etcd-raft": build_etcd_raft, "libraft": build_libraft}
_PYSYNCOBJ = EntryPoint(
    "pysyncobj", "labproof_fuzzer.targets.pysyncobj:PySyncObjCluster", ENTRY_POINT_GROUP
)


def installed() -> list[str]:
    return sorted({*_COMPILED, *_clusters()})


def installed_command(name: str, source: Path | None = None) -> list[str]:
    """`source` is a checkout to run in place of the library. It never comes from a request."""
    source = source and source.resolve()
    if build := _COMPILED.get(name):
        return [str(build(source))]
    if (cluster := _clusters().get(name)) is None:
        names = installed()
        raise NotFoundError(
            f"no fuzz target is named {name!r} (installed: {', '.join(names)})"
            f"{did_you_mean(name, names)}"
        )
    # Its own process, so that a hang or a crash of the library takes nothing else along.
    command = [sys.executable, "-P", "-m", serve.__name__, f"{cluster.module}:{cluster.attr}"]
    return [*command, str(source)] if source else command


def is_program(target: str) -> bool:
    """A command line has a slash or a space in it, and a name has neither."""
    return "/" in target or " " in target.strip()


def command_for(target: str, source: Path | None = None) -> list[str]:
    """For what a user typed on this machine. A request's target goes to `installed_command`."""
    if not is_program(target):
        return installed_command(target, source)
    if source:
        raise InputError("--source needs a target with a name; a command has its own library")
    try:
        return shlex.split(target)
    except ValueError as error:
        raise InputError(f"the target {target!r} is not a command line: {error}") from None


def _clusters() -> dict[str, EntryPoint]:
    return {point.name: point for point in (*entry_points(group=ENTRY_POINT_GROUP), _PYSYNCOBJ)}
