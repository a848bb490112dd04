"""An outlet of a Digital Loggers switch: over its REST API, or else its older web pages."""

import re
from typing import Any

import httpx

from labproof.lab.models import PowerState
from labproof_landscape.declaration.fields import Addressed, TcpPort
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError
from labproof_landscape.power.web import WebClient

_STATE_BITS = re.compile(r'(?:state=|id="state">)([0-9a-fA-F]+)')
_REST_HEADERS = {"Accept": "application/json", "X-CSRF": "x"}
_REST_STATES: dict[str, PowerState] = {"true": "on", "false": "off"}


class _Settings(Addressed):
    port: TcpPort | None = None


class Driver:
    """Outlets count from 1, as on the switch's case."""

    readable = True

    def __init__(self, reference: ServiceReference) -> None:
        settings = reference.service.entry.parse(_Settings)
        self._web = WebClient(reference.service.entry, settings.host, settings.port)
        self._credentials, self._number = reference.service.credentials, reference.number()
        if self._number < 1:
            raise reference.entry.error("the outlets of a Digital Loggers switch count from 1")

    async def switch(self, on: bool) -> None:
        if await self._rest("PUT", "state", data={"value": "true" if on else "false"}) is None:
            await self._page(f"outlet?{self._number}={'ON' if on else 'OFF'}")

    async def read(self) -> PowerState:
        if (answer := await self._rest("GET", "physical_state")) is not None:
            return _REST_STATES.get(answer.strip(), "unknown")
        if bits := _STATE_BITS.search(await self._page("status")):
            return "on" if int(bits[1], 16) >> (self._number - 1) & 1 else "off"
        return "unknown"

    async def _rest(self, method: str, item: str, **options: Any) -> str | None:
        """None if the switch has no REST API, or has it turned off."""
        path = f"restapi/relay/outlets/{self._number - 1}/{item}/"
        auth = httpx.DigestAuth(*self._login())
        response = await self._web.request(
            method, path, auth=auth, headers=_REST_HEADERS, **options
        )
        if response.status_code == httpx.codes.CONFLICT:
            raise DeviceError(f"outlet {self._number} is locked")
        is_page = "html" in response.headers.get("content-type", "")
        return response.text if response.is_success and not is_page else None

    async def _page(self, path: str) -> str:
        response = await self._web.request("GET", path, auth=self._login())
        # Some firmware answers a failed login with its login form, and no error.
        if response.status_code in (401, 403) or "login.tgi" in response.text:
            raise DeviceError(
                "the switch refuses the login; check the credential, and that the switch allows "
                "its REST API or plain-text logins"
            )
        if response.has_redirect_location:
            raise DeviceError(
                f"the switch redirects to {response.headers['location']}; check its host, "
                "which can be an https URL, and the credential"
            )
        if not response.is_success:
            raise DeviceError(f"the switch answers with HTTP {response.status_code}")
        return response.text

    def _login(self) -> tuple[str, str]:
        credential = self._credentials.choose()
        return credential.username, credential.password or ""
