"""Downloads NetBox's records. The token goes to the server that the user named, and no other."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
from pynetbox.core.query import ContentError, Request, RequestError
from requests.adapters import HTTPAdapter
from rich.console import Console
from rich.progress import Progress
from urllib3.util import Retry

from labproof.errors import InputError
from labproof_network.sources.netbox.records import Export
from labproof_network.sources.secrets import REMOVED

TOKEN_VARIABLE = "NETBOX_TOKEN"
_OF_DEVICES = {
    "interfaces": "dcim/interfaces",
    "front_ports": "dcim/front-ports",
    "power_ports": "dcim/power-ports",
    "power_outlets": "dcim/power-outlets",
    "cables": "dcim/cables",
    "addresses": "ipam/ip-addresses",
}
_PAGE = 500
_DEVICES_IN_A_URL = 100
_TIMEOUTS = (10, 120)
_RETRY = Retry(total=4, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504))
_HINTS = {
    400: "check that the --site, --tag and --tenant slugs exist",
    401: f"set {TOKEN_VARIABLE} to a token that may read it",
    403: f"set {TOKEN_VARIABLE} to a token that may read it",
    404: "give the address of NetBox's front page",
}


class _ListSession(requests.Session):
    """Asks one address only. Of a `next` link it takes the query, and it follows no redirect."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url, self._asked = url, set[str]()
        self.mount(url, HTTPAdapter(max_retries=_RETRY))
        self.trust_env = url.startswith("https:")  # A proxy could read a token sent in plain HTTP.
        self.auth = lambda request: request  # Else .netrc would replace the token.

    def get(self, url: Any, params: Any = None, **options: Any) -> requests.Response:
        address = f"{self._url}?{urlsplit(url).query}"
        options |= {"params": params, "allow_redirects": False, "timeout": _TIMEOUTS}
        response = super().get(address, **options)
        if response.is_redirect:
            target = response.headers["location"].partition("?")[0]
            raise InputError(f"it redirects to {target!r}; if that is NetBox, give that address")
        if response.url in self._asked:
            raise InputError("its pages lead round in a circle")
        self._asked.add(response.url)
        return response


def download(url: str, filters: Mapping[str, Sequence[str]], *, quiet: bool) -> Export:
    api, token = _api_of(url), os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError(f"{TOKEN_VARIABLE} must hold the token alone, with no space in it")
    filters = {key: slugs for key, slugs in filters.items() if slugs}
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=quiet or not console.is_terminal) as bar:

        def read(path: str, queries: Sequence[Mapping[str, Any]]) -> list[Any]:
            found: dict[int, Any] = {}
            try:
                for query in queries:
                    found |= _read_list(f"{api}/{path}/", query, token, bar)
            except InputError as error:
                problem = str(error).replace(token, REMOVED) if token else error
                raise InputError(f"{api}/{path}/ cannot be read: {problem}") from None
            return [found[id] for id in sorted(found)]

        # Config contexts are slow to render, and are where people keep passwords.
        devices = read("dcim/devices", [{**filters, "exclude": "config_context"}])
        if not devices:
            raise InputError(f"{api} shows no device; check the filters and the token's rights")
        queries = list(_by_device(devices)) if filters else [{}]
        lists = {key: read(path, queries) for key, path in _OF_DEVICES.items()}
    try:
        return msgspec.convert({"devices": devices, **lists}, Export)
    except msgspec.ValidationError as error:
        raise InputError(f"{api} does not answer as NetBox 3.3 or later does: {error}") from None


def _api_of(url: str) -> str:
    if not re.fullmatch(r"https?://[^@?#\s/]+(?:/[^@?#\s]*)?", url):
        raise InputError(
            f"give NetBox's address as https://HOST, and the token in {TOKEN_VARIABLE} only"
        )
    return url.rstrip("/").removesuffix("/api") + "/api"


def _by_device(devices: list[Any]) -> Iterator[dict[str, list[int]]]:
    for start in range(0, len(devices), _DEVICES_IN_A_URL):
        yield {"device_id": [each["id"] for each in devices[start : start + _DEVICES_IN_A_URL]]}


def _read_list(url: str, query: Mapping[str, Any], token: str, bar: Progress) -> dict[int, Any]:
    """By id. No answer's body is quoted in an error, since an error page may repeat the token."""
    found, task = {}, bar.add_task(url.split("/")[-2], total=None)
    with _ListSession(url) as session:
        request = Request(url, session, {**query, "ordering": "id"}, _PAGE, token=token)
        try:
            for record in request.get():
                found[record["id"]] = record
                bar.update(task, total=request.count, advance=1)
        except RequestError as error:
            status = error.req.status_code
            raise InputError(f"HTTP {status}; {_HINTS.get(status, 'try again')}") from None
        except requests.exceptions.SSLError:
            raise InputError("TLS failed; for a private CA, set REQUESTS_CA_BUNDLE") from None
        except requests.RequestException as error:
            raise InputError(f"{getattr(next(iter(error.args), 0), 'reason', error)}") from None
        except (ContentError, KeyError, TypeError):
            raise InputError(f"the answer is not a list of NetBox's; {_HINTS[404]}") from None
    bar.remove_task(task)
    if len(found) != request.count:
        raise InputError("the list changed while it was read; try again")
    return found
