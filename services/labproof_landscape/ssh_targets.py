"""From a declaration to the SSH server that it names, and the jump hosts on the way."""

import asyncio
import os
from pathlib import Path

import asyncssh
from pydantic import Field

from labproof.formats.suggest import did_you_mean
from labproof.platforms import ShellName
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import Addressed, Declared, TcpPort, Words
from labproof_landscape.site import Site
from labproof_landscape.ssh.hostkeys import HostKeys
from labproof_landscape.ssh.pool import Pool, Target
from labproof_landscape.ssh.shells import SHELLS, Shell, usual_shell

# Devices may share a server, and sshd hangs up on some clients while ten are logging in.
_LOGINS = 8


class _Server(Addressed):
    port: TcpPort = 22
    host_key: Words = Field(default_factory=list)
    jump: str | None = None
    legacy_algorithms: bool = False


class _Shell(Declared):
    shell: ShellName | None = None


def pool_for(name: str, entry: Entry, site: Site, route: tuple[str, ...] = ()) -> Pool:
    server = entry.parse(_Server)
    record = Path(os.environ.get("LABPROOF_KNOWN_HOSTS") or site.folder / "known_hosts")
    pinned = [_public_key(text, entry["hostKey"]) for text in server.host_key]
    keys = HostKeys(server.host, server.port, pinned, record)
    via = _jump(server.jump, entry["jump"], site, (*route, name)) if server.jump else None
    credentials = site.credentials.of(entry)
    target = Target(name, server.host, server.port, keys, credentials, server.legacy_algorithms)
    slots = site.login_slots.setdefault((target.address, server.jump), asyncio.Semaphore(_LOGINS))
    return Pool(target, via, slots)


def shell_for(entry: Entry, platform: str | None) -> Shell:
    name = entry.parse(_Shell).shell
    return SHELLS[name] if name else usual_shell(platform)


def _jump(name: str, place: Entry, site: Site, route: tuple[str, ...]) -> Pool:
    hosts = {service.name: service.entry for service in site.services.values()} | site.devices
    if name not in hosts:
        hint = did_you_mean(name, hosts) or "; name a device or a service of this Landscape"
        raise place.error(f"unknown jump host {name!r}{hint}")
    if name in route:
        raise place.error(f"the jump hosts go in a circle: {' -> '.join((*route, name))}")
    if name not in site.jump_hosts:
        site.jump_hosts[name] = pool_for(name, hosts[name], site, route)
    return site.jump_hosts[name]


def _public_key(text: str, place: Entry) -> asyncssh.SSHKey:
    try:
        return asyncssh.import_public_key(text.encode())
    except asyncssh.KeyImportError:
        raise place.error(
            "hostKey is not a public key; write it as in the server's .pub file: "
            "ssh-ed25519 AAAA..."
        ) from None
