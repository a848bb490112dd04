"""The devices that a change edits or affects, for whoever tests it on the real ones."""

from labproof.events import review as events
from labproof_network.changeset import Change, address_of
from labproof_network.changeset.references import referenced_by
from labproof_network.inventory import Adapter, Device, Element, Interface, Inventory
from labproof_reviewer.network.review.engine import Review


def touched_devices(review: Review) -> events.Devices:
    if review.broken:
        return events.Devices(devices=())
    # An update follows the rename of the same device in a changeset, and so takes its place here.
    changes = {change.element: change for change in review.changeset.changes}
    cut_off = review.impact.cut_off if review.impact else frozenset()
    devices = [
        _device(element, changes.get(element), element.name in cut_off)
        for element in {*_affected(review), *changes}
        if isinstance(element, Device)
    ]
    return events.Devices(devices=tuple(sorted(devices, key=lambda device: device.address)))


def _affected(review: Review) -> list[Element]:
    head = review.head.inventory
    names = {name for finding in review.new for name in finding.elements}
    names |= review.impact.affected if review.impact else set()
    for change in review.changeset.changes:
        if change.action != "rename":
            names |= ends_of(change, review)
    return [head.elements[name] for name in names if name in head.elements]


def ends_of(change: Change, review: Review) -> set[str]:
    """Whom a changed link joins on either side, by their names in the head."""
    names, renames = set[str](), review.changeset.renames
    if old := change.element if change.action == "delete" else change.previous:
        names.update(renames.get(name, name) for name in _joined_by(old, review.base.inventory))
    if change.action != "delete":
        names.update(_joined_by(change.element, review.head.inventory))
    return names


def _joined_by(element: Element, inventory: Inventory) -> set[str]:
    """Who is at the ends of a link, through any patch panels, or has an adapter plugged in."""
    if element.kind not in ("cable", "tunnel", "adapter"):
        return set()
    ends = referenced_by(element, inventory)
    if any(end.kind == "patchpanel" for end in ends):
        runs = (run for run in inventory.runs if run.panels and element in run.cables)
        ends += [port.owner for run in runs for port in (run.a, run.b)]
    ends += [inventory.hosts[e] for e in ends if isinstance(e, Adapter) and e in inventory.hosts]
    return {end.name for end in ends}


def _device(device: Device, change: Change | None, cut_off: bool) -> events.Device:
    previous = change.previous if change else None
    deleted = change is not None and change.action == "delete"
    return events.Device(
        name=device.metadata.name,
        qualified_name=device.name,
        address=address_of(device),
        kind=device.kind,
        labels=dict(device.metadata.labels or {}),
        action=change.action if change else "affected",
        previous_name=previous.name if previous and previous.name != device.name else None,
        cut_off=cut_off,
        interfaces=() if deleted else tuple(map(_interface, device.spec.interfaces)),
        previous_interfaces=tuple(map(_interface, previous.spec.interfaces)) if previous else (),
    )


def _interface(interface: Interface) -> events.Interface:
    families = [family for family in (interface.ipv4, interface.ipv6) if family and family.enabled]
    tagged = interface.type == "vlan" and interface.vlan
    return events.Interface(
        name=interface.name,
        type=interface.type,
        enabled=interface.enabled,
        mac=interface.mac,
        mtu=interface.mtu,
        addresses=tuple(f"{a.ip}/{a.prefix_length}" for f in families for a in f.addresses),
        gateways=tuple(str(family.gateway) for family in families if family.gateway),
        vlan_id=tagged.access_vlan if tagged else None,
        parent=interface.parent,
        netns=interface.netns,
        vrf=interface.vrf,
    )
