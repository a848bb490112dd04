"""HTTP for the switches that speak it."""

import ssl
from pathlib import Path
from typing import Any

import httpx

from labproof.errors import SourceError
from labproof.formats.text import read_text
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import Declared, host_and_port
from labproof_landscape.errors import DeviceError, cause_of


def base_url(host: str, port: int | None) -> str:
    """`host` may be a URL, for HTTPS, or carry a port of its own."""
    if "://" in host:
        return host.rstrip("/")
    return f"http://{host if port is None or host.count(':') == 1 else host_and_port(host, port)}"


class _Trust(Declared):
    ca_file: str | None = None
    verify: bool = True


class WebClient:
    """Trusts the public authorities, or else only the service's `caFile`."""

    def __init__(self, entry: Entry, host: str, port: int | None) -> None:
        self.url, trust = base_url(host, port), entry.parse(_Trust)
        is_https = self.url.lower().startswith("https:")
        self._verify: ssl.SSLContext | bool = is_https and trust.verify
        if trust.ca_file and not self._verify:
            raise entry["caFile"].error("caFile needs an https URL as host, and no `verify: false`")
        if trust.ca_file:
            self._verify = _trusting(entry.folder / trust.ca_file, entry["caFile"])

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        # A lab's switches are never behind the proxy that the environment names for the internet.
        async with httpx.AsyncClient(
            trust_env=False, timeout=httpx.Timeout(None, connect=5), verify=self._verify
        ) as client:
            try:
                return await client.request(method, f"{self.url}/{path}", **options)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise DeviceError(
                        "its certificate is not trusted; give it or its authority's as `caFile`, "
                        f"or set `verify: false` ({error})"
                    ) from None
                raise DeviceError(f"it does not answer: {cause_of(error).lower()}") from None


def _trusting(path: Path, place: Entry) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # The file may hold the switch's own certificate, without the authority that signed it.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=read_text(path).encode("ascii", "ignore").decode())
    except SourceError as error:
        raise place.error(f"caFile {path} {error.problem}") from None
    except (ssl.SSLError, ValueError):
        raise place.error(f"caFile {path} holds no certificate in PEM format") from None
    return context
