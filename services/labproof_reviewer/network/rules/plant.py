"""Patch panels and racks."""

from collections.abc import Iterator, Sequence

from labproof_network.graphs import loops
from labproof_network.inventory import Cable, Element, Inventory, PatchPanel, Port
from labproof_network.inventory.schema.metadata import Location

from ..findings import Problem, rule
from .adapters import ATTACHED_TO
from .cables import overfull
from .grouping import grouped, near_pairs
from .problems import ENDPOINTS, by_name, on_end, owners
from .wording import names

_POSITION = ("metadata", "location", "position")


@rule("E021", "NV-P001", title="unknown panel position")
def unknown_position(inventory: Inventory) -> Iterator[Problem]:
    """A cable ends on a position that the patch panel does not have.

    Positions are written `front/N` and `rear/N`, padded as the panel's `ports` are.
    """
    for link in inventory.links:
        for end in () if link.ports else link.ends:
            if isinstance(end.owner, PatchPanel) and end.port is None:
                message = f"{link.cable} ends on '{end.reference}', but {end.owner} has front/N and"
                yield on_end(link.cable, end, f"{message} rear/N for N in {end.owner.spec.ports}")


@rule("E022", "NV-P003", title="panel position cabled twice")
def position_cabled_twice(inventory: Inventory) -> Iterator[Problem]:
    """Several cable ends are plugged into one side of a panel position.

    Only one of the runs through it can be real.
    """
    for port, links in inventory.cabling.items():
        if len(links) > 1 and isinstance(port.owner, PatchPanel):
            yield overfull(port, links)


@rule("E023", "NV-P004", title="patch panel used as a host")
def panel_as_host(inventory: Inventory) -> Iterator[Problem]:
    """An adapter is attached to a patch panel, or a tunnel ends on one.

    A panel is passive. Name the device on the other side of it.
    """
    for adapter, host in inventory.hosts.items():
        if isinstance(host, PatchPanel):
            message = f"{adapter} is attached to {host}, which is passive; use a cable"
            yield Problem(adapter, ATTACHED_TO, message, others=[host])
    for tunnel, ends in inventory.tunnel_ends.items():
        for end in ends:
            if isinstance(end.owner, PatchPanel):
                yield on_end(tunnel, end, f"{tunnel} ends on {end.owner}, which is passive")


@rule("E024", "NV-P005", title="patch run loops")
def patch_loop(inventory: Inventory) -> Iterator[Problem]:
    """A run through patch panels comes back to a cable that it has crossed.

    It reaches no device. Often a tie cable was written once from each end.
    """
    onward: dict[Port, list[Port]] = {}
    crossed: dict[Port, Cable] = {}
    for port in inventory.cabling if inventory.panels else ():
        if isinstance(port.owner, PatchPanel) and (segment := inventory.next_segment(port)):
            crossed[port], onward[port] = segment[0].cable, [segment[1]]
    order = {cable: index for index, cable in enumerate(inventory.cables if onward else ())}
    # Every loop is found once in each direction.
    for loop in {frozenset(crossed[p] for p in loop): loop for loop in loops(onward)}.values():
        first, *others = cables = sorted({crossed[port] for port in loop}, key=order.__getitem__)
        message = f"the patch run over {names(cables)} is a closed loop, and reaches no device"
        yield Problem(first, ENDPOINTS, message, others=[*others, *owners(loop)])
    for port, cable in crossed.items():
        plug, [beyond] = inventory.cabling[port][0], onward[port]
        if plug.ports == (port, port) and isinstance(beyond.owner, PatchPanel):
            message = f"the patch run over {cable} is sent back at {port} by {plug.cable}"
            yield Problem(cable, ENDPOINTS, message, others=[plug.cable, port.owner])


@rule("W133", "NV-P002", title="patch run stops in the panel", echo="when-named")
def half_patched(inventory: Inventory) -> Iterator[Problem]:
    """One side of a panel position has a cable and the other side has none.

    The port at the cable's far end looks patched and is connected to nothing.
    """
    for port, (link, *_) in inventory.cabling.items() if inventory.panels else ():
        if isinstance(port.owner, PatchPanel):
            other_side = port.owner.coupled[port]
            if other_side not in inventory.cabling:
                message = f"{link.cable} stops at {port}, since {other_side} has no cable"
                yield on_end(link.cable, next(e for e in link.ends if e.port is port), message)


def _racks(inventory: Inventory) -> Iterator[tuple[str, dict[Element, Location]]]:
    racked = (
        (e, at) for e in inventory.elements.values() if (at := e.metadata.location) and at.rack
    )
    racks = grouped(
        racked, lambda member: (member[1].site or "", member[1].room or "", member[1].rack)
    )
    for address, members in racks.items():
        yield f"rack '{' / '.join(filter(None, address))}'", dict(members)


def _units(location: Location) -> range:
    lowest = location.position
    return range(lowest, lowest + location.height) if lowest else range(0)


def _span(units: Sequence[int]) -> str:
    return f"U{units[0]}" if len(units) == 1 else f"U{units[0]}-U{units[-1]}"


@rule("E025", "NV-U001", title="rack unit taken twice")
def rack_collision(inventory: Inventory) -> Iterator[Problem]:
    """Two elements take up the same unit of a rack.

    `position` is the lowest unit, and `height` counts upwards from it.
    """
    for rack, members in _racks(inventory):
        placed = [(at.position, e.name, e) for e, at in members.items() if at.position]
        for low, high in near_pairs([element for _, _, element in sorted(placed)]):
            if units := [unit for unit in _units(members[high]) if unit in _units(members[low])]:
                message = f"{low} and {high} both take up {_span(units)} of {rack}"
                yield Problem(low, _POSITION, message, high.metadata.name, [high])


@rule("E026", "NV-U002", title="element above the top of its rack")
def above_rack(inventory: Inventory) -> Iterator[Problem]:
    """An element reaches above the `rack_height` of its rack.

    Nothing is checked in a rack whose height nobody states.
    """
    for rack, members in _racks(inventory):
        top = max(location.rack_height or 0 for location in members.values())
        for element, location in members.items():
            if top and (units := _units(location)) and units[-1] > top:
                message = f"{element} takes up {_span(units)}, but {rack} ends at U{top}"
                yield Problem(element, _POSITION, message)


@rule("E027", "NV-U003", title="rack with two heights")
def rack_heights_differ(inventory: Inventory) -> Iterator[Problem]:
    """Elements in one rack give different values for `rack_height`.

    One is wrong, or they are two racks that `site` and `room` should tell apart.
    """
    for rack, members in _racks(inventory):
        stated = {element: at.rack_height for element, at in members.items() if at.rack_height}
        if len(heights := grouped(stated, stated.__getitem__)) > 1:
            claims = "; ".join(f"{height}U by {names(who)}" for height, who in heights.items())
            first, *others = [element for who in heights.values() for element in by_name(who)]
            path = ("metadata", "location", "rack_height")
            yield Problem(first, path, f"{rack} is given several heights: {claims}", others=others)
