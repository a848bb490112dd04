"""The two sides of a change, and what on one side corresponds to what on the other."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from labproof_network.forwarding.failures import part_for
from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.forwarding.network import Network
from labproof_network.inventory import Cable, Element, Inventory, Node, Port, Run
from labproof_network.topology.chassis import Relay

from .triage import (
    adds_paths,
    declares_forwarding,
    only_adds_and_retires,
    stops_forwarding,
    touched_elements,
)
from .wording import NAMED_AT_MOST, listed


class Side:
    """An inventory whose network is modelled on first use. Keep it to review many changes to it."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory

    @cached_property
    def network(self) -> Network:
        return Network(self.inventory)

    def release(self) -> None:
        if "network" in vars(self):
            self.network.layer3.release()


class NetworkChange:
    def __init__(self, base: Side, head: Side, renames: Mapping[str, str]) -> None:
        self.base = base.inventory
        self.head = head.inventory
        self.renames = renames
        self._base_side = base

    def with_head(self, head: Inventory) -> "NetworkChange":
        return NetworkChange(self._base_side, Side(head), self.renames)

    @property
    def before(self) -> Network:
        return self._base_side.network

    @cached_property
    def after(self) -> Network:
        if not self.takes_away:
            return Network(self.head, base=self.before)
        had_underlay = (
            self.port_after(endpoint.port)
            for endpoint in self.before.tunnel_endpoints
            if endpoint.underlay
        )
        unbridged = set(self._unbridged())
        return Network(self.head, unbridged, set(filter(None, had_underlay)), self.before)

    def release(self) -> None:
        """Frees the head's model, which serves this change alone, if one was built."""
        if "after" in vars(self):
            self.after.layer3.release()

    @cached_property
    def touched(self) -> set[Element]:
        return touched_elements(self.base, self.head)

    @property
    def alters_network(self) -> bool:
        """False only when both sides would give the same model."""
        return bool(self.touched) or len(self.base.elements) != len(self.head.elements)

    @cached_property
    def takes_away(self) -> bool:
        """False only when nobody can have lost a connection or a second way."""
        if not self.alters_network:
            return False
        removed = {element for element in self.touched if self.element_after(element) is None}
        return not only_adds_and_retires(self.base, self.head, self.touched - removed, removed)

    @cached_property
    def declares_forwarding(self) -> bool:
        """Whether either side says anything of routes or filters. If not, flows are not judged."""
        return any(map(declares_forwarding, (self.head, self.base)))

    @property
    def may_alter_flows(self) -> bool:
        if not (self.alters_network and (self.declares_forwarding or self._stops_forwarding)):
            return False
        return self.takes_away or adds_paths(self.base, self.head)

    @property
    def _stops_forwarding(self) -> bool:
        """A router needs no declared route to serve its own subnets."""
        return any(stops_forwarding(old, self.element_after(old)) for old in self.touched)

    @cached_property
    def families(self) -> list[int]:
        return sorted({prefix.version for _, prefix in self.before.topology.subnets})

    @cached_property
    def runs_after(self) -> dict[Port, Run]:
        return {port: run for run in self.head.runs for port in (run.a, run.b)}

    @cached_property
    def relaid(self) -> dict[Element, Element]:
        """For each run whose cables were edited, the head's cable that now stands for it."""
        edited = (run for run in self.base.runs if not self.touched.isdisjoint(run.cables))
        return {
            part_for(run): part_for(successor)
            for run in edited
            if (successor := self.run_after(run))
        }

    @cached_property
    def successors(self) -> dict[IpInterface, IpInterface]:
        """What each address of the base has become. One that was withdrawn has no entry."""
        successors: dict[IpInterface, IpInterface] = {}
        now = self.after.layer3.of_host
        for host, old in self.before.layer3.of_host.items():
            successor = self.node_after(host)
            if old and successor in now:
                successors.update(_match(old, now[successor]))
        return successors

    def element_after(self, element: Element) -> Element | None:
        return self.head.elements.get(self.renames.get(element.name, element.name))

    def node_after(self, node: Node) -> Node | None:
        successor = self.element_after(node)
        return successor if isinstance(successor, Node) else None

    def port_after(self, port: Port) -> Port | None:
        owner = self.node_after(port.owner)
        if owner is None:
            return None
        return owner.ports.get(port.name) or self._renamed_port(port, owner)

    def run_after(self, run: Run) -> Run | None:
        """The head's run between the same two ports, whichever cables make it."""
        a = self.port_after(run.a)
        successor = self.runs_after.get(a) if a else None
        return (
            successor
            if successor and self.port_after(run.b) in (successor.a, successor.b)
            else None
        )

    def relay_after(self, relay: Relay) -> Relay | None:
        owner = self.node_after(relay.owner) if relay.owner else None
        chassis = self.after.layer2.chassis.get(owner) if owner else None
        for bridge in chassis.bridges.values() if chassis else ():
            if bridge.name == relay.bridge:
                return bridge.relay_if_used(relay.vlan)
        return None

    def name(self, element: Element) -> str:
        """The short name, unless that could mean another element."""
        short = element.name.rpartition("/")[2]
        is_clear = any(side.resolve(short, "") is element for side in (self.head, self.base))
        return short if is_clear else element.name

    def head_name(self, element: Element) -> str:
        """The qualified name that an element of either side goes by in the head."""
        is_old = self.base.elements.get(element.name) is element
        return self.renames.get(element.name, element.name) if is_old else element.name

    def port_name(self, port: Port) -> str:
        return f"{self.name(port.owner)}:{port.name}"

    def names(self, elements: Iterable[Element]) -> str:
        everyone = list(elements)
        named = [self.name(element) for element in everyone[:NAMED_AT_MOST]]
        return listed(named, len(everyone))

    def _renamed_port(self, port: Port, owner: Node) -> Port | None:
        """A port that is gone was renamed if its cable now ends on a new port of the device."""
        for link in self.base.cabling.get(port, ()):
            cable = self.element_after(link.cable)
            for end in cable.spec.endpoints if isinstance(cable, Cable) else ():
                is_new = end.interface in owner.ports and end.interface not in port.owner.ports
                if cable and is_new and self.head.resolve(end.device, cable.namespace) is owner:
                    return owner.ports[end.interface]
        return None

    def _unbridged(self) -> Iterator[Port]:
        for chassis in self.before.layer2.hosts:
            successor = self.node_after(chassis.host) if chassis.masters else None
            if successor and (kept := _bridge_members(successor)):
                dropped = _bridge_members(chassis.host) - kept
                yield from (successor.ports[name] for name in dropped if name in successor.ports)


def _bridge_members(node: Node) -> set[str]:
    bridges = (port for port in node.ports.values() if port.interface.type == "bridge")
    return {name for bridge in bridges for name in bridge.interface.members or ()}


def _match(old: list[IpInterface], new: list[IpInterface]) -> dict[IpInterface, IpInterface]:
    """Pairs by address, then by interface. A host rebuilt from scratch keeps its first of each."""
    if len(old) == len(new) == 1 and new[0].address:
        return {old[0]: new[0]}
    index: dict[object, IpInterface] = {}
    for ip_interface in new:
        for key in _keys(ip_interface):
            index.setdefault(key, ip_interface)
    matched = {}
    for ip_interface in old:
        if successor := next((index[key] for key in _keys(ip_interface) if key in index), None):
            matched[ip_interface] = successor
    if matched:
        return matched
    first = {
        (each.netns, each.family): each
        for each in reversed(new)
        if each.address or each.attachments
    }
    return {each: first[key] for each in old if (key := (each.netns, each.family)) in first}


def _keys(ip_interface: IpInterface) -> tuple[object, ...]:
    by_interface = (ip_interface.port.name, ip_interface.family)
    if ip_interface.ip is None:
        return (by_interface,)
    return (by_interface, ip_interface.ip), (ip_interface.netns, ip_interface.ip), by_interface
