"""A stack for each device, VRF and netns, and a NIC for each interface that can have an address."""

from labproof_landscape.twin.blueprint import Listener, Nic, Stack
from labproof_landscape.twin.design.draft import Draft, addresses_of, field_of, ip_settings
from labproof_landscape.twin.design.switching import Switching, parent_of
from labproof_network.inventory import Adapter, Device, Inventory, Node, Port

ETHERNET_MTU = 1500
_IPV6_LEAST_MTU = 1280


def add_stacks(draft: Draft) -> dict[Node, Switching]:
    """Gives the switching of each device, under its adapters too."""
    parts: dict[Node, list[Node]] = {}
    for node in (*draft.inventory.devices, *draft.inventory.adapters):
        parts.setdefault(host_of(node, draft.inventory), []).append(node)
    switching = {}
    for host, nodes in parts.items():
        ports = [port for node in nodes for port in node.ports.values()]
        inside = Switching(host, ports, _taken_out_of_bridges(host, draft.base))
        switching.update(dict.fromkeys(nodes, inside))
        main = stack_of(draft, host)
        labels = host.metadata.labels or {}
        main.role, main.group = _word(labels.get("role")), _word(host.namespace)
        for port in ports:
            if port.index is not None and inside.has_nic(port):
                _add_nic(draft, host, port)
        if isinstance(host, Device):
            main.listeners = [
                Listener(
                    service.protocol,
                    service.port,
                    str(service.address) if service.address else None,
                )
                for service in host.spec.services
            ]
    return switching


def _word(text: str | None) -> str | None:
    return text[:256] if text and text.isprintable() else None


def host_of(node: Node, inventory: Inventory) -> Node:
    """The device that an adapter is plugged into, through any docks."""
    seen = [node]
    while isinstance(node, Adapter) and isinstance(inventory.hosts.get(node), Device | Adapter):
        if (node := inventory.hosts[node]) in seen:
            return seen[0]
        seen.append(node)
    return node


def stack_of(draft: Draft, host: Node, vrf: str | None = None, netns: str | None = None) -> Stack:
    instance = "@".join(filter(None, (netns and f"netns:{netns}", vrf)))
    name = f"{host.name}@{instance}" if instance else host.name
    if name not in draft.blueprint.stacks:
        draft.blueprint.stacks[name] = Stack(name, host.name, instance or None, host.kind)
        if isinstance(host, Device):
            draft.devices[name] = host
        if vrf:
            draft.replaced(host, "spec.vrfs", "each VRF is a network namespace")
    return draft.blueprint.stacks[name]


def stated_mtu(port: Port) -> int | None:
    """Its own, or that of what it is a member of or sits on."""
    related = (port, port.master, parent_of(port) if port.interface.type == "vlan" else None)
    return next((each.interface.mtu for each in related if each and each.interface.mtu), None)


def _add_nic(draft: Draft, host: Node, port: Port) -> None:
    interface = port.interface
    stack = stack_of(draft, host, interface.vrf, interface.netns)
    addresses = addresses_of(port)
    if interface.type == "loopback" and not addresses and port.name == "lo":
        return
    mtu = (interface.ipv4 and interface.ipv4.mtu) or stated_mtu(port) or _default_mtu(draft, port)
    # On Linux's own loopback, the whole subnet of an address would be the device's.
    is_lo = (port.name, interface.type, interface.enabled) == ("lo", "loopback", True)
    is_lo = is_lo and not any(address.network.host_bits for address in addresses)
    name = "lo" if is_lo else draft.name(stack.name, port.name)
    if name != port.name:
        draft.replaced(host, field_of(port, "name"), f"it is called {name}")
    is_unicast = interface.mac and int(interface.mac[:2], 16) % 2 == 0 and interface.mac.strip("0:")
    mac = interface.mac if interface.mac and is_unicast else draft.mac()
    nic = Nic(name, port.name, mac, mtu, list(map(str, addresses)))
    nic.is_loopback = interface.type == "loopback"
    versions = _forwarded_versions(draft, host, port)
    nic.forwards_ipv4 = 4 in versions
    stack.forwards = sorted({*stack.forwards, *versions})
    if interface.ipv6 and interface.ipv6.enabled:
        enable_ipv6(nic, interface.ipv6.mtu)
    stack.nics.append(nic)
    draft.nics[port] = stack, nic
    draft.ports[stack.name].append(port)


def enable_ipv6(nic: Nic, mtu: int | None = None) -> None:
    if nic.mtu >= _IPV6_LEAST_MTU and not nic.ipv6_mtu:
        nic.ipv6_mtu = min(mtu or nic.mtu, nic.mtu)


def _default_mtu(draft: Draft, port: Port) -> int:
    if port.interface.type == "tunnel":
        for tunnel, ends in draft.inventory.tunnel_ends.items():
            if any(end.port is port for end in ends):
                return tunnel.spec.mtu or ETHERNET_MTU - tunnel.spec.encapsulation.overhead
    members = (port.owner.ports[name].interface.mtu for name in port.interface.members or ())
    return min(filter(None, members), default=ETHERNET_MTU)


def _forwarded_versions(draft: Draft, host: Node, port: Port) -> set[int]:
    stated = {ip.VERSION: bool(ip.forwarding) for ip in ip_settings(port)}
    default = host.spec.forwarding if isinstance(host, Device) else None
    if default and default.ipv6 and stated.get(6) is False:
        reason = "Linux forwards IPv6 on all of a device's interfaces or on none"
        draft.left_out(host, field_of(port, "ipv6.forwarding"), reason)
    usual = {4: bool(default and default.ipv4), 6: bool(default and default.ipv6)}
    return {version for version, forwards in (usual | stated).items() if forwards}


def _taken_out_of_bridges(host: Node, base: Inventory | None) -> set[Port]:
    before = base.elements.get(host.name) if base else None
    if not isinstance(before, Device):
        return set()
    return {
        host.ports[member]
        for bridge in before.spec.interfaces
        if bridge.type == "bridge" and bridge.name in host.ports
        for member in bridge.members or ()
        if member in host.ports
    }
