"""An advertisement: some prefixes, and what they have in common."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from labproof_network.inventory.schema.addresses import IPAddress

from ..prefixes import PrefixSet
from ..tables import RouteProtocol, Via
from .as_paths import NO_PATH, AsPath, AsPaths

ORIGINS = {"igp": 0, "egp": 1, "incomplete": 2}
LOCAL_PREFERENCE = 100


class Attributes(Struct, frozen=True, cache_hash=True):
    """`metric` is BGP's MED or OSPF's cost. With no `next_hop`, the sender is the next hop.

    `source` and `vias` are those of the route in the table, for a route map to match.
    """

    local_preference: int = LOCAL_PREFERENCE
    weight: int = 0
    path_length: int = 0
    neighbor_as: int = 0
    origin: int = ORIGINS["igp"]
    metric: int = 0
    metric_type: int = 2
    tag: int = 0
    communities: frozenset[str] = frozenset()
    next_hop: IPAddress | None = None
    originator: int | None = None
    clusters: tuple[int, ...] = ()
    is_last_resort: bool = False
    is_loop_checked: bool = False
    source: RouteProtocol = "bgp"
    vias: tuple[Via, ...] = ()


class Advert(NamedTuple):
    attributes: Attributes
    prefixes: PrefixSet
    paths: AsPaths = NO_PATH

    def only(self, prefixes: PrefixSet) -> "Advert":
        return Advert(self.attributes, self.prefixes & prefixes, self.paths)

    def changed(self, **attributes: object) -> "Advert":
        return Advert(replace(self.attributes, **attributes), self.prefixes, self.paths)

    def prepended(self, head: AsPath) -> "Advert":
        length = self.attributes.path_length + len(head)
        attributes = replace(self.attributes, path_length=length)
        return Advert(attributes, self.prefixes, self.paths.after(head))

    def by_path(self) -> list["Advert"]:
        """One advertisement for each distinct AS path, which is then all in `paths.head`."""
        spelled = self.paths.spelled_out(self.prefixes).items()
        return [Advert(self.attributes, each, AsPaths.of(path)) for path, each in spelled]


def merged(adverts: list[Advert]) -> list[Advert]:
    """Joins those with the same attributes. They must share no prefix."""
    alike: dict[Attributes, dict[AsPaths, PrefixSet]] = {}
    for attributes, prefixes, paths in adverts:
        paths = paths.narrowed(prefixes)
        trees = alike.setdefault(attributes, {})
        trees[paths] = trees.get(paths, 0) | prefixes
    return [
        Advert(
            attributes,
            sum(trees.values()),
            next(iter(trees)) if len(trees) == 1 else AsPaths.of((), trees.items()),
        )
        for attributes, trees in alike.items()
    ]
