"""The seal: namespaces with no link to the machine's network and none of the user's files."""

import ctypes
import json
import os
import resource
import subprocess
from pathlib import Path

from labproof_landscape.twin import limits
from labproof_landscape.twin.machine import NO_NAMESPACES, PATH, cannot_run

ENVIRONMENT = {"PATH": PATH, "HOME": "/root", "USER": "root", "LANG": "C.UTF-8", "PAGER": "cat"}
HOLD = ("sh", "-c", "echo; exec cat")
"""Says that the namespaces are ready, and keeps them until its input closes."""

_NOBODY = 65534
_SET_DUMPABLE, _SET_NO_NEW_PRIVS = 4, 38
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64")
_OWN_FOLDERS_IN_USR = ("/usr/local", "/usr/src")
_SYSTEM_FILES = ("alternatives", "ld.so.cache", "protocols", "services", "iproute2")
# FRR insists on its groups, and no other user than root exists in the sandbox.
_FILES = {
    "/etc/passwd": "root:x:0:0::/root:/bin/sh\n",
    "/etc/group": "root:x:0:\nfrr:x:0:root\nfrrvty:x:0:root\n",
    "/etc/hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "/etc/nsswitch.conf": "hosts: files\n",
    "/etc/pam.d/frr": "auth sufficient pam_rootok.so\naccount sufficient pam_rootok.so\n",
}

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def memory_file(content: str = "") -> int:
    descriptor = os.memfd_create("twin")
    os.pwrite(descriptor, content.encode(), 0)
    return descriptor


def read_and_close(descriptor: int) -> str:
    with os.fdopen(descriptor, "rb") as file:
        file.seek(0)
        return file.read(limits.FOLDER_BYTES).decode(errors="replace")


def enter_sandbox() -> "subprocess.Popen[bytes]":
    """Move this process in. The sandbox lasts for as long as the result's input is open."""
    _leave_root()
    files = {path: memory_file(content) for path, content in _FILES.items()}
    info, errors = memory_file(), memory_file()
    holder = subprocess.Popen(
        ["bwrap", "--info-fd", str(info), *_options(files), *HOLD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        pass_fds=[info, *files.values()],
        env=ENVIRONMENT,
        cwd="/",
    )
    assert holder.stdout
    if not holder.stdout.readline():
        raise cannot_run(NO_NAMESPACES.format(cause=read_and_close(errors).strip()))
    pid = json.loads(read_and_close(info))["child-pid"]
    kinds = ("user", "mnt", "net", "ipc", "uts", "pid")
    try:
        for namespace in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
            checked(libc.setns(namespace, 0))
            os.close(namespace)
    except PermissionError as error:
        raise cannot_run(NO_NAMESPACES.format(cause=error.strerror)) from None
    checked(libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _set_limits()
    return holder


def _leave_root() -> None:
    """The machine's root may write to /proc/sys from any namespace, so a twin never runs as it."""
    if os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split()[2] != "1":
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)
        checked(libc.prctl(_SET_DUMPABLE, 1, 0, 0, 0))


def _options(files: dict[str, int]) -> list[str]:
    options = ["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--hostname", "twin"]
    options += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    for folder in map(Path, _SYSTEM_FOLDERS):
        if folder.is_symlink():
            options += ["--symlink", str(folder.readlink()), str(folder)]
        elif folder.exists():
            options += ["--ro-bind", str(folder), str(folder)]
    for name in _OWN_FOLDERS_IN_USR:
        if Path(name).is_dir():
            options += ["--tmpfs", name, "--remount-ro", name]
    for name in _SYSTEM_FILES:
        options += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    for path, descriptor in files.items():
        options += ["--file", str(descriptor), path]
    for name in ("/tmp", "/run", "/root", "/etc/frr", "/var/lib"):
        options += ["--dir", name]
    options += ["--symlink", "../run", "/var/run", "--symlink", "../tmp", "/var/tmp"]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]


def _set_limits() -> None:
    _, files = resource.getrlimit(resource.RLIMIT_NOFILE)
    # FRR sizes its tables by this limit, which some machines set to a billion.
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(files, 65536),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _, processes = resource.getrlimit(resource.RLIMIT_NPROC)
    if not 0 <= processes <= limits.MAX_PROCESSES:
        resource.setrlimit(resource.RLIMIT_NPROC, (limits.MAX_PROCESSES,) * 2)
