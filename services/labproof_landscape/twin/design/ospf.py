"""OSPF and OSPFv3, as FRR's configuration."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from labproof_landscape.twin.blueprint import HELLO_SECONDS, OSPF_DEAD_SECONDS, Node, Stack
from labproof_landscape.twin.design.draft import Draft, addresses_of
from labproof_landscape.twin.design.route_maps import Policies
from labproof_landscape.twin.design.static_routes import is_netns
from labproof_landscape.twin.segments import Segments
from labproof_network.inventory import Port
from labproof_network.inventory.schema.protocols import Ospf, OspfInterface, Redistribution

DAEMONS = {4: "ospfd", 6: "ospf6d"}
_COMMAND = {4: "ip ospf", 6: "ipv6 ospf6"}
_ROUTER = {4: "router ospf", 6: "router ospf6"}
_DEFAULT_COST = 10


class Process(NamedTuple):
    version: int
    ospf: Ospf
    interfaces: dict[Port, OspfInterface]


def processes_of(draft: Draft, stack: Stack) -> Iterator[Process]:
    """The global process also runs in the VRF or netns of any interface that it lists."""
    device = draft.devices[stack.name]
    for version, family in ((4, "ipv4"), (6, "ipv6")):
        for vrf, routing, _ in reversed(device.spec.routing_instances):
            ospf = routing.ospf_for("ipv4" if family == "ipv4" else "ipv6")
            if not ospf or (vrf and (is_netns(stack) or vrf != stack.instance)):
                continue
            listed = {device.ports.get(entry.name): entry for entry in ospf.interfaces}
            ports = [
                p for p in draft.ports[stack.name] if p in listed and _speaks(draft, p, version)
            ]
            if ports:
                yield Process(version, ospf, {port: listed[port] for port in ports})
                break


def _speaks(draft: Draft, port: Port, version: int) -> bool:
    if version == 6:
        return draft.nics[port][1].ipv6_mtu is not None
    return any(address.ip.version == 4 for address in addresses_of(port))


def network_type(node: Node, segments: Segments, stated: Mapping[Node, str | None]) -> str:
    """`stated` has every interface that sends hellos. A link of two elects no designated router."""
    speakers = [neighbour for neighbour in segments.neighbours(node) if neighbour in stated]
    types = filter(None, (stated.get(each) for each in (node, *speakers)))
    return next(types, "point-to-point" if len(speakers) <= 2 else "broadcast")


def interface_timers(version: int) -> list[str]:
    command = _COMMAND[version]
    return [
        f" {command} hello-interval {HELLO_SECONDS}",
        f" {command} dead-interval {OSPF_DEAD_SECONDS}",
        f" {command} retransmit-interval 1",
    ]


def router_timers(version: int) -> list[str]:
    lines = [_ROUTER[version], " timers throttle spf 50 100 500", " timers lsa min-arrival 0"]
    return lines + [" timers throttle lsa all 0"] * (version == 4)


def ospf_lines(
    draft: Draft, process: Process, router_id: str, types: Mapping[Port, str], policies: Policies
) -> Iterator[str]:
    router = _router_lines(process, router_id, policies)
    interfaces = _interface_lines(draft, process, types)
    areas = set(map(process.ospf.area_of, process.interfaces.values()))
    # ospf6d never summarises what it learnt before it was a border, so it starts on all at once.
    is_border = process.version == 6 and len(areas) > 1
    return chain(interfaces, router) if is_border else chain(router, interfaces)


def _router_lines(process: Process, router_id: str, policies: Policies) -> Iterator[str]:
    version, ospf, _ = process
    yield from router_timers(version)
    yield f" ospf{'6' * (version == 6)} router-id {ospf.router_id or router_id}"
    yield f" distance {ospf.distance}"
    if ospf.maximum_paths:
        yield f" maximum-paths {min(ospf.maximum_paths, 64)}"
    for entry in ospf.redistribute:
        if entry.family in (None, f"ipv{version}"):
            yield redistribution(entry, version, policies, into_bgp=False)
    if default := ospf.default_originate:
        metric = f"metric {1 if default.metric is None else default.metric}"
        always = " always" * default.always
        yield f" default-information originate{always} {metric} metric-type {default.metric_type}"
    yield "exit"


def _interface_lines(draft: Draft, process: Process, types: Mapping[Port, str]) -> Iterator[str]:
    version, ospf, interfaces = process
    for port, interface in interfaces.items():
        command, nic = _COMMAND[version], draft.nics[port][1]
        yield f"interface {nic.name}"
        yield from interface_timers(version)
        yield f" {command} cost {interface.cost or _DEFAULT_COST}"
        if interface.passive or nic.is_loopback:
            yield f" {command} passive"
        else:
            yield f" {command} network {types[port]}"
        if interface.mtu_ignore:
            yield f" {command} mtu-ignore"
        yield from (f" {command} area {ospf.area_of(interface)}", "exit")


def redistribution(
    entry: Redistribution, version: int, policies: Policies, *, into_bgp: bool
) -> str:
    source = "ospf6" if (entry.source, version) == ("ospf", 6) else entry.source
    name = entry.route_map
    options = {
        "metric": entry.metric,
        "metric-type": entry.metric_type,
        "route-map": name and policies.route_map(name, version, entry.source, for_bgp=into_bgp),
    }
    words = (f" {key} {value}" for key, value in options.items() if value is not None)
    return f" redistribute {source}{''.join(words)}"
