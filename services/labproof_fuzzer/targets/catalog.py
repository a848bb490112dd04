"""From the name of a target to the command that runs it."""

import shlex
import sys
from importlib.metadata import EntryPoint, entry_points

from labproof.errors import InputError, NotFoundError
from labproof.formats.suggest import did_you_mean
from labproof_fuzzer.targets.etcd import build_adapter

ENTRY_POINT_GROUP = "labproof.fuzz_targets"

_PYSYNCOBJ = EntryPoint(
    "pysyncobj", "labproof_fuzzer.targets.pysyncobj:PySyncObjCluster", ENTRY_POINT_GROUP
)


def installed() -> list[str]:
    return sorted({"etcd", *_clusters()})


def installed_command(name: str) -> list[str]:
    if name == "etcd":
        return [str(build_adapter())]
    if (cluster := _clusters().get(name)) is None:
        names = installed()
        raise NotFoundError(
            f"no fuzz target is named {name!r} (installed: {', '.join(names)})"
            f"{did_you_mean(name, names)}"
        )
    # Its own process, so that a hang or a crash of the library takes nothing else along.
    program = f"import {cluster.module}; {cluster.module}.{cluster.attr}.serve()"
    return [sys.executable, "-P", "-c", program]


def is_program(target: str) -> bool:
    """A command line has a slash or a space in it, and a name has neither."""
    return "/" in target or " " in target.strip()


def command_for(target: str) -> list[str]:
    """For what a user typed on this machine. A request's target goes to `installed_command`."""
    if not is_program(target):
        return installed_command(target)
    try:
        return shlex.split(target)
    except ValueError as error:
        raise InputError(f"the target {target!r} is not a command line: {error}") from None


def _clusters() -> dict[str, EntryPoint]:
    return {point.name: point for point in (*entry_points(group=ENTRY_POINT_GROUP), _PYSYNCOBJ)}
