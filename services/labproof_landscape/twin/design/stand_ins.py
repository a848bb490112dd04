"""What answers for the addresses that no interface holds: routers, or a stack of their own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address

from labproof_landscape.twin.blueprint import (
    OFFSTAGE,
    OUTSIDE,
    UNLISTED,
    End,
    NextHop,
    Nic,
    Route,
    SharedAddress,
    Stack,
    Wire,
)
from labproof_landscape.twin.design.draft import Draft, addresses_of, field_of, ip_settings
from labproof_landscape.twin.design.filters import no_replies_to
from labproof_landscape.twin.design.stacks import enable_ipv6
from labproof_landscape.twin.design.wiring import UNLIMITED_MTU
from labproof_network.inventory import Address, Device, Inventory, Port, Prefix
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.devices import HOST_KINDS

_NIC, _MTU = "eth0", 1500
DEFAULT = {4: "0.0.0.0/0", 6: "::/0"}
_NOBODYS: dict[int, IPAddress] = {4: IPv4Address("192.0.0.8"), 6: IPv6Address("100::8")}
"""IPv4's dummy address, and one of IPv6's discard prefix."""
_PRIVATE = {
    4: list(map(Prefix.read, ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"))),
    6: [Prefix.read("fc00::/7")],
}


class StandIns:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._segments = draft, draft.segments()
        self._subnets: dict[Prefix, list[Port]] = defaultdict(list)
        for port in draft.nics:
            for network in {a.network for a in addresses_of(port) if a.is_routable}:
                self._subnets[network].append(port)
        self._taken = set(draft.holders)
        self._leading_outside: set[Prefix] = set()
        self._wires = {end.node: wire for wire in draft.blueprint.wires for end in (wire.a, wire.b)}
        self.outside: dict[IPAddress, Stack] = {}

    def add(self, unlisted: Sequence[IPAddress]) -> None:
        self._share_declared()
        self._answer_next_hops()
        self._answer_open_links()
        self._keep_outside()
        for subnet, ports in self._subnets.items():
            routers = [port for port in ports if _routes(port, subnet.version)]
            is_wanted = any(ip in subnet and ip not in self._taken for ip in unlisted)
            if routers and is_wanted:
                self._add_unlisted(subnet, routers[0])
            elif ports == routers and subnet not in self._leading_outside:
                # A router with the very same address serves a copy of the subnet elsewhere.
                is_alone = len({_address_in(port, subnet) for port in ports}) == 1
                if is_alone and ports[0].interface.type not in ("loopback", "tunnel"):
                    self._add_unlisted(subnet, ports[0])

    def _share_declared(self) -> None:
        draft = self._draft
        groups: dict[IPAddress, list[tuple[int, int, Port]]] = defaultdict(list)
        for port in draft.nics:
            for ip in ip_settings(port):
                for virtual in ip.virtual_addresses:
                    own = max((address.value for address in ip.addresses), default=0)
                    groups[virtual.ip].append((virtual.priority, own, port))
                    field = field_of(port, f"ipv{ip.VERSION}.virtual_addresses")
                    draft.replaced(
                        port.owner, field, "the twin elects the master, with no VRRP or HSRP"
                    )
        for address, members in groups.items():
            ports = [port for *_, port in sorted(members, key=lambda m: m[:2], reverse=True)]
            if address not in draft.holders:
                self._share(address, ports, elected=True)
        for address, ports in draft.holders.items():
            if len(ports) > 1 and any(
                a.is_anycast for a in addresses_of(ports[0]) if a.ip == address
            ):
                nodes = [draft.node(port) for port in ports if port.interface.type != "loopback"]
                draft.blueprint.shared_addresses.append(
                    SharedAddress(str(address), nodes, is_declared=True)
                )

    def _share(self, ip: IPAddress, ports: list[Port], *, elected: bool) -> None:
        subnets = (a.network for port in ports for a in addresses_of(port) if ip in a.network)
        alone = 64 if ip.version == 6 and ip.is_link_local else ip.max_prefixlen
        length = next((subnet.length for subnet in subnets), alone)
        holders = [self._draft.node(port) for port in ports]
        self._draft.blueprint.shared_addresses.append(
            SharedAddress(f"{ip}/{length}", holders, elected)
        )
        self._taken.add(ip)

    def _answer_next_hops(self) -> None:
        draft = self._draft
        users: dict[tuple[IPAddress, Prefix], list[Port]] = defaultdict(list)
        for port in draft.nics:
            for ip in _next_hops(port):
                if subnet := self._subnet_if_unheld(ip, port):
                    users[ip, subnet].append(port)
        mistakes = _Mistakes(draft.base)
        for (ip, subnet), ports in users.items():
            if mistakes.include(ip, subnet):
                continue
            senders = {port.owner for port in ports}
            routers = [
                port
                for port in self._subnets[subnet]
                if _routes(port, ip.version) and port.owner not in senders
            ]
            if routers:
                self._share(ip, routers, elected=False)
            elif ip in subnet:
                port = max(ports, key=lambda p: (p.interface.enabled, _routes(p, ip.version)))
                self.outside[ip] = self._attach(OUTSIDE, ip, subnet, port)
                self._leading_outside.add(subnet)
                if self._expects_translation(ip, port):
                    self.outside[ip].nftables = no_replies_to(_PRIVATE[ip.version], subnet)

    def _answer_open_links(self) -> None:
        """A route with no next hop leads outside if nothing is on its link, as with PPPoE."""
        draft = self._draft
        open_links: list[tuple[Port, Address]] = []
        for port in draft.nics:
            for version in _routed_with_no_next_hop(port):
                wire = self._wires.get(draft.node(port))
                if not wire or wire.b.stack != OFFSTAGE or wire.b.master:
                    continue
                if not (own := [a for a in addresses_of(port) if a.ip.version == version]):
                    reason = "nothing answers a route with no next hop on a link with no address"
                    draft.left_out(port.owner, "spec.routes", reason)
                    continue
                open_links.append((port, own[0]))
        for port, address in open_links:
            ip, near = _NOBODYS[address.ip.version], draft.nics[port][1]
            while ip in self._taken:
                ip += 1
            alone = Prefix.read(f"{ip}/{ip.max_prefixlen}")
            stack = self.outside[ip] = self._add_stack(OUTSIDE, ip, alone, near.mtu, near.ipv6_mtu)
            stack.routes.append(Route(str(address.network), [NextHop(_NIC)]))
            stack.routes.append(Route(DEFAULT[ip.version], [NextHop(_NIC, str(address.ip))]))
            self._plug(End(stack.name, _NIC, near.mtu), port)
            if self._expects_translation(ip, port):
                stack.nftables = no_replies_to(_PRIVATE[ip.version], address.network)

    def _keep_outside(self) -> None:
        """If the change removes the last way there, flows to the outside are lost, not unprobed."""
        draft, versions = self._draft, {ip.version for ip in self.outside}
        for ip, subnet in _ways_out(draft.base) if draft.base else ():
            if ip.version not in versions and ip not in self._taken:
                versions.add(ip.version)
                end = End(self._add_stack(OUTSIDE, ip, subnet, _MTU).name, _NIC, _MTU)
                loose = End(OFFSTAGE, draft.name(OFFSTAGE, "wire"), _MTU)
                draft.blueprint.wires.append(Wire(end, loose, enabled=False))

    def _expects_translation(self, next_hop: IPAddress, way_out: Port) -> bool:
        """If nothing translates, before or after the change, NAT is taken to be left unsaid."""
        sides = filter(None, (self._draft.inventory, self._draft.base))
        hiding = {
            device.name
            for side in sides
            for device in side.devices
            if (firewall := device.spec.firewall)
            and any(rule.type in ("snat", "masquerade") for rule in firewall.nat)
        }
        is_public = not any(next_hop in prefix for prefix in _PRIVATE[next_hop.version])
        return way_out.owner.name in hiding or (bool(hiding) and is_public)

    def _subnet_if_unheld(self, ip: IPAddress, port: Port) -> Prefix | None:
        """A link-local gateway goes with the port's first subnet, whose routers answer for it."""
        subnets = [a.network for a in addresses_of(port) if a.ip.version == ip.version]
        if not ip.is_link_local:
            return next((s for s in subnets if ip in s and ip not in self._taken), None)
        subnet = next((each for each in subnets if each in self._subnets), None)
        if not subnet or all(ip != each.gateway for each in ip_settings(port)):
            return None
        interfaces = [each.interface for each in self._subnets[subnet]]
        held = {address.ip for each in interfaces for address in each.addresses}
        held.update(virtual.ip for each in interfaces for virtual in each.virtual_addresses)
        return None if ip in held else subnet

    def _add_unlisted(self, subnet: Prefix, router: Port) -> None:
        kind = IPv4Address if subnet.version == 4 else IPv6Address
        free = (kind(n) for n in range(subnet.last - 1, subnet.first, -1))
        if ip := next((ip for ip in free if ip not in self._taken), None):
            self._attach(UNLISTED, ip, subnet, router)

    def _attach(self, device: str, ip: IPAddress, subnet: Prefix, port: Port) -> Stack:
        """A stack with this address beside the port, which is its gateway."""
        near = self._draft.nics[port][1]
        stack = self._add_stack(device, ip, subnet, near.mtu, near.ipv6_mtu)
        gateway = NextHop(_NIC, str(_address_in(port, subnet)))
        stack.routes.append(Route(DEFAULT[ip.version], [gateway]))
        self._plug(End(stack.name, _NIC, near.mtu), port)
        return stack

    def _add_stack(
        self, device: str, ip: IPAddress, subnet: Prefix, mtu: int, ipv6_mtu: int | None = None
    ) -> Stack:
        nic = Nic(_NIC, _NIC, self._draft.mac(), mtu, [f"{ip}/{subnet.length}"])
        if ip.version == 6:
            enable_ipv6(nic, ipv6_mtu)
        stack = Stack(f"{device}@{ip}", device, str(ip), nics=[nic])
        self._draft.blueprint.stacks[stack.name] = stack
        self._taken.add(ip)
        return stack

    def _plug(self, end: End, port: Port) -> None:
        draft, node = self._draft, self._draft.node(port)
        wire, nic = self._wires[node], draft.nics[port][1]
        near, far = (wire.a, wire.b) if wire.a.node == node else (wire.b, wire.a)
        if not far.master and far.stack == OFFSTAGE:
            wire.a, wire.b = near, end
        elif far.node in self._segments.bridges:
            tap = End(far.stack, draft.name(far.stack, "wire"), UNLIMITED_MTU, far.master)
            draft.blueprint.wires.append(Wire(tap, end))
        else:
            if not nic.is_bond:
                nic.is_bond, near.master, near.name = True, nic.name, draft.name(near.stack, "wire")
            tap = End(near.stack, draft.name(near.stack, "wire"), nic.mtu, nic.name)
            draft.blueprint.wires.append(Wire(tap, end, wire.needs, wire.enabled))


class _Mistakes:
    """On a subnet that the base had, a next hop that the base did not leave unheld is one."""

    def __init__(self, base: Inventory | None) -> None:
        ports = base.ports if base else []
        self._subnets = {address.network for port in ports for address in addresses_of(port)}
        held = {address.ip for port in ports for address in addresses_of(port)}
        held.update(virtual.ip for port in ports for virtual in port.interface.virtual_addresses)
        self._unheld = {ip for port in ports for ip in _next_hops(port)} - held

    def include(self, ip: IPAddress, subnet: Prefix) -> bool:
        return subnet in self._subnets and ip not in self._unheld


def _ways_out(inventory: Inventory) -> Iterator[tuple[IPAddress, Prefix]]:
    """The next hops that no interface holds and no other router may answer for."""
    ports: dict[Prefix, list[Port]] = defaultdict(list)
    for port in inventory.ports:
        for address in addresses_of(port):
            ports[address.network].append(port)
    for subnet, members in ports.items():
        interfaces = [port.interface for port in members]
        held = {address.ip for each in interfaces for address in each.addresses}
        held.update(virtual.ip for each in interfaces for virtual in each.virtual_addresses)
        routers = {port.owner for port in members if _routes(port, subnet.version)}
        senders: dict[IPAddress, set[object]] = defaultdict(set)
        for port in members:
            for ip in _next_hops(port):
                if ip in subnet and ip not in held:
                    senders[ip].add(port.owner)
        yield from ((ip, subnet) for ip, each in senders.items() if routers <= each)


def _next_hops(port: Port) -> Iterator[IPAddress]:
    """Its gateways, and its device's next hops and BGP neighbours."""
    yield from (ip.gateway for ip in ip_settings(port) if ip.gateway)
    if isinstance(port.owner, Device) and port.interface.type != "loopback":
        spec, vrf = port.owner.spec, port.interface.vrf
        yield from (route.via for route in spec.routes if route.via and route.vrf == vrf)
        for instance in spec.routing_instances:
            if instance.vrf == vrf and (bgp := instance.routing.bgp):
                yield from (peer.address for peer in bgp.neighbors if peer.address)


def _routed_with_no_next_hop(port: Port) -> list[int]:
    """The IP versions."""
    is_link = port.interface.type != "loopback"
    routes = port.owner.spec.routes if is_link and isinstance(port.owner, Device) else ()
    return sorted({r.prefix.version for r in routes if r.dev == port.name and not r.via})


def _routes(port: Port, version: int) -> bool:
    forwards = any(ip.forwarding for ip in ip_settings(port) if version == ip.VERSION)
    return forwards and port.owner.kind not in HOST_KINDS


def _address_in(port: Port, subnet: Prefix) -> IPAddress:
    return next(address.ip for address in addresses_of(port) if address.network == subnet)
