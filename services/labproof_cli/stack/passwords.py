"""The generated secrets of one installation, a file each."""

import os
import secrets
from pathlib import Path
from urllib.parse import quote

from labproof import roles

NATS_ADMIN, REDIS = "admin", "redis"


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read, so that no reader sees half of it."""
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    draft.replace(path)


class Passwords:
    """Each is made on first use and then kept, so that a restart locks nobody out."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def __getitem__(self, name: str) -> str:
        if not (path := self._folder / f"{name}.password").exists():
            # nats-server reads a value that starts with a digit as a number.
            write_private(path, f"p{secrets.token_hex(20)}")
        return path.read_text().strip()

    def bus_url(self, role: str, address: str, authority: str | None = None) -> str:
        """With the file of a certificate authority, the URL asks for TLS."""
        rest = f"{role}:{self[role]}@{address}"
        return f"tls://{rest}?ca={quote(authority)}" if authority else f"nats://{rest}"

    def store_url(self, address: str, authority: str | None = None) -> str:
        rest = f":{self[REDIS]}@{address}"
        return (
            f"rediss://{rest}?ssl_ca_certs={quote(authority)}" if authority else f"redis://{rest}"
        )

    def tokens(self) -> dict[str, str]:
        """The gateway's token for each kind of user."""
        return {role: self[f"token-{role}"] for role in roles.USERS}
