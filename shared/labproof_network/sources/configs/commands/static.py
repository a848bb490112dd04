"""Static routes."""

from ..grammar import GLOBAL, VRF, Cursor
from .words import address, check_host_bits, is_address, options, prefix

_DISCARDS = ("null0", "blackhole", "reject")
_OPTIONS = ("tag", "vrf", "table", "label", "color", "nexthop-vrf", "segments", "weight")


@GLOBAL.command(r"ip(?:v6)? route (?:vrf <word> )?(?:(\S+/\d+)|([0-9.]+) ([0-9.]+)) <rest>")
def _route(at: Cursor, vrf: str | None, cidr: str | None, ip: str, mask: str, rest: str) -> None:
    route, words = at.new(prefix=prefix(cidr or ip, mask)), rest.split()
    check_host_bits(at, ip, mask)
    if len(words) > 1 and words[0].isalpha() and words[1][0].isdigit() and at.dialect != "frr":
        words[:2] = [words[0] + words[1]]
    if not is_address(words[0]):
        _leave_by(at._replace(scope=route), words.pop(0))
    if words and is_address(words[0]):
        route["via"] = address(words.pop(0))
        if at.dialect == "frr" and words and not (words[0].isdigit() or words[0] in _OPTIONS):
            _leave_by(at._replace(scope=route), words.pop(0))
    if words and words[0].isdigit():
        route["distance"] = int(words.pop(0))
    stated = options(" ".join(words), "permanent", tag=int, name=str, track=str, vrf=str)
    if "track" in stated or "permanent" in stated:
        at.doubt("taken as an ordinary route")
    route.put("tag", stated.get("tag"), None)
    route.put("vrf", at.settings.vrf(vrf or stated.get("vrf"), at.line), None)
    at.settings.routes.append(route)


@VRF.command(r"ip(?:v6)? route (?:(\S+/\d+)|([0-9.]+) ([0-9.]+)) <rest>", "frr")
def _route_in_vrf(at: Cursor, cidr: str | None, ip: str, mask: str, rest: str) -> None:
    _route(at, at.scope.get("written"), cidr, ip, mask, rest)


def _leave_by(at: Cursor, interface: str) -> None:
    if interface.lower() in _DISCARDS:
        at.scope["blackhole"] = True
    elif interface in ("dhcp", "onlink", "bfd", "nexthop-group"):
        raise ValueError("not an interface")
    else:
        at.scope["dev"] = at.settings.interface_named(interface, at.line)
