"""Every edit of a change that could affect a flow, with what ties it to a flow's path."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from labproof_network.forwarding.dataplane.rule_edits import Listed
from labproof_network.forwarding.routing import Origin
from labproof_network.inventory import Cable, Device, Element, Inventory, Node, Port, Tunnel
from labproof_network.inventory.schema.addresses import IPAddress

from ..change import NetworkChange
from ..edits import Edit, Path

Topic = Literal["route", "policy", "nat", "filter", "protocol", "link", "mtu"]


@dataclass(eq=False)
class Suspect:
    """`devices` and `ports` are by the head's names. `origins` are fields of either side.

    `rules` are the versions of an edited filter rule, and `peers` edited BGP neighbours.
    """

    edit: Edit
    topic: Topic
    devices: tuple[str, ...]
    origins: tuple[Origin, ...] = ()
    ports: tuple[tuple[str, str], ...] = ()
    rules: tuple[Listed, ...] = ()
    peers: tuple[IPAddress, ...] = ()


class Suspects:
    """Collects the suspects of one device of the head."""

    def __init__(self, change: NetworkChange, device: Device) -> None:
        self.change, self.device, self.found = change, device, list[Suspect]()

    def add(
        self, topic: Topic, wording: str, *path: str | int, port: Port | None = None
    ) -> Suspect:
        """`wording` has `{}` for the device, or for the port."""
        subject = self.change.port_name(port) if port else self.change.name(self.device)
        at: Path = (*port.path, *path) if port else ("spec", *path)
        ports = ((self.device.name, port.name),) if port else ()
        edit = Edit(wording, subject, self.device, at)
        self.found.append(suspect := Suspect(edit, topic, (self.device.name,), ports=ports))
        return suspect


def of_links_and_devices(change: NetworkChange) -> Iterator[Suspect]:
    """What came or went whole, and edited cables and tunnels."""
    for old in sorted(change.touched, key=lambda each: each.name):
        new = change.element_after(old)
        if new is None:
            edit = Edit("removing {}", f"{old.kind} {change.name(old)}")
            yield _on_ports(change, edit, old, change.base)
        elif not isinstance(new, Device) and new.spec != old.spec:
            edit = Edit("changing {}", f"{new.kind} {change.name(new)}", new, ("spec",))
            yield _on_ports(change, edit, old, change.base)
    kept = set(change.renames.values())
    for name, new in change.head.elements.items():
        if name not in change.base.elements and name not in kept:
            edit = Edit("adding {}", f"{new.kind} {change.name(new)}", new, ("spec",))
            yield _on_ports(change, edit, new, change.head)


def _on_ports(change: NetworkChange, edit: Edit, element: Element, side: Inventory) -> Suspect:
    ports = list(element.ports.values()) if isinstance(element, Node) else []
    for end in element.spec.endpoints if isinstance(element, Cable | Tunnel) else ():
        owner = side.resolve(end.device, element.namespace)
        if isinstance(owner, Node) and end.interface in owner.ports:
            ports.append(owner.ports[end.interface].effective)
    named = tuple((change.renames.get(p.owner.name, p.owner.name), p.name) for p in ports)
    return Suspect(edit, "link", tuple(dict.fromkeys(name for name, _ in named)), ports=named)


def by_device(suspects: list[Suspect]) -> defaultdict[str, list[Suspect]]:
    index = defaultdict(list)
    for suspect in suspects:
        for name in suspect.devices:
            index[name].append(suspect)
    return index
