"""BGP: the speaker, what it announces, and its neighbours, peer groups and templates."""

from ...drafts import Stated
from ...secrets import redact_prose
from ..grammar import GLOBAL, Cursor, Mode, Section, UnknownSettingError
from .unmodelled import unmodelled_section
from .words import (
    NO_SUCH_PROCESS,
    address,
    asn,
    check_host_bits,
    family_of,
    is_address,
    list_name,
    options,
    prefix,
)

_LOCAL_DISTANCE = 200

# In these modes the scope is a view: a `speaker`, and the address `family` if one was entered.
_ANY = Mode()
_FAMILY = Mode(_ANY)
_VRF = Mode(_ANY)
_ROUTER = Mode(_VRF)
# The scope is the speaker itself.
_SPEAKER = Mode()
# The scope is a neighbour, group or template; for `_POLICY`, what it does in one family.
_SESSION = Mode()
_POLICY = Mode()
_TEMPLATE = Mode(_SESSION)

_SPEAKER.value("(?:bgp )?router-id <word>", "router_id", address)
_SPEAKER.value("bgp cluster-id <word>", "cluster_id", address)
_SPEAKER.flag("bgp default ipv4-unicast", "activates_ipv4")
_SPEAKER.flag("bgp default ipv6-unicast", "activates_ipv6")
_SPEAKER.flag("bgp ebgp-requires-policy", "ebgp_requires_policy")
_SPEAKER.flag("bgp network import-check", "network_import_check")
_SPEAKER.flag("bgp bestpath as-path multipath-relax(?: no-as-set)?", "multipath_relax")
_SPEAKER.flag("default-information originate", "redistributes_default")
_SPEAKER.harmless(
    "(?:bgp )?(?:log-neighbor-changes|graceful-restart|update-delay|timers)",
    "bgp (?:dampening|fast-external-fallover|scan-time)",
    "bgp nexthop trigger",
)
_SPEAKER.command("no (?:synchronization|auto-summary)")(lambda at: None)

_SESSION.value("description <rest>", "description", redact_prose)
_SESSION.value("remote-as (external|internal)", "remote_asn")
_SESSION.value("remote-as <word>", "remote_asn", asn)
_SESSION.value("ebgp-multihop <n>", "ebgp_multihop", int)
_SESSION.flag("shutdown", "shutdown")
_SESSION.flag("(?:passive|transport connection-mode passive)", "passive")
_SESSION.flag("capability extended-nexthop", "carries_ipv4")
_SESSION.command("ebgp-multihop|disable-connected-check")(lambda at: at.put("ebgp_multihop", 255))
_SESSION.harmless(
    "timers|soft-reconfiguration|advertisement-interval|graceful-restart|version 4",
    "transport path-mtu-discovery|log-neighbor-changes|rib-in pre-policy|maximum-routes 0$",
)

_POLICY.flag("activate", "enabled")
_POLICY.flag("next-hop-self", "next_hop_self")
_POLICY.flag("route-reflector-client", "route_reflector_client")
_POLICY.flag("default-originate(?: always)?", "default_originate")
_POLICY.flag("as-override", "as_override")
_POLICY.flag("remove-private-(?:as|AS)", "remove_private_as")


def _view(at: Cursor, mode: Mode, vrf: str | None, number: int, family: str | None) -> Section:
    speaker = at.settings.bgp.setdefault(vrf, at.new(asn=number, vrf=vrf))
    if speaker["asn"] != number:
        raise ValueError("a VRF has one speaker")
    return Section(mode, [Stated(speaker=speaker, family=family)])


def _speaker(at: Cursor) -> Cursor:
    return at._replace(scope=at.scope["speaker"])


def _family(at: Cursor) -> str | None:
    """Outside an address family, EOS means both, which is None, and the others IPv4."""
    family: str | None = at.scope.get("family", None if at.dialect == "eos" else "ipv4")
    return family


@GLOBAL.command("router bgp <word>(?: vrf <word>)?")
def _router(at: Cursor, number: str, vrf: str | None) -> Section:
    return _view(at, _ROUTER, at.settings.vrf(vrf, at.line), asn(number), None)


@_ROUTER.command("vrf <word>", "eos")
def _vrf(at: Cursor, name: str) -> Section:
    return _view(at, _VRF, at.settings.vrf(name, at.line), at.scope["speaker"]["asn"], None)


@_VRF.command("address-family (ipv4|ipv6)(?: unicast)?(?: vrf <word>)?")
def _address_family(at: Cursor, family: str, vrf: str | None) -> Section:
    speaker = at.scope["speaker"]
    name = at.settings.vrf(vrf, at.line) if vrf else speaker.get("vrf")
    return _view(at, _FAMILY, name, speaker["asn"], family)


@_VRF.command("address-family .+")
def _other_family(at: Cursor) -> Section:
    at.settings.system["has_other_families"] = True
    return unmodelled_section(at)


@_VRF.command("rd <word>")
def _distinguisher(at: Cursor, rd: str) -> None:
    if not (vrf := at.scope["speaker"].get("vrf")):
        raise ValueError("only a VRF has a route distinguisher")
    at.settings.vrfs[vrf].put("rd", rd, at.line)


@_ANY.command("network <word>(?: mask <word>)?(?: route-map <word>)?")
def _network(at: Cursor, network: str, mask: str | None, route_map: str | None) -> None:
    check_host_bits(at, network, mask)
    entry = at.new(prefix=prefix(network, mask), route_map=route_map)
    at.scope["speaker"].setdefault("networks", {})[entry["prefix"]] = entry


@_ANY.command("aggregate-address <word>(?: ([0-9.]+))?(?: <rest>)?")
def _aggregate(at: Cursor, network: str, mask: str | None, rest: str | None) -> None:
    entry = at.new(prefix=prefix(network, mask), **options(rest, "summary_only", "as_set"))
    at.scope["speaker"].setdefault("aggregates", {})[entry["prefix"]] = entry


@_ANY.command("redistribute (connected|static|ospf)6?(?: <n>)?(?: <rest>)?")
def _redistribute(at: Cursor, source: str, process: str | None, rest: str | None) -> None:
    if process:
        processes = at.settings.ospf.values()
        at.doubt_if(lambda: all(p.get("id") != process for p in processes), NO_SUCH_PROCESS)
    family = _family(at)
    entry = at.new(source=source, family=family, **options(rest, route_map=str, metric=int))
    at.scope["speaker"].setdefault("redistribute", {})[source, family] = entry


@_ANY.command("maximum-paths (?:(ibgp|eibgp) )?<n>(?: ecmp <n>)?")
def _maximum_paths(at: Cursor, kind: str | None, count: str, installed: str | None) -> None:
    if installed and int(installed) < int(count):
        at.doubt("every path is taken to be installed")
    if at.scope.get("family") == "ipv6":
        at.doubt("the model has one limit for both families")
        if "maximum_paths" in at.scope["speaker"]:
            return
    if kind != "ibgp":
        _speaker(at).put("maximum_paths", int(count))
    if kind or at.dialect == "eos":
        _speaker(at).put("ibgp_maximum_paths", int(count))


@_ANY.command("distance bgp <n> <n> <n>")
def _distance(at: Cursor, external: str, internal: str, local: str) -> None:
    if int(local) != _LOCAL_DISTANCE:
        at.doubt("the distance of local routes is left out")
    _speaker(at).put("ebgp_distance", int(external))
    _speaker(at).put("ibgp_distance", int(internal))


@_ANY.command("neighbor <word> peer[- ]group")
def _peer_group(at: Cursor, name: str) -> None:
    _speaker(at).within("peers", name).put("is_group", True)


@_ANY.command("neighbor <word> interface(?: v6only)?(?: ((?:remote-as|peer-group) .+))?", "frr")
def _unnumbered(at: Cursor, name: str, rest: str | None) -> None:
    _speaker(at).within("peers", name).put("interface", at.settings.interface_named(name, at.line))
    if rest:
        _neighbor(at, None, name, rest)


@_ANY.command(
    "(no )(?=neighbor \\S+ (?:activate|shutdown|send-|next-hop-self))neighbor <word> <rest>"
)
@_ANY.command("()neighbor <word> <rest>")
def _neighbor(at: Cursor, no: str | None, name: str, rest: str) -> None:
    text = (no or "") + rest
    of_session = _SESSION.find(text, at.dialect)
    if not (found := of_session or _POLICY.find(text, at.dialect)):
        raise UnknownSettingError
    target = _speaker(at).within("peers", address(name) if is_address(name) else name)
    if not of_session:
        family = _family(at)
        target = target.within("policies", family)
        target.scope["family"] = family or family_of(name)
    handler, groups = found
    handler(target, *groups)


@_ROUTER.command("template peer-(session|policy) <word>", "ios")
def _template(at: Cursor, kind: str, name: str) -> Section:
    template = _speaker(at).within("peers", f"{kind} {name}")
    template.put("is_group", True)
    return Section(_TEMPLATE if kind == "session" else _POLICY, [template.scope])


@_SESSION.command("inherit peer-(session) <word>")
@_POLICY.command("inherit peer-(policy) <word>(?: <n>)?")
def _inherit(at: Cursor, kind: str, name: str, seq: str | None = None) -> None:
    if seq and "inherits" in at.scope:
        at.doubt("templates are taken in the order of their lines, not of their numbers")
    at.add("inherits", f"{kind} {name}")


@_SESSION.command("peer[- ]group <word>")
def _member(at: Cursor, group: str) -> None:
    at.put("inherits", [group])


@_SESSION.command("update-source <rest>")
def _update_source(at: Cursor, source: str) -> None:
    if is_address(source):
        at.put("source_address", address(source))
    else:
        at.put("source_interface", at.settings.interface_named(source, at.line))


@_SESSION.command("local-as <word>(?: <rest>)?")
def _local_as(at: Cursor, number: str, rest: str | None) -> None:
    at.put("local_as", at.new(asn=asn(number), **options(rest, "no_prepend", "replace_as")))


@_SESSION.command("(?:ttl-security hops|ttl maximum-hops) <n>")
def _ttl_security(at: Cursor, hops: str) -> None:
    at.put("ebgp_multihop", int(hops))
    at.doubt("whether the far end agrees is not checked")


@_POLICY.command("<no>send-community((?: (?:both|all|standard|extended|large))*)")
def _send_community(at: Cursor, no: str | None, kinds: str) -> None:
    if not kinds or not {"both", "all", "standard"}.isdisjoint(kinds.split()):
        at.put("send_community", not no)
    system = at.settings.system
    at.doubt_if(lambda: "has_other_families" in system, "it decides whether route targets are sent")


@_POLICY.command("allowas-in(?: <n>)?")
def _allowas_in(at: Cursor, times: str | None) -> None:
    at.put("allowas_in", int(times or 3))


@_POLICY.command("(route-map|prefix-list|filter-list) <word> (in|out)")
def _filter(at: Cursor, keyword: str, name: str, direction: str) -> None:
    if keyword == "prefix-list":
        name = list_name(at.scope.get("family", "ipv4"), name)
    key = "as_path_list" if keyword == "filter-list" else keyword.replace("-", "_")
    at.put(f"{key}_{direction}", name)


@_ANY.command(
    "((?:no )?(?:bgp|router-id|timers|graceful-restart|update-delay|default-information"
    "|synchronization|auto-summary)(?: .*)?)"
)
def _of_the_speaker(at: Cursor, text: str) -> None:
    if not (found := _SPEAKER.find(text, at.dialect)):
        raise UnknownSettingError
    found[0](_speaker(at), *found[1])
