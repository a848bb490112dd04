"""HTTP for the switches that speak it."""

from typing import Any

import httpx

from labproof_landscape.declaration.fields import host_and_port
from labproof_landscape.errors import DeviceError, cause_of


def base_url(host: str, port: int | None) -> str:
    """`host` may be a URL, for HTTPS, or carry a port of its own."""
    if "://" in host:
        return host.rstrip("/")
    return f"http://{host if port is None or host.count(':') == 1 else host_and_port(host, port)}"


async def request(method: str, url: str, **options: Any) -> httpx.Response:
    # A lab's switches are never behind the proxy that the environment names for the internet.
    async with httpx.AsyncClient(
        trust_env=False, timeout=httpx.Timeout(None, connect=5), verify=url.startswith("https:")
    ) as client:
        try:
            return await client.request(method, url, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DeviceError(f"it does not answer: {cause_of(error).lower()}") from None
