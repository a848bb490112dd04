"""`ping` among the virtual devices. No packet leaves the simulation."""

import getopt
from ipaddress import ip_address

from labproof_landscape.virtual.machine import Machine
from labproof_landscape.virtual.network import Address, Interface
from labproof_landscape.virtual.process import Failure, Process

_HEADER_BYTES = 28


async def ping(process: Process, arguments: list[str]) -> int:
    try:
        pairs, (name,) = getopt.gnu_getopt(arguments, "46nqc:i:I:M:s:w:W:")
        target = ip_address(name)
    except (getopt.GetoptError, ValueError):
        raise Failure("on a virtual device, give [-c COUNT] [-s SIZE] [-M do] ADDRESS", 2) from None
    options = dict(pairs)
    count, size = max(1, min(int(options.get("-c", 3)), 1000)), int(options.get("-s", 56))
    path = _path(process.machine, target)
    fits = options.get("-M") != "do" or all(size + _HEADER_BYTES <= hop.mtu for hop in path)
    received = count if path and fits else 0
    process.print(
        f"PING {target} ({target}) {size}({size + _HEADER_BYTES}) bytes of data.",
        *(f"{size + 8} bytes from {target}: icmp_seq={n + 1} ttl=64" for n in range(received)),
        f"\n--- {target} ping statistics ---",
        f"{count} packets transmitted, {received} received, {0 if received else 100}% packet loss",
    )
    return 0 if received else 1


def _path(machine: Machine, target: Address) -> list[Interface]:
    """The interfaces on the way, through one gateway at most; none if nothing answers."""
    network = machine.network
    if network.link_to(target):
        return _hop(machine, target)[1]
    if not (network.gateway and network.link_to(gateway := ip_address(network.gateway))):
        raise Failure("connect: Network is unreachable", 2)
    router, first = _hop(machine, gateway)
    second = _hop(router, target)[1] if router else []
    return second and first + second


def _hop(machine: Machine, target: Address) -> tuple[Machine | None, list[Interface]]:
    near = machine.network.link_to(target)
    for other in (machine, *machine.neighbours):
        if near and other.running and (far := other.network.owner_of(target)):
            return other, [near, far]
    return None, []
