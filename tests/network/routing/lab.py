"""Small routed networks for tests: each call adds a device, a link or a protocol."""

from labproof_network.forwarding.network import Network
from labproof_network.forwarding.routing import RoutingInstance
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import cable, device, port


class Lab(Draft):
    """Router number N, from 1, has the loopback 10.255.0.N and is host N of every subnet."""

    def __init__(self, names=""):
        self.files = {"net.yaml": []}
        self.numbers = {}
        self._subnets = 0
        for name in names.split():
            self.router(name)

    def device(self, name, kind, *interfaces, **spec):
        document = device(name, *interfaces, kind=kind, **spec)
        self.files["net.yaml"].append(document | {"apiVersion": "labproof/v1"})

    def router(self, name):
        number = self.numbers[name] = len(self.numbers) + 1
        self.device(name, "router", port("lo", type="loopback", ipv4=[f"10.255.0.{number}/32"]))

    def link(self, a, b, *, ipv6=False, **fields):
        """Link number L, from 1, is 10.0.L.0/24. Each port is named after the far router."""
        self._subnets += 1
        for near, far in ((a, b), (b, a)):
            self.add_port(near, port(far, **self._addresses(near, ipv6), **fields))
        self.add(cable(f"{a}:{b}", f"{b}:{a}"))

    def links(self, text, **fields):
        for pair in text.split():
            self.link(*pair.split("-"), **fields)

    def lan(self, name, routers, hosts="", gateway=None):
        """A switch, whose name the routers' ports take. Hosts count from 101."""
        self._subnets += 1
        members = [*routers.split(), *hosts.split()]
        self.device(name, "switch", *map(port, members))
        for router in routers.split():
            self.add_port(router, port(name, **self._addresses(router, False)))
        for number, host in enumerate(hosts.split(), 101):
            ipv4 = {"addresses": [f"10.0.{self._subnets}.{number}/24"]}
            if gateway:
                ipv4["gateway"] = f"10.0.{self._subnets}.{gateway}"
            self.device(host, "server", port(name, ipv4=ipv4))
        self.add(*(cable(f"{name}:{member}", f"{member}:{name}") for member in members))

    def stub(self, router, address, name="stub"):
        self.add_port(router, port(name, **{"ipv6" if ":" in address else "ipv4": [address]}))

    def ip(self, label, family="ipv4"):
        config = self.port(label)[family]
        return (config["addresses"] if isinstance(config, dict) else config)[0].split("/")[0]

    def static(self, router, prefix, **fields):
        self.spec(router).setdefault("routes", []).append({"prefix": prefix, **fields})

    def ospf(self, routers, **settings):
        """On all the interfaces that each router has so far."""
        for router in routers.split():
            interfaces = [{"name": each["name"]} for each in self.spec(router)["interfaces"]]
            self._routing(router)["ospf"] = {"interfaces": interfaces, **settings}

    def ospf_on(self, label):
        router, name = label.split(":")
        return next(e for e in self._routing(router)["ospf"]["interfaces"] if e["name"] == name)

    def bgp(self, router, asn=None, **settings):
        """A router's AS is 65000 and its number, unless it is given."""
        bgp = self._routing(router).setdefault("bgp", {"neighbors": []})
        bgp.update(asn=asn or bgp.get("asn") or 65000 + self.numbers[router], **settings)
        return bgp

    def peer(self, text, over=None, family="ipv4"):
        """Sessions across each link, or between the interfaces named `over`."""
        for pair in text.split():
            a, b = pair.split("-")
            for near, far in ((a, b), (b, a)):
                address = self.ip(f"{far}:{over or near}", family)
                neighbor = {"address": address, "remote_asn": self.bgp(far)["asn"]}
                self.bgp(near)["neighbors"].append(neighbor | {"description": far})

    def neighbor(self, near, far):
        return next(each for each in self.bgp(near)["neighbors"] if each["description"] == far)

    def policy(self, near, far, **settings):
        self.neighbor(near, far).setdefault("ipv4", {}).update(settings)

    def named_list(self, router, kind, name, *entries):
        """An entry permits, unless it says otherwise."""
        entries = [{"action": "permit"} | entry for entry in entries]
        self.spec(router).setdefault(kind, []).append({"name": name, "entries": entries})

    def route_map(self, near, far, direction, *entries):
        self.named_list(near, "route_maps", f"{far}-{direction}", *entries)
        self.policy(near, far, **{f"route_map_{direction}": f"{far}-{direction}"})

    def model(self, base=None):
        return Model(Network(self.inventory(), base=base and base.network))

    def _routing(self, router):
        return self.spec(router).setdefault("routing", {})

    def _addresses(self, router, ipv6):
        subnet, number = self._subnets, self.numbers[router]
        addresses = {"ipv4": [f"10.0.{subnet}.{number}/24"]}
        return addresses | ({"ipv6": [f"2001:db8:{subnet}::{number}/64"]} if ipv6 else {})


class Model:
    def __init__(self, network):
        self.network = network
        self.routing = network.routing

    def routes(self, name, vrf=None, table="main"):
        node = self.network.inventory.elements[name]
        tables = (self.routing.table(RoutingInstance(node, None, vrf, v), table) for v in (4, 6))
        return {str(prefix): route for each in tables for prefix, route in each.routes()}

    def ports(self, name, prefix, **table):
        """The interfaces that a route leaves by, as one text. None if there is no route."""
        route = self.routes(name, **table).get(prefix)
        return route and " ".join(sorted(via.port.name for via in route.vias))

    def answer(self, name, prefix):
        [via] = self.routes(name)[prefix].vias
        kind, ports = self.routing.links.answer(via.port, via.ip)
        return " ".join([kind, *sorted(each.owner.name for each in ports)])

    def problems(self):
        found = (*self.routing.sessions, *self.routing.adjacencies_down)
        return sorted({each.problem for each in found if each.problem})
