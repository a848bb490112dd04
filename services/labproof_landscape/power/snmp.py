"""An outlet of a PDU that speaks SNMP v1, v2c or v3."""

from contextlib import closing
from typing import Annotated, Any, Literal

from pydantic import Field
from pysnmp.error import PySnmpError
from pysnmp.hlapi.v1arch import asyncio as snmp

from labproof.formats.suggest import did_you_mean
from labproof.lab.models import PowerState
from labproof_landscape.declaration.fields import Addressed, Declared, TcpPort
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError
from labproof_landscape.power import snmp_v3

_Oid = Annotated[str, Field(pattern=r"^\.?\d+(\.(\d+|\{port\}))+$")]


class _Oids(Declared):
    """Where an outlet is switched and read, and the integers for on and off."""

    switch: _Oid
    on: int
    off: int
    status: _Oid | None = None
    is_on: int | None = None
    is_off: int | None = None


class _Settings(Addressed, snmp_v3.Security):
    port: TcpPort = 161
    version: Literal[1, "1", "2c", 3, "3"] = 1
    model: str | None = None
    oids: _Oids | None = None


_RARITAN = "1.3.6.1.4.1.13742.6.4.1.2.1"
_MODELS: dict[str, dict[str, Any]] = {
    # PowerNet-MIB sPDUOutletCtl
    "apc": {"switch": "1.3.6.1.4.1.318.1.1.4.4.2.1.3.{port}", "on": 1, "off": 2},
    # PDU2-MIB switchingOperation and outletSwitchingState
    "raritan": {"switch": _RARITAN + ".2.1.{port}", "on": 1, "off": 0}
    | {"status": _RARITAN + ".3.1.{port}", "is_on": 7, "is_off": 8},
    # POWER-ETHERNET-MIB pethPsePortAdminEnable
    "poe": {"switch": "1.3.6.1.2.1.105.1.1.1.3.1.{port}", "on": 1, "off": 2},
}


class Driver:
    readable = True

    def __init__(self, reference: ServiceReference) -> None:
        entry = reference.service.entry
        self._settings = settings = entry.parse(_Settings)
        self._credentials, self._port = reference.service.credentials, str(reference.number())
        model = (settings.model or "").lower()
        if not settings.oids and model not in _MODELS:
            hint = did_you_mean(model, _MODELS)
            raise entry["model"].error(f"give `oids`, or a model of {', '.join(_MODELS)}{hint}")
        self._oids = settings.oids or _Oids.model_validate(_MODELS[model])

    async def switch(self, on: bool) -> None:
        value = snmp.Integer(self._oids.on if on else self._oids.off)
        await self._ask("set_cmd", self._oids.switch, value)

    async def read(self) -> PowerState:
        oids = self._oids
        value = await self._ask("get_cmd", oids.status or oids.switch, snmp.Null(""))
        states: dict[str, PowerState] = {
            str(oids.on if oids.is_on is None else oids.is_on): "on",
            str(oids.off if oids.is_off is None else oids.is_off): "off",
        }
        return states.get(value.prettyPrint(), "unknown")

    async def _ask(self, command: str, template: str, value: Any) -> Any:
        settings, oid = self._settings, template.replace("{port}", self._port).lstrip(".")
        credential, address = self._credentials.choose(), (settings.host, settings.port)
        is_v3 = str(settings.version) == "3"
        try:
            failure, refusal, _, answers = await (
                snmp_v3.ask(command, address, credential, settings, (oid, value))
                if is_v3
                else self._ask_with_community(command, credential.community or "", (oid, value))
            )
        except PySnmpError as error:
            raise DeviceError(f"SNMP to {settings.host} failed: {error}") from None
        if failure and is_v3:
            raise DeviceError(
                f"SNMP v3 to {settings.host} failed ({failure}); check the credential's username, "
                "password and privacy, and authProtocol and privacyProtocol"
            )
        if failure:
            raise DeviceError(f"{settings.host} does not answer SNMP; check the community")
        if refusal:
            raise DeviceError(f"{settings.host} refuses {oid}: {refusal.prettyPrint()}")
        return answers[0][1]

    async def _ask_with_community(
        self, command: str, community: str, binding: tuple[str, Any]
    ) -> Any:
        settings = self._settings
        security = snmp.CommunityData(community, mpModel=int(settings.version == "2c"))
        transport = snmp.Udp6TransportTarget if ":" in settings.host else snmp.UdpTransportTarget
        with closing(snmp.SnmpDispatcher()) as dispatcher:
            target = await transport.create((settings.host, settings.port), 1, 2)
            send = getattr(snmp, command)
            return await send(dispatcher, security, target, binding, lookupMib=False)
