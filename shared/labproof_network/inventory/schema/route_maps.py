"""Route maps, and the lists of prefixes, communities and AS paths that they match."""

import re
from typing import Annotated, Any, Literal

from msgspec import field

from .access_lists import Verdict, require_rising
from .addresses import Ip, Prefix
from .formats import V1
from .protocols import MetricType, RouteSource
from .readers import takes, whole
from .reading import Count, Record, expected, invalid
from .scalars import Asn, ListName, PortName, Uint32

ROUTE_POLICY_KEYS = ("route_maps", "prefix_lists", "community_lists", "as_path_lists")
"""The keys of a device that filter or alter routes."""
WELL_KNOWN_COMMUNITIES = {
    "graceful-shutdown": "65535:0",
    "blackhole": "65535:666",
    "no-export": "65535:65281",
    "no-advertise": "65535:65282",
    "local-as": "65535:65283",
}
_COMMUNITY_NAMES = {number: name for name, number in WELL_KNOWN_COMMUNITIES.items()}
_COMMUNITY = re.compile(r"([0-9]{1,5}):([0-9]{1,5})")
# POSIX's extended syntax, less what Python would read differently, such as `\d` and `(?`.
_REGEX = re.compile(
    r"(?!.*(?:\(\?|\[[:.=\[]|--|\|\|))"
    r"(?:[-\w :^$.*+?()\[\]|{},]|\\[.(){}\[\]]){1,256}",
    re.A,
)


@takes("a community such as `65000:100` or `no-export`", "string")
def _community(value: Any) -> str:
    word = value.strip().lower() if type(value) is str else ""
    if word in WELL_KNOWN_COMMUNITIES:
        return word
    if (parts := _COMMUNITY.fullmatch(word)) and max(int(parts[1]), int(parts[2])) <= 0xFFFF:
        word = f"{int(parts[1])}:{int(parts[2])}"
        return _COMMUNITY_NAMES.get(word, word)
    raise expected("a community such as '65000:100' or no-export", value)


@takes("a regular expression", "string")
def _regex(value: Any) -> Any:
    if type(value) is not str or not _REGEX.fullmatch(value):
        raise expected("a regular expression such as '_65001$', in quotes", value)
    try:
        re.compile(value)
    except (re.error, OverflowError) as error:
        raise invalid(f"this is not a regular expression: {error}") from None
    return value


Community = Annotated[str, _community]
Regex = Annotated[str, _regex]
_Length = Annotated[int, whole(0, 128)]


class PrefixEntry(Record, kw_only=True):
    seq: Uint32 | None = None
    action: Verdict
    prefix: Prefix
    ge: _Length | None = None
    le: _Length | None = None

    def __post_init__(self) -> None:
        longest = self.prefix.length + self.prefix.host_bits
        for key in ("ge", "le"):
            length = getattr(self, key)
            if length is not None and not self.prefix.length <= length <= longest:
                raise invalid(f"this must lie within {self.prefix.length} to {longest}", key)
        if not self.lengths:
            raise invalid("this is above le, so nothing can match", "ge")

    @property
    def lengths(self) -> range:
        """The lengths that a prefix within `prefix` must have to match."""
        own = self.prefix.length
        longest = own if self.ge is None else own + self.prefix.host_bits
        return range(self.ge or own, (longest if self.le is None else self.le) + 1)


class PrefixList(Record):
    name: ListName
    entries: tuple[PrefixEntry, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        require_rising(self.entries)


class CommunityEntry(Record, kw_only=True):
    seq: Uint32 | None = None
    action: Verdict
    communities: tuple[Community, ...] = ()
    regex: Regex | None = None

    def __post_init__(self) -> None:
        if bool(self.communities) == bool(self.regex):
            raise invalid("give exactly one of communities and regex")


class CommunityList(Record):
    name: ListName
    entries: tuple[CommunityEntry, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        require_rising(self.entries)


class AsPathEntry(Record, kw_only=True):
    seq: Uint32 | None = None
    action: Verdict
    regex: Regex


class AsPathList(Record):
    name: ListName
    entries: tuple[AsPathEntry, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        require_rising(self.entries)


class RouteMatch(Record):
    prefix_lists: tuple[ListName, ...] = ()
    access_lists: tuple[ListName, ...] = ()
    community_lists: tuple[ListName, ...] = ()
    as_path_lists: tuple[ListName, ...] = ()
    interfaces: tuple[PortName, ...] = ()
    source: RouteSource | None = None
    local_preference: Uint32 | None = None
    metric: Uint32 | None = None
    tag: Uint32 | None = None


class RouteSet(Record):
    local_preference: Uint32 | None = None
    metric: Uint32 | None = None
    metric_type: MetricType | None = None
    weight: Uint32 | None = None
    origin: Literal["igp", "egp", "incomplete"] | None = None
    prepend: Annotated[tuple[Asn, ...], Count(most=64)] = ()
    delete_communities: ListName | None = None
    communities: V1[tuple[Community, ...] | None] = None
    add_communities: tuple[Community, ...] = ()
    next_hop: Ip | None = None
    tag: Uint32 | None = None


class RouteMapEntry(Record, kw_only=True):
    seq: Uint32 | None = None
    action: Verdict
    match: RouteMatch = field(default_factory=RouteMatch)
    set: RouteSet = field(default_factory=RouteSet)
    continue_: bool = field(default=False, name="continue")
    description: str | None = None


class RouteMap(Record):
    name: ListName
    entries: tuple[RouteMapEntry, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        require_rising(self.entries)
