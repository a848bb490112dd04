"""One BGP speaker, for one address family: what it has heard, has chosen, and passes on."""

from collections.abc import Callable, Iterator

from labproof_network.inventory.schema.addresses import Family, IPAddress
from labproof_network.inventory.schema.protocols import NeighborFamily

from ...layer3 import RoutingInstance
from ..policy.adverts import Advert, Attributes
from ..policy.as_paths import AsPaths
from ..policy.route_maps import RouteMaps
from ..prefixes import DEFAULT, PrefixSet
from ..process import RoutingState
from ..tables import LAST_RESORT, Group, Origin, Route, Via, in_order
from .decision import Best, Choice, Path, choose
from .exchange import UpdateGroup, received, sent
from .neighbors import Session, SpeakerConfig
from .next_hops import Resolution, sender_address
from .origination import aggregated

Resolver = Callable[[RoutingInstance, IPAddress], Resolution | None]


class Speaker:
    def __init__(
        self,
        config: SpeakerConfig,
        version: int,
        own: list[Advert],
        maps: RouteMaps,
        state: RoutingState,
        resolver: Resolver,
    ) -> None:
        self.config = config
        self.instance = config.scope.instance(version)
        self.family: Family = "ipv4" if version == 4 else "ipv6"
        self.sent: dict[Session, list[Advert]] = {}
        self._maps = maps
        self._links = state.links
        self._index = state.prefixes
        self._default = state.prefixes.bit(DEFAULT[version])
        self._resolver = resolver
        self._own = [Path.of(advert) for advert in own]
        self._groups: list[tuple[UpdateGroup, list[Session]]] = []
        self._heard: dict[Session, list[Path]] = {}
        self._circular: dict[Session, list[tuple[Path, Resolution]]] = {}
        self._unread: dict[Session, list[Advert]] = {}
        self._choices: list[Choice] = []
        self._aggregates: list[Path] = []

    def connect(self, session: Session) -> None:
        """A neighbour that the inventory does not declare offers a default route."""
        policy, peer = self._policy(session), session.peer
        overridden = peer.asn if peer and policy.as_override else None
        group = UpdateGroup(session.is_internal, policy, session.neighbor.local_as, overridden)
        if members := next((members for each, members in self._groups if each == group), None):
            members.append(session)
        else:
            self._groups.append((group, [session]))
        self._heard[session] = []
        if peer is None:
            asn = session.neighbor.remote_asn
            head = (asn,) if isinstance(asn, int) and not session.is_internal else ()
            attributes = Attributes(
                path_length=len(head), neighbor_as=sum(head), is_last_resort=True
            )
            self.hear(session, [Advert(attributes, self._default, AsPaths.of(head))])

    def hear(self, session: Session, adverts: list[Advert]) -> None:
        """Replaces all that the session has brought."""
        self._unread[session] = adverts

    def decide(self) -> list[Session]:
        """Chooses afresh, and returns the sessions on which it now sends something else."""
        while self._unread:
            session, adverts = self._unread.popitem()
            self._heard[session] = list(self._paths(session, adverts))
        best = self._choose()
        changed = []
        for group, sessions in self._groups:
            adverts = sent(best, self.config, group, self._maps, self._default)
            if adverts != self.sent.get(sessions[0], []):
                self.sent.update(dict.fromkeys(sessions, adverts))
                changed.extend(sessions)
        return changed

    def routes(self) -> list[Group]:
        bgp, origin = self.config.bgp, Origin(self.instance.host, self.config.path)
        routes: dict[Route, PrefixSet] = {}
        for paths, prefixes in self._choices:
            session, attributes = paths[0].session, paths[0].advert.attributes
            if session is None and paths[0] not in self._aggregates:
                continue
            distance = (
                bgp.ebgp_distance if session and not session.is_internal else bgp.ibgp_distance
            )
            if attributes.is_last_resort:
                distance = LAST_RESORT
            vias = in_order(via for path in paths for via in path.vias)
            route = Route("bgp", vias, distance, attributes.metric, origin, attributes.tag)
            routes[route] = routes.get(route, 0) | prefixes
        return list(routes.items())

    def flaps(self) -> bool:
        """Whether it prefers a path whose next hop only the route that it displaces leads to.

        A real speaker takes that path, loses the next hop, goes back to the other, and so on.
        """
        return any(
            choice.paths[0] is path
            for circular in self._circular.values()
            for path, way in circular
            if not self._has_other_way(way)
            for choice in choose([*self._candidates(), path], self.config.bgp)
        )

    def _has_other_way(self, way: Resolution) -> bool:
        if not way.fallback or way.fallback[1].protocol != "bgp":
            return bool(way.fallback)
        bit = self._index.bit(way.fallback[0])
        hops = (c.paths[0].advert.attributes.next_hop for c in self._choices if c.prefixes & bit)
        return not any(hop and hop in way.match[0] for hop in hops)

    def _candidates(self) -> list[Path]:
        return [*self._own, *(path for heard in self._heard.values() for path in heard)]

    def _choose(self) -> list[Best]:
        bgp, paths = self.config.bgp, self._candidates()
        self._choices = choose(paths, bgp)
        self._aggregates, suppressed = [], 0
        for aggregate, advert, inside in aggregated(bgp, self._choices, self._index):
            self._aggregates.append(Path.of(advert))
            suppressed |= inside if aggregate.summary_only else 0
        if self._aggregates:
            self._choices = choose(paths + self._aggregates, bgp)
        return [
            Best(path, prefixes & ~suppressed, self._is_client(path.session))
            for (path, *_), prefixes in self._choices
            if prefixes & ~suppressed
        ]

    def _paths(self, session: Session, adverts: list[Advert]) -> Iterator[Path]:
        sender = sender_address(session, self.instance.family, self._links)
        is_on_link = session.is_direct or session.peer is None
        self._circular.pop(session, None)
        for advert in received(adverts, session, self._policy(session), self._maps):
            next_hop = advert.attributes.next_hop
            if next_hop is None and sender and session.port and is_on_link:
                yield Path.of(advert, session, (Via(session.port, sender),))
            elif (ip := next_hop or sender) and (way := self._resolver(self.instance, ip)):
                unusable = way.unusable(session, self._is_client(session), self._index)
                yield Path.of(advert.only(~unusable), session, way.vias, way.metric)
                prefix, route = way.match
                if route.protocol == "bgp" and prefix.host_bits:
                    path = Path.of(advert.only(self._index.bit(prefix)), session, (), way.metric)
                    if path.advert.prefixes:
                        self._circular.setdefault(session, []).append((path, way))

    def _policy(self, session: Session) -> NeighborFamily:
        return session.families[self.family]

    def _is_client(self, session: Session | None) -> bool:
        return session is not None and self._policy(session).route_reflector_client
