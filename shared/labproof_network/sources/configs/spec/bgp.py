"""A BGP speaker, with peer groups and templates worked into its neighbours."""

from collections.abc import Iterator, Mapping

from ...drafts import Stated
from ..commands.words import family_of, is_address
from ..settings import Settings
from .interfaces import addresses_of

_OF_THE_ROUTER = (
    *("ebgp_requires_policy", "network_import_check", "cluster_id", "multipath_relax"),
    *("maximum_paths", "ibgp_maximum_paths", "ebgp_distance", "ibgp_distance"),
)
_OF_A_SESSION = (
    *("remote_asn", "description", "shutdown", "passive", "ebgp_multihop", "local_as"),
    *("interface", "source_interface", "source_address"),
)
_NOT_OF_A_POLICY = ("family", "inherits", "is_group")
_MAX_INHERITED = 16


def bgp_of(settings: Settings, routes: list[Stated], vrf: str | None) -> Stated | None:
    if (speaker := settings.bgp.get(vrf)) is None:
        return None
    dialect, bgp = settings.dialect, _defaults(settings, speaker)
    # A VRF is an instance of its own in FRR. Elsewhere it is a part of the one router.
    router = Stated() if dialect.name == "frr" else settings.bgp.get(None, Stated())
    if vrf is None:
        bgp.take(settings.system, "router_id")
    if dialect.name == "eos":
        bgp.take(router, *_OF_THE_ROUTER)
    bgp.take(speaker, "asn", "router_id", *_OF_THE_ROUTER)
    for key in ("networks", "aggregates", "redistribute"):
        bgp[key] = list(speaker.get(key, {}).values())
    activation = (
        Stated().take(router, "activates_ipv4").take(speaker, "activates_ipv4", "activates_ipv6")
    )
    own = speaker.get("peers", {})
    groups = {
        name: peer for name, peer in (router.get("peers", {}) | own).items() if "is_group" in peer
    }
    neighbors = (
        _neighbor(settings, name, peer, groups, activation)
        for name, peer in own.items()
        if "is_group" not in peer
    )
    bgp["neighbors"] = [neighbor for neighbor in neighbors if neighbor]
    static = speaker.get("redistribute", {}).get(("static", "ipv4"))
    has_default = any(r["prefix"] == "0.0.0.0/0" and r.get("vrf") == vrf for r in routes)
    if (
        dialect.name == "ios"
        and static
        and has_default
        and not speaker.get("redistributes_default")
    ):
        settings.doubt(static.line, "taken to include the default route, which IOS leaves out")
    return bgp


def add_ospf_subnets(bgp: Stated, ospf: Stated, built: list[Stated]) -> None:
    """With OSPF's routes, IOS redistributes the connected subnets of OSPF's own interfaces."""
    names = {entry["name"] for entry in ospf["interfaces"]}
    own = (a for each in built if each["name"] in names for a in addresses_of(each, "ipv4"))
    stated = {network["prefix"] for network in bgp["networks"]}
    subnets = [each for each in dict.fromkeys(str(a.network) for a in own) if each not in stated]
    for entry in bgp["redistribute"]:
        if (entry["source"], entry["family"]) == ("ospf", "ipv4"):
            bgp["networks"] += (
                Stated(entry.line, prefix=s).take(entry, "route_map") for s in subnets
            )


def _defaults(settings: Settings, speaker: Stated) -> Stated:
    dialect = settings.dialect
    bgp = Stated(
        speaker.line,
        maximum_paths=dialect.bgp_paths,
        ibgp_maximum_paths=dialect.bgp_paths,
        multipath_relax=dialect.multipath_relax,
        ebgp_distance=dialect.ebgp_distance,
        source_from_route=True,
    )
    if dialect.name == "frr":
        # FRR 7.4 made both checks the default, and keeps the old defaults for an older file.
        version = settings.system.get("version", "")
        is_old = version.startswith(("2.", "3.", "4.", "5.", "6.", "7.0", "7.1", "7.2", "7.3"))
        is_traditional = settings.system.get("profile") != "datacenter"
        bgp.update(
            ebgp_requires_policy=is_traditional and not is_old, network_import_check=not is_old
        )
    return bgp


def _neighbor(
    settings: Settings, name: str, peer: Stated, groups: Mapping[str, Stated], activation: Stated
) -> Stated | None:
    chain = _with_inherited(peer, groups)
    if len(chain) >= _MAX_INHERITED:
        settings.doubt(peer.line, f"only {_MAX_INHERITED} of what it inherits from are read")
    merged = Stated()
    for each in chain:
        merged.take(each)
    if "remote_asn" not in merged or not (is_address(name) or "interface" in merged):
        for line in {peer.line, *peer.lines.values()}:
            settings.doubt(line, "the neighbour has no address or no remote AS")
        return None
    neighbor = Stated(peer.line, address=name if is_address(name) else None, ebgp_multihop=1)
    neighbor.take(merged, *_OF_A_SESSION)
    is_ipv6 = is_address(name) and family_of(name) == "ipv6"
    carries_ipv4 = not is_ipv6 or merged.get("carries_ipv4", False)
    by_default = {
        "ipv4": activation.get("activates_ipv4", True) and carries_ipv4,
        "ipv6": activation.get("activates_ipv6", False),
    }
    for family, is_enabled in by_default.items():
        policy = Stated(
            peer.line,
            enabled=is_enabled,
            next_hop_self=False,
            send_community=settings.dialect.send_community,
        )
        for each in _policies(chain, family, groups):
            for key in each.keys() - _NOT_OF_A_POLICY:
                policy.take(each, key)
        if policy["enabled"] or family == "ipv4":
            neighbor[family] = Stated(policy.line).take(policy, *sorted(policy))
    return neighbor


def _policies(chain: list[Stated], family: str, groups: Mapping[str, Stated]) -> Iterator[Stated]:
    for peer in chain:
        for key in (None, family):
            if policy := peer.get("policies", {}).get(key):
                yield from _with_inherited(policy, groups)


def _with_inherited(stated: Stated, groups: Mapping[str, Stated]) -> list[Stated]:
    """What it inherits from and then itself, so that the later overrules the earlier."""
    chain = [stated]
    for each in chain:
        if len(chain) < _MAX_INHERITED:
            chain += (groups[name] for name in reversed(each.get("inherits", ())) if name in groups)
    return chain[::-1]
