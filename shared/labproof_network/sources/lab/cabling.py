"""Which ports were seen to be joined: over LLDP, or as the two ends of a veth."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..configs.names import interface_name
from .captures import Neighbour, Observation, Veth

End = tuple[str, str]
"""A device by its name in the lab, and one of its ports."""


def seen_cables(
    observations: Sequence[Observation],
) -> tuple[list[tuple[End, End]], list[tuple[End, str]]]:
    """The cables, and each port whose neighbour gives none, with the reason."""
    pairs, unplaced = set(_veth_pairs(observations)), []
    for seen in observations:
        heard = Counter(neighbour.port for neighbour in set(seen.capture.neighbours))
        for neighbour in sorted(set(seen.capture.neighbours)):
            near, far = _port_of(seen, [neighbour.port]), _far_end(neighbour, observations)
            if near and far and near != far and heard[neighbour.port] == 1:
                pairs.add((min(near, far), max(near, far)))
            else:
                reason = f"it hears {neighbour.system!r}, which was not read or is one of several"
                unplaced.append((near or (seen.capture.device, neighbour.port), reason))
    uses = Counter(end for pair in pairs for end in pair)
    unplaced += ((end, "several ports hear it") for end in sorted(uses) if uses[end] > 1)
    return sorted((a, b) for a, b in pairs if uses[a] == uses[b] == 1), unplaced


def _veth_pairs(observations: Sequence[Observation]) -> Iterator[tuple[End, End]]:
    """Each namespace numbers its own interfaces, so only a pair that is unique counts."""
    ends: defaultdict[Veth, list[End]] = defaultdict(list)
    for seen in observations:
        for port, veth in seen.veths.items():
            ends[veth].append((seen.capture.device, port))
    for veth, near in ends.items():
        far = ends.get(Veth(veth.kernel, veth.peer_index, veth.own_index), [])
        if len(near) == len(far) == 1 and near < far:
            yield near[0], far[0]


def _far_end(neighbour: Neighbour, observations: Sequence[Observation]) -> End | None:
    def host(name: str) -> str:
        return name.partition(".")[0].lower()

    named = [
        seen
        for seen in observations
        if neighbour.system
        and host(neighbour.system) in (host(seen.capture.device), host(seen.hostname))
    ]
    return _port_of(named[0], neighbour.far_ports) if len(named) == 1 else None


def _port_of(seen: Observation, names: Sequence[str]) -> End | None:
    platform = seen.capture.platform or ""
    for name in names:
        for port in seen.draft.spec["interfaces"] if seen.draft else ():
            is_named = interface_name(name, platform) == port["name"] or name == port.get("mac")
            if is_named and port["type"] == "ethernet":
                return seen.capture.device, str(port["name"])
    return None
