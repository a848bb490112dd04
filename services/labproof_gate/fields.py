"""The changed fields of an element that need cover, each as a path.

    spec.interfaces[name=eth0].mtu
    spec.routes[prefix=10.9.0.0/16 blackhole=true]

They are finer than a changeset's, so that one can be covered and its neighbour not. The tables here
list only what needs no cover. So a field that is added to the format needs it from the start.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from labproof_network.inventory import Device, Element

NAME = "metadata.name"
"""Stands for the element's creation, deletion or rename."""
HARDWARE = frozenset(
    ("kind", "spec.vendor", "spec.model", "spec.serial", "spec.configuration.platform")
)
"""These say that a device was replaced. No command shows them."""

_Position = tuple[str, ...]
_Document = dict[str, Any]

_INTERFACE = ("spec", "interfaces")
_FOR_PEOPLE: set[_Position] = {
    *(("metadata", key) for key in ("name", "labels", "annotations", "location")),
    *(("spec", key) for key in ("location", "style", "label", "form_factor", "full_name")),
    *(("spec", key) for key in ("length_m", "category", "connector")),
    ("apiVersion",),
    ("spec", "vlans", "name"),
    ("spec", "power", "draw_watts"),
}
_DEFAULTS: dict[_Position, object] = {
    (*_INTERFACE, "ipv4", "enabled"): True,
    (*_INTERFACE, "ipv6", "enabled"): True,
    (*_INTERFACE, "vlan", "ingress_filtering"): True,
    ("spec", "power", "redundant"): False,
    ("spec", "power", "powered_by"): "outlet",
}
ENTRY_KEYS: Mapping[str, tuple[str, ...]] = {
    "interfaces": ("name",),
    "addresses": ("ip", "prefix_length"),
    "vlans": ("id",),
    "neighbors": ("address", "interface"),
    "netns": ("name",),
    "vrfs": ("name",),
    "route_tables": ("name",),
    "routes": ("prefix", "via", "dev", "vrf", "table", "metric", "blackhole"),
    "routing_policy": (
        *("priority", "family", "src", "dst", "fwmark", "iif", "oif", "dscp", "invert"),
        *("action", "table", "goto"),
    ),
}
"""What tells apart the entries of a list whose order means nothing. Any other list is one field."""
_LISTS: set[_Position] = {
    *(("spec", key) for key in ENTRY_KEYS),
    (*_INTERFACE, "ipv4", "addresses"),
    (*_INTERFACE, "ipv6", "addresses"),
    *(
        (*routing, *position)
        for routing in (("spec", "routing"), ("spec", "vrfs", "routing"))
        for position in (("bgp", "neighbors"), ("ospf", "interfaces"), ("ospf6", "interfaces"))
    ),
}


class _Entry(dict[str, Any]):
    """An entry of such a list, without its keys. That it is there is a field in itself."""


def changed_fields(before: Element | None, after: Element | None) -> list[str]:
    if not (before and after):
        return [NAME, *(declared_fields(after) if after else ())]
    renamed = [NAME] * (before.name != after.name)
    return [*renamed, *_differences(settings_of(before), settings_of(after), "")]


def declared_fields(element: Element) -> list[str]:
    """All that it declares, apart from its hardware."""
    return [path for path in _differences({}, settings_of(element), "") if path not in HARDWARE]


def entry_of(list_name: str, entry: Mapping[str, Any]) -> str:
    """Such as `routes[prefix=10.9.0.0/16 via=10.0.0.1]`."""
    values = ((key, entry.get(key)) for key in ENTRY_KEYS[list_name])
    words = (
        f"{key}={'true' if value is True else value}"
        for key, value in values
        if value is not None and value is not False
    )
    return f"{list_name}[{' '.join(words)}]"


def whole_entry(path: str) -> str:
    """The entry of a list that the field is a part of. Any other field is its own."""
    return "".join(path.partition("]")[:2])


def settings_of(element: Element) -> _Document:
    """Its document, without what is only for people and what follows from other fields."""
    document = element.document()
    spec = document.get("spec", {})
    forwarding = spec.pop("forwarding", {})
    for interface in spec.get("interfaces", ()):
        _drop_derived(interface, forwarding)
    # A family that no interface has is not forwarded, whatever the device says.
    spec["forwarding"] = {
        family: on
        for family, on in forwarding.items()
        if on and any(family in interface for interface in spec["interfaces"])
    }
    if not isinstance(element, Device):
        for key in ("vendor", "model", "serial"):
            spec.pop(key, None)
    return _pruned(document, ())


def _drop_derived(interface: _Document, forwarding: Mapping[str, bool]) -> None:
    for name in interface.keys() & {"ipv4", "ipv6"}:
        inherited = {"mtu": interface.get("mtu"), "forwarding": forwarding.get(name, False)}
        interface[name] = {k: v for k, v in interface[name].items() if v != inherited.get(k)}
    if (vlan := interface.get("vlan")) and vlan.get("acceptable_frames") == _usual_frames(vlan):
        del vlan["acceptable_frames"]
    if "members" in interface:
        interface["members"] = sorted(interface["members"])


def _usual_frames(vlan: _Document) -> str:
    if vlan["mode"] == "access":
        return "admit-only-untagged-and-priority-tagged"
    return "admit-all-frames" if "native_vlan" in vlan else "admit-only-VLAN-tagged-frames"


def _pruned(mapping: _Document, position: _Position) -> _Document:
    kept: _Document = {}
    for key, value in mapping.items():
        here = (*position, key)
        if here in _FOR_PEOPLE or (key == "description" and isinstance(value, str)):
            continue
        if here in _LISTS and key in ENTRY_KEYS and isinstance(value, list):
            kept |= _entries(key, value, here)
        elif isinstance(value, dict):
            kept |= {key: inner} if (inner := _pruned(value, here)) else {}
        elif isinstance(value, list):
            kept[key] = [_pruned(one, here) if isinstance(one, dict) else one for one in value]
        elif value != _DEFAULTS.get(here):
            kept[key] = value
    return kept


def _entries(
    list_name: str, entries: list[_Document | str], position: _Position
) -> dict[str, _Entry]:
    found: dict[str, _Entry] = {}
    for number, written in enumerate(entries, 1):
        entry = {"name": written} if isinstance(written, str) else written
        rest = {key: value for key, value in entry.items() if key not in ENTRY_KEYS[list_name]}
        name = entry_of(list_name, entry)
        found[f"{name}#{number}" if name in found else name] = _Entry(_pruned(rest, position))
    return found


def _differences(before: _Document, after: _Document, prefix: str) -> Iterator[str]:
    for key in after | before:
        old, new, path = before.get(key), after.get(key), f"{prefix}{key}"
        if old == new:
            continue
        if isinstance(old, _Entry) and new is None:
            yield path
        elif isinstance(old, dict | None) and isinstance(new, dict | None):
            if isinstance(new, _Entry) and old is None:
                yield path
            yield from _differences(old or {}, new or {}, f"{path}.")
        else:
            yield path
