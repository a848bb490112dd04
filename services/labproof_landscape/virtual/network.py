"""A virtual device's interfaces and routes."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_interface

Address = IPv4Address | IPv6Address


@dataclass
class Interface:
    name: str
    addresses: list[str] = field(default_factory=list)
    mtu: int = 1500
    mac: str | None = None
    up: bool = True
    vlan: int | None = None
    parent: str | None = None

    @property
    def parsed(self) -> list[IPv4Interface | IPv6Interface]:
        return [ip_interface(address) for address in self.addresses]


@dataclass
class Network:
    interfaces: dict[str, Interface]
    gateway: str | None

    def is_running(self, interface: Interface) -> bool:
        parent = self.interfaces.get(interface.parent or "")
        return interface.up and (parent is None or parent.up)

    def link_to(self, address: Address) -> Interface | None:
        """The running interface whose subnet has the address."""
        running = filter(self.is_running, self.interfaces.values())
        return next((i for i in running if any(address in a.network for a in i.parsed)), None)

    def owner_of(self, address: Address) -> Interface | None:
        running = filter(self.is_running, self.interfaces.values())
        return next((i for i in running if any(address == a.ip for a in i.parsed)), None)
