"""Which daemons each stack runs, and their configuration."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address

from labproof_landscape.twin.blueprint import Node, Stack
from labproof_landscape.twin.design import bgp, ospf
from labproof_landscape.twin.design.draft import Draft, addresses_of
from labproof_landscape.twin.design.own_config import UnfitError, checked_lines
from labproof_landscape.twin.design.route_maps import Policies
from labproof_landscape.twin.design.static_routes import add_static_routes
from labproof_network.inventory import Device
from labproof_network.inventory.schema.addresses import IPAddress

_OWN_CONFIG = "spec.configuration.frr_conf"
_MIRRORED = ("routing", "routes", "route_maps", "prefix_lists", "community_lists", "as_path_lists")
_NEXT_HOPS_VIA_DEFAULT = ["ip nht resolve-via-default", "ipv6 nht resolve-via-default"]
_HIGHEST_ROUTER_ID = IPv4Address("223.255.255.254")
_OUTSIDE_ASN = 64496  # Reserved for documentation.


def add_routing(draft: Draft, outside: Mapping[IPAddress, Stack]) -> None:
    stacks = list(draft.blueprint.stacks.values())
    routers = [stack for stack in stacks if stack.name in draft.devices]
    own = {stack.name: lines for stack in routers if (lines := _own_config(draft, stack))}
    processes = {stack.name: list(ospf.processes_of(draft, stack)) for stack in routers}
    stated: dict[int, dict[Node, str | None]] = defaultdict(dict)
    for name, each in processes.items():
        for process in each:
            for port, entry in process.interfaces.items():
                if not entry.passive:
                    default = "broadcast" if name in own else None
                    stated[process.version][draft.node(port)] = entry.network_type or default
    for number, stack in enumerate(stacks):
        if stack.name in own:
            _run_own_config(draft, stack, own[stack.name], processes[stack.name])
            continue
        speaker, running = bgp.bgp_of(draft, stack), processes.get(stack.name, [])
        lines = add_static_routes(draft, stack, has_frr=bool(speaker or running))
        stack.daemons = ["staticd"] * bool(lines) + [ospf.DAEMONS[p.version] for p in running]
        stack.daemons += ["bgpd"] * bool(speaker)
        if not stack.daemons:
            continue
        policies, router_id = Policies(draft, stack), _router_id(draft, stack, number)
        for process in running:
            types = {
                port: ospf.network_type(draft.node(port), draft.wired, stated[process.version])
                for port in process.interfaces
            }
            lines += ospf.ospf_lines(draft, process, router_id, types, policies)
        if speaker:
            lines += bgp.bgp_lines(draft, stack, speaker, router_id, policies)
        head = _NEXT_HOPS_VIA_DEFAULT * bool(speaker) + [bgp.ROUTE_MAP_TIMER] * bool(speaker)
        stack.frr_conf = "\n".join([*head, *policies.lines, *lines, ""])
    _answer_undeclared_neighbours(draft, routers, outside)


def _router_id(draft: Draft, stack: Stack, number: int) -> str:
    """As FRR chooses: the highest address, of a loopback if there is one."""
    candidates = [
        (port.interface.type == "loopback", address.value)
        for port in draft.ports[stack.name]
        for address in addresses_of(port)
        if address.ip.version == 4 and len(draft.holders[address.ip]) == 1
    ]
    return str(IPv4Address(max(candidates)[1] if candidates else number))


def _own_config(draft: Draft, stack: Stack) -> list[str]:
    device = draft.devices[stack.name]
    configuration = device.spec.configuration
    if not (configuration and configuration.frr_conf) or stack.instance:
        return []
    try:
        if _is_stale(draft, device):
            raise UnfitError("the change edits the device's routing and not this file")
        return checked_lines(configuration.frr_conf, {nic.port: nic.name for nic in stack.nics})
    except UnfitError as reason:
        draft.left_out(device, _OWN_CONFIG, f"{reason}; the device runs what its other fields say")
        return []


def _is_stale(draft: Draft, device: Device) -> bool:
    before = draft.base.elements.get(device.name) if draft.base else None
    return (
        isinstance(before, Device)
        and before.spec.configuration == device.spec.configuration
        and any(getattr(before.spec, key) != getattr(device.spec, key) for key in _MIRRORED)
    )


def _run_own_config(
    draft: Draft, stack: Stack, lines: list[str], processes: list[ospf.Process]
) -> None:
    sections = {" ".join(line.split()[:2]) for line in lines}
    daemons = {"router bgp": "bgpd", "router ospf": "ospfd", "router ospf6": "ospf6d"}
    stack.daemons = ["staticd", *(name for key, name in daemons.items() if key in sections)]
    stack.has_static_default = any(" route 0.0.0.0/0 " in line for line in lines)
    gateways = add_static_routes(draft, stack, has_frr=True, only_gateways=True)
    defaults = [line for line in lines if line.startswith("frr defaults")]
    timer = [bgp.ROUTE_MAP_TIMER] * ("bgpd" in stack.daemons)
    body = [line for line in lines if line not in defaults]
    timers = _timers(draft, stack, processes)
    # An interface that enters OSPF with the usual timers waits 40 s to elect, whatever follows.
    early = _interface_timers(draft, processes)
    stack.frr_conf = "\n".join([*defaults, *timer, *gateways, *early, *body, *timers, ""])
    draft.replaced(stack.device, "spec.routing", "its own frr.conf runs, with the twin's timers")


def _interface_timers(draft: Draft, processes: list[ospf.Process]) -> Iterator[str]:
    for process in processes:
        for port in process.interfaces:
            yield f"interface {draft.nics[port][1].name}"
            yield from (*ospf.interface_timers(process.version), "exit")


def _timers(draft: Draft, stack: Stack, processes: list[ospf.Process]) -> Iterator[str]:
    yield from _interface_timers(draft, processes)
    for process in processes:
        yield from ospf.router_timers(process.version)
    if speaker := bgp.bgp_of(draft, stack):
        yield f"router bgp {speaker.asn}"
        for peer in speaker.neighbors:
            bgp.prepare_link(stack, peer)
            if word := bgp.peer_word(draft, stack, peer):
                yield from bgp.watched_session(draft, stack, speaker, peer, word)


def _answer_undeclared_neighbours(
    draft: Draft, routers: list[Stack], outside: Mapping[IPAddress, Stack]
) -> None:
    peers: dict[IPAddress, list[tuple[IPAddress, int]]] = defaultdict(list)
    asns: dict[IPAddress, int] = {}
    for stack in routers:
        speaker = bgp.bgp_of(draft, stack)
        for peer in speaker.neighbors if speaker else ():
            if not speaker or not peer.address or peer.address in draft.holders:
                continue
            if not (link := draft.link_to(stack, peer.address)):
                reason = "an undeclared neighbour that is not on a link of the device never answers"
                draft.left_out(stack.device, "spec.routing.bgp.neighbors", reason)
            elif peer.address in outside:
                own = next(a.ip for a in addresses_of(link) if peer.address in a.network)
                presented = peer.local_as.asn if peer.local_as else speaker.asn
                peers[peer.address].append((peer.source_address or own, presented))
                named = {"internal": speaker.asn, "external": _OUTSIDE_ASN}
                asn = peer.remote_asn
                asns[peer.address] = asn if isinstance(asn, int) else named[asn]
    for number, (address, speakers) in enumerate(peers.items()):
        router_id = str(_HIGHEST_ROUTER_ID - number)
        outside[address].daemons = ["bgpd"]
        lines = bgp.outside_lines(speakers, asns[address], router_id)
        outside[address].frr_conf = "\n".join([bgp.ROUTE_MAP_TIMER, *lines, ""])
