"""Power."""

from collections import defaultdict
from collections.abc import Iterator

from labproof_network.inventory import Device, Element, Inventory, Pdu
from labproof_network.inventory.schema.power import Power

from ..findings import Problem, rule
from .grouping import clashes
from .problems import owners
from .wording import listing, names, unfit

# Watts are summed as floats, and a load that exactly fills its budget fits.
_ROUNDING = 1e-6


def _powered(inventory: Inventory) -> Iterator[tuple[Device, Power]]:
    return ((device, device.spec.power) for device in inventory.feeds if device.spec.power)


@rule("E037", "NV-E010", title="outlet used twice")
def outlet_claimed_twice(inventory: Inventory) -> Iterator[Problem]:
    """Two devices are plugged into the same outlet.

    One of them gets its power from somewhere that is not written down.
    """
    cords = ((d, feed) for d, feeds in inventory.feeds.items() for feed in feeds if feed.cord)
    for (pdu, outlet), same in clashes(cords, lambda cord: (cord[1].source, cord[1].outlet)):
        first, *others = devices = list(dict(same))
        if others and first.spec.power and (cord := dict(same)[first].cord):
            path = ("spec", "power", "inputs", first.spec.power.inputs.index(cord))
            message = f"{names(devices)} are all plugged into outlet {outlet} of {pdu}"
            yield Problem(first, path, message, f"{pdu.metadata.name}:{outlet}", [*others, pdu])


@rule("E038", "NV-E011", title="unknown outlet")
def unknown_outlet(inventory: Inventory) -> Iterator[Problem]:
    """A power input names a PDU or an outlet that does not exist.

    The load is then counted nowhere. Outlets compare as written, so `7` is not `07`.
    """
    for device, power in _powered(inventory):
        for index, cord in enumerate(power.inputs):
            pdu = inventory.resolve(cord.pdu, device.namespace)
            if isinstance(pdu, Pdu):
                exists = cord.outlet in pdu.spec.outlets.labels
                why = None if exists else f"the outlets of {pdu} are {pdu.spec.outlets}"
            else:
                why = unfit(inventory, cord.pdu, device.namespace, "PDU")
            if why:
                others = [pdu] if pdu else inventory.names.candidates(cord.pdu)
                message = f"{device} is plugged into '{cord}', but {why}"
                yield Problem(
                    device, ("spec", "power", "inputs", index), message, str(cord), others
                )


@rule("E039", "NV-E012", title="PDU overloaded")
def pdu_overloaded(inventory: Inventory) -> Iterator[Problem]:
    """The typical draws on a PDU add up to more than its `capacity_watts`.

    A device with several cords spreads its draw evenly over them. The load after a failover is
    not judged.
    """
    loads: dict[Element, dict[Device, float]] = defaultdict(lambda: defaultdict(float))
    for device, power in _powered(inventory):
        for feed in inventory.feeds[device]:
            if feed.cord and power.draw_watts:
                loads[feed.source][device] += power.draw_watts.typical / len(power.inputs)
    for pdu in inventory.pdus:
        load, capacity = sum(loads[pdu].values()), pdu.spec.capacity_watts
        if capacity and load > capacity + _ROUNDING:
            message = (
                f"{pdu} is rated for {capacity:g} W, but feeds {load:g} W to {names(loads[pdu])}"
            )
            yield Problem(pdu, ("spec", "capacity_watts"), message, others=list(loads[pdu]))


@rule("E040", "NV-E013", title="PoE budget exceeded")
def poe_over_budget(inventory: Inventory) -> Iterator[Problem]:
    """A device's PoE ports reserve more than its `poe_budget_watts`.

    It will switch some of them off. A port counts if it powers a device or has `budget_watts`.
    """
    fed = {feed.port: device for device, feeds in inventory.feeds.items() for feed in feeds}
    for device, power in _powered(inventory):
        reserved = {
            port: poe.reserved_watts
            for port in device.ports.values()
            if (poe := port.interface.poe) and (poe.budget_watts or port in fed)
        }
        total, budget = sum(reserved.values()), power.poe_budget_watts
        if budget and total > budget + _ROUNDING:
            shares = listing(
                f"{port.name} {watts:g} W" for port, watts in reserved.items() if watts
            )
            message = f"{device} has {budget:g} W of PoE, but reserves {total:g} W ({shares})"
            others = [fed[port] for port in reserved if port in fed]
            yield Problem(device, ("spec", "power", "poe_budget_watts"), message, others=others)


@rule("E041", "NV-E014", title="PoE device gets no power", echo="when-named")
def no_poe_supply(inventory: Inventory) -> Iterator[Problem]:
    """A device that is `powered_by: poe` is not cabled to a port that can power it.

    The far port has no `poe` block, has it disabled, or delivers less than the device draws. Runs
    are followed through patch panels.
    """
    for device, uplinks in inventory.uplinks.items():
        port = next((feed.port for feed in inventory.feeds[device]), None)
        draw = device.spec.power.draw_watts if device.spec.power else None
        if not (port and (poe := port.interface.poe)):
            key = "powered_by"
            why = f"no power comes from {listing(uplinks)}" if uplinks else "no run leads to a port"
        elif draw and draw.typical > poe.delivered_watts + _ROUNDING:
            key = "draw_watts"
            why = f"it draws {draw.typical:g} W and {port} delivers {poe.delivered_watts:g} W"
        else:
            continue
        message = f"{device} is powered over PoE, but {why}"
        yield Problem(device, ("spec", "power", key), message, others=owners(uplinks))


@rule("E042", "NV-E015", title="redundant power has one source")
def false_redundancy(inventory: Inventory) -> Iterator[Problem]:
    """A device with `redundant: true` has all its cords in one PDU, or on one `input_feed`.

    A single failure still switches it off. PDUs that name no feed are taken to be independent.
    """
    for device, power in _powered(inventory):
        pdus = [feed.source for feed in inventory.feeds[device] if isinstance(feed.source, Pdu)]
        if not power.redundant or len(pdus) < 2:
            continue
        supply = pdus[0].spec.input_feed
        if len(set(pdus)) == 1:
            common = str(pdus[0])
        elif supply and all(pdu.spec.input_feed == supply for pdu in pdus):
            common = f"the feed {supply!r}"
        else:
            continue
        message = f"{device} claims redundant power, but all of it comes from {common}"
        yield Problem(device, ("spec", "power", "redundant"), message, others=pdus)


@rule("W137", "NV-E016", title="draw without a source")
def draw_without_source(inventory: Inventory) -> Iterator[Problem]:
    """A device states its draw, but neither `inputs` nor `powered_by: poe`.

    Its load is missing from the total of whichever PDU really carries it.
    """
    for device, power in _powered(inventory):
        if power.draw_watts and not power.inputs and power.powered_by != "poe":
            message = f"{device} draws {power.draw_watts.typical:g} W, but does not say from where"
            yield Problem(device, ("spec", "power", "draw_watts"), message)
