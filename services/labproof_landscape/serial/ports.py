"""Where a console is, and the byte stream to it."""

import asyncio
import errno
import socket
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import Addressed, Declared, host_and_port
from labproof_landscape.declaration.services import ServiceReference
from labproof_landscape.errors import DeviceError, cause_of
from labproof_landscape.serial.telnet import Telnet

Protocol = Literal["auto", "raw", "telnet", "rfc2217"]

_USUAL_BAUD = 115200
_CONNECT_SECONDS = 5
_BREAK_SECONDS = 0.25
_LOCAL_TYPE = "local/serial"
_NETWORK_TYPES: dict[str, Protocol] = {
    "network/tcpserial": "auto",
    "network/tcp": "auto",
    "network/telnet": "telnet",
    "network/rfc2217": "rfc2217",
}


class Stream:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        protocol: Protocol = "raw",
        baud: int | None = None,
    ) -> None:
        self._reader, self._writer, self._baud = reader, writer, baud
        self._undecided = protocol == "auto"
        self._telnet = Telnet(baud) if protocol in ("telnet", "rfc2217") else None
        self._early = b""
        if self._telnet:
            writer.write(self._telnet.take_replies())

    async def confirm_settings(self) -> None:
        """Wait for an RFC 2217 server's answers. If it hangs up, `read` gives its last words."""
        assert self._telnet
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                while not self._telnet.is_settled:
                    if not (data := await self._reader.read(64 * 1024)):
                        return
                    self._early += self._decode(data)
        except ConnectionError:
            return
        except TimeoutError:
            raise DeviceError("the concentrator does not confirm the RFC 2217 settings") from None
        if not self._telnet.controls_port:
            raise DeviceError(
                "the concentrator refuses RFC 2217, so the baud rate cannot be set; enable it "
                "there, or use network/telnet"
            )

    async def read(self) -> bytes:
        """Some bytes, or none at the end."""
        data, self._early = self._early, b""
        while not data and (received := await self._reader.read(64 * 1024)):
            data = self._decode(received)
        return data

    def write(self, data: bytes) -> None:
        self._writer.write(self._telnet.encode(data) if self._telnet else data)

    async def send_break(self) -> None:
        self._set_break(on=True)
        try:
            await asyncio.sleep(_BREAK_SECONDS)
        finally:
            self._set_break(on=False)

    def close(self) -> None:
        self._writer.close()

    def _set_break(self, *, on: bool) -> None:
        if self._telnet:
            self._writer.write(self._telnet.line_break(on=on))
        elif port := self._writer.get_extra_info("serial"):
            try:
                port.break_condition = on
            except OSError as error:
                raise DeviceError(f"the port cannot send a break: {cause_of(error)}") from None
        else:
            raise DeviceError("raw TCP cannot carry a break; use telnet or RFC 2217 for this port")

    def _decode(self, data: bytes) -> bytes:
        if self._undecided and Telnet.greets(data):
            self._telnet = Telnet(self._baud)
        self._undecided = False
        if self._telnet:
            data = self._telnet.decode(data)
            self._writer.write(self._telnet.take_replies())
        return data


@dataclass(frozen=True)
class LocalPort:
    path: str
    baud: int

    def __str__(self) -> str:
        return self.path

    async def open(self) -> Stream:
        import serial_asyncio

        try:
            ends = await serial_asyncio.open_serial_connection(
                url=self.path, baudrate=self.baud, exclusive=True
            )
        except (OSError, ValueError) as error:
            locked = getattr(error, "errno", None) in (errno.EAGAIN, errno.EBUSY)
            cause = "it is already in use by another program" if locked else cause_of(error)
            raise DeviceError(cause) from None
        return Stream(*ends)


@dataclass(frozen=True)
class NetworkPort:
    host: str
    port: int
    protocol: Protocol
    baud: int | None

    def __str__(self) -> str:
        return host_and_port(self.host, self.port)

    async def open(self) -> Stream:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(self.host, self.port)
        except (OSError, UnicodeError) as error:
            raise DeviceError(cause_of(error)) from None
        _keep_alive(writer.get_extra_info("socket"))
        stream = Stream(reader, writer, self.protocol, self.baud)
        try:
            if self.protocol == "rfc2217":
                await stream.confirm_settings()
        except BaseException:
            stream.close()
            raise
        return stream


Port = LocalPort | NetworkPort


class _Line(Declared):
    protocol: Protocol | None = None
    baud: Annotated[int, Field(gt=0, lt=2**31)] | None = None


def port_for(reference: ServiceReference) -> Port:
    service = reference.service
    if service.service_type not in (*_NETWORK_TYPES, _LOCAL_TYPE):
        raise reference.unsupported("console", (*_NETWORK_TYPES, _LOCAL_TYPE))
    value, place = _listed_port(reference)
    return _port(value, place, service.entry, _NETWORK_TYPES.get(service.service_type))


def own_port(device: Entry) -> Port:
    """The console of a device that gives it as its own `port`, with a `host` if it is remote."""
    if device["port"].data is None:
        raise device.error(
            "a serial device needs a `port`, such as /dev/ttyUSB0, or a serial feature"
        )
    protocol: Protocol | None = "auto" if device["host"].data else None
    return _port(device["port"].data, device["port"], device, protocol)


def _listed_port(reference: ServiceReference) -> tuple[Any, Entry]:
    entry = reference.service.entry
    if entry["ports"].data is None:
        only = entry["port"]
        return (reference.port, reference.entry) if only.data is None else (only.data, only)
    ports = _by_name(entry["ports"])
    for name in (reference.port or "", (reference.port or "").lstrip("0")):
        if name in ports:
            return ports[name].data, ports[name]
    if listed := [port for port in ports.values() if str(port.data) == reference.port]:
        return listed[0].data, listed[0]
    raise reference.entry.error(
        f"{reference.service.name} has no port {reference.port}; it has {', '.join(ports)}"
    )


def _by_name(ports: Entry) -> dict[str, Entry]:
    if not isinstance(ports.data, list):
        return ports.mapping()
    named: dict[str, Entry] = {}
    for number, port in enumerate(ports.members(), 1):
        named |= port.mapping() if isinstance(port.data, dict) else {str(number): port}
    return named


def _port(value: Any, place: Entry, owner: Entry, protocol: Protocol | None) -> Port:
    line = owner.parse(_Line)
    if protocol is None:
        if not isinstance(value, str) or "://" in value:
            raise place.error("a local serial port must be a path, such as /dev/ttyUSB0")
        return LocalPort(str(owner.folder / value), line.baud or _USUAL_BAUD)
    if not (str(value).isdecimal() and 0 < int(value) < 65536):
        raise place.error(f"{value!r} is not a TCP port; give a number from 1 to 65535")
    protocol = line.protocol or protocol
    baud = line.baud or (_USUAL_BAUD if protocol == "rfc2217" else None)
    return NetworkPort(owner.parse(Addressed).host, int(value), protocol, baud)


def _keep_alive(connection: socket.socket) -> None:
    """A console may be silent for hours, so only probes tell that its concentrator is gone."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 10), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
