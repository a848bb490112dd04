"""The routes that a device has without learning any: connected subnets, gateways, static routes."""

from collections.abc import Collection, Iterable, Iterator

from labproof_network.inventory import Device, Node, Port
from labproof_network.inventory.schema import routing as schema
from labproof_network.inventory.schema.addresses import IPAddress, family_of

from ..layer3 import RoutingInstance
from .prefixes import DEFAULT
from .process import RoutingState
from .tables import CONNECTED, STATIC, Group, Origin, Route, Via, in_order
from .undeclared import ip_config

MAIN = "main"


def connected_routes(state: RoutingState, instance: RoutingInstance) -> Iterator[Group]:
    for port, address in state.links.addresses(instance):
        origin = Origin(port.owner, (*port.path, family_of(address.ip)))
        route = Route("connected", (Via(port),), CONNECTED, 0, origin)
        yield route, state.prefixes.bit(address.network)


def gateway_routes(
    state: RoutingState, instance: RoutingInstance, ports: Iterable[Port]
) -> Iterator[Group]:
    family = instance.family
    for port in ports:
        config = ip_config(port, family)
        if not (config and config.gateway and state.links.instance(port, family) == instance):
            continue
        if state.links.is_up(port, family) and _can_reach(port, config.gateway):
            origin = Origin(port.owner, (*port.path, f"ipv{family}", "gateway"))
            route = Route("static", (Via(port, config.gateway),), STATIC, 0, origin)
            yield route, state.prefixes.bit(DEFAULT[family])


def static_routes(state: RoutingState, instance: RoutingInstance, table: str) -> Iterator[Group]:
    """Those whose next hop is on a link that is up."""
    for route, origin in _declared(instance, table):
        vias = _direct_vias(state, instance, route)
        if vias or route.blackhole:
            yield _installed(route, vias, origin), state.prefixes.bit(route.prefix)


def toward(route: Route, ip: IPAddress) -> tuple[Via, ...]:
    """The way to a next hop by the route that matches it, with `ip` filled in if it is on-link."""
    if all(via.ip is not None for via in route.vias):
        return route.vias
    return in_order(Via(port, hop or ip) for port, hop in route.vias)


class RecursiveRoutes:
    """Static routes whose next hop is looked up in the table, but not in a default or in itself."""

    def __init__(self, instances: Iterable[RoutingInstance]) -> None:
        self._routes: dict[RoutingInstance, list[Group]] = {
            instance: []
            for instance in instances
            if any(r.recursive for r in routes_of(instance.host))
        }

    def update(self, state: RoutingState) -> Collection[RoutingInstance]:
        was = self._routes
        self._routes = {each: list(recursive_routes(state, each, MAIN)) for each in was}
        return [instance for instance in was if was[instance] != self._routes[instance]]

    def routes(self, instance: RoutingInstance) -> Iterable[Group]:
        return self._routes.get(instance, ())


def recursive_routes(state: RoutingState, instance: RoutingInstance, table: str) -> Iterator[Group]:
    for route, origin in _declared(instance, table):
        if not (route.via and route.recursive) or _direct_vias(state, instance, route):
            continue
        bit = state.prefixes.bit(route.prefix)
        unusable = state.prefixes.bit(DEFAULT[instance.family]) | (bit if table == MAIN else 0)
        found = state.table(instance).lookup(route.via, ~unusable)
        if found and not state.links.owner(instance, route.via):
            yield _installed(route, toward(found[1], route.via), origin), bit


def routes_of(host: Node) -> tuple[schema.Route, ...]:
    return host.spec.routes if isinstance(host, Device) else ()


def _installed(route: schema.Route, vias: tuple[Via, ...], origin: Origin) -> Route:
    return Route("static", vias, route.distance, route.metric or 0, origin, route.tag or 0)


def _declared(instance: RoutingInstance, table: str) -> Iterator[tuple[schema.Route, Origin]]:
    host = instance.host
    wanted = instance.vrf or MAIN if table == MAIN else table
    for index, route in enumerate(routes_of(host)):
        if route.prefix.version != instance.family or (route.vrf or route.table or MAIN) != wanted:
            continue
        if _netns_of(route, host) == instance.netns:
            yield route, Origin(host, ("spec", "routes", index))


def _netns_of(route: schema.Route, host: Node) -> str | None:
    """A route names no netns. It is in that of its interface, or of its next hop's subnet."""
    if not host.spec.netns:
        return None
    if route.dev:
        return host.ports[route.dev].interface.netns if route.dev in host.ports else None
    stacks = [
        port.interface.netns
        for port in host.ports.values()
        if route.via and any(route.via in address.network for address in port.interface.addresses)
    ]
    return stacks[0] if stacks and None not in stacks else None


def _direct_vias(
    state: RoutingState, instance: RoutingInstance, route: schema.Route
) -> tuple[Via, ...]:
    links, via = state.links, route.via
    if via and not via.is_link_local and links.owner(instance, via):
        return ()
    if route.dev:
        port = instance.host.ports.get(route.dev)
        if port and links.is_up(port, instance.family) and (not via or _can_reach(port, via)):
            return (Via(port, via),)
        return ()
    on_link = [(p, own) for p, own in links.addresses(instance) if via and via in own.network]
    if not on_link:
        return ()
    return (Via(max(on_link, key=lambda each: each[1].prefix_length)[0], via),)


def _can_reach(port: Port, ip: IPAddress) -> bool:
    """An interface with no subnet of its own, as on DHCP or with a /32, takes any next hop."""
    config = ip_config(port, ip.version)
    subnets = [a.network for a in config.addresses if a.network.host_bits] if config else []
    return not subnets or any(ip in subnet for subnet in subnets) or ip.is_link_local
