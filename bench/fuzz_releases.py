"""Real bugs of published releases, each with its public report.

A release has several bugs. `without` and `options` keep out those that break the same rule.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench.fuzz_bugs import module_source
from labproof_fuzzer.targets.catalog import installed_command


class RealBug(NamedTuple):
    target: str
    release: str | None
    """None for Debian's."""
    cause: str
    without: str = ""
    options: tuple[tuple[str, object], ...] = ()
    fixed_in: str | None = None
    """A release on which the shrunk trace must pass."""
    nodes: int = 3
    comes_first: bool = True
    """False where an older bug of the release shows before it in nearly every episode."""

    def command(self, release: str | None) -> list[str]:
        if release is None:
            return installed_command(self.target)
        if self.target == "pysyncobj":
            return installed_command(self.target, _pysyncobj(release))
        return installed_command("etcd-raft", module_source(release))


def _pysyncobj(release: str) -> Path:
    if not (folder := Path(sys.prefix, f"pysyncobj-{release}")).exists():
        install = [
            "scripts/make-venv",
            sys.prefix,
            "--no-deps",
            "--target",
            folder,
            f"pysyncobj=={release}",
        ]
        subprocess.run(install, check=True)
    return folder


_ONE_BATCH = (("appendEntriesBatchSizeBytes", 2**16),)
_BLOCKING = (("AsyncStorageWrites", False),)

REAL_BUGS = {
    "bakwc/PySyncObj#133": RealBug(
        "pysyncobj", "0.3.7", "membership", "snapshot", _ONE_BATCH, "0.3.8", comes_first=False
    ),
    "bakwc/PySyncObj#166": RealBug(
        "pysyncobj", "0.3.11", "monotonic-commit", "snapshot membership crash", _ONE_BATCH, "0.3.12"
    ),
    "bakwc/PySyncObj#169": RealBug(
        "pysyncobj",
        "0.3.11",
        "valid-commit.old-term",
        "snapshot membership crash",
        (),
        "0.3.12",
        comes_first=False,
    ),
    "bakwc/PySyncObj#202": RealBug(
        "pysyncobj", "0.3.15", "monotonic-term.restart", fixed_in="0.3.17"
    ),
    "etcd-io/etcd#11046": RealBug("etcd", None, "panic.2e8e1f", fixed_in="v3.6.0"),
    "etcd-io/etcd#12637": RealBug("etcd", None, "progress", fixed_in="v3.6.0"),
    "etcd-io/raft#397": RealBug(
        "etcd-raft", "v3.6.0", "linearizable-read", "membership", _BLOCKING, "v3.7.0"
    ),
    "etcd-io/raft#105": RealBug("etcd-raft", None, "linearizable-read", "membership", nodes=1),
    "canonical/raft#336": RealBug("libraft", None, "valid-commit.old-term"),
    "canonical/raft#354": RealBug("libraft", None, "panic.a41d62", "disk"),
    "canonical/raft#367": RealBug("libraft", None, "panic.000dbe", "membership snapshot"),
}
