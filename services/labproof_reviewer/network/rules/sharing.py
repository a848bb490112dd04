"""The addresses that several devices hold on purpose."""

from labproof_network.inventory import Inventory, Port
from labproof_network.inventory.schema.addresses import IPAddress


def sharers(inventory: Inventory, ip: IPAddress) -> list[Port]:
    """The ports that declare the address as virtual or anycast."""
    return inventory.derived(_by_address).get(ip, [])


def _by_address(inventory: Inventory) -> dict[IPAddress, list[Port]]:
    found: dict[IPAddress, list[Port]] = {}
    for port in inventory.ports:
        anycast = (address.ip for address in port.interface.addresses if address.is_anycast)
        for ip in (*anycast, *(virtual.ip for virtual in port.interface.virtual_addresses)):
            found.setdefault(ip, []).append(port)
    return found
