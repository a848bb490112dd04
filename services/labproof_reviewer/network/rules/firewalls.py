"""Firewalls."""

from collections.abc import Iterator, Sequence
from itertools import product

from labproof_network.inventory import Inventory
from labproof_network.inventory.schema.firewall import DECIDING_ACTIONS, FilterRule

from ..findings import Problem, rule
from .wording import names


@rule("W150", "NV-B010", title="zone without an interface")
def empty_zone(inventory: Inventory) -> Iterator[Problem]:
    """A security zone holds no interface.

    Rules that name it match nothing.
    """
    for device in inventory.devices:
        for index, zone in enumerate(device.spec.zones):
            if not zone.interfaces:
                message = f"{device} has no interface in its zone '{zone.name}'"
                yield Problem(device, ("spec", "zones", index, "name"), message, zone.name)


@rule("W151", "NV-B011", title="interface in no zone")
def unzoned_interface(inventory: Inventory) -> Iterator[Problem]:
    """A device has zones, and an interface that is in none of them.

    Its traffic gets only the default policy. Loopbacks, members of a LAG or bridge, and
    interfaces in a network namespace are exempt.
    """
    for device in inventory.devices:
        if not device.spec.zones:
            continue
        interfaces = device.spec.interfaces
        covered = {name for zone in device.spec.zones for name in zone.interfaces}
        covered.update(name for interface in interfaces for name in interface.members or ())
        outside = [i for i in interfaces if i.name not in covered and i.type != "loopback"]
        if loose := [interface.name for interface in outside if not interface.netns]:
            message = f"{device} leaves {names(loose)} out of every zone, so no zone's rule applies"
            yield Problem(device, ("spec", "zones"), message)


@rule("W152", "NV-B012", title="mark that nothing reads")
def unread_mark(inventory: Inventory) -> Iterator[Problem]:
    """The firewall sets a mark that no policy rule of the device matches.

    A mark never leaves the machine, so the traffic is routed as if it had none.
    """
    for device in inventory.devices:
        if firewall := device.spec.firewall:
            read = {policy.fwmark for policy in device.spec.routing_policy}
            for index, filtering in enumerate(firewall.rules):
                if (mark := filtering.mark) and mark not in read:
                    message = f"{device} sets the mark {mark}, but no policy rule matches it"
                    path = ("spec", "firewall", "rules", index, "mark")
                    yield Problem(device, path, message, f"{filtering.priority} {mark}")


@rule("W153", "NV-B013", title="mark that nothing sets")
def unwritten_mark(inventory: Inventory) -> Iterator[Problem]:
    """A policy rule matches a mark that the device's firewall never sets.

    The rule never applies. A device with no `firewall` block is not checked.
    """
    for device in inventory.devices:
        if firewall := device.spec.firewall:
            written = {filtering.mark for filtering in firewall.rules}
            for index, policy in enumerate(device.spec.routing_policy):
                if (mark := policy.fwmark) and mark not in written:
                    message = f"{device} routes by the mark {mark}, which its firewall never sets"
                    path = ("spec", "routing_policy", index, "fwmark")
                    yield Problem(device, path, message, f"{policy.priority} {mark}")


@rule("W154", "NV-B014", title="unreachable firewall rule")
def shadowed_filter(inventory: Inventory) -> Iterator[Problem]:
    """A firewall rule comes after one that decides all traffic between the same zones.

    It is never consulted. Each hook and address family is judged apart.
    """
    for device in inventory.devices:
        if firewall := device.spec.firewall:
            for index, (where, closer) in sorted(_shadowed(firewall.rules).items()):
                priority = firewall.rules[index].priority
                message = f"{device} never reaches its {where} firewall rule {priority}, since"
                message += f" rule {closer} decides all that traffic"
                path = ("spec", "firewall", "rules", index, "priority")
                yield Problem(device, path, message, f"{where} {priority}")


def _shadowed(rules: Sequence[FilterRule]) -> dict[int, tuple[str, int]]:
    """By index: a chain in which the rule is dead, and the priority of the rule that closed it."""
    shadowed: dict[int, tuple[str, int]] = {}
    closers: dict[tuple[str, str | None, str | None], int] = {}
    for index, current in sorted(enumerate(rules), key=lambda entry: entry[1].priority):
        for where in map(" ".join, product(current.families, current.hooks)):
            covering = product([where], (None, current.src_zone), (None, current.dst_zone))
            if earlier := [closers[key] for key in covering if key in closers]:
                shadowed.setdefault(index, (where, min(earlier)))
            elif current.matches_everything and current.action in DECIDING_ACTIONS:
                closers[where, current.src_zone, current.dst_zone] = current.priority
    return shadowed
