"""LP006: one failure that takes down most of the servers that must agree with each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from labproof_network.forwarding.network import Network
from labproof_network.inventory import Element, Inventory, Node

from ..findings import Problem
from .change import NetworkChange
from .redundancy import name_parts, parts_after, sort_of
from .wording import hosts_first

LABEL = "labproof/quorum"


def fragile_quorums(change: NetworkChange) -> Iterator[Problem]:
    quorums = _quorums(change.head)
    if not quorums:
        return
    earlier = _quorums(change.base)
    label_before = {change.node_after(old): name for name in earlier for old in earlier[name]}
    for name, members in quorums.items():
        # Going by the members, a quorum that is given another name keeps its old problems.
        former = Counter(label_before[member] for member in members if member in label_before)
        old_members = earlier.get(max(former, key=former.__getitem__, default=name), [])
        if not change.alters_network and members == list(map(change.node_after, old_members)):
            continue
        now = _fatal_parts(change.after, members)
        was = _fatal_parts(change.before, old_members) if now and old_members else {}
        known = parts_after(change, was)
        grown = Counter(map(sort_of, now)) - Counter(map(sort_of, was))
        if new := {part: now[part] for part in now if part not in known and sort_of(part) in grown}:
            yield _fragile(change, name, members, new)


def _quorums(inventory: Inventory) -> dict[str, list[Node]]:
    members: defaultdict[str, list[Node]] = defaultdict(list)
    for device in inventory.devices:
        if name := device.metadata.labels.get(LABEL):
            members[name].append(device)
    return {name: found for name, found in members.items() if len(found) > 1}


def _fatal_parts(network: Network, members: list[Node]) -> dict[Element, list[Node]]:
    lost = defaultdict(list)
    for member in members:
        for part in _taken_down_by(network, member):
            lost[part].append(member)
    return {part: found for part, found in lost.items() if 2 * len(found) > len(members)}


def _taken_down_by(network: Network, server: Node) -> set[Element]:
    """A server is down without power, or without every network where it has a gateway or peer.

    One that names no gateway is down when it has lost every network.
    """
    failures = network.failures
    ip_interfaces = [p for p in network.layer3.of_host[server] if p.attachments and p.netns is None]
    outward = {hop.source for hop in network.next_hops.get(server, ()) if hop.is_default}
    outward.update(each for each in ip_interfaces if each.port in network.routed_links.uses)
    vital = [
        ip_interface for ip_interface in ip_interfaces if ip_interface in outward
    ] or ip_interfaces
    cuts = [set(failures.uplink_group_of[ip_interface].cut_by) for ip_interface in vital]
    return {*(set.intersection(*cuts) if cuts else ()), *failures.needs(server)} - {server}


def _fragile(
    change: NetworkChange, name: str, members: list[Node], new: dict[Element, list[Node]]
) -> Problem:
    victims = hosts_first(member for lost in new.values() for member in lost)
    parts = name_parts(change, new)
    message = (
        f"the failure of {parts if len(new) == 1 else f'any one of {parts}'} would take down "
        f"{max(map(len, new.values()))} of the {len(members)} servers of quorum '{name}': "
        f"{change.names(victims)}"
    )
    involved = sorted(new, key=lambda part: part.name)
    path = ("metadata", "labels", LABEL)
    return Problem(victims[0], path, message, name, (*involved, *victims))
