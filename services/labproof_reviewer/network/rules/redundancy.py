"""Promises of redundancy."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, pairwise

from labproof_network.graphs import Separators
from labproof_network.inventory import Adapter, Device, Element, Inventory, Node, Pdu
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.inventory.schema.reading import suggestion
from labproof_network.topology import Topology

from ..findings import Problem, rule
from .grouping import grouped
from .power import false_redundancy
from .sharing import sharers
from .wording import listing

_MAX_NAMED = 6
_EXPECTATIONS = {
    **dict.fromkeys(("gateway", "gateways", "default-gateway"), "gateway"),
    **dict.fromkeys(("power", "feeds"), "power"),
}


def _promises(inventory: Inventory) -> Iterator[tuple[Element, str]]:
    for element in inventory.elements.values():
        if element.metadata.annotations:
            yield from ((element, word) for word in element.metadata.directives("redundancy"))


def _promising(inventory: Inventory, expectation: str) -> list[Element]:
    elements = (
        e for e, word in _promises(inventory) if _EXPECTATIONS.get(word.lower()) == expectation
    )
    return list(dict.fromkeys(elements))


def _broken(element: Element, message: str, subject: str = "") -> Problem:
    spelt_short = "netviz/redundancy" in element.metadata.annotations
    key = "netviz/redundancy" if spelt_short else "netviz.dev/redundancy"
    return Problem(element, ("metadata", "annotations", key), f"{element} {message}", subject)


@rule("E047", title="gateway redundancy is not met", echo="always")
def gateway_not_redundant(inventory: Inventory) -> Iterator[Problem]:
    """One failure would cut an element with `netviz/redundancy: gateway` off from its gateway.

    The gateway is whichever element has the address, or any of those that share it as a virtual or
    anycast one. The finding names the devices and cables that all paths cross, and is also made
    when there is no gateway or no path.
    """
    nodes = [e for e in _promising(inventory, "gateway") if isinstance(e, Device | Adapter)]
    if not nodes:
        return
    topology = Topology.of(inventory)

    @cache
    def separators(routers: frozenset[Node]) -> Separators[object]:
        """In which the set itself is a vertex, reached through any of its routers."""
        return Separators(chain(_wiring(inventory), ((router, routers) for router in routers)))

    promise = "promises a redundant path to its gateway"
    for node in nodes:
        if not (gateways := _gateways(node)):
            yield _broken(node, f"{promise}, but names no gateway")
        for gateway in (gateway for gateway in gateways if not gateway.is_link_local):
            routers = frozenset(port.owner for port in sharers(inventory, gateway))
            graph, holder = separators(routers), topology.holder(gateway)
            if not (target := routers or (holder and holder.owner)):
                yield _broken(node, f"{promise}, but no element has {gateway}", str(gateway))
            elif not graph.connected(node, target):
                yield _broken(node, f"{promise} {gateway}, but has no path at all", str(gateway))
            elif weak := list(islice(graph.between(node, target), _MAX_NAMED + 1)):
                points = listing(weak[:_MAX_NAMED]) + (" and more" if weak[_MAX_NAMED:] else "")
                yield _broken(node, f"{promise} {gateway}, but depends on {points}", str(gateway))


def _gateways(node: Node) -> list[IPAddress]:
    families = (
        f for port in node.ports.values() for f in (port.interface.ipv4, port.interface.ipv6)
    )
    return [family.gateway for family in families if family and family.gateway]


def _wiring(inventory: Inventory) -> Iterator[tuple[object, object]]:
    """A graph in which links are vertices too, since a link can fail as a device can."""
    for run in inventory.runs:
        stops = (*run.panels, run.b.owner)
        yield from pairwise([run.a.owner, *chain(*zip(run.cables, stops, strict=True))])
    for adapter, host in inventory.hosts.items():
        plug = f"the plug of {adapter}"
        yield from ((adapter, plug), (plug, host))


@rule("E048", title="power redundancy is not met", echo="always")
def power_not_redundant(inventory: Inventory) -> Iterator[Problem]:
    """One failure would switch off an element with `netviz/redundancy: power`.

    The whole chain counts: a switch that powers it over PoE, and that switch's PDU. What E042
    reports is not reported again.
    """
    if not (nodes := _promising(inventory, "power")):
        return
    reported = {problem.element for problem in false_redundancy.check(inventory)}
    for node in nodes:
        if node in reported:
            continue
        if weak := _sole_sources(inventory, node):
            yield _broken(node, f"promises redundant power, but depends on {listing(weak)}")
        elif not (isinstance(node, Device) and inventory.feeds.get(node)):
            yield _broken(node, "promises redundant power, but has no feed")


def _sole_sources(inventory: Inventory, node: Element) -> list[object]:
    """What the node cannot do without. A device has either cords or one PoE source."""
    switches: dict[object, None] = {}
    while isinstance(node, Device) and (feeds := inventory.feeds.get(node)):
        if isinstance(node := feeds[0].source, Device) and node not in switches:
            switches[node] = None
            continue
        pdus = {feed.source for feed in feeds if isinstance(feed.source, Pdu)}
        return [*switches, *(pdus if len(pdus) == 1 else ())]
    return list(switches)


@rule("W141", title="unknown redundancy promise")
def unknown_promise(inventory: Inventory) -> Iterator[Problem]:
    """A `netviz/redundancy` annotation asks for something that cannot be checked.

    The word is not `gateway` or `power`, or the element is no device. It reads as a guarantee and
    is none.
    """
    for element, same in grouped(_promises(inventory), lambda promise: promise[0]).items():
        words = dict.fromkeys(word for _, word in same)
        unknown = [word for word in words if word.lower() not in _EXPECTATIONS]
        for word in unknown:
            hint = suggestion(word, _EXPECTATIONS) or "; write gateway or power"
            yield _broken(element, f"promises {word!r} redundancy, which is unknown{hint}", word)
        if len(unknown) < len(words) and not isinstance(element, Device | Adapter):
            yield _broken(element, "promises redundancy, which only a device or adapter can have")
