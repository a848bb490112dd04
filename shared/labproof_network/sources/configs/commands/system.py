"""The device as a whole, and its VRFs."""

from ...secrets import redact_prose
from ..grammar import GLOBAL, VRF, Cursor, Mode, Section
from .words import address

_VRF_FAMILY = Mode()

GLOBAL.value("hostname <word>", "hostname", lambda word: word.strip('"'))
GLOBAL.value("version <word>", "version")
GLOBAL.value("frr version <rest>", "version")
GLOBAL.value("frr defaults (traditional|datacenter)", "profile")
GLOBAL.value("ip default-gateway <word>", "gateway", address)
GLOBAL.value("(?:ip )?router-id <word>", "router_id", address)
GLOBAL.flag("ip (?:routing|forwarding)", "routes_ipv4")
GLOBAL.flag("ipv6 (?:unicast-routing|forwarding)", "routes_ipv6")

VRF.value("rd <word>", "rd")
VRF.value("description <rest>", "description", redact_prose)


@VRF.command("address-family (ipv4|ipv6)(?: unicast)?")
def _vrf_family(at: Cursor, family: str) -> Section:
    if "families" in at.scope:
        at.add("families", family)
    return Section(_VRF_FAMILY, [at.new()])


@GLOBAL.command("<no>(ip routing|ipv6 unicast-routing) vrf <word>", "eos")
def _routing_in_vrf(at: Cursor, no: str | None, command: str, written: str) -> None:
    name = at.settings.vrf(written, at.line)
    holder = at.settings.vrfs[name] if name else at.scope
    holder.put("routes_ipv4" if command == "ip routing" else "routes_ipv6", not no, at.line)


@GLOBAL.command("vrf (?:definition|instance) <word>", "eos")
@GLOBAL.command("ip vrf <word>")
@GLOBAL.command("vrf <word>", "frr")
def _vrf(at: Cursor, written: str) -> Section:
    name = at.settings.vrf(written, at.line)
    return Section(VRF, [at.settings.vrfs[name] if name else at.new()])


@GLOBAL.command("vrf definition <word>", "ios")
def _vrf_definition(at: Cursor, written: str) -> Section:
    """Unlike `ip vrf`, it carries only the address families that it names."""
    section = _vrf(at, written)
    section.scopes[0].setdefault("families", [])
    return section
