"""A bus URL: `nats://ROLE:PASSWORD@HOST:PORT`, or several with commas for a cluster."""

import ssl
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from labproof import roles
from labproof.errors import InputError

_FORM = "nats://ROLE:PASSWORD@HOST:PORT, or tls://... with ?ca=FILE&cert=FILE&key=FILE"


@dataclass(frozen=True)
class Address:
    servers: list[str]
    user: str | None
    password: str | None = field(repr=False)
    role: str
    tls: ssl.SSLContext | None

    @classmethod
    def parse(cls, text: str, default_role: str = roles.OPERATOR) -> Self:
        """The credentials and options are those of the first URL."""
        try:
            urls = [urlsplit(url if "://" in url else f"nats://{url}") for url in text.split(",")]
            if not all(
                url.scheme in ("nats", "tls") and url.hostname and url.port != 0 for url in urls
            ):
                raise ValueError
        except ValueError:
            raise InputError(f"the bus address must look like {_FORM}") from None
        url, options = urls[0], dict(parse_qsl(urls[0].query))
        user = url.username and unquote(url.username)
        role = options.get("role", user if user in roles.EVERYONE else default_role)
        if role not in roles.EVERYONE:
            raise InputError(f"{role!r} is not a role; use one of {', '.join(roles.USERS)}")
        return cls(
            servers=[f"{each.scheme}://{each.netloc.rpartition('@')[2]}" for each in urls],
            user=user,
            password=url.password and unquote(url.password),
            role=role,
            tls=_context(options) if url.scheme == "tls" else None,
        )

    def __str__(self) -> str:
        return ", ".join(self.servers)


def _context(options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.get("ca"))
        if "cert" in options:
            context.load_cert_chain(options["cert"], options.get("key"))
    except OSError as error:
        named = ", ".join(options[key] for key in ("ca", "cert", "key") if key in options)
        raise InputError(f"cannot load the TLS files of the bus ({named}): {error}") from None
    return context
