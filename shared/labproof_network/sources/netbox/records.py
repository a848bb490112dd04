"""The fields of NetBox's REST API that are read. Comments, contexts and custom fields are not."""

from msgspec import Struct


class Choice(Struct):
    value: str


class Ref(Struct):
    id: int
    name: str | None = None
    slug: str = ""
    rd: str | None = None


class Vlan(Struct):
    vid: int
    name: str = ""


class DeviceType(Struct):
    model: str
    manufacturer: Ref | None = None


class Device(Struct):
    id: int
    device_type: DeviceType
    name: str | None = None
    role: Ref | None = None
    device_role: Ref | None = None
    """The name of `role` before NetBox 3.6."""
    site: Ref | None = None
    tenant: Ref | None = None
    rack: Ref | None = None
    status: Choice | None = None
    serial: str = ""
    virtual_chassis: Ref | None = None


class Component(Struct, kw_only=True):
    id: int
    device: Ref
    name: str


class Interface(Component, kw_only=True):
    type: Choice
    enabled: bool = True
    description: str = ""
    mtu: int | None = None
    mac_address: str | None = None
    parent: Ref | None = None
    lag: Ref | None = None
    bridge: Ref | None = None
    mode: Choice | None = None
    untagged_vlan: Vlan | None = None
    tagged_vlans: list[Vlan] = []
    vrf: Ref | None = None


class Coupling(Struct):
    rear_port: int
    rear_port_position: int = 1


class FrontPort(Component, kw_only=True):
    rear_port: Ref | None = None
    rear_port_position: int = 1
    rear_ports: list[Coupling] = []
    """In the place of the other two from NetBox 4.5."""

    @property
    def couplings(self) -> list[Coupling]:
        single = self.rear_port and [Coupling(self.rear_port.id, self.rear_port_position)]
        return single or self.rear_ports


class PowerPort(Component, kw_only=True):
    allocated_draw: int | None = None


class Termination(Struct):
    object_type: str
    object_id: int


class Cable(Struct):
    id: int
    a_terminations: list[Termination]
    b_terminations: list[Termination]
    status: Choice | None = None
    type: str | None = None
    label: str = ""


class Address(Struct):
    id: int
    address: str
    assigned_object_type: str | None = None
    assigned_object_id: int | None = None
    vrf: Ref | None = None
    status: Choice | None = None
    role: Choice | None = None


class Export(Struct):
    """Each list is in the order of its ids."""

    devices: list[Device]
    interfaces: list[Interface]
    front_ports: list[FrontPort]
    power_ports: list[PowerPort]
    power_outlets: list[Component]
    cables: list[Cable]
    addresses: list[Address]
