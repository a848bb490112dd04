"""BGP on every speaker, run until no speaker has anything new to say."""

from collections.abc import Collection, Iterable, Mapping

from labproof_network.graphs import distances
from labproof_network.inventory import Device, Node
from labproof_network.inventory.schema.addresses import IPAddress

from ...layer3 import RoutingInstance
from ..links import LinkState
from ..policy.adverts import Advert
from ..policy.route_maps import RouteMaps
from ..prefixes import PrefixSet
from ..process import RoutingState
from ..tables import Group, Origin
from .neighbors import Session, SpeakerConfig, declared_sessions, pair
from .next_hops import Resolution, resolved
from .origination import originated
from .sessions import problem_of
from .speaker import Speaker

_VERSIONS = {"ipv4": 4, "ipv6": 6}
_SPARE_SWEEPS = 100


class BgpProcess:
    """Starts afresh whenever a session, an announcement or the way to a next hop has changed.

    So the result never depends on a route that has since been withdrawn.
    """

    def __init__(self, maps: Mapping[Device, RouteMaps]) -> None:
        configs, self.sessions = declared_sessions(maps)
        self.unsettled: list[Origin] = []
        self._configs: dict[RoutingInstance, SpeakerConfig] = {
            session.speaker.scope.instance(_VERSIONS[family]): session.speaker
            for session in self.sessions
            for family in session.families
        }
        for config in configs:
            for aggregate in config.bgp.aggregates:
                self._configs[config.scope.instance(aggregate.prefix.version)] = config
        self.instances: dict[Node, list[RoutingInstance]] = {}
        for instance in self._configs:
            self.instances.setdefault(instance.host, []).append(instance)
        self._maps = dict[Node, RouteMaps](maps.items())
        self._links: LinkState | None = None
        self._inputs: object = None
        self._resolutions: dict[tuple[RoutingInstance, IPAddress], Resolution | None] = {}
        self._own: dict[RoutingInstance, list[Advert]] = {}
        self._speakers: dict[RoutingInstance, Speaker] = {}
        self._routes: dict[RoutingInstance, list[Group]] = {}

    def update(self, state: RoutingState) -> Collection[RoutingInstance]:
        if self._links is not state.links:
            self._links = state.links
            pair(self.sessions, state.links)
        up = self._check_sessions(state)
        own = {
            each: originated(config.bgp, state.table(each), each.family, self._maps[each.host])
            for each, config in self._configs.items()
        }
        asked = self._resolutions.items()
        if (state.links, up, own) == self._inputs and all(
            resolved(state, *k) == v for k, v in asked
        ):
            return ()
        self._inputs, self._own = (state.links, up, own), own
        self._start(state, up, own)
        self._exchange(up)
        was = self._routes
        self._routes = {instance: each.routes() for instance, each in self._speakers.items()}
        return [each for each in self._routes if self._routes[each] != was.get(each, [])]

    def routes(self, instance: RoutingInstance) -> Iterable[Group]:
        return self._routes.get(instance, ())

    def originated(self, instance: RoutingInstance) -> PrefixSet:
        return sum(advert.prefixes for advert in self._own.get(instance, ()))

    def announced(self, session: Session) -> PrefixSet:
        """The prefixes that are sent on a session."""
        instances = (session.speaker.scope.instance(_VERSIONS[each]) for each in session.families)
        sent = (self._speakers[instance].sent.get(session, ()) for instance in instances)
        return sum(advert.prefixes for adverts in sent for advert in adverts)

    def _check_sessions(self, state: RoutingState) -> list[Session]:
        checked: set[Session | None] = set()
        for session in self.sessions:
            if session not in checked:
                session.problem = problem_of(session, state)
                if session.peer:
                    session.peer.problem = session.problem
                    checked.add(session.peer)
        return [session for session in self.sessions if session.problem is None]

    def _start(
        self, state: RoutingState, up: list[Session], own: dict[RoutingInstance, list[Advert]]
    ) -> None:
        resolutions = self._resolutions = {}

        def resolver(instance: RoutingInstance, ip: IPAddress) -> Resolution | None:
            if (instance, ip) not in resolutions:
                resolutions[instance, ip] = resolved(state, instance, ip)
            return resolutions[instance, ip]

        self._speakers = {
            each: Speaker(config, each.family, own[each], self._maps[each.host], state, resolver)
            for each, config in self._configs.items()
        }
        for session in up:
            for family in session.families:
                if session.peer is None or family in session.peer.families:
                    self._speaker(session, _VERSIONS[family]).connect(session)

    def _exchange(self, up: list[Session]) -> None:
        """Sweeps outward and back in turn, so that a route crosses a long chain in one sweep."""
        peerings = ((s.speaker.scope, s.peer.speaker.scope) for s in up if s.peer)
        depth = distances(peerings, [each.config.scope for each in self._speakers.values()])
        order = sorted(self._speakers.values(), key=lambda each: depth[each.config.scope])
        behind = set(order)
        for _ in range(len(order) + _SPARE_SWEEPS):
            for speaker in order:
                if speaker in behind:
                    behind.remove(speaker)
                    behind.update(self._tell_peers(speaker))
            if not behind:
                break
            order.reverse()
        restless = (each for each in order if each in behind or each.flaps())
        self.unsettled = [Origin(each.instance.host, each.config.path) for each in restless]

    def _tell_peers(self, speaker: Speaker) -> Iterable[Speaker]:
        for session in speaker.decide():
            if session.peer:
                listener = self._speaker(session.peer, speaker.instance.family)
                listener.hear(session.peer, speaker.sent[session])
                yield listener

    def _speaker(self, session: Session, version: int) -> Speaker:
        return self._speakers[session.speaker.scope.instance(version)]
