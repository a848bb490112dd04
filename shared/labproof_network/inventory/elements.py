"""The things that an inventory declares. All of them compare and hash by identity."""

from typing import Any, NamedTuple

from msgspec import Struct

from .places import Layer, Place, SourceLines, stated_at, trace
from .schema.devices import AdapterSpec, DeviceSpec
from .schema.diagrams import AreaSpec, LayoutSpec, LegendSpec, NoteSpec
from .schema.formats import NETVIZ, ApiVersion
from .schema.identity import GroupSpec, UserSpec
from .schema.interfaces import Interface
from .schema.links import CableSpec, TunnelSpec
from .schema.metadata import Metadata
from .schema.plant import PanelSpec, PduSpec
from .schema.power import PowerInput
from .schema.reading import KeyPath, plain
from .schema.scalars import Endpoint
from .schema.suites import SuiteSpec


class Element(Struct, eq=False):
    """One document. `name` is qualified by `namespace`, the folder that holds `file`."""

    name: str
    namespace: str
    kind: str
    file: str
    index: int
    layers: tuple[Layer, ...]
    metadata: Metadata
    spec: Any
    api_version: ApiVersion = NETVIZ
    lines: SourceLines | None = None

    @property
    def is_inherited(self) -> bool:
        return len(self.layers) > 1

    def document(self) -> dict[str, Any]:
        """The document with templates merged, ranges expanded and defaults filled in."""
        envelope = {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": plain(self.metadata),
        }
        spec = plain(self.spec)
        if "endpoints" in spec:
            spec["endpoints"] = [str(endpoint) for endpoint in sorted(self.spec.endpoints)]
        return {**envelope, "spec": spec} if spec else envelope

    def place(self, *path: str | int) -> Place:
        """Where the value at `path` in `document()` was written."""
        if self.lines:
            return stated_at(self.lines, path)
        return trace(self.layers, path) if self.layers else Place(self.file, self.index, path)

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'"

    __repr__ = __str__


class Node(Element, eq=False):
    """An element that a cable can end on."""

    ports: dict[str, "Port"] = {}

    def _add_interfaces(self, interfaces: tuple[Interface, ...]) -> None:
        ports = self.ports
        for index, interface in enumerate(interfaces):
            ports[interface.name] = Port(self, interface, interface.name, index)
        for lag in interfaces:
            if lag.type == "lag":
                for member in lag.lower:
                    ports[member].master = ports[member].master or ports[lag.name]


class Port(Struct, eq=False):
    """An interface in its element. A port that no `interfaces` entry declares has no index."""

    owner: Node
    interface: Interface
    name: str
    index: int | None = None
    master: "Port | None" = None

    @property
    def label(self) -> str:
        return f"{self.owner.name}:{self.name}"

    @property
    def path(self) -> KeyPath:
        if self.index is None:
            return ("spec", "upstream" if isinstance(self.owner, Adapter) else "ports")
        return ("spec", "interfaces", self.index)

    @property
    def effective(self) -> "Port":
        """The port whose VLANs, MTU and addresses apply on this one's wire."""
        return self.master or self

    def __str__(self) -> str:
        return f"'{self.label}'"

    __repr__ = __str__


class Device(Node, eq=False):
    spec: DeviceSpec

    def __post_init__(self) -> None:
        self._add_interfaces(self.spec.interfaces)


class Adapter(Node, eq=False):
    spec: AdapterSpec

    def __post_init__(self) -> None:
        self._add_interfaces(self.spec.interfaces)
        name = self.spec.upstream.name
        self.ports[name] = Port(self, Interface(name=name, type="ethernet"), name)

    @property
    def upstream(self) -> Port:
        return self.ports[self.spec.upstream.name]


class PatchPanel(Node, eq=False):
    spec: PanelSpec
    coupled: dict[Port, Port] = {}

    def __post_init__(self) -> None:
        labels, couplers = self.spec.ports.labels, self.spec.couplers or {}
        fronts = {rear: front for front, rear in couplers.items()}
        for name in (f"{side}/{label}" for side in ("front", "rear") for label in labels):
            self.ports[name] = Port(self, Interface(name=name, type="ethernet"), name)
        for label in labels:
            front, rear = self.ports[f"front/{label}"], self.ports[f"rear/{label}"]
            self.coupled[front] = self.ports[f"rear/{couplers.get(label, label)}"]
            self.coupled[rear] = self.ports[f"front/{fronts.get(label, label)}"]


class Cable(Element, eq=False):
    spec: CableSpec


class Tunnel(Element, eq=False):
    spec: TunnelSpec


class Pdu(Element, eq=False):
    spec: PduSpec


class User(Element, eq=False):
    spec: UserSpec


class Group(Element, eq=False):
    spec: GroupSpec


class Sidecar(Element, eq=False):
    """A document about the network that is no part of it. Each kind has its own names."""


class Layout(Sidecar, eq=False):
    spec: LayoutSpec


class Suite(Sidecar, eq=False):
    spec: SuiteSpec


class Note(Sidecar, eq=False):
    spec: NoteSpec


class Area(Sidecar, eq=False):
    spec: AreaSpec


class Legend(Sidecar, eq=False):
    spec: LegendSpec


class End(Struct, eq=False):
    """One endpoint of a cable or tunnel, resolved as far as it goes."""

    reference: Endpoint
    index: int
    owner: Element | None
    port: Port | None

    @property
    def path(self) -> KeyPath:
        return ("spec", "endpoints", self.index)


class Link(Struct, eq=False):
    """A cable with its ends in sorted order. `ports` is None unless both resolve."""

    cable: Cable
    ends: tuple[End, ...]
    ports: tuple[Port, Port] | None


class Run(NamedTuple):
    """The cables between two active ports, followed through patch panels."""

    a: Port
    b: Port
    cables: tuple[Cable, ...]
    panels: tuple[PatchPanel, ...] = ()


class Feed(NamedTuple):
    """Power that reaches a device: a cord into a PDU, or PoE from a port."""

    source: Pdu | Node
    cord: PowerInput | None = None
    port: Port | None = None

    @property
    def outlet(self) -> str | None:
        return self.cord.outlet if self.cord else None
