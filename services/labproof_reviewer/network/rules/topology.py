"""Topology."""

from collections.abc import Iterator

from labproof_network.inventory import Inventory, PatchPanel, Port, Prefix
from labproof_network.inventory.schema.interfaces import CABLEABLE
from labproof_network.sources.labels import UNSUPPORTED
from labproof_network.topology import Topology

from ..findings import Problem, rule
from .grouping import clashes
from .problems import owners
from .wording import listing


@rule("W103", "NV-C016", title="device without a link", echo="when-named")
def orphan_device(inventory: Inventory) -> Iterator[Problem]:
    """A device has no cable and no adapter.

    A cable is missing, or the device is a spare, which an ignore annotation can say.
    """
    linked = {end.owner for link in inventory.links for end in link.ends}
    linked.update(inventory.hosts.values())
    for device in inventory.devices:
        platform = device.metadata.labels.get(UNSUPPORTED)
        if platform and device in linked:
            message = (
                f"{device} is unsupported (platform: {platform}), so only its cables are known"
            )
            yield Problem(device, (), message)
        elif platform:
            message = f"{device.file} is unsupported (platform: {platform}), so it has no links"
            yield Problem(device, (), f"{message}; list it in .netvizignore to leave it out")
        elif device not in linked:
            yield Problem(
                device, (), f"{device} has no cable and no adapter, so nothing reaches it"
            )


@rule("W109", "NV-I012", title="device that cannot be cabled")
def no_physical_port(inventory: Inventory) -> Iterator[Problem]:
    """A device has no ethernet, wifi or lag interface.

    No cable can end on it. That is right only for a machine that uses an adapter.
    """
    for device in inventory.devices:
        for interface in device.spec.interfaces:
            if interface.type in CABLEABLE:
                break
        else:
            message = f"{device} has no ethernet, wifi or lag interface for a cable to end on"
            yield Problem(device, ("spec", "interfaces"), message)


@rule("W121", "NV-C014", title="network in several pieces", echo="always")
def disconnected(inventory: Inventory) -> Iterator[Problem]:
    """The network falls into islands that nothing joins.

    Each piece looks sound on its own, so the missing backbone link is easy to overlook. It is
    reported once, naming one element of each island. A lone device is left to W103.
    """
    active = (node for node in inventory.nodes if not isinstance(node, PatchPanel))
    islands = [island for _, island in clashes(active, Topology.of(inventory).islands.find)]
    if len(islands) > 1:
        sizes = {min(island, key=lambda node: node.name): len(island) for island in islands}
        first, *others = ordered = sorted(sizes, key=lambda node: node.name)
        pieces = listing(f"'{node.name}' with {sizes[node] - 1} more" for node in ordered)
        message = f"no link joins these {len(islands)} parts of the network: {pieces}"
        yield Problem(first, (), message, others=others)


@rule("W122", "NV-H005", title="two subnets on one hub")
def hub_with_two_subnets(inventory: Inventory) -> Iterator[Problem]:
    """The ports that are cabled to one hub have no prefix in common.

    A hub, with any hubs chained to it, is one segment. Its hosts hear each other and still cannot
    talk. IPv4 and IPv6 are judged apart.
    """
    for hubs, peers in Topology.of(inventory).collision_domains:
        for version in (4, 6):
            prefixes = {peer: set(routable_prefixes(peer, version)) for peer in peers}
            prefixes = {peer: own for peer, own in prefixes.items() if own}
            if len(prefixes) > 1 and not set.intersection(*prefixes.values()):
                ports = listing(
                    f"{peer} in {listing(sorted(own))}" for peer, own in prefixes.items()
                )
                message = f"the IPv{version} ports on {hubs[0]} share no prefix: {ports}"
                others = [*hubs[1:], *owners(prefixes)]
                yield Problem(hubs[0], ("spec", "interfaces"), message, f"IPv{version}", others)


def routable_prefixes(port: Port, version: int) -> list[Prefix]:
    addresses = port.effective.interface.addresses
    return [a.network for a in addresses if a.is_routable and a.network.version == version]
