"""OSPF, for IPv4 and IPv6."""

from ipaddress import IPv4Address, IPv4Network

from ..grammar import GLOBAL, INTERFACE, Cursor, Mode, Section, UnknownSettingError
from ..names import interface_name
from .words import NO_SUCH_PROCESS, address, asn, options

_OSPF = Mode()
_ON_INTERFACE = Mode()

_OSPF.value("(?:ospf6? )?router-id <word>", "router_id", address)
_OSPF.value("auto-cost reference-bandwidth <n>", "reference_mbps", int)
_OSPF.value("maximum-paths <n>", "maximum_paths", int)
_OSPF.value("distance <n>", "distance", int)
_OSPF.value("default-metric <n>", "default_metric", int)
_OSPF.flag("passive-interface default", "passive_by_default")
_OSPF.harmless("log-adjacency-changes|timers|nsf|graceful-restart|max-lsa 12000$|ispf")


def _area(word: str) -> str:
    return str(IPv4Address(int(word) if word.isdigit() else word))


@GLOBAL.command("(ipv6 )?router ospf(6)?(?: <n>)?(?: vrf <word>)?")
def _process(
    at: Cursor, v6: str | None, six: str | None, id: str | None, vrf: str | None
) -> Section:
    key = at.settings.vrf(vrf, at.line), "ipv6" if v6 or six else "ipv4"
    process = at.settings.ospf.setdefault(key, at.new(id=id))
    if process.get("id") != id:
        raise ValueError("the model has one process in a VRF")
    return Section(_OSPF, [process])


@_OSPF.command("network <word>(?: ([0-9.]+))? area <word>")
def _network(at: Cursor, network: str, wildcard: str | None, area: str) -> None:
    if wildcard:
        first, mask = int(IPv4Address(network)), int(IPv4Address(wildcard))
        if mask >> 31 and not mask & 1:  # IOS takes a netmask here too, and inverts it.
            mask ^= 0xFFFFFFFF
    else:
        subnet = IPv4Network(network, strict=False)
        first, mask = int(subnet.network_address), int(subnet.hostmask)
    at.add("networks", at.new(first=first & ~mask, wildcard=mask, area=_area(area)))


@_OSPF.command("<no>passive-interface <rest>")
def _passive(at: Cursor, no: str | None, name: str) -> None:
    at.within("interfaces", interface_name(name, at.dialect)).put("passive", not no)


@_OSPF.command("interface <word> area <word>", "frr")
def _interface_area(at: Cursor, name: str, area: str) -> None:
    at.within("interfaces", at.settings.interface_named(name, at.line)).put("area", _area(area))


@_OSPF.command("redistribute (connected|static|bgp)(?: ([0-9.]+))?(?: <rest>)?")
def _redistribute(at: Cursor, source: str, number: str | None, rest: str | None) -> None:
    if number:
        named, speakers = asn(number), at.settings.bgp.values()
        at.doubt_if(lambda: all(each["asn"] != named for each in speakers), NO_SUCH_PROCESS)
    stated = options(rest, "subnets", route_map=str, metric=int, metric_type=int)
    at.scope.setdefault("redistribute", {})[source] = at.new(source=source, **stated)


@_OSPF.command("default-information originate(?: <rest>)?")
def _default(at: Cursor, rest: str | None) -> None:
    stated = options(rest, "always", metric=int, metric_type=int)
    if at.dialect == "frr" and "always" not in stated:
        stated.setdefault("metric", 10)
    at.put("default_originate", at.new(**stated))


@INTERFACE.command("<no>(ip|ipv6) ospf6? <rest>")
def _on_interface(at: Cursor, no: str | None, keyword: str, rest: str) -> None:
    if not (found := _ON_INTERFACE.find((no or "") + rest, at.dialect)):
        raise UnknownSettingError
    handler, groups = found
    handler(at.within("ospf", "ipv6" if keyword == "ipv6" else "ipv4"), *groups)


@_ON_INTERFACE.command("(?:<n> )?area <word>")
def _area_of_interface(at: Cursor, process: str | None, area: str) -> None:
    at.put("process", process)
    at.put("area", _area(area))


_ON_INTERFACE.value("cost <n>", "cost", int)
_ON_INTERFACE.value("network (broadcast|point-to-point)", "network_type")
_ON_INTERFACE.flag("passive", "passive")
_ON_INTERFACE.flag("mtu-ignore", "mtu_ignore")
_ON_INTERFACE.harmless("retransmit-interval|transmit-delay")
_ON_INTERFACE.command("no cost(?: [0-9]+)?")(lambda at: at.put("cost", None))
