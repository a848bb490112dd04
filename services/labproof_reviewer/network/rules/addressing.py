"""Addresses and subnets."""

from collections.abc import Iterable, Iterator
from itertools import product

from labproof_network.inventory import Address, Inventory, Node, Port, Prefix, VlanSet
from labproof_network.inventory.schema.interfaces import CABLEABLE
from labproof_network.topology import Holding, Subnet, Topology

from ..findings import Problem, rule
from .grouping import MAX_PARTNERS, clashes, grouped, near_pairs
from .problems import by_label, on_link, on_port, owners, port_pairs
from .topology import routable_prefixes
from .wording import listing


def _holdings(inventory: Inventory) -> Iterator[Holding]:
    return ((port, address) for port in inventory.ports for address in port.interface.addresses)


def _vlan_of(port: Port) -> int | None:
    """The VLAN that an address on this port lives in, if its own document says."""
    vlan = port.interface.vlan
    return (vlan.access_vlan or vlan.native_vlan or 1) if vlan else None


def _domain(vlan: int | None) -> str:
    return f"VLAN {vlan}" if vlan else "no VLAN"


def _subnet(vrf: str | None, prefix: Prefix) -> str:
    return f"{prefix} of VRF '{vrf}'" if vrf else str(prefix)


def _stack(port: Port) -> tuple[Node, str] | None:
    """A network namespace is private to its machine. Every initial one faces the network."""
    return (port.owner, port.interface.netns) if port.interface.netns else None


def _same_address(holdings: Iterable[Holding]) -> Iterator[tuple[str, list[Port]]]:
    """The ports that hold one address, in one prefix and VRF, unless all of them mean to."""
    for _, same_ip in clashes(holdings, lambda holding: holding[1].value):
        for (vrf, prefix), same in clashes(same_ip, lambda h: (h[0].interface.vrf, h[1].network)):
            is_shared = all(address.is_anycast for _, address in same)
            if not (ip := same[0][1].ip).is_loopback and not is_shared:
                yield f"{ip} in {_subnet(vrf, prefix)}", by_label(port for port, _ in same)


def _claims(inventory: Inventory) -> Iterator[Holding]:
    """Every address that a port answers for. A virtual one is shared, as an anycast one is."""
    for port in inventory.ports:
        addresses = port.interface.addresses
        if addresses and (entries := port.interface.virtual_addresses):
            virtual = [entry.ip for entry in entries]
            lengths = {ip: a.prefix_length for ip in virtual for a in addresses if ip in a.network}
            shared = (Address.of(ip, length, anycast=True) for ip, length in lengths.items())
            addresses = (*(address for address in addresses if address.ip not in virtual), *shared)
        for address in addresses:
            yield port, address


@rule("E004", "NV-A004", title="duplicate IP address")
def duplicate_address(inventory: Inventory) -> Iterator[Problem]:
    """Two interfaces have the same address in the same prefix, VLAN and VRF.

    Both work some of the time. An address that all its holders declare as virtual or anycast is
    exempt. In netviz's format, which cannot say so, annotate one of them.
    """
    for address, holders in _same_address(_claims(inventory)):
        for _, ports in clashes(holders, lambda port: (_vlan_of(port), _stack(port))):
            message = f"{listing(ports)} share the address {address}; give each its own"
            yield on_port(ports[0], message, detail=address, others=ports)


@rule("E020", "NV-A013", title="gateway is not on-link")
def gateway_off_link(inventory: Inventory) -> Iterator[Problem]:
    """An interface's gateway lies in none of its prefixes.

    The host cannot find it by ARP or neighbour discovery. A link-local gateway is exempt.
    """
    for port in inventory.ports:
        for key, family in (("ipv4", port.interface.ipv4), ("ipv6", port.interface.ipv6)):
            if not (family and (gateway := family.gateway)) or gateway.is_link_local:
                continue
            if not any(gateway in address.network for address in family.addresses):
                own = listing(address.network for address in family.addresses) or "none"
                message = f"the gateway {gateway} of {port} is outside its {key} prefixes ({own})"
                yield on_port(port, message, key, "gateway", detail=key)


@rule("W105", "NV-A008", title="subnet with one member", echo="always")
def lonely_subnet(inventory: Inventory) -> Iterator[Problem]:
    """Only one element has an address in a prefix.

    The prefix length is mistyped, or the neighbours are not in the inventory. Prefixes with room
    for two hosts or fewer are exempt.
    """
    for (vrf, prefix), holdings in Topology.of(inventory).subnets.items():
        port = holdings[0][0]
        neighbours = (
            p for p, _ in holdings if p.owner is not port.owner or _stack(p) != _stack(port)
        )
        if prefix.host_bits > 2 and not any(neighbours):
            port = by_label(holder for holder, _ in holdings)[0]
            message = f"{port} is alone in {_subnet(vrf, prefix)}; check the prefix length"
            yield on_port(port, f"{message}, or add its neighbours", detail=prefix)


@rule("W106", "NV-A009", title="one address in several VLANs")
def address_in_two_vlans(inventory: Inventory) -> Iterator[Problem]:
    """Two elements have the same address in one prefix, in different VLANs.

    They do not collide on the wire, but a route to the address can mean only one of them.
    """
    for where, ports in _same_address(
        h for same in Topology.of(inventory).subnets.values() for h in same
    ):
        collide = any(len(owners(same)) > 1 for _, same in clashes(ports, _vlan_of))
        if len(owners(ports)) > 1 and not collide:
            holders = listing(f"{port} ({_domain(_vlan_of(port))})" for port in ports)
            message = f"{holders} all hold {where}, and routing cannot tell them apart"
            yield on_port(ports[0], message, detail=where, others=ports)


@rule("W110", "NV-A005", title="network or broadcast address")
def reserved_address(inventory: Inventory) -> Iterator[Problem]:
    """An address is the first of its prefix or, in IPv4, the last.

    Those are not for hosts, except in a /31 or /127 and a host route.
    """
    for port, address in _holdings(inventory):
        prefix = address.network
        is_first = address.value == prefix.first
        is_broadcast = prefix.version == 4 and address.value == prefix.last
        if (is_first or is_broadcast) and prefix.host_bits > 1:
            first = "network" if prefix.version == 4 else "subnet-router anycast"
            message = f"{port} has {address}, the {first if is_first else 'broadcast'} address"
            yield on_port(port, f"{message} of {prefix}; pick a host address", detail=address)


def _nested(prefixes: Iterable[Prefix]) -> Iterator[tuple[Prefix, Prefix]]:
    """Every (outer, inner) pair among distinct prefixes."""
    around: list[Prefix] = []
    for prefix in sorted(prefixes):
        while around and not around[-1].overlaps(prefix):
            around.pop()
        yield from ((outer, prefix) for outer in around)
        around.append(prefix)


@rule("W111", "NV-A006", title="overlapping prefixes on one element")
def overlapping_prefixes(inventory: Inventory) -> Iterator[Problem]:
    """Two interfaces of one element are in prefixes that overlap.

    Which one the shared addresses are reached by is left to the operating system. VRFs and
    network namespaces are judged apart.
    """
    for node in inventory.nodes:
        if len(node.ports) > 1:
            own = ((p, a) for p in node.ports.values() for a in p.interface.addresses)
            routable = (holding for holding in own if holding[1].is_routable)
            for _, same in clashes(routable, lambda h: (h[0].interface.vrf, h[0].interface.netns)):
                yield from _overlaps(same)


def _overlaps(holdings: list[Holding]) -> Iterator[Problem]:
    by_prefix = grouped(holdings, lambda holding: holding[1].network)
    ports = {prefix: list(dict.fromkeys(p for p, _ in same)) for prefix, same in by_prefix.items()}
    pairs = [((a, p), (b, p)) for p, same in ports.items() for a, b in near_pairs(same)]
    for outer, inner in _nested(ports):
        pairs += [
            ((a, outer), (b, inner)) for a in ports[outer][:MAX_PARTNERS] for b in ports[inner]
        ]
    for pair in pairs:
        (a, one), (b, other) = sorted(pair, key=lambda side: side[0].index or 0)
        if a is not b:
            message = f"{a} in {one} overlaps {b} in {other}, so the way out is ambiguous"
            subject = " ".join(sorted((f"{a.name} {one}", f"{b.name} {other}")))
            yield on_port(a, message)._replace(subject=subject)


@rule("W112", "NV-A007", title="loopback with a subnet's prefix")
def wide_loopback(inventory: Inventory) -> Iterator[Problem]:
    """A routed loopback's address is not a /32 or /128.

    Advertising it draws in traffic for a subnet that is on no wire. 127.0.0.0/8 is exempt.
    """
    for port in inventory.ports:
        for address in port.interface.addresses if port.interface.type == "loopback" else ():
            if address.network.host_bits and not address.ip.is_loopback:
                host_route = f"{address.ip}/{address.ip.max_prefixlen}"
                message = f"the loopback {port} has {address}; write {host_route}"
                yield on_port(port, message, detail=address)


def _by_vlan(holdings: list[Holding]) -> dict[int | None, list[Holding]]:
    tagged = (holding for holding in holdings if holding[0].interface.vlan)
    return grouped(tagged, lambda holding: _vlan_of(holding[0]))


@rule("W130", "NV-A010", title="one prefix in several VLANs")
def prefix_in_two_vlans(inventory: Inventory) -> Iterator[Problem]:
    """Elements in different VLANs have addresses in the same prefix.

    Each half takes the other to be on-link, so neither ARP nor a router joins them. Only
    interfaces with a `vlan` block count.
    """
    for (vrf, prefix), holdings in Topology.of(inventory).subnets.items():
        vlans = sorted(_by_vlan(holdings).items(), key=lambda item: item[0] or 0)
        ports = by_label(port for _, same in vlans for port, _ in same)
        plans = {frozenset(address.value for _, address in same) for _, same in vlans}
        if len(plans) > 1 and len(owners(ports)) > 1:
            halves = listing(f"{_domain(vlan)} ({same[0][0]})" for vlan, same in vlans)
            message = f"{_subnet(vrf, prefix)} is split over {halves}, which cannot talk"
            yield on_port(ports[0], message, detail=prefix, others=ports)


@rule("W131", "NV-A011", title="nested prefix in another VLAN")
def nested_prefix(inventory: Inventory) -> Iterator[Problem]:
    """One prefix lies inside another, and the two share no VLAN.

    Hosts in the wider one look for the narrower one on their own link, and find nothing. Each
    VRF is judged with the global table around it. Only interfaces with a `vlan` block count.
    """
    tagged = {
        subnet: _by_vlan(holdings) for subnet, holdings in Topology.of(inventory).subnets.items()
    }
    vlans = {subnet: VlanSet.of(*found) for subnet, found in tagged.items() if found}
    vrfs_of = grouped(vlans, lambda subnet: subnet[1])
    for outer, inner in [*_nested(vrfs_of), *((prefix, prefix) for prefix in vrfs_of)]:
        for narrow in vrfs_of[inner]:
            for wide in sorted({("", outer), (narrow[0], outer)} - {narrow}):
                if wide in vlans and not vlans[wide] & vlans[narrow]:
                    yield _nesting(inventory, narrow, wide, vlans)


def _nesting(
    inventory: Inventory, narrow: Subnet, wide: Subnet, vlans: dict[Subnet, VlanSet]
) -> Problem:
    inner, outer = (f"{_subnet(*subnet)} (VLAN {vlans[subnet]})" for subnet in (narrow, wide))
    ports = by_label(port for port, _ in Topology.of(inventory).subnets[narrow])
    ports += (port for port, _ in Topology.of(inventory).subnets[wide][:MAX_PARTNERS])
    message = f"{ports[0]} is in {inner}, inside {outer}, whose hosts will not route to it"
    return on_port(ports[0], message, detail=f"{_subnet(*narrow)} {_subnet(*wide)}", others=ports)


@rule("W132", "NV-A012", title="ends of a cable in different subnets")
def link_without_common_prefix(inventory: Inventory) -> Iterator[Problem]:
    """Both ends of a cable have addresses, in prefixes that do not overlap.

    They cannot exchange a packet. IPv4 and IPv6 are judged apart.
    """
    for link, a, b in port_pairs(inventory):
        if not (a.effective.interface.addresses and b.effective.interface.addresses):
            continue
        if a.interface.type not in CABLEABLE or b.interface.type not in CABLEABLE:
            continue
        for version in (4, 6):
            near, far = routable_prefixes(a, version), routable_prefixes(b, version)
            if near and far and not any(x.overlaps(y) for x, y in product(near, far)):
                message = f"{link.cable} joins {a} in {listing(near)} to {b} in {listing(far)}"
                yield on_link(link, f"{message}, which cannot talk", subject=f"IPv{version}")
