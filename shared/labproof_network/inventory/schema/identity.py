"""Users and groups."""

import re
from typing import Annotated, Any, Literal

from .readers import matching, maybe_quoted, takes, text, whole
from .reading import Count, Record, invalid, repeats, require_unique
from .scalars import UINT32, Reference
from .style import Style

_PUBLIC_KEY = re.compile(r"[A-Za-z0-9@._-]+ [A-Za-z0-9+/]+={0,3}( .*)?")
_read_text = text(1)

Login = Annotated[str, matching(r"\w[\w.@-]*", "a login (letters, digits, . _ - @)", 64, "NV-S001")]
Email = Annotated[
    str, matching(r"[^@\s]+@[^@\s]+\.[^@\s]+", "an address like a@b.org", 254, "NV-S001")
]
PosixId = Annotated[int, maybe_quoted(whole(0, UINT32 - 1, "NV-S001"))]


@takes("a public key", "string")
def _public_key(value: Any) -> str:
    # The value is never quoted back: it may be a secret.
    key = " ".join(_read_text(value).split())
    if "PRIVATE KEY" in key.upper():
        raise invalid("this is a private key; revoke it and list the public one", alias="NV-S002")
    if not _PUBLIC_KEY.fullmatch(key):
        raise invalid("expected '<algorithm> <base64> [comment]'", alias="NV-S002")
    return key


class UserSpec(Record):
    login: Login | None = None
    full_name: Annotated[str, text(most=253)] | None = None
    email: Email | None = None
    uid: PosixId | None = None
    type: Literal["person", "service", "shared"] = "person"
    status: Literal["active", "suspended", "departed"] = "active"
    ssh_keys: Annotated[tuple[Annotated[str, _public_key], ...], Count(most=32)] = ()
    style: Style | None = None

    def __post_init__(self) -> None:
        for index in repeats(key.split()[1] for key in self.ssh_keys):
            raise invalid("this key is listed twice", "ssh_keys", index, alias="NV-S002")


class GroupSpec(Record):
    members: Annotated[tuple[Reference, ...], Count(most=4096)] = ()
    gid: PosixId | None = None
    email: Email | None = None
    style: Style | None = None

    def __post_init__(self) -> None:
        require_unique(self.members, "NV-S003", "members")

    def complete(self, name: str) -> None:
        if name in self.members:
            problem = "a group cannot be its own member"
            raise invalid(problem, "members", self.members.index(name), alias="NV-S003")
