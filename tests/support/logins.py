"""Real SSH servers whose user has another home and login shell, through nss_wrapper."""

import os
import pwd
import subprocess
from contextlib import contextmanager

import asyncssh

from tests.landscape.hardware import program, running
from tests.support.net import is_listening
from tests.support.sshd import Sshd


def as_user_with(folder, shell):
    """What goes before a server's command. The machine's own accounts are left alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    user, group = pwd.getpwuid(os.geteuid()), os.getegid()
    accounts = [f"{user.pw_name}:x:{user.pw_uid}:{group}::{folder}:{shell}"]
    (folder / "passwd").write_text("\n".join([*accounts, "sshd:x:65534:65534::/:/bin/false\n"]))
    (folder / "group").write_text(f"frrvty:x:{group}:{user.pw_name}\n")
    files = [f"NSS_WRAPPER_{name.upper()}={folder / name}" for name in ("passwd", "group")]
    return ["env", "LD_PRELOAD=libnss_wrapper.so", *files]


def sshd_with_shell(folder, shell):
    return Sshd(folder, prefix=as_user_with(folder, shell))


@contextmanager
def dropbear(folder):
    """Gives an entry for `write_lab`."""
    prefix, keys = as_user_with(folder, "/bin/sh"), Sshd(folder)
    (folder / ".ssh").mkdir(mode=0o700)
    (folder / "authorized_keys").rename(folder / ".ssh" / "authorized_keys").chmod(0o600)
    key = folder / "dropbear_key"
    convert = [program("dropbearconvert"), "openssh", "dropbear", folder / "host_key", key]
    subprocess.run(convert, check=True, capture_output=True)
    options = ["-F", "-E", "-s", "-r", key, "-P", folder / "pid", "-p", f"127.0.0.1:{keys.port}"]
    with running([*prefix, program("dropbear"), *options], lambda: is_listening(keys.port)):
        yield keys.device()


@contextmanager
def frr_router(folder):
    """OpenSSH with vtysh as the login shell, in front of a daemon that touches no interface."""
    login = folder / "login"
    prefix, user = as_user_with(folder, login), pwd.getpwuid(os.geteuid()).pw_name
    sockets = ["--vty_socket", folder]
    login.write_text(
        f'#!/bin/sh\nexec {program("vtysh")} --vty_socket {folder} --config_dir {folder} "$@"\n'
    )
    login.chmod(0o755)
    (folder / "vtysh.conf").touch()
    files = ["-f", os.devnull, "-i", folder / "staticd.pid", "-z", folder / "zserv"]
    daemon = ["/usr/lib/frr/staticd", "-u", user, "-g", "frrvty", "-P", "0", *files, *sockets]
    with (
        running([*prefix, *daemon], (folder / "staticd.vty").exists),
        Sshd(folder, prefix=prefix) as server,
    ):
        yield server


async def scripted_server(folder, serve):
    """A server that answers each command with `serve(process)`, and its entry for `write_lab`."""
    keys = Sshd(folder)
    server = await asyncssh.listen(
        keys.host,
        keys.port,
        server_host_keys=[folder / "host_key"],
        authorized_client_keys=str(folder / "authorized_keys"),
        process_factory=serve,
        encoding=None,
    )
    return server, keys.device(shell="none")
