"""BGP, as FRR's configuration."""

from collections.abc import Iterator

from labproof_landscape.twin.blueprint import HELLO_SECONDS, Session, Stack
from labproof_landscape.twin.design.draft import Draft, addresses_of
from labproof_landscape.twin.design.ospf import redistribution
from labproof_landscape.twin.design.route_maps import Policies
from labproof_landscape.twin.design.stacks import enable_ipv6
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.protocols import Bgp, Neighbor, NeighborFamily

ROUTE_MAP_TIMER = "bgp route-map delay-timer 1"
_ONLY_DEFAULT = [
    "ip prefix-list default seq 1 permit 0.0.0.0/0",
    "ipv6 prefix-list default seq 1 permit ::/0",
    *("route-map default4 permit 1", " match ip address prefix-list default", "exit"),
    *("route-map default6 permit 1", " match ipv6 address prefix-list default", "exit"),
]
_LAST_RESORT_PREPENDS = 32
_HOLD_SECONDS = 9
_HOLD_SECONDS_ON_A_WIRE = 45
"""There the carrier tells of a failure, and a short hold time would only trip on a busy machine."""


def bgp_of(draft: Draft, stack: Stack) -> Bgp | None:
    device = draft.devices.get(stack.name)
    instances = device.spec.routing_instances if device else ()
    return next((each.routing.bgp for each in instances if each.vrf == stack.instance), None)


def peer_word(draft: Draft, stack: Stack, peer: Neighbor) -> str | None:
    """What FRR calls the neighbour. None if its interface is not in this stack."""
    nic = draft.nic_name(stack, peer.interface)
    return None if peer.interface and not nic else str(peer.address or nic)


def prepare_link(stack: Stack, peer: Neighbor) -> None:
    """An unnumbered session runs between link-local IPv6 addresses."""
    for nic in stack.nics:
        if nic.port == peer.interface:
            enable_ipv6(nic)


def peer_timers(peer: str, hold: int = _HOLD_SECONDS) -> list[str]:
    return [
        f" neighbor {peer} timers {HELLO_SECONDS} {hold}",
        f" neighbor {peer} timers connect 1",
        f" neighbor {peer} advertisement-interval 0",
    ]


def watched_session(draft: Draft, stack: Stack, bgp: Bgp, peer: Neighbor, word: str) -> list[str]:
    """Gives its timers. If it ought to come up, the supervisor waits for it."""
    port = draft.link_to(stack, peer.address) if peer.address and not peer.interface else None
    nic = draft.nics[port][1].name if port else draft.nic_name(stack, peer.interface)
    beside = [n for n in draft.wired.neighbours((stack.name, nic or "")) if n[0] != stack.name]
    if peer.interface or not peer.address:
        source, theirs = None, [name for name, _ in beside]
    else:
        source = _source(draft, stack, bgp, peer, peer.address)
        theirs = [draft.nics[port][0].name for port in draft.holders.get(peer.address, ())]
    if any(_is_mutual(draft, stack, bgp, peer, draft.blueprint.stacks[name]) for name in theirs):
        address = None if isinstance(source, str | None) else str(source)
        stack.sessions.append(Session(word, address, nic if peer.interface else None))
    is_wire = [name for name, _ in beside] == theirs and not _is_multihop(draft, stack, bgp, peer)
    is_wire &= draft.wired.bridges.isdisjoint(draft.wired.of((stack.name, nic or "")))
    return peer_timers(word, _HOLD_SECONDS_ON_A_WIRE if is_wire else _HOLD_SECONDS)


def _is_mutual(draft: Draft, stack: Stack, bgp: Bgp, peer: Neighbor, other: Stack) -> bool:
    if not (theirs := bgp_of(draft, other)):
        return False
    return any(
        (_holds(draft, stack, back.address) if peer.address else not back.address)
        and not (peer.shutdown or back.shutdown or (peer.passive and back.passive))
        and peer.accepts(bgp.asn, back.local_as.asn if back.local_as else theirs.asn)
        and back.accepts(theirs.asn, peer.local_as.asn if peer.local_as else bgp.asn)
        and peer.families.keys() & back.families.keys()
        for back in theirs.neighbors
    )


def bgp_lines(
    draft: Draft, stack: Stack, bgp: Bgp, router_id: str, policies: Policies
) -> Iterator[str]:
    if not bgp.declares_announcements:
        policies.lines += _ONLY_DEFAULT
    yield from _opening(bgp.asn, str(bgp.router_id or router_id))
    yield f" {'no ' * (not bgp.ebgp_requires_policy)}bgp ebgp-requires-policy"
    yield f" {'no ' * (not bgp.network_import_check)}bgp network import-check"
    # Otherwise a tie between external paths, and a MED, would go by which arrived first.
    yield from (" bgp bestpath compare-routerid", " bgp deterministic-med")
    if bgp.multipath_relax:
        yield " bgp bestpath as-path multipath-relax"
    if bgp.cluster_id:
        yield f" bgp cluster-id {bgp.cluster_id}"
    peers = {}
    for peer in bgp.neighbors:
        word = peer_word(draft, stack, peer)
        # FRR refuses a session with itself, which could never come up.
        if word and not _holds(draft, stack, peer.address):
            peers[word] = peer
            yield from (f" neighbor {word} {line}" for line in _session(draft, stack, bgp, peer))
            yield from watched_session(draft, stack, bgp, peer, word)
    for version in (4, 6):
        yield f" address-family ipv{version} unicast"
        yield from _announcements(bgp, version, policies)
        for word, peer in peers.items():
            if family := peer.families.get("ipv4" if version == 4 else "ipv6"):
                lines = _exchange(family, version, _is_internal(bgp, peer), policies)
                yield from (f"  neighbor {word} {line}" for line in lines)
                yield from [f"  no neighbor {word} send-community"] * (not family.send_community)
        yield " exit-address-family"
    yield "exit"


def outside_lines(peers: list[tuple[IPAddress, int]], asn: int, router_id: str) -> Iterator[str]:
    """An undeclared neighbour: it is up, and offers a default route of last resort."""
    path = " ".join([str(asn)] * _LAST_RESORT_PREPENDS)
    yield from ("route-map last permit 1", f" set as-path prepend {path}", "exit")
    yield from ("route-map last-internal permit 1", " set local-preference 0", "exit")
    yield from _opening(asn, router_id)
    yield from (" no bgp ebgp-requires-policy", " no bgp network import-check")
    for address, theirs in peers:
        default, out = (
            ("0.0.0.0/0" if address.version == 4 else "::/0"),
            "-internal" * (asn == theirs),
        )
        yield f" neighbor {address} remote-as {theirs}"
        yield from peer_timers(str(address))
        yield from (f" address-family ipv{address.version} unicast", f"  network {default}")
        yield f"  neighbor {address} activate"
        yield f"  neighbor {address} route-map last{out} out"
        yield " exit-address-family"


def _opening(asn: int, router_id: str) -> list[str]:
    lines = [f"router bgp {asn}", f" bgp router-id {router_id}", " no bgp default ipv4-unicast"]
    return [*lines, " coalesce-time 0"]


def _session(draft: Draft, stack: Stack, bgp: Bgp, peer: Neighbor) -> Iterator[str]:
    yield f"{'interface v6only ' * (not peer.address)}remote-as {peer.remote_asn}"
    prepare_link(stack, peer)
    if peer.address and peer.interface:
        yield f"interface {draft.nic_name(stack, peer.interface)}"
    if peer.address and not peer.interface:
        if source := _source(draft, stack, bgp, peer, peer.address):
            yield f"update-source {source}"
        if _is_multihop(draft, stack, bgp, peer):
            yield f"ebgp-multihop {peer.ebgp_multihop}"
    if (local := peer.local_as) and local.asn != bgp.asn:
        options = " no-prepend" * local.no_prepend + " replace-as" * local.replace_as
        yield f"local-as {local.asn}{options}"
    yield from ["passive"] * peer.passive + ["shutdown"] * peer.shutdown


def _is_multihop(draft: Draft, stack: Stack, bgp: Bgp, peer: Neighbor) -> bool:
    """Also on a link, if a policy rule or a longer route may send the session's packets round."""
    address, spec = peer.address, draft.devices[stack.name].spec
    if not address or peer.interface or peer.ebgp_multihop == 1 or _is_internal(bgp, peer):
        return False
    if not (link := draft.link_to(stack, address)) or spec.routing_policy:
        return True
    length = max(a.network.length for a in addresses_of(link) if address in a.network)
    return any(address in route.prefix and route.prefix.length > length for route in spec.routes)


def _source(draft: Draft, stack: Stack, bgp: Bgp, peer: Neighbor, address: IPAddress) -> object:
    """Unless stated or left to the route, the address by which the neighbour knows this one."""
    if peer.source_address or peer.source_interface or bgp.source_from_route:
        return peer.source_address or draft.nic_name(stack, peer.source_interface)
    theirs = (bgp_of(draft, draft.nics[port][0]) for port in draft.holders.get(address, ()))
    named = [n.address for each in theirs if each for n in each.neighbors if n.address]
    own = [ip for ip in named if ip.version == address.version and _holds(draft, stack, ip)]
    link = draft.link_to(stack, address)

    def distance(ip: IPAddress) -> int:
        if link and any(ip == each.ip for each in addresses_of(link)):
            return 0
        return 1 if draft.holders[ip][0].interface.type == "loopback" else 2

    return min(own, key=distance, default=None)


def _holds(draft: Draft, stack: Stack, ip: IPAddress | None) -> bool:
    return bool(ip and any(draft.nics[port][0] is stack for port in draft.holders.get(ip, ())))


def _is_internal(bgp: Bgp, peer: Neighbor) -> bool:
    return peer.remote_asn in ("internal", bgp.asn)


def _announcements(bgp: Bgp, version: int, policies: Policies) -> Iterator[str]:
    yield f"  distance bgp {bgp.ebgp_distance} {bgp.ibgp_distance} 200"
    limits = {"": bgp.maximum_paths, "ibgp ": bgp.ibgp_maximum_paths}
    yield from (f"  maximum-paths {kind}{min(n, 64)}" for kind, n in limits.items() if n)
    if not bgp.declares_announcements:
        yield from ("  redistribute connected", f"  redistribute static route-map default{version}")
    for network in bgp.networks or ():
        if network.prefix.version == version:
            name = network.route_map and policies.route_map(
                network.route_map, version, None, for_bgp=True
            )
            yield f"  network {network.prefix}" + (f" route-map {name}" if name else "")
    for aggregate in bgp.aggregates:
        if aggregate.prefix.version == version:
            options = " as-set" * aggregate.as_set + " summary-only" * aggregate.summary_only
            yield f"  aggregate-address {aggregate.prefix}{options}"
    for entry in bgp.redistribute:
        if entry.family in (None, f"ipv{version}"):
            yield " " + redistribution(entry, version, policies, into_bgp=True)


def _exchange(
    family: NeighborFamily, version: int, is_internal: bool, policies: Policies
) -> Iterator[str]:
    yield "activate"
    for way in ("in", "out"):
        if name := getattr(family, f"prefix_list_{way}"):
            yield f"prefix-list {policies.prefix_list(name, version)} {way}"
        if name := getattr(family, f"as_path_list_{way}"):
            yield f"filter-list {policies.as_path_list(name)} {way}"
        if name := getattr(family, f"route_map_{way}"):
            source = "bgp" if way == "in" else None
            yield f"route-map {policies.route_map(name, version, source, for_bgp=True)} {way}"
    flags = {
        "route-reflector-client": family.route_reflector_client and is_internal,
        "next-hop-self": family.next_hop_self,
        "default-originate": family.default_originate,
        f"allowas-in {family.allowas_in}": family.allowas_in,
        "as-override": family.as_override and not is_internal,
        "remove-private-AS": family.remove_private_as and not is_internal,
    }
    yield from (flag for flag, is_set in flags.items() if is_set)
