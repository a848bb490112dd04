"""The services that devices are wired to, and the references that features make to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, Field

from labproof.formats.suggest import did_you_mean
from labproof_landscape.declaration.credentials import Credentials, Keyring
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import Declared, Word

_TYPE_KEYS = ("serviceType", "powerType", "serialType")
_PORT_KEYS = ("port", "switch", "outlet")


class _Fields(Declared):
    name: Word
    service_type: Word = Field(validation_alias=AliasChoices(*_TYPE_KEYS))


class _ConcentratorFields(_Fields):
    """An entry of a pod's `serial` list, which says what it is by standing there."""

    service_type: Word = Field("network/tcpserial", validation_alias=AliasChoices(*_TYPE_KEYS))


@dataclass(frozen=True)
class Service:
    name: str
    service_type: str
    entry: Entry
    credentials: Keyring

    @property
    def fields(self) -> dict[str, Any]:
        """Everything that was declared, known or not."""
        return dict(self.entry.data)


@dataclass(frozen=True)
class ServiceReference:
    """A service, and which of its ports or outlets is meant."""

    service: Service
    port: str | None
    entry: Entry

    def number(self) -> int:
        if not (self.port and self.port.isdecimal()):
            raise self.entry.error(
                f'{self.service.name} needs a port number, as in "{self.service.name}: 1"'
            )
        return int(self.port)

    def unsupported(self, purpose: str, types: Iterable[str]) -> Exception:
        service, types = self.service, list(types)
        hint = did_you_mean(service.service_type, types) or f"; use one of {', '.join(types)}"
        return self.entry.error(
            f"{service.name} (line {service.entry.line}) has the type {service.service_type!r}, "
            f"which gives no {purpose}{hint}"
        )


def read_services(entries: Iterable[Entry], credentials: Credentials) -> dict[str, Service]:
    services: dict[str, Service] = {}
    for entry in entries:
        fields = entry.parse(_ConcentratorFields if entry.path[1] == "serial" else _Fields)
        if other := services.get(fields.name):
            raise entry["name"].error(
                f"the service {fields.name!r} is already declared on line {other.entry.line}"
            )
        keyring = credentials.of(entry)
        services[fields.name] = Service(fields.name, fields.service_type, entry, keyring)
    return services


def resolve_reference(entry: Entry, services: Mapping[str, Service]) -> ServiceReference:
    name, port = _name_and_port(entry)
    if name not in services:
        hint = did_you_mean(name, services) or "; declare it in infrastructure.services"
        raise entry.error(f"unknown service {name!r}{hint}")
    return ServiceReference(services[name], port, entry)


def _name_and_port(entry: Entry) -> tuple[str, str | None]:
    match entry.data:
        case str(text):
            name, colon, port = text.partition(": " if ": " in text else ":")
            return name.strip(), port.strip() if colon else None
        case {"name": str() | int() as name, **rest}:
            ports = (rest[key] for key in _PORT_KEYS if rest.get(key) is not None)
            return str(name), next(map(str, ports), None)
        case dict(pair) if len(pair) == 1 and isinstance(next(iter(pair.values())), str | int):
            ((name, port),) = pair.items()
            return str(name), str(port)
    raise entry.error(
        f'{entry.path[-1]} must name a service and its port, as "NAME: 1" or '
        "{name: NAME, port: 1}"
    )
