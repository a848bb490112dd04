"""Edits to a device's spec while it is still plain values, for importers that have no grammar."""

import re
from ipaddress import ip_interface
from typing import Any

from labproof_network.inventory import VlanSet
from labproof_network.inventory.documents import read_spec
from labproof_network.inventory.schema.formats import LABPROOF
from labproof_network.inventory.schema.reading import InvalidError

from .drafts import Stated, Text, bare

Values = dict[str, Any]


def port_name(text: str) -> str:
    """The nearest that an interface may be called."""
    parts = (re.sub(r"[^A-Za-z0-9._/-]+", "-", part) for part in text.strip()[:64].split(":"))
    return ":".join(filter(None, parts)) or "unnamed"


def interface_named(spec: Values, name: str) -> Values | None:
    return next((each for each in spec["interfaces"] if each["name"] == name), None)


def add_address(interface: Values, address: str, line: int | None = None) -> None:
    """Raises ValueError if it is no address. One that is there already is kept once."""
    parsed = ip_interface(address)
    addresses = interface.setdefault(f"ipv{parsed.version}", Stated(line))
    held = addresses.setdefault("addresses", [])
    if not any(isinstance(each, str) and ip_interface(each).ip == parsed.ip for each in held):
        held.append(Text(str(parsed), line))


def tag_on(parent: Values, interface: Values, tag: int) -> None:
    """Make `interface` a sub-interface, and have its parent carry the tag."""
    interface.update(type="vlan", parent=parent["name"])
    interface["vlan"] = {"mode": "access", "access_vlan": tag}
    vlan = parent.setdefault("vlan", {"mode": "trunk", "trunk_vlans": str(VlanSet.of(tag))})
    if vlan["mode"] == "trunk":
        vlan["trunk_vlans"] = f"{vlan['trunk_vlans']},{tag}"


def refusal(kind: str, spec: Values) -> str | None:
    """Why the schema would not load this spec, if it would not."""
    try:
        read_spec(kind, "device", bare(spec), LABPROOF)
    except InvalidError as error:
        return error.faults[0].problem
    return None
