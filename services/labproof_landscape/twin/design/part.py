"""The part of a large network that some of its devices, the focus, depend on."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from heapq import heappop, heappush
from ipaddress import ip_interface

from msgspec.structs import replace

from labproof_landscape.twin import limits
from labproof_landscape.twin.blueprint import OFFSTAGE, STAND_IN, End, Node, Stack
from labproof_landscape.twin.design.draft import Draft
from labproof_landscape.twin.segments import Segments

_WAYS_OUT = 4
_MOST_ANCHORS = 200
_Graph = Mapping[Hashable, Mapping[Hashable, int]]


def keep_part(draft: Draft, focus: Collection[str]) -> bool:
    """Says whether routers were left out."""
    stacks = draft.blueprint.stacks
    routers = {name for name, stack in stacks.items() if stack.is_router}
    is_small = len({stack.device for stack in stacks.values()}) <= limits.WHOLE_DEVICES
    if not focus or (is_small and len(routers) <= limits.WHOLE_ROUTERS):
        return False
    segments = draft.wired
    wanted = {name for name, stack in stacks.items() if stack.device in focus}
    graph = _graph(stacks.values(), segments)
    near = routers
    if len(routers) > limits.WHOLE_ROUTERS:
        near = _routers_for(stacks, graph, wanted, routers)
    joined = {segment for name in near | wanted for segment in graph[name]}
    far = {
        name
        for name, stack in stacks.items()
        if stack.nics
        and name not in near | wanted
        and (name in routers or joined.isdisjoint(graph[name]))
    }
    alike = _alike((s for n, s in stacks.items() if n not in far), wanted, segments, draft)
    for name in far:
        if stacks[name].kind != STAND_IN:
            draft.left_out(stacks[name].device, "", "it is far from the change")
    for name, model in alike.items():
        draft.left_out(name, "", f"{model} is like it, and holds its addresses")
        for own, theirs in zip(stacks[model].nics, stacks[name].nics, strict=True):
            own.addresses += theirs.addresses
    draft.blueprint.alike = alike
    _remove(draft, far | alike.keys())
    return near != routers


def _graph(stacks: Iterable[Stack], segments: Segments) -> _Graph:
    """Stacks and segments. A segment of many routers is far across, as a management LAN is."""
    members: dict[Node, list[Stack]] = defaultdict(list)
    for stack in stacks:
        for nic in stack.nics:
            for segment in segments.of((stack.name, nic.name)):
                members[segment].append(stack)
    graph: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for segment, stacks in members.items():
        cost = max(2, sum(stack.is_router for stack in stacks))
        for stack in stacks:
            graph[stack.name][segment] = cost
            if stack.is_router:
                graph[segment][stack.name] = 0
    return graph


def _routers_for(
    stacks: Mapping[str, Stack], graph: _Graph, wanted: set[str], routers: set[str]
) -> set[str]:
    """Those on the shortest paths among the focus and the nearest ways out, then the nearest."""
    around = _distances(graph, wanted)
    nearest = sorted(routers & around.keys(), key=lambda name: (around[name], name))
    ways_out = [name for name in nearest if stacks[name].has_static_default][:_WAYS_OUT]
    anchors = [*sorted(wanted)[:_MOST_ANCHORS], *ways_out]
    kept = routers & {*wanted, *ways_out}
    # Two spines that the focus joins already would otherwise bring every leaf between them.
    others = routers - kept
    own: _Graph = defaultdict(dict, {node: graph[node] for node in graph if node not in others})
    for anchor in anchors:
        joined = _distances(own, [anchor]).keys()
        apart = [end for end in anchors if end not in joined and joined.isdisjoint(graph[end])]
        kept |= routers & _on_shortest_paths(graph, anchor, apart) if apart else set()
    room = max(0, limits.WHOLE_ROUTERS - len(kept))
    return kept.union([name for name in nearest if name not in kept][:room])


def _on_shortest_paths(graph: _Graph, start: str, ends: Iterable[str]) -> set[Hashable]:
    distance = _distances(graph, [start])
    # No segment leads into a host, so a path to one ends at its segments.
    waiting = [node for end in ends for node in ([end] if end in distance else graph[end])]
    waiting = [node for node in waiting if node in distance]
    seen = set(waiting)
    while waiting:
        node = waiting.pop()
        before = {
            other
            for other in graph[node].keys() & distance.keys()
            if node in graph[other] and distance[other] + graph[other][node] == distance[node]
        }
        waiting += before - seen
        seen |= before
    return seen


def _distances(graph: _Graph, starts: Iterable[str]) -> dict[Hashable, int]:
    found: dict[Hashable, int] = {}
    queue: list[tuple[int, str, Hashable]] = [(0, name, name) for name in sorted(starts)]
    while queue:
        distance, _, node = heappop(queue)
        if node not in found:
            found[node] = distance
            for other, cost in graph[node].items():
                if other not in found:
                    heappush(queue, (distance + cost, repr(other), other))
    return found


def _alike(
    stacks: Iterable[Stack], wanted: set[str], segments: Segments, draft: Draft
) -> dict[str, str]:
    """Each plain host that another can stand for, with that other."""
    several = {stack.device for stack in draft.blueprint.stacks.values() if stack.instance}
    several |= {end.stack for tunnel in draft.blueprint.tunnels for end in tunnel.ends}
    widths: dict[Node, list[int]] = defaultdict(list)
    for wire in draft.blueprint.wires:
        for end in (wire.a, wire.b):
            widths[end.node].append(min(wire.a.mtu, wire.b.mtu))
    models: dict[str, str] = {}
    alike = {}
    for stack in stacks:
        is_plain = not (stack.is_router or stack.nftables or stack.bridges or stack.rules)
        if is_plain and stack.nics and stack.name not in wanted and stack.device not in several:
            nics = [
                (
                    replace(
                        nic, mac="", addresses=[str(ip_interface(a).network) for a in nic.addresses]
                    ),
                    segments.of((stack.name, nic.name)),
                    widths[stack.name, nic.name],
                )
                for nic in stack.nics
            ]
            model = models.setdefault(repr((nics, stack.routes, stack.listeners)), stack.name)
            if model != stack.name:
                alike[stack.name] = model
    return alike


def _remove(draft: Draft, names: Collection[str]) -> None:
    """A switch keeps its bridges, and a NIC whose far end goes keeps its carrier."""
    blueprint = draft.blueprint
    gone = {(name, nic.name) for name in names for nic in blueprint.stacks[name].nics}
    for name in names:
        stack = blueprint.absent[name] = blueprint.stacks.pop(name)
        stack.frr_conf = stack.nftables = ""
        if stack.bridges:
            blueprint.stacks[name] = Stack(name, stack.device, bridges=stack.bridges)
    nics = {(stack.name, nic.name) for stack in blueprint.stacks.values() for nic in stack.nics}
    wires = []
    for wire in blueprint.wires:
        ends = [e for e in (wire.a, wire.b) if e.node not in gone and e.stack in blueprint.stacks]
        if len(ends) == 2:
            wires.append(wire)
        elif ends and ends[0].node in nics:
            loose = End(OFFSTAGE, draft.name(OFFSTAGE, "wire"), ends[0].mtu)
            wires.append(replace(wire, a=ends[0], b=loose))
    blueprint.wires = wires
    used = {end.stack for wire in wires for end in (wire.a, wire.b)}
    for name in set(names) - used:
        blueprint.stacks.pop(name, None)
    unplugged = {wire.a.node for wire in wires if wire.b.stack == OFFSTAGE}
    for name, stack in blueprint.stacks.items():
        stack.sessions = [each for each in stack.sessions if (name, each.nic) not in unplugged]
    for shared in blueprint.shared_addresses:
        shared.holders = [holder for holder in shared.holders if holder in nics]
    for tunnel in blueprint.tunnels:
        tunnel.ends = [
            e for e in tunnel.ends if e.stack not in names and e.outer_stack not in names
        ]
