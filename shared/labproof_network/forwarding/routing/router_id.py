"""The number by which OSPF and BGP know a router."""

from zlib import crc32

from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress


def router_id(device: Node, declared: IPAddress | None) -> int:
    """Unless it is declared: the highest loopback address, else the highest IPv4 address."""
    if declared:
        return int(declared)
    own = (
        (port.interface.type == "loopback", address.value)
        for port in device.ports.values()
        for address in port.interface.addresses
        if address.is_routable and address.ip.version == 4 and not address.is_anycast
    )
    return max(own, default=(False, crc32(device.name.encode())))[1]
