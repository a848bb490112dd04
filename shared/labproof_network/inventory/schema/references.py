"""The names by which one part of a device refers to its lists, maps and interfaces."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from .addresses import FAMILIES
from .protocols import Bgp, Routing
from .reading import KeyPath, Record, require_declared, require_unique

if TYPE_CHECKING:
    from .devices import DeviceSpec

# Each list of a device that holds named things, and what one of them is called.
_NOUNS = {
    "access_lists": "access list",
    "prefix_lists": "prefix list",
    "community_lists": "community list",
    "as_path_lists": "AS-path list",
    "route_maps": "route map",
    "interfaces": "interface",
}
_OF_A_NEIGHBOR = {
    f"{kind}_{direction}": f"{kind}s"
    for kind in ("route_map", "prefix_list", "as_path_list")
    for direction in ("in", "out")
}
_OF_AN_ADDRESS_FAMILY = {"access_list_in": "access_lists", "access_list_out": "access_lists"}
_ROUTE_MAP = {"route_map": "route_maps"}


class Use(NamedTuple):
    """At `path` in the spec stands the `name` of an entry of the device's list `target`."""

    target: str
    name: str
    path: KeyPath


def check_references(spec: "DeviceSpec") -> None:
    declared = {}
    for target in _NOUNS:
        names = [entry.name for entry in getattr(spec, target)]
        require_unique(names, None, target, key="name")
        declared[target] = set(names)
    for use in uses(spec):
        require_declared(use.name, declared[use.target], _NOUNS[use.target], None, *use.path)


def uses(spec: "DeviceSpec") -> Iterator[Use]:
    for index, interface in enumerate(spec.interfaces):
        for family in FAMILIES:
            at = ("interfaces", index, family)
            yield from _in_keys(getattr(interface, family), _OF_AN_ADDRESS_FAMILY, at)
    for index, route_map in enumerate(spec.route_maps):
        for slot, entry in enumerate(route_map.entries):
            path = ("route_maps", index, "entries", slot)
            for target in _NOUNS:
                for position, name in enumerate(getattr(entry.match, target, ())):
                    yield Use(target, name, (*path, "match", target, position))
            yield from _in_keys(
                entry.set, {"delete_communities": "community_lists"}, (*path, "set")
            )
    for instance in spec.routing_instances:
        yield from _in_routing(instance.routing, instance.path)


def _in_routing(routing: Routing, at: KeyPath) -> Iterator[Use]:
    for key in ("ospf", "ospf6", "bgp"):
        if protocol := getattr(routing, key):
            yield from _in_route_maps(protocol.redistribute, (*at, key, "redistribute"))
    if routing.bgp:
        yield from _in_bgp(routing.bgp, (*at, "bgp"))


def _in_bgp(bgp: Bgp, at: KeyPath) -> Iterator[Use]:
    yield from _in_route_maps(bgp.networks or (), (*at, "networks"))
    for index, neighbor in enumerate(bgp.neighbors):
        path = (*at, "neighbors", index)
        ports = {"interface": "interfaces", "source_interface": "interfaces"}
        yield from _in_keys(neighbor, ports, path)
        for family in FAMILIES:
            yield from _in_keys(getattr(neighbor, family), _OF_A_NEIGHBOR, (*path, family))


def _in_route_maps(entries: Iterable[Record], at: KeyPath) -> Iterator[Use]:
    for index, entry in enumerate(entries):
        yield from _in_keys(entry, _ROUTE_MAP, (*at, index))


def _in_keys(record: Record | None, targets: dict[str, str], at: KeyPath) -> Iterator[Use]:
    for key, target in targets.items() if record else ():
        if name := getattr(record, key):
            yield Use(target, name, (*at, key))
