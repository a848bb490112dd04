"""Credentials, whose secrets may stand in the environment."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import asyncssh
from pydantic import Field

from labproof.errors import InputError, SourceError
from labproof.formats.limits import MAX_BLOB_BYTES
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import read_text
from labproof.formats.yaml import load_document
from labproof.platforms.quoting import quote
from labproof_landscape.declaration.entries import Entry, root_of
from labproof_landscape.declaration.fields import Authenticated, Declared, Word
from labproof_landscape.errors import cause_of
from labproof_landscape.masking import Masker

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_FIELDS = ("password", "keypasswd", "community", "enable", "privacy")
_SHORTEST_KEY_LINE = 20


class _Fields(Declared):
    identifier: Word
    username: str | None = None
    password: str | None = Field(None, repr=False)
    community: str | None = Field(None, repr=False)
    enable: str | None = Field(None, repr=False)
    privacy: str | None = Field(None, repr=False)
    keyfile: str | None = None
    keyraw: str | None = Field(None, repr=False)
    keypasswd: str | None = Field(None, repr=False)
    allow_agent: bool | None = None


class Credential:
    """A value is looked up when it is used, so one that is missing troubles only its own users."""

    def __init__(self, entry: Entry) -> None:
        self._entry, self._fields = entry, entry.parse(_Fields)
        self.identifier = self._fields.identifier

    def __repr__(self) -> str:
        return f"Credential({self.identifier!r})"

    @property
    def username(self) -> str:
        if (username := self._value("username")) is None:
            raise self._entry.error(f"the credential {self.identifier} has no username")
        return username

    @property
    def password(self) -> str | None:
        return self._value("password")

    @property
    def community(self) -> str | None:
        return self._value("community") or self.password

    @property
    def enable(self) -> str | None:
        """The password of a switch's privileged mode."""
        return self._value("enable")

    @property
    def privacy(self) -> str | None:
        """The passphrase with which SNMP v3 encrypts."""
        return self._value("privacy")

    @property
    def secret(self) -> str:
        """What a plan reads by this credential's name."""
        if not (secret := self.password or self.community):
            raise self._entry.error(f"the credential {self.identifier} has no password")
        if secret == self._fields.username or len(secret) < 2:
            raise self._entry.error(
                f"the password of {self.identifier} is its username or one character, which "
                "cannot be masked; put it in a variable instead"
            )
        return secret

    @property
    def allow_agent(self) -> bool:
        """As declared; otherwise, only if there is no other way to log in."""
        fields = self._fields
        if fields.allow_agent is None:
            return not (fields.password or fields.keyfile or fields.keyraw)
        return fields.allow_agent

    @cached_property
    def key(self) -> asyncssh.SSHKey | None:
        if (text := self._key_text()) is None:
            return None
        try:
            return asyncssh.import_private_key(text, self._value("keypasswd"))
        except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError) as error:
            raise self._entry["keyraw" if self._fields.keyraw else "keyfile"].error(
                f"the private key of {self.identifier} cannot be used: {cause_of(error).lower()}; "
                "check the key and keypasswd"
            ) from None

    def verify(self) -> None:
        """Raise now what using the credential would raise later."""
        for name in ("username", *_SECRET_FIELDS):
            self._value(name)
        _ = self.key

    def secrets(self) -> Iterator[str]:
        for name in _SECRET_FIELDS:
            with suppress(InputError):
                # A password that is also the user's name cannot be hidden.
                if (value := self._value(name)) and value != self._fields.username:
                    yield value
                    if value not in quote(value):  # as a shell's trace or a console's echo has it
                        yield quote(value)
        with suppress(InputError):
            lines = (self._key_text() or "").split()
            yield from (line for line in lines if len(line) >= _SHORTEST_KEY_LINE)

    def _key_text(self) -> str | None:
        if (name := self._value("keyfile")) is None:
            return self._value("keyraw")
        path = self._entry.folder / os.path.expanduser(name)  # noqa: PTH111 (it never raises)
        try:
            return read_text(path, MAX_BLOB_BYTES)
        except SourceError as error:
            raise self._entry["keyfile"].error(f"the key file {path} {error.problem}") from None

    def _value(self, field: str) -> str | None:
        value: str | None = getattr(self._fields, field)
        if not (value and (match := _VARIABLE.fullmatch(value))):
            return value
        if not os.environ.get(match[1]):
            raise self._entry[field].error(
                f"the {field} of {self.identifier} comes from the environment variable "
                f"{match[1]}, which is not set; export it"
            )
        return os.environ[match[1]]


class Credentials:
    """The credentials file. With none, every name is taken on trust until it is used."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._known: dict[str, Credential] = {}
        lines: dict[str, int] = {}
        for entry in _read_entries(path) if path else ():
            credential = Credential(entry)
            if first := lines.get(name := credential.identifier):
                raise entry.error(f"the credential {name!r} is already declared on line {first}")
            self._known[name], lines[name] = credential, entry.line
        self.masker = Masker(secret for c in self._known.values() for secret in c.secrets())

    def of(self, entry: Entry) -> "Keyring":
        """The credentials that a device or service names."""
        keyring = Keyring(self, entry)
        for name in keyring.names if self._path else ():
            keyring.choose(name)
        return keyring

    def secret(self, name: str) -> str:
        if name not in self._known:
            hint = did_you_mean(name, self._known) or "; declare it in the credentials file"
            raise InputError(f"unknown credential {name!r}{hint}")
        return self._known[name].secret

    def find(self, name: str, place: Entry) -> Credential:
        if name in self._known:
            return self._known[name]
        if self._path is None:
            raise place.error(
                f"the credential {name!r} is named, but there is no credentials file; "
                "pass --credentials, or put credentials.yaml beside the Landscape"
            )
        hint = did_you_mean(name, self._known) or "; declare it there"
        raise place.error(f"unknown credential {name!r}: it is not in {self._path}{hint}")


class Keyring:
    """The credentials of one device or service. The first is primary."""

    def __init__(self, credentials: Credentials, entry: Entry) -> None:
        self._credentials, self._entry = credentials, entry
        self.names = entry.parse(Authenticated).credentials

    def choose(self, name: str | None = None) -> Credential:
        if not self.names:
            raise self._entry.error("no credential is named here; add `credentials: [NAME]`")
        if name is not None and name not in self.names:
            raise InputError(f"{name!r} is not one of its credentials: {', '.join(self.names)}")
        index = self.names.index(name) if name else 0
        place = self._entry["credentials" if "credentials" in self._entry.data else "credential"]
        return self._credentials.find(
            self.names[index], place[index] if isinstance(place.data, list) else place
        )

    def all(self) -> list[Credential]:
        return [self.choose(name) for name in self.names]


def _read_entries(path: Path) -> list[Entry]:
    text = read_text(path, MAX_BLOB_BYTES)
    try:
        root = root_of(load_document(text, str(path)))
    except SourceError as error:
        # The parser quotes what it trips on, which here may be a password.
        if "quote" in error.problem:
            problem = "this is not valid YAML; if the value is text, put it in single quotes"
            raise SourceError(error.source, problem, error.line) from None
        raise
    if "credentials" not in root.data:
        raise root.error("this is not a credentials file: it has no `credentials:` list")
    return root["credentials"].members()
