"""Hosts that behave alike, grouped so that one of them can stand for all."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import count

from msgspec import Struct

from labproof_network.inventory import Device, Port
from labproof_network.topology.chassis import Relay

from ..routing import LinkState, RoutingInstance
from ..routing.undeclared import ip_config
from .endpoints import Endpoint, Endpoints
from .mtu import LinkMtus
from .ranges import Ranges, merged, points


class HostGroup(Struct, eq=False):
    """Devices that are sent to and send as `instance` does, which is the first of them."""

    instance: RoutingInstance
    members: list[Endpoint]
    addresses: Ranges = ()


class HostGroups:
    """Addresses tell senders apart only within a *realm*.

    Those who share an address, in two VRFs or behind two NATs, are in different realms.
    """

    def __init__(self, endpoints: Endpoints, links: LinkState, mtus: LinkMtus) -> None:
        self._links, self._mtus = links, mtus
        self.realms = _realms(endpoints)
        self.of: dict[RoutingInstance, HostGroup] = {}
        self.all: list[HostGroup] = []
        alike: defaultdict[Hashable, list[HostGroup]] = defaultdict(list)
        for instance, endpoint in endpoints.devices.items():
            likeness = self._likeness(instance, endpoint)
            peers = alike[likeness] if likeness else []
            group = next((each for each in peers if _filter_alike(each, endpoint)), None)
            if group is None:
                peers.append(group := HostGroup(instance, []))
                self.all.append(group)
            group.members.append(endpoint)
            self.of[instance] = group
        self._on_link: defaultdict[Relay, list[tuple[Port, Ranges]]] = defaultdict(list)
        for group in self.all:
            group.addresses = merged(each for m in group.members for each in m.addresses)
            for port, addresses in self._ports(group):
                for domain in links.domains(port):
                    self._on_link[domain].append((port, addresses))

    def neighbours(self, port: Port) -> Iterator[tuple[Port, Ranges]]:
        """The groups' ports that are up in a port's domains, and the addresses they answer."""
        for domain in self._links.domains(port):
            yield from self._on_link.get(domain, ())

    def _ports(self, group: HostGroup) -> list[tuple[Port, Ranges]]:
        if len(group.members) > 1:
            return [(group.members[0].holdings[0][0], group.addresses)]
        values: defaultdict[Port, list[int]] = defaultdict(list)
        for port, address in self._links.addresses(group.instance):
            values[port].append(address.value)
        return [(port, points(own)) for port, own in values.items()]

    def _likeness(self, instance: RoutingInstance, endpoint: Endpoint) -> Hashable:
        """All that routes a plain host's packets, or None for a device with routes of its own."""
        host, family = instance.host, instance.family
        if len(endpoint.holdings) > 1 or endpoint.kind != "host" or not isinstance(host, Device):
            return None
        spec, (port, address) = host.spec, endpoint.holdings[0]
        config = ip_config(port, family)
        if spec.routes or spec.routing or spec.routing_policy or spec.vrfs or spec.netns:
            return None
        if not config or config.forwarding or not self._links.is_up(port, family):
            return None
        if (spec.firewall and spec.firewall.nat) or spec.access_lists:
            return None
        place = self._links.domains(port), self._mtus.access(port), self.realms[endpoint]
        gateway = config.gateway and int(config.gateway)
        return place, address.network, gateway, port.name if spec.firewall else None


def _filter_alike(group: HostGroup, endpoint: Endpoint) -> bool:
    a, b = group.instance.host.spec, endpoint.holdings[0][0].owner.spec
    return bool(a.firewall == getattr(b, "firewall", None) and a.zones == getattr(b, "zones", ()))


def source_addresses(endpoint: Endpoint) -> list[int]:
    """Those that a device may open a flow from."""
    return [address.value for _, address in endpoint.holdings if not address.is_anycast]


def _realms(endpoints: Endpoints) -> dict[Endpoint, int]:
    taken: defaultdict[Hashable, set[int]] = defaultdict(set)
    realms = {}
    for endpoint in (*endpoints.devices.values(), *endpoints.subnets):
        keys = [endpoint.prefix] if endpoint.prefix else source_addresses(endpoint)
        used = {realm for key in keys for realm in taken.get(key, ())}
        realms[endpoint] = next(n for n in count() if n not in used) if used else 0
        for key in keys:
            taken[key].add(realms[endpoint])
    return realms
