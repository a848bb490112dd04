"""Which host keys are trusted for one server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import asyncssh
from asyncssh.known_hosts import SSHKnownHosts

from labproof.errors import InputError, SourceError
from labproof.formats.text import read_text
from labproof_landscape.errors import cause_of

Keys = Sequence[asyncssh.SSHKey]


@dataclass(frozen=True)
class HostKeys:
    """The Landscape's `hostKey` alone; without one, `record` and the user's known_hosts."""

    host: str
    port: int
    pinned: Keys
    record: Path

    def lookup(self) -> tuple[Keys, Keys, Keys]:
        """The trusted keys, trusted authorities and revoked keys, as the files now stand."""
        if self.pinned:
            return self.pinned, [], []
        known = SSHKnownHosts()
        for path in (self.record, Path.home() / ".ssh" / "known_hosts"):
            if path.is_file():
                _load(known, path)
        # Looked up as one name, or a key for port 22 would stand in for every port of the host.
        keys, authorities, revoked, *_ = known.match(self._name, "", None)
        return keys, authorities, revoked

    def remember(self, key: asyncssh.SSHKey) -> None:
        """Record the key, in place of any that was recorded for this server."""
        if self.pinned:
            raise InputError("its key is set by hostKey in the Landscape; change it there")
        old = read_text(self.record).splitlines() if self.record.exists() else []
        kept = [line for line in old if line.split()[:1] != [self._name]]
        algorithm, material = key.export_public_key().decode().split()[:2]
        draft = self.record.with_name(f".{self.record.name}.new")
        try:
            draft.write_text("\n".join([*kept, f"{self._name} {algorithm} {material}", ""]))
            draft.replace(self.record)
        except OSError as error:
            raise InputError(
                f"{self.record} cannot be written: {cause_of(error)}; "
                "set LABPROOF_KNOWN_HOSTS to a file that can"
            ) from None

    @property
    def _name(self) -> str:
        return self.host if self.port == 22 else f"[{self.host}]:{self.port}"


def _load(known: SSHKnownHosts, path: Path) -> None:
    try:
        lines = read_text(path).splitlines()
    except SourceError:
        return
    for line in lines:
        try:
            known.load(line)
        except ValueError:
            continue  # OpenSSH too passes over a line that it cannot read.
