"""What a twin needs of the machine that it runs on."""

import shutil
import sys
from pathlib import Path

from labproof.errors import LabproofError

PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/frr:/usr/libexec/frr"
NO_NAMESPACES = (
    "this machine forbids user namespaces ({cause}). On Ubuntu, run `sudo sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, add `--security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
)
_PACKAGES = {
    "bwrap": "bubblewrap",
    "zebra": "frr",
    "vtysh": "frr",
    "ip": "iproute2",
    "ping": "iputils-ping",
    "nft": "nftables",
    "traceroute": "traceroute",
    "nsenter": "util-linux",
    "prlimit": "util-linux",
    "setpriv": "util-linux",
}


class TwinError(LabproofError):
    """The twin could not do what was asked, so nothing was observed."""


def cannot_run(reason: str) -> TwinError:
    return TwinError(f"the twin cannot run here: {reason}")


def has_program(name: str) -> bool:
    return shutil.which(name, path=PATH) is not None


def check_machine() -> None:
    """Whether user namespaces are allowed shows only when the sandbox is made."""
    if sys.platform != "linux":
        raise cannot_run("it needs Linux. Use a Linux machine or VM, or an agent on one (--remote)")
    if missing := sorted({package for name, package in _PACKAGES.items() if not has_program(name)}):
        raise cannot_run(f"programs are missing. Run `sudo apt-get install {' '.join(missing)}`")


class NeighbourTable:
    """All namespaces share the machine's ARP and ND tables, and a full one loses packets."""

    ADVICE = (
        "the machine's neighbour table overflowed, so packets were lost. Run `sudo sysctl "
        "net.ipv4.neigh.default.gc_thresh3=65536 net.ipv6.neigh.default.gc_thresh3=65536`"
    )

    def __init__(self) -> None:
        paths = (Path("/proc/net/stat", name) for name in ("arp_cache", "ndisc_cache"))
        self._files = [path.open("rb", buffering=0) for path in paths if path.exists()]

    def overflows(self) -> int:
        count = 0
        for file in self._files:
            file.seek(0)
            head, *rows = map(bytes.split, file.readall().splitlines())
            count += sum(int(row[head.index(b"table_fulls")], 16) for row in rows)
        return count
