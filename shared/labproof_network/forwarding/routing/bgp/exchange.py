"""What happens to routes as they cross a session: on the way out, and on the way in."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from labproof_network.inventory.schema.protocols import LocalAs, NeighborFamily

from ..policy.adverts import LOCAL_PREFERENCE, Advert, Attributes, merged
from ..policy.as_paths import AsPaths
from ..policy.route_maps import RouteMaps
from ..prefixes import PrefixSet
from .decision import Best
from .neighbors import Session, SpeakerConfig

_PRIVATE_AS = (range(64512, 65536), range(4_200_000_000, 1 << 32))
_STAY_INSIDE = frozenset(("no-export", "local-as", "no-advertise"))


class UpdateGroup(NamedTuple):
    """All that decides what a speaker sends on a session. Sessions that agree share the work."""

    is_internal: bool
    policy: NeighborFamily
    local_as: LocalAs | None
    overridden_as: int | None


def sent(
    best: Iterable[Best],
    speaker: SpeakerConfig,
    group: UpdateGroup,
    maps: RouteMaps,
    default: PrefixSet,
) -> list[Advert]:
    policy = group.policy
    filters = policy.prefix_list_out, policy.as_path_list_out, policy.route_map_out
    adverts = []
    if group.is_internal or any(filters) or not speaker.bgp.ebgp_requires_policy:
        prepare = _for_internal if group.is_internal else _for_external
        for advert in merged([each for one in best if (each := prepare(one, speaker, group))]):
            permitted = _filtered(advert, maps, *filters)
            if advert.attributes.clusters:
                # A reflector may filter a route, but not change it.
                permitted = [advert.only(each.prefixes) for each in permitted]
            adverts.extend(permitted)
    if policy.default_originate:
        adverts = [each.only(~default) for each in adverts if each.prefixes & ~default]
        adverts.append(Advert(Attributes(), default))
    if not group.is_internal:
        adverts = [each for advert in adverts for each in _leaving_the_as(advert, speaker, group)]
    kept = {} if policy.send_community else {"communities": frozenset[str]()}
    return merged([advert.changed(weight=0, tag=0, vias=(), **kept) for advert in adverts])


def received(
    adverts: Iterable[Advert], session: Session, policy: NeighborFamily, maps: RouteMaps
) -> Iterator[Advert]:
    speaker, is_internal = session.speaker, session.is_internal
    filters = policy.prefix_list_in, policy.as_path_list_in, policy.route_map_in
    if speaker.bgp.ebgp_requires_policy and not (is_internal or any(filters)):
        return
    cluster = _cluster(speaker)
    is_plain = speaker.bgp.multipath_relax and not (
        any(filters) or policy.allowas_in or session.neighbor.local_as
    )
    for advert in adverts:
        attributes = advert.attributes
        if attributes.originator == speaker.router_id or cluster in attributes.clusters:
            continue
        if is_plain and not attributes.communities:
            yield advert
            continue
        for loop_free in _checked_for_loops(advert, session, policy):
            for each in _filtered(loop_free, maps, *filters):
                if not is_internal and "graceful-shutdown" in each.attributes.communities:
                    each = each.changed(local_preference=0)
                yield from (
                    each.by_path() if is_internal and not speaker.bgp.multipath_relax else [each]
                )


def _checked_for_loops(advert: Advert, session: Session, policy: NeighborFamily) -> list[Advert]:
    """The plain check is left to `decision`, which makes it only for paths that can win."""
    asn, local_as = session.speaker.bgp.asn, session.neighbor.local_as
    if not (policy.allowas_in or local_as or policy.route_map_in):
        return [advert]
    if policy.allowas_in:
        parts = [e for e in advert.by_path() if e.paths.head.count(asn) <= policy.allowas_in]
    else:
        parts = [advert.only(~(advert.paths.through(asn) | advert.paths.through(session.asn)))]
    is_prepended = local_as and not (local_as.no_prepend or session.is_internal)
    head = (session.asn,) if is_prepended else ()
    return [each.changed(is_loop_checked=True).prepended(head) for each in parts if each.prefixes]


def _filtered(
    advert: Advert,
    maps: RouteMaps,
    prefix_list: str | None,
    as_path_list: str | None,
    route_map: str | None,
) -> list[Advert]:
    if prefix_list:
        advert = advert.only(maps.lists.by_prefix_list(prefix_list))
    if as_path_list:
        advert = advert.only(maps.lists.by_as_path_list(as_path_list, advert))
    return maps.apply(route_map, advert) if advert.prefixes else []


def _for_external(best: Best, speaker: SpeakerConfig, group: UpdateGroup) -> Advert | None:
    advert, session = best.path.advert, best.path.session
    a = advert.attributes
    if not _STAY_INSIDE.isdisjoint(a.communities):
        return None
    is_matched = group.policy.route_map_out is not None
    attributes = Attributes(
        local_preference=a.local_preference if is_matched else LOCAL_PREFERENCE,
        path_length=a.path_length,
        origin=a.origin,
        metric=0 if session else a.metric,
        tag=a.tag,
        communities=a.communities,
        is_last_resort=a.is_last_resort,
        source=a.source,
    )
    return Advert(attributes, best.prefixes, advert.paths)


def _for_internal(best: Best, speaker: SpeakerConfig, group: UpdateGroup) -> Advert | None:
    session = best.path.session
    is_reflected = best.is_from_client or group.policy.route_reflector_client
    if session and session.is_internal and not is_reflected:
        return None
    advert = best.path.advert.only(best.prefixes)
    a = advert.attributes
    if "no-advertise" in a.communities:
        return None
    if session is None:
        return advert.changed(next_hop=None) if group.policy.next_hop_self else advert
    next_hop = a.next_hop or session.neighbor.address
    if next_hop and next_hop.is_link_local:
        next_hop = None
    if not session.is_internal:
        next_hop = None if group.policy.next_hop_self else next_hop
        return advert.changed(next_hop=next_hop, is_loop_checked=False)
    originator = a.originator or (session.peer.speaker.router_id if session.peer else None)
    clusters = (_cluster(speaker), *a.clusters)
    return advert.changed(
        next_hop=next_hop, originator=originator, clusters=clusters, is_loop_checked=False
    )


def _leaving_the_as(advert: Advert, speaker: SpeakerConfig, group: UpdateGroup) -> Iterator[Advert]:
    asn, local_as = speaker.bgp.asn, group.local_as
    head: tuple[int, ...] = (asn,)
    if local_as:
        head = (local_as.asn,) if local_as.replace_as else (local_as.asn, asn)
    is_rewritten = group.overridden_as or group.policy.remove_private_as
    for each in advert.by_path() if is_rewritten else [advert]:
        if is_rewritten:
            path = each.paths.head
            if group.policy.remove_private_as and all(map(_is_private, path)):
                each, path = each.changed(path_length=0), ()
            path = tuple(head[0] if one == group.overridden_as else one for one in path)
            each = each._replace(paths=AsPaths.of(path))
        leaving = each.changed(local_preference=LOCAL_PREFERENCE, neighbor_as=head[0], source="bgp")
        yield leaving.prepended(head)


def _is_private(asn: int) -> bool:
    return any(asn in numbers for numbers in _PRIVATE_AS)


def _cluster(speaker: SpeakerConfig) -> int:
    return int(speaker.bgp.cluster_id or speaker.router_id)
