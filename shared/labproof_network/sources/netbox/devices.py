"""Each of NetBox's devices as a device, a patch panel or a PDU."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeVar

from ..drafts import Draft, Stated, as_name
from ..specs import Values
from .interfaces import Interfaces
from .omissions import Omissions
from .records import Address, Component, Device, Export, FrontPort, Interface

SOURCE = "netbox"
_KINDS = {
    "firewall": "firewall",
    "switch": "switch|leaf|spine|^tor$",
    "router": "router|gateway",
    "server": "server|host|compute|storage",
}
C = TypeVar("C", bound=Component)


class Devices:
    def __init__(
        self, export: Export, addresses: dict[int, list[Address]], omissions: Omissions
    ) -> None:
        self._addresses, self._omissions = addresses, omissions
        self.drafts: list[Draft] = []
        self.guesses: set[str] = set()
        self.strands: defaultdict[tuple[str, int], dict[int, str]] = defaultdict(dict)
        """By termination, the endpoint of each strand. Only a rear port has more than one."""
        self.outlets: dict[int, str] = {}
        self.specs: dict[int, Values] = {}
        interfaces, fronts = _by_device(export.interfaces), _by_device(export.front_ports)
        outlets, names = _by_device(export.power_outlets), _names(export.devices)
        for device in export.devices:
            name, ports = names[device.id], interfaces[device.id]
            if outlets[device.id] and (len(ports) < 3 or "pdu" in _role(device)):
                kind, spec = "pdu", self._pdu(name, outlets[device.id])
                for port in ports:
                    omissions.add("interfaces of PDUs, and their addresses", f"{name}:{port.name}")
            elif fronts[device.id] and not ports:
                kind, spec = "patchpanel", self._panel(name, fronts[device.id])
            else:
                kind = self._kind(device, ports)
                spec = self.specs[device.id] = self._device(name, ports)
            self._note_what_is_lost(device, name, fronts[device.id] if kind != "patchpanel" else [])
            maker = device.device_type.manufacturer
            model, serial = device.device_type.model, device.serial or None
            spec.update(Stated(vendor=maker and maker.name, model=model, serial=serial))
            self.drafts.append(Draft(SOURCE, kind, _metadata(device, name), spec))

    def _note_what_is_lost(self, device: Device, name: str, fronts: list[FrontPort]) -> None:
        add = self._omissions.add
        if name != device.name:
            was = repr(device.name) if device.name else "no name"
            add("devices that get another name", f"{name} (had {was})")
        if device.virtual_chassis:
            add("members of a virtual chassis, which are written as separate devices", name)
        if device.status and device.status.value != "active":
            add("devices that are not active, which are written as working", name)
        if fronts:
            add("devices whose front ports are left out, as they are no patch panels", name)

    def _kind(self, device: Device, ports: list[Interface]) -> str:
        role = _role(device)
        if named := next((kind for kind, words in _KINDS.items() if re.search(words, role)), None):
            return named
        kind = "switch" if sum(bool(port.mode) for port in ports) > 2 else "server"
        self.guesses.add(f"the role {role or 'none'} names no kind, and is taken to be a {kind}")
        return kind

    def _device(self, name: str, ports: list[Interface]) -> Values:
        interfaces = Interfaces(name, ports, self._addresses, self._omissions)
        for id, built in interfaces.built.items():
            if built["type"] == "ethernet":
                self.strands["dcim.interface", id][1] = f"{name}:{built['name']}"
        return interfaces.spec()

    def _pdu(self, name: str, outlets: list[Component]) -> Values:
        self.outlets |= {outlet.id: f"{name}:{n}" for n, outlet in enumerate(outlets, 1)}
        return {"outlets": f"1-{len(outlets)}"}

    def _panel(self, name: str, fronts: list[FrontPort]) -> Values:
        for number, front in enumerate(fronts, 1):
            if len(front.couplings) != 1:
                reason = "front ports that are not coupled to one rear position"
                self._omissions.add(reason, f"{name}:{front.name}")
                continue
            [rear] = front.couplings
            self.strands["dcim.frontport", front.id][1] = f"{name}:front/{number}"
            strands = self.strands["dcim.rearport", rear.rear_port]
            strands[rear.rear_port_position] = f"{name}:rear/{number}"
        return {"ports": f"1-{len(fronts)}"}


def _role(device: Device) -> str:
    role = device.role or device.device_role
    return role.slug.lower() if role else ""


def _by_device(components: Iterable[C]) -> defaultdict[int, list[C]]:
    """Each device's in the order of their names, with port 2 before port 10."""
    grouped = defaultdict(list)
    for each in sorted(components, key=lambda c: re.sub(r"\d+", lambda n: n[0].zfill(9), c.name)):
        grouped[each.device.id].append(each)
    return grouped


def _names(devices: list[Device]) -> dict[int, str]:
    """NetBox's names are optional, and unique only within a site and a tenant."""
    names = {
        each.id: as_name(each.name or "", f"{as_name(_role(each), 'device')}-{each.id}")
        for each in devices
    }
    sites = {each.id: as_name(each.site.slug[:30] if each.site else "") for each in devices}
    for suffixes in (sites, {id: str(id) for id in names}):
        counts = Counter(names.values())
        names |= {id: f"{name}-{suffixes[id]}" for id, name in names.items() if counts[name] > 1}
    return names


def _metadata(device: Device, name: str) -> Values:
    site, tenant, status = device.site, device.tenant, device.status
    labels = Stated(
        role=_role(device) or None,
        site=site and site.slug,
        tenant=tenant and tenant.slug,
        status=status and status.value,
    )
    location = Stated(site=site and site.name, rack=device.rack and device.rack.name)
    annotations = {"netbox/id": str(device.id)}
    if device.name and device.name != name:
        annotations["netbox/name"] = device.name
    return Stated(name=name, labels=labels, location=location or None, annotations=annotations)
