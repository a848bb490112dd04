"""The views of one inventory that can be drawn."""

from collections.abc import Callable, Iterable, Mapping, Set
from itertools import combinations

from labproof_network.inventory import Device, Element, Inventory, Port
from labproof_network.inventory.schema.protocols import Neighbor
from labproof_network.topology import Topology
from labproof_reviewer.network.drawing.graph import Edge, End, Graph, Node


class _View:
    """Builds a graph whose ids are the head's names, so that the two sides line up."""

    def __init__(
        self, layer: str, inventory: Inventory, renames: Mapping[str, str], within: Set[str] | None
    ) -> None:
        self.graph = Graph(layer)
        self._inventory = inventory
        self._topology = Topology.of(inventory)
        self._renames = renames
        self._within = within

    def physical(self) -> None:
        self._add(self._inventory.nodes)
        for link in self._inventory.links:
            if (ports := link.ports) and self._id(ports[0].owner) in self.graph.nodes:
                self._cable(*ports, (link.cable,))
        self._attachments()
        self._tunnels(as_nodes=False)

    def links(self) -> None:
        self._add([*self._inventory.devices, *self._inventory.adapters])
        for run in self._inventory.runs:
            self._cable(run.a, run.b, run.cables)
        self._attachments()
        self._tunnels(as_nodes=False)

    def subnets(self) -> None:
        for (vrf, prefix), members in self._topology.subnets.items():
            name = f"{prefix}@{vrf}" if vrf else str(prefix)
            subnet = f"subnet:{name}"
            self.graph.nodes[subnet] = Node(subnet, name, "subnet")
            self._add(port.owner for port, _ in members)
            for port, address in members:
                end = self._end(port)
                edge_id = f"{end.node}:{end.interface}#{name}"
                known = self.graph.edges.get(edge_id)
                label = f"{known.label} " if known else ""
                label += f"{address.ip}/{address.prefix_length}"
                self._join(Edge(edge_id, "subnet", (end, End(subnet)), label=label))

    def overlay(self) -> None:
        self._tunnels(as_nodes=True)
        for tunnel in self._inventory.tunnels:
            over = tunnel.spec.over and self._inventory.resolve(tunnel.spec.over, tunnel.namespace)
            if over:
                ends = End(f"tunnel:{self._id(tunnel)}"), End(f"tunnel:{self._id(over)}")
                self._join(Edge(f"{self._id(tunnel)}#over", "encapsulation", ends, label="over"))

    def routing(self) -> None:
        routers = [device for device in self._inventory.devices if device.spec.routing_instances]
        self._add(routers)
        for router in routers:
            speakers_of_bgp = (each.routing.bgp for each in router.spec.routing_instances)
            for neighbor in (n for bgp in speakers_of_bgp if bgp for n in bgp.neighbors):
                if peer := self._bgp_peer(router, neighbor):
                    one, other = sorted((self._id(router), self._id(peer.owner)))
                    ends = End(one), End(other)
                    self._join(Edge(f"{one}#bgp#{other}", "bgp", ends, label="BGP"))
        for members in self._topology.subnets.values():
            speakers = sorted(
                (self._end(port), area) for port, _ in members if (area := _ospf_area(port))
            )
            for (near, area), (far, far_area) in combinations(speakers, 2):
                if area == far_area and near.node != far.node:
                    edge_id = f"{near.node}#ospf#{far.node}"
                    self._join(Edge(edge_id, "ospf", (near, far), label=f"OSPF area {area}"))

    def _bgp_peer(self, router: Device, neighbor: Neighbor) -> Port | None:
        if neighbor.interface:
            port = router.ports[neighbor.interface]
            cabled = (link.ports for link in self._inventory.cabling.get(port, ()) if link.ports)
            return next((ports[ports[0] is port] for ports in cabled), None)
        holdings = self._topology.holdings.get(neighbor.address) if neighbor.address else None
        return holdings[0][0] if holdings else None

    def power(self) -> None:
        self._add(self._inventory.pdus)
        for device, feeds in self._inventory.feeds.items():
            for feed in feeds:
                self._add((feed.source, device))
                source = End(self._id(feed.source), feed.port.name if feed.port else feed.outlet)
                kind, way = ("poe", "poe") if feed.port else ("outlet", "power")
                edge_id = f"{source.node}:{source.interface}#{way}:{self._id(device)}"
                self._join(Edge(edge_id, kind, (source, End(self._id(device)))))

    def identity(self) -> None:
        self._add([*self._inventory.users, *self._inventory.groups])
        for group in self._inventory.groups:
            for name in group.spec.members:
                if member := self._inventory.resolve(name, group.namespace):
                    ends = End(self._id(group)), End(self._id(member))
                    self._join(Edge(f"{ends[0].node}#{ends[1].node}", "membership", ends))

    def _cable(self, one: Port, other: Port, cables: tuple[Element, ...]) -> None:
        self._join(Edge(self._id(cables[0]), "cable", (self._end(one), self._end(other)), cables))

    def _attachments(self) -> None:
        for adapter, host in self._inventory.hosts.items():
            ends = End(self._id(host)), End(self._id(adapter), adapter.spec.upstream.name)
            self._join(Edge(f"{self._id(adapter)}#upstream", "attachment", ends))

    def _tunnels(self, *, as_nodes: bool) -> None:
        """A tunnel with two ends can be an edge. One with more needs a node to meet in."""
        for tunnel, tunnel_ends in self._inventory.tunnel_ends.items():
            ports = [end.port for end in tunnel_ends if end.port]
            self._add(port.owner for port in ports)
            name, ends = self._id(tunnel), [self._end(port) for port in ports]
            if len(ends) == 2 and not as_nodes:
                self._join(Edge(name, "tunnel", (ends[0], ends[1]), (tunnel,), tunnel.spec.type))
                continue
            hub = f"tunnel:{name}"
            self.graph.nodes[hub] = Node(hub, tunnel.metadata.name, "tunnel", tunnel)
            for end in ends:
                self._join(Edge(f"{name}#{end.node}:{end.interface}", "tunnel", (end, End(hub))))

    def _add(self, elements: Iterable[Element]) -> None:
        for element in elements:
            name = self._id(element)
            if self._within is None or name in self._within:
                self.graph.nodes[name] = Node(name, element.metadata.name, element.kind, element)

    def _join(self, edge: Edge) -> None:
        if edge.ends[0].node in self.graph.nodes and edge.ends[1].node in self.graph.nodes:
            self.graph.edges[edge.id] = edge

    def _id(self, element: Element) -> str:
        return self._renames.get(element.name, element.name)

    def _end(self, port: Port) -> End:
        return End(self._id(port.owner), port.name)


def _ospf_area(port: Port) -> str | None:
    instances = port.owner.spec.routing_instances if isinstance(port.owner, Device) else ()
    processes = (
        ospf for each in instances for ospf in (each.routing.ospf, each.routing.ospf6) if ospf
    )
    areas = (ospf.area_of(i) for ospf in processes for i in ospf.interfaces if i.name == port.name)
    return next(areas, None)


LAYERS: Mapping[str, Callable[[_View], None]] = {
    "physical": _View.physical,
    "l1": _View.links,
    "l2": _View.links,
    "l3": _View.subnets,
    "overlay": _View.overlay,
    "routing": _View.routing,
    "power": _View.power,
    "identity": _View.identity,
}


def view_of(
    inventory: Inventory, layer: str, renames: Mapping[str, str], within: Set[str] | None
) -> Graph:
    view = _View(layer, inventory, renames, within)
    LAYERS[layer](view)
    return view.graph
