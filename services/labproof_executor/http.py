"""HTTP requests, sent as written: no proxy, no stored credentials, no following of redirects."""

import asyncio
import ssl
from functools import cache

from labproof.formats.actions import Http
from labproof_executor.observations import MAX_OUTPUT_BYTES, Observation, Output, timed_out

_DECODED = ("", "identity", "utf-8", "gzip", "deflate")


async def send(request: Http, timeout: float) -> Observation:
    import httpx  # slow to import, and most plans send nothing

    seen, body = Observation(), bytearray()
    secure = request.verify and request.url.lower().startswith("https")
    # A compressed body could swell past any limit before it is counted.
    defaults = {"Accept-Encoding": "identity"}
    client = httpx.AsyncClient(
        verify=secure and _trusted(), trust_env=False, timeout=None, headers=defaults
    )
    try:
        async with (
            asyncio.timeout(timeout),
            client,
            client.stream(
                request.method, request.url, headers=request.headers, content=request.body
            ) as response,
        ):
            seen.status_code, seen.headers = response.status_code, dict(response.headers)
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_OUTPUT_BYTES:
                    break
            if (coding := response.headers.get("content-encoding", "")).lower() not in _DECODED:
                seen.error = f"the body is in the encoding {coding}, which was not asked for"
    except TimeoutError:
        seen.timed_out, seen.error = True, timed_out(timeout)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ExceptionGroup) as error:
        seen.error = f"{request} failed: {str(error) or type(error).__name__}"
    if seen.status_code:
        seen.output = Output(bytes(body[:MAX_OUTPUT_BYTES]), len(body) > MAX_OUTPUT_BYTES)
    return seen


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()
