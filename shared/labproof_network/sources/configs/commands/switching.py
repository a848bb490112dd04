"""VLANs, switch ports and link aggregation."""

from labproof_network.inventory import VlanSet

from ...secrets import redact_prose
from ..grammar import GLOBAL, INTERFACE, Cursor, Mode, Section
from .words import vlan_set

ALL_VLANS = VlanSet.read("all")
_VLAN = Mode()
_LONGEST_NAME = 32

GLOBAL.value("vtp mode (server|client|transparent|off)", "vtp")
GLOBAL.value("switchport default mode (access|routed)", "default_port_mode")
GLOBAL.flag("vlan dot1q tag native", "tags_native")
_VLAN.harmless("state active$")


def _vlan_id(word: str) -> int:
    [vlan] = vlan_set(word)
    return vlan


INTERFACE.flag("switchport", "switchport")
INTERFACE.flag("switchport trunk native vlan tag", "tags_native")
INTERFACE.value("switchport mode (access|trunk)", "mode")
INTERFACE.value("switchport access vlan <n>", "access_vlan", _vlan_id)
INTERFACE.value("switchport trunk native vlan <n>", "native_vlan", _vlan_id)


@GLOBAL.command("vlan ([0-9][0-9,-]*)", "ios", "eos")
def _vlan(at: Cursor, ids: str) -> Section:
    vlans = at.settings.vlans
    return Section(_VLAN, [vlans.setdefault(vlan, at.new(id=vlan)) for vlan in vlan_set(ids)])


@GLOBAL.command("no vlan ([0-9][0-9,-]*)", "ios", "eos")
def _no_vlan(at: Cursor, ids: str) -> None:
    for vlan in vlan_set(ids):
        at.settings.vlans.pop(vlan, None)
        at.add("deleted_vlans", vlan)


@_VLAN.command("name <rest>")
def _name(at: Cursor, written: str) -> None:
    name = redact_prose(written)
    at.put("name", name[:_LONGEST_NAME])
    if len(name) > _LONGEST_NAME:
        at.doubt(f"cut to {_LONGEST_NAME} characters")


@_VLAN.command("trunk group <word>")
@INTERFACE.command("switchport trunk group <word>")
def _trunk_group(at: Cursor, name: str) -> None:
    at.add("trunk_groups", name)


@INTERFACE.command("switchport trunk allowed vlan (?:(add|remove|except) )?<word>")
def _allowed(at: Cursor, edit: str | None, ids: str) -> None:
    was, named = at.scope.get("allowed", ALL_VLANS), vlan_set(ids)
    edits = {"add": was | named, "remove": was - named, "except": ALL_VLANS - named}
    at.put("allowed", edits[edit] if edit else named)


@INTERFACE.command("channel-group <n> mode <word>")
def _channel_group(at: Cursor, number: str, mode: str) -> None:
    at.put("lag", at.settings.interface(f"Port-channel{int(number)}", at.line)["name"])
    if mode != "active":
        at.doubt("whether the far end agrees is not checked")
