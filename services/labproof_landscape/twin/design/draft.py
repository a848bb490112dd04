"""A blueprint in the making, and what the steps that make it share."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Literal

from labproof.twins import Note
from labproof_landscape.twin.blueprint import OFFSTAGE, Blueprint, Nic, Node, Stack
from labproof_landscape.twin.segments import Segments
from labproof_network.inventory import Address, Device, Element, Inventory, Port
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.interfaces import IPv4

_LONGEST_NAME = 15
# Linux, or FRR where a static route names its interface, takes these for something else.
_RESERVED_NAMES = ("lo", "all", "default", "blackhole", "reject", "Null0", "null0", "tag", "vrf")


class Draft:
    def __init__(self, inventory: Inventory, base: Inventory | None) -> None:
        self.inventory, self.base = inventory, base
        self.blueprint = Blueprint({OFFSTAGE: Stack(OFFSTAGE, OFFSTAGE)}, [])
        self.nics: dict[Port, tuple[Stack, Nic]] = {}
        self.ports: dict[str, list[Port]] = defaultdict(list)
        """Those that have a NIC, by stack."""
        self.devices: dict[str, Device] = {}
        """By stack."""
        self._names: dict[str, set[str]] = defaultdict(lambda: set(_RESERVED_NAMES))
        self._notes: dict[tuple[Literal["replaced", "left-out"], str, str], dict[str, None]] = {}
        self._macs = count(1)

    def name(self, stack: str, wanted: str) -> str:
        """A name for an interface that Linux, FRR and nftables all take, and that is free."""
        plain = re.sub(r"[^A-Za-z0-9._-]", "-", wanted)
        plain = plain if plain[0].isalpha() else f"p{plain}"
        # The numbers at its end tell a long name from its neighbours.
        stem = plain.rstrip("0123456789.-")
        numbers = plain.removeprefix(stem)[-_LONGEST_NAME + 2 :]
        name = plain = stem[: _LONGEST_NAME - len(numbers)] + numbers
        taken = self._names[stack]
        suffixes = (f"_{number}" for number in count(len(taken) - len(_RESERVED_NAMES)))
        while name in taken:
            suffix = next(suffixes)
            name = plain[: _LONGEST_NAME - len(suffix)] + suffix
        taken.add(name)
        return name

    def mac(self) -> str:
        return (b"\x02\x7e" + next(self._macs).to_bytes(4)).hex(":")

    def node(self, port: Port) -> Node:
        stack, nic = self.nics[port]
        return stack.name, nic.name

    def nic_name(self, stack: Stack, port_name: str | None) -> str | None:
        """None unless the device has such an interface, in this stack."""
        return next((nic.name for nic in stack.nics if nic.port == port_name), None)

    def link_to(self, stack: Stack, ip: IPAddress) -> Port | None:
        """The stack's port whose subnet has the address."""
        matches = [
            (address.prefix_length, port.interface.enabled, -index, port)
            for index, port in enumerate(self.ports[stack.name])
            for address in addresses_of(port)
            if ip in address.network
        ]
        return max(matches, key=lambda m: (m[1], m[0], m[2]))[3] if matches else None

    @cached_property
    def holders(self) -> dict[IPAddress, list[Port]]:
        holders = defaultdict(list)
        for port in self.nics:
            for address in addresses_of(port):
                holders[address.ip].append(port)
        return dict(holders)

    def segments(self) -> Segments:
        """As they are with every cable and tunnel up, and every port as it is declared."""
        wires = self.blueprint.wires
        return Segments(self.blueprint, (n for n, wire in enumerate(wires) if wire.enabled))

    @cached_property
    def wired(self) -> Segments:
        """The segments once every wire is laid."""
        return self.segments()

    def replaced(self, element: Element | str, field: str, reason: str) -> None:
        self._note("replaced", element, field, reason)

    def left_out(self, element: Element | str, field: str, reason: str) -> None:
        self._note("left-out", element, field, reason)

    @property
    def notes(self) -> list[Note]:
        return [
            Note(kind=kind, field=field, reason=reason, elements=list(elements))
            for (kind, field, reason), elements in self._notes.items()
        ]

    def _note(
        self, kind: Literal["replaced", "left-out"], element: Element | str, field: str, reason: str
    ) -> None:
        name = element if isinstance(element, str) else element.name
        self._notes.setdefault((kind, field, reason), {})[name] = None


def ip_settings(port: Port) -> Iterator[IPv4]:
    return (ip for ip in (port.interface.ipv4, port.interface.ipv6) if ip and ip.enabled)


def addresses_of(port: Port) -> list[Address]:
    return [a for ip in ip_settings(port) for a in ip.addresses if not a.ip.is_loopback]


def field_of(port: Port, key: str = "") -> str:
    return f"spec.interfaces[name={port.name}]{key and '.'}{key}"
