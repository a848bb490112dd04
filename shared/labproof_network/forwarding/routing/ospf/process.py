"""OSPF on every router: keeps the link-state database in step with the links and the tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from operator import or_

from labproof_network.inventory import Device, Node
from labproof_network.inventory.schema.addresses import Family

from ...layer3 import RoutingInstance
from ..links import LinkState
from ..policy.route_maps import RouteMaps
from ..prefixes import DEFAULT, PrefixSet
from ..process import RoutingState
from ..tables import Group
from .adjacencies import Adjacencies, FailedAdjacency, Member, Router, declared_routers
from .areas import Area
from .calculation import Calculation, External, OpenChoice

_REDISTRIBUTED_METRIC = 20
_DEFAULT_ROUTE_METRIC = 1


class OspfProcess:
    def __init__(self, maps: Mapping[Device, RouteMaps]) -> None:
        self.routers = declared_routers(maps)
        self.networks: list[list[Member]] = []
        self.failed: list[FailedAdjacency] = []
        self._maps = dict[Node, RouteMaps](maps.items())
        self._links: LinkState | None = None
        self._areas: dict[int, defaultdict[str, Area]] = {}
        self._externals: dict[Router, list[External]] = {}
        self._calculations: dict[int, Calculation] = {}
        self._routes: dict[RoutingInstance, list[Group]] = {}

    def update(self, state: RoutingState) -> Collection[RoutingInstance]:
        found = ((router, self._announced(router, state)) for router in self.routers.values())
        externals = {router: announced for router, announced in found if announced}
        if self._links is state.links and externals == self._externals:
            return ()
        if self._links is not state.links:
            self._links = state.links
            self._form_areas(state)
        self._externals, self._routes = externals, {}
        for family, areas in self._areas.items():
            own = {r: each for r, each in externals.items() if r.instance.family == family}
            self._calculations[family] = Calculation(areas, own, state.prefixes, state.links)
        return self.routers.keys()

    def routes(self, instance: RoutingInstance) -> Iterable[Group]:
        if not (self._calculations and instance in self.routers):
            return ()
        if instance not in self._routes:
            self._routes[instance] = self._calculations[instance.family].routes(
                self.routers[instance]
            )
        return self._routes[instance]

    def open_choices(self, instance: RoutingInstance) -> list[OpenChoice]:
        if not (self._calculations and instance in self.routers):
            return []
        return self._calculations[instance.family].open_choices(self.routers[instance])

    def originated(self, instance: RoutingInstance) -> PrefixSet:
        router = self.routers.get(instance)
        if router is None:
            return 0
        areas = self._areas[instance.family].values()
        stubs = (area.stubs[router] for area in areas if router in area.stubs)
        externals = (each.prefixes for each in self._externals.get(router, ()))
        return reduce(or_, (*externals, *(each for costs in stubs for each in costs.values())), 0)

    def _form_areas(self, state: RoutingState) -> None:
        adjacencies = Adjacencies(self.routers.values(), state)
        self.networks, self.failed = adjacencies.networks, adjacencies.failed
        self._areas = {4: defaultdict(Area), 6: defaultdict(Area)}
        for instance, router in self.routers.items():
            for each in router.interfaces:
                if state.links.is_up(each.port, instance.family):
                    subnets = state.prefixes.set_of(address.network for address in each.addresses)
                    self._areas[instance.family][each.area].announce(router, subnets, each.cost)
        for network in self.networks:
            first = network[0].interface
            self._areas[first.router.instance.family][first.area].connect(network)

    def _announced(self, router: Router, state: RoutingState) -> list[External]:
        ospf = router.ospf
        if not (ospf.redistribute or ospf.default_originate):
            return []
        alike: defaultdict[External, int] = defaultdict(int)
        for each in self._externals_of(router, state):
            alike[each._replace(prefixes=0)] |= each.prefixes
        return [each._replace(prefixes=prefixes) for each, prefixes in alike.items() if prefixes]

    def _externals_of(self, router: Router, state: RoutingState) -> Iterator[External]:
        ospf, instance = router.ospf, router.instance
        table, default = state.table(instance), state.prefixes.bit(DEFAULT[instance.family])
        family: Family = "ipv4" if instance.family == 4 else "ipv6"
        internal = state.prefixes.set_of(a.network for i in router.interfaces for a in i.addresses)
        maps = self._maps[instance.host]
        for a, prefixes, _ in maps.redistributed(
            table, ospf.redistribute, family, _REDISTRIBUTED_METRIC
        ):
            announced = prefixes & ~default & ~(internal if a.source == "connected" else 0)
            yield External(announced, a.metric_type, a.metric, a.tag)
        if stated := ospf.default_originate:
            has_default = table.prefixes & ~table.learned_by("ospf") & default
            if has_default or stated.always:
                metric = _DEFAULT_ROUTE_METRIC if stated.metric is None else stated.metric
                yield External(default, stated.metric_type, metric)
