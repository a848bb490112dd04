"""The tunnel, BGP session or OSPF adjacency whose loss explains why a flow's route is gone."""

from collections.abc import Iterator

from labproof_network.forwarding.dataplane import Hop, Trace
from labproof_network.inventory import Node

from ..change import NetworkChange


def lapse(change: NetworkChange, before: Trace | None) -> str | None:
    """In words, the first that the change takes down on the way that a flow used to go."""
    paths = (*before.paths, *before.replies) if before else ()
    hops = [hop for path in paths for hop in path.hops]
    devices = {node for hop in hops if (node := change.node_after(hop.device))}
    found = (*_tunnels(change, hops), *_sessions(change, devices), *_adjacencies(change, devices))
    return next(iter(found), None)


def _tunnels(change: NetworkChange, hops: list[Hop]) -> Iterator[str]:
    down = change.after.routing.tunnels_down
    for port in (change.port_after(hop.via.port) for hop in hops if hop.via):
        if port and port in down:
            yield f"tunnel {change.name(down[port])} is down, as its outer traffic is not delivered"


def _sessions(change: NetworkChange, devices: set[Node]) -> Iterator[str]:
    """A session whose link is down explains nothing that the edit does not."""
    was_up = {
        (change.node_after(each.device), str(each.neighbor))
        for each in change.before.routing.sessions
        if each.problem is None
    }
    links = change.after.routing.links
    for each in change.after.routing.sessions:
        if each.problem and each.device in devices and (each.device, str(each.neighbor)) in was_up:
            ports = filter(None, (each.port, each.peer_port))
            if all(links.is_up(port, 4) or links.is_up(port, 6) for port in ports):
                yield f"a BGP session is down, as {each.problem}"


def _adjacencies(change: NetworkChange, devices: set[Node]) -> Iterator[str]:
    known = {(e.port.label, e.neighbor.label) for e in change.before.routing.adjacencies_down}
    for each in change.after.routing.adjacencies_down:
        is_on_path = {each.port.owner, each.neighbor.owner} <= devices
        if is_on_path and (each.port.label, each.neighbor.label) not in known:
            yield f"an OSPF adjacency is down, as {each.problem}"
