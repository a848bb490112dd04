"""BGP's choice of the best path, made for sets of prefixes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from labproof_network.inventory.schema.protocols import Bgp

from ..policy.adverts import Advert
from ..prefixes import PrefixSet
from ..tables import Via, overlay
from .neighbors import Session


class Path(NamedTuple):
    """An advertisement as a speaker holds it. One of its own has no `session`.

    `preference` is what is compared before the MED, `cost` what is compared after it, and
    `tie_break` orders the paths that are otherwise equal. Lower is better in each.
    """

    preference: tuple[int, ...]
    cost: tuple[bool, int]
    tie_break: tuple[int, ...]
    advert: Advert
    session: Session | None
    vias: tuple[Via, ...]

    @classmethod
    def of(
        cls,
        advert: Advert,
        session: Session | None = None,
        vias: tuple[Via, ...] = (),
        igp_metric: int = 0,
    ) -> "Path":
        a = advert.attributes
        is_learned = session is not None
        preference = a.is_last_resort, -a.weight, -a.local_preference, is_learned, a.path_length
        if session is None:
            return cls((*preference, a.origin), (False, 0), (), advert, None, ())
        sender = session.peer.speaker.router_id if session.peer else 0
        tie_break = a.originator or sender, len(a.clusters), int(session.neighbor.address or 0)
        cost = session.is_internal, igp_metric
        return cls((*preference, a.origin), cost, tie_break, advert, session, vias)


class Choice(NamedTuple):
    """`paths` are all used for `prefixes`. The first is the best, and is the one passed on."""

    paths: tuple[Path, ...]
    prefixes: PrefixSet


class Best(NamedTuple):
    """A best path, and the prefixes for which it is passed on."""

    path: Path
    prefixes: PrefixSet
    is_from_client: bool


_Offer = tuple[Path, PrefixSet]


def choose(paths: Iterable[Path], bgp: Bgp) -> list[Choice]:
    choices = []
    free = -1
    for _, preferred in groupby(sorted(paths, key=itemgetter(0, 1, 2)), key=itemgetter(0)):
        offers = [(p, usable) for p in preferred if (usable := _usable(p, free, bgp.asn))]
        for _, equal in groupby(_lowest_med(offers), key=lambda offer: offer[0].cost):
            for equals, prefixes in overlay([(path, each & free) for path, each in equal]):
                choices.append(Choice(_multipath(equals, bgp), prefixes))
                free &= ~prefixes
    return choices


def _usable(path: Path, free: PrefixSet, asn: int) -> PrefixSet:
    """Loops are looked for here, and not on receipt, as most paths have lost by now."""
    prefixes, session = path.advert.prefixes & free, path.session
    if not prefixes or session is None or path.advert.attributes.is_loop_checked:
        return prefixes
    return prefixes & ~path.advert.paths.through(asn)


def _lowest_med(offers: list[_Offer]) -> Iterator[_Offer]:
    """MEDs are compared only between paths from the same neighbouring AS."""
    offered: defaultdict[int, defaultdict[int, PrefixSet]] = defaultdict(lambda: defaultdict(int))
    if any(path.advert.attributes.metric for path, _ in offers):
        for path, prefixes in offers:
            offered[path.advert.attributes.neighbor_as][path.advert.attributes.metric] |= prefixes
    for path, prefixes in offers:
        attributes = path.advert.attributes
        for metric, others in offered[attributes.neighbor_as].items() if offered else ():
            if metric < attributes.metric:
                prefixes &= ~others
        yield path, prefixes


def _multipath(equals: tuple[Path, ...], bgp: Bgp) -> tuple[Path, ...]:
    best = equals[0]
    if len(equals) == 1 or best.session is None:
        return (best,)
    is_internal = best.session.is_internal
    if not bgp.multipath_relax:
        equals = tuple(
            each for each in equals if _is_same_way(best.advert, each.advert, is_internal)
        )
    limit = bgp.ibgp_maximum_paths if is_internal else bgp.maximum_paths
    if limit is None:
        return equals
    # Two reflectors that pass on one route take up one of the places.
    distinct: dict[tuple[Via, ...], Path] = {}
    for each in equals:
        distinct.setdefault(each.vias, each)
    return tuple(distinct.values())[:limit]


def _is_same_way(a: Advert, b: Advert, is_internal: bool) -> bool:
    if is_internal:
        return a.paths is b.paths
    return a.attributes.neighbor_as == b.attributes.neighbor_as
