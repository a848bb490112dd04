"""A loaded inventory: its elements, and how they refer to each other."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import TypeVar, cast

from .elements import (
    Adapter,
    Cable,
    Device,
    Element,
    End,
    Feed,
    Group,
    Link,
    Node,
    PatchPanel,
    Pdu,
    Port,
    Run,
    Tunnel,
    User,
)
from .errors import LoadError
from .names import Names
from .places import Place
from .positions import Position, Positions
from .trees import FileTree

E = TypeVar("E", bound=Element)
D = TypeVar("D")

_REFERENCE = attrgetter("reference")


class Inventory:
    """Read-only once loaded. Each index is built in linear time, when it is first asked for."""

    def __init__(self, tree: FileTree) -> None:
        self.tree = tree
        self.files: list[str] = []
        self.ignored: list[str] = []
        self.errors: list[LoadError] = []
        self.names: Names[Element] = Names()
        self.elements = self.names.qualified
        self.sidecars: list[Element] = []
        self.rejected = self.names.rejected
        self.rejected_words: set[str] = set()
        self.positions = Positions(tree)
        self._derived: dict[object, object] = {}

    def derived(self, build: Callable[["Inventory"], D]) -> D:
        """What `build` makes of this inventory, such as its topology. It is made only once."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast(D, self._derived[build])

    def resolve(self, reference: str, namespace: str) -> Element | None:
        return self.names.resolve(reference, namespace)

    def position(self, place: Place) -> Position | None:
        return self.positions.find(place)

    def prepare_positions(self, places: Iterable[Place]) -> None:
        """Read the files of many places in one batch, before asking for their positions."""
        self.positions.read_for(places)

    def every(self, kind: type[E]) -> list[E]:
        """The elements or sidecars of one class, in load order."""
        if not any(issubclass(present, kind) for present in self._classes):
            return []
        return [e for e in chain(self.elements.values(), self.sidecars) if isinstance(e, kind)]

    def release(self) -> None:
        """Ends its use. Nodes and ports refer to each other, which delays their freeing."""
        self._derived.clear()
        for node in self.nodes:
            node.ports.clear()

    @cached_property
    def _classes(self) -> set[type[Element]]:
        return set(map(type, chain(self.elements.values(), self.sidecars)))

    @cached_property
    def nodes(self) -> list[Node]:
        return self.every(Node)

    @cached_property
    def devices(self) -> list[Device]:
        return self.every(Device)

    @cached_property
    def adapters(self) -> list[Adapter]:
        return self.every(Adapter)

    @cached_property
    def panels(self) -> list[PatchPanel]:
        return self.every(PatchPanel)

    @cached_property
    def cables(self) -> list[Cable]:
        return self.every(Cable)

    @cached_property
    def tunnels(self) -> list[Tunnel]:
        return self.every(Tunnel)

    @cached_property
    def pdus(self) -> list[Pdu]:
        return self.every(Pdu)

    @cached_property
    def users(self) -> list[User]:
        return self.every(User)

    @cached_property
    def groups(self) -> list[Group]:
        return self.every(Group)

    @cached_property
    def ports(self) -> list[Port]:
        """The interfaces that devices and adapters declare."""
        return [p for node in self.nodes for p in node.ports.values() if p.index is not None]

    @cached_property
    def links(self) -> list[Link]:
        links = []
        for cable in self.cables:
            a, b = ends = self._ends(cable)
            links.append(Link(cable, ends, (a.port, b.port) if a.port and b.port else None))
        return links

    @cached_property
    def tunnel_ends(self) -> dict[Tunnel, tuple[End, ...]]:
        return {tunnel: self._ends(tunnel) for tunnel in self.tunnels}

    @cached_property
    def cabling(self) -> dict[Port, list[Link]]:
        """The cables on each cabled port."""
        cabling: dict[Port, list[Link]] = {}
        for link in self.links:
            for end in link.ends:
                if end.port:
                    cabling.setdefault(end.port, []).append(link)
        return cabling

    @cached_property
    def hosts(self) -> dict[Adapter, Node]:
        """What each adapter is plugged into."""
        plugged = ((adapter, adapter.spec.upstream.attached_to) for adapter in self.adapters)
        found = ((a, self.resolve(name, a.namespace)) for a, name in plugged if name)
        return {adapter: host for adapter, host in found if isinstance(host, Node)}

    @cached_property
    def runs(self) -> list[Run]:
        """Every unbroken run between two active ports."""
        runs, spliced = [], set[Cable]()
        for link in self.links:
            if link.ports is None or link.cable in spliced:
                continue
            a, b = link.ports
            if type(a.owner) is PatchPanel:
                a, b = b, a
            if type(b.owner) is not PatchPanel:
                runs.append(Run(a, b, (link.cable,)))
            elif type(a.owner) is not PatchPanel and (run := self._splice(a, link, b)):
                runs.append(run)
                spliced.update(run.cables)
        return runs

    @cached_property
    def uplinks(self) -> dict[Device, list[Port]]:
        """For each device that is powered over PoE, the ports at the far end of its runs."""
        powered = (d for d in self.devices if d.spec.power and d.spec.power.powered_by == "poe")
        runs = ((device, map(self._run_from, device.ports.values())) for device in powered)
        return {device: [run.b for run in own if run] for device, own in runs}

    @cached_property
    def feeds(self) -> dict[Device, list[Feed]]:
        """Where each device with a `power` block gets it: its cords, or its best PoE port."""
        return {d: [*self._cords(d), *self._poe(d)] for d in self.devices if d.spec.power}

    def next_segment(self, position: Port) -> tuple[Link, Port] | None:
        """Through a panel's coupler: the cable on the other side, and the port where it ends."""
        assert isinstance(position.owner, PatchPanel)
        return self._first_cable(position.owner.coupled[position])

    def _first_cable(self, port: Port) -> tuple[Link, Port] | None:
        for link in self.cabling.get(port, ()):
            if link.ports:
                return link, link.ports[link.ports[0] is port]
        return None

    def _run_from(self, port: Port) -> Run | None:
        segment = self._first_cable(port)
        return self._splice(port, *segment) if segment else None

    def _ends(self, joiner: Cable | Tunnel) -> tuple[End, ...]:
        ends = []
        for index, reference in enumerate(joiner.spec.endpoints):
            owner = self.names.resolve(reference.device, joiner.namespace)
            port = owner.ports.get(reference.interface) if isinstance(owner, Node) else None
            ends.append(End(reference, index, owner, port))
        ends.sort(key=_REFERENCE)
        return tuple(ends)

    def _splice(self, start: Port, link: Link, port: Port) -> Run | None:
        cables, panels = {link.cable: None}, []
        while isinstance(port.owner, PatchPanel):
            panels.append(port.owner)
            if (segment := self.next_segment(port)) is None or segment[0].cable in cables:
                return None
            link, port = segment
            cables[link.cable] = None
        return Run(start, port, tuple(cables), tuple(panels))

    def _cords(self, device: Device) -> Iterator[Feed]:
        for cord in device.spec.power.inputs if device.spec.power else ():
            pdu = self.resolve(cord.pdu, device.namespace)
            if isinstance(pdu, Pdu) and cord.outlet in pdu.spec.outlets.labels:
                yield Feed(pdu, cord=cord)

    def _poe(self, device: Device) -> Iterator[Feed]:
        offers = {
            port: poe.delivered_watts
            for port in self.uplinks.get(device, ())
            if (poe := port.interface.poe) and poe.enabled
        }
        best = max(offers, key=offers.__getitem__, default=None)
        if best:
            yield Feed(best.owner, port=best)
