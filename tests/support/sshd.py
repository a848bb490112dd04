"""A real OpenSSH server for the user who runs the tests, and a Landscape that names it."""

import os
import pwd
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import asyncssh
import yaml

from tests.support.net import free_port
from tests.support.waiting import wait_until


class Sshd:
    """`with Sshd(folder) as sshd`. `prefix` goes before the server: `["ip", "netns", "exec", X]`.

    Sessions get `folder` as their HOME, so the user's shell profile neither prints nor slows.
    """

    def __init__(self, folder, *, host="127.0.0.1", port=None, prefix=(), options=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.host, self.port = host, port or free_port()
        self.username = pwd.getpwuid(os.geteuid()).pw_name
        self.keyfile = self.folder / "client_key"
        self.host_key = _write_key(self.folder / "host_key")
        self.log = self.folder / "sshd.log"
        self._prefix = list(prefix)
        self._process = None
        (self.folder / "authorized_keys").write_text(_write_key(self.keyfile) + "\n")
        self._configure(options or {})

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
        assert program, "sshd is missing: install openssh-server"
        self.log.write_text("")
        command = [*self._prefix, program, "-D", "-f", self.folder / "sshd_config", "-E", self.log]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_until(lambda: "Server listening" in self.log.read_text() or self._process.poll())
        assert self._process.poll() is None, self.log.read_text()

    def stop(self):
        """Like a power cut: the open connections and their commands end too."""
        if self._process:
            for pid in _family(self._process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def device(self, name="dut-1", **fields):
        """An entry for `write_lab`."""
        return {
            "deviceType": "network/ssh",
            "name": name,
            "host": self.host,
            "port": self.port,
            "hostKey": self.host_key,
            "credentials": [self.credential()],
            **fields,
        }

    def credential(self):
        return {
            "identifier": f"key-{self.host}-{self.port}",
            "category": "ssh",
            "username": self.username,
            "keyfile": str(self.keyfile),
        }

    def _configure(self, options):
        settings = {
            "ListenAddress": f"{self.host}:{self.port}",
            "HostKey": f'"{self.folder / "host_key"}"',
            "AuthorizedKeysFile": f'"{self.folder / "authorized_keys"}"',
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "yes" if _is_locked(self.username) else "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "MaxStartups": "200",
            "SetEnv": f'"HOME={self.folder}"',
            "Subsystem": "sftp internal-sftp",
            **options,
        }
        lines = (f"{key} {value}\n" for key, value in settings.items() if value is not None)
        (self.folder / "sshd_config").write_text("".join(lines))


def write_lab(folder, devices, services=(), credentials=()):
    """Write landscape.yaml and credentials.yaml, and give their two paths.

    A device's `credentials` may hold whole entries, which move to the credentials file.
    """
    known = {entry["identifier"]: entry for entry in credentials}

    def named(entry):
        if isinstance(entry, dict):
            known[entry["identifier"]] = entry
            return entry["identifier"]
        return entry

    devices = [{**d, "credentials": [named(c) for c in d.get("credentials", ())]} for d in devices]
    landscape = {"apod": {"devices": devices}, "infrastructure": {"services": list(services)}}
    paths = Path(folder) / "landscape.yaml", Path(folder) / "credentials.yaml"
    paths[0].write_text(yaml.safe_dump(landscape, sort_keys=False))
    paths[1].write_text(yaml.safe_dump({"credentials": list(known.values())}, sort_keys=False))
    return paths


def _is_locked(username):
    """Without PAM, sshd refuses even a key for such an account. PAM slows each login."""
    with suppress(OSError):  # Where we cannot read it, neither can the server.
        return f"\n{username}:!" in "\n" + Path("/etc/shadow").read_text()
    return False


def _write_key(path):
    key = asyncssh.generate_private_key("ssh-ed25519")
    path.touch(mode=0o600)
    path.write_bytes(key.export_private_key())
    return key.export_public_key().decode().strip()


def _family(ancestor):
    table = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True, check=True)
    parents = dict(map(int, line.split()) for line in table.stdout.splitlines())
    family = [ancestor]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family
