"""Links to the dashboard's pages."""

import re
from typing import Annotated

from pydantic import StringConstraints

from labproof import settings

_ADDRESS = r"https?://[^\s@?#]{1,1000}"
Address = Annotated[str, StringConstraints(pattern=f"^{_ADDRESS}$")]
"""A gateway's. It has no user, query or fragment, in which a token could travel."""


def address() -> str | None:
    """Of the gateway that this process is set up to use."""
    url = re.sub(r"(?<=://).*@", "", settings.connection().get(settings.URL, ""))
    found = re.match(_ADDRESS, url)
    return found[0] if found else None


def page_url(path: str, gateway: str | None) -> str | None:
    """`path` is such as gates/ID."""
    return f"{gateway.rstrip('/')}/#/{path}" if gateway else None
