"""The devices, cables, VLANs and addresses of a random network."""

from itertools import count
from typing import NamedTuple

from tests.twin.networks import Net, access, trunk

EVERYTHING = {4: "0.0.0.0/0", 6: "::/0"}
FAR_AWAY = {4: "198.51.100.7", 6: "2001:db8:ffff::7"}
HOST, UNLISTED, VIRTUAL, PROVIDER = 10, 77, 254, 100


class Subnet(NamedTuple):
    """`ports` has the interface of each router on it. Router `r3` holds the third address."""

    number: int
    ports: dict
    is_public: bool = False

    def ip(self, version, last):
        if self.is_public:
            return f"203.0.113.{last}" if version == 4 else f"2001:db8:1::{last}"
        return f"10.0.{self.number}.{last}" if version == 4 else f"fd00:{self.number}::{last}"

    def address(self, version, last):
        return f"{self.ip(version, last)}/{24 if version == 4 else 64}"

    def prefix(self, version):
        return self.address(version, 0)

    def of(self, router, version):
        return self.ip(version, router[1:])


def loopback(router, version):
    return f"10.255.0.{router[1:]}" if version == 4 else f"fd00:ff::{router[1:]}"


def only(ip):
    return f"{ip}/{128 if ':' in ip else 32}"


class Topology(Net):
    def __init__(self, rng):
        super().__init__()
        self.rng, self._numbers = rng, count(1)
        self.versions = rng.choice([(4,), (4,), (6,), (4, 6), (4, 6)])
        self.routers = [f"r{n}" for n in range(1, rng.choice([3, 3, 4, 4, 5, 6]) + 1)]
        self.links, self.lans, self.hosts, self.unlisted = [], [], {}, []
        self.wan = self.edge = None
        for router in self.routers:
            self.device("router", router, routes=[])
            own = {f"ipv{v}": {"addresses": [only(loopback(router, v))]} for v in self.versions}
            self.port(f"{router}:lo", type="loopback", **own)
        self._join_routers()
        for router in rng.sample(self.routers, rng.randint(2, 3)):
            rng.choice([self._plain_lan, self._trunked_lans, self._svi, self._shared_lan])(router)
        if self.chance(0.25):
            self.unlisted.append(self._uncabled(rng.choice(self.routers)))
            self.lans += self.unlisted
        if self.chance(0.4):
            self.edge = rng.choice(self.routers)
            self.wan = self._uncabled(self.edge, is_public=True)

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, probability, **fields):
        """Each of the fields, with that probability."""
        return {key: value for key, value in fields.items() if self.chance(probability)}

    def interface(self, device, name):
        return next(each for each in self.spec(device)["interfaces"] if each["name"] == name)

    def routed_ports(self, device):
        ports = self.spec(device)["interfaces"]
        return [p for p in ports if p["type"] != "loopback" and p.keys() & {"ipv4", "ipv6"}]

    def neighbours(self, router):
        links = (link for link in self.links if router in link.ports)
        return [(link, other) for link in links for other in link.ports if other != router]

    def _join_routers(self):
        rng, routers = self.rng, self.routers
        pairs = [(rng.choice(routers[:n]), routers[n]) for n in range(1, len(routers))]
        for a, b in pairs + [rng.sample(routers, 2) for _ in range(rng.randint(0, 3))]:
            link = self._subnet()
            self.links.append(link)
            if self.chance(0.1):
                third = rng.choice([each for each in routers if each not in (a, b)])
                self._switch([self._attach(link, each) for each in (a, b, third)])
            else:
                self.cable(self._attach(link, a), self._attach(link, b))

    def _subnet(self, is_public=False):
        return Subnet(next(self._numbers), {}, is_public)

    def _attach(self, subnet, router, **fields):
        name = subnet.ports[router] = f"net{subnet.number}"
        own = {f"ipv{v}": {"addresses": [subnet.address(v, router[1:])]} for v in self.versions}
        self.port(f"{router}:{name}", **own, **fields)
        return f"{router}:{name}"

    def _uncabled(self, router, is_public=False):
        self._attach(subnet := self._subnet(is_public), router)
        return subnet

    def _switch(self, ends, vlan=None):
        self.device("switch", name := f"sw{len(self.documents)}")
        for end in ends:
            self._plug(end, name, vlan)
        return name

    def _plug(self, end, switch, vlan):
        label = f"{switch}:p{len(self.spec(switch)['interfaces'])}"
        self.port(label, **({"vlan": dict(vlan)} if vlan else {}))
        self.cable(end, label)

    def _lan(self):
        self.lans.append(lan := self._subnet())
        return lan

    def _host(self, lan, gateway, last=HOST):
        name = f"h{len(self.hosts) + 1}"
        self.hosts[name] = lan, last
        services = [{"port": 443}, {"protocol": "udp", "port": 53}]
        self.device("server", name, **self.some(0.3, services=services))
        own = {
            f"ipv{v}": {"addresses": [lan.address(v, last)], "gateway": lan.ip(v, gateway)}
            for v in self.versions
        }
        self.port(f"{name}:eth0", **own)
        return f"{name}:eth0"

    def _plain_lan(self, router):
        lan = self._lan()
        self.cable(self._attach(lan, router), self._host(lan, router[1:]))

    def _trunked_lans(self, router):
        """A router on a stick, and one or two switches."""
        self.port(f"{router}:stick", vlan=trunk(10, 20))
        switches = [self._switch([f"{router}:stick"], trunk(10, 20))]
        if self.chance(0.5):
            self.port(f"{switches[0]}:down", vlan=trunk(10, 20))
            switches.append(self._switch([f"{switches[0]}:down"], trunk(10, 20)))
        for vlan in (10, 20):
            self._attach(lan := self._lan(), router, type="vlan", parent="stick", vlan=access(vlan))
            self._plug(self._host(lan, router[1:]), self.rng.choice(switches), access(vlan))

    def _svi(self, router):
        self._attach(lan := self._lan(), router, type="vlan", vlan=access(30))
        for last in range(HOST, HOST + self.rng.randint(1, 2)):
            self._plug(self._host(lan, router[1:], last), router, access(30))

    def _shared_lan(self, router):
        """Two routers, and a gateway that is one's own address, VRRP's, or undeclared."""
        lan, kind = self._lan(), self.rng.choice(["own", "vrrp", "vrrp", "undeclared"])
        pair = router, self.rng.choice([each for each in self.routers if each != router])
        host = self._host(lan, router[1:] if kind == "own" else VIRTUAL)
        self._switch([host, *(self._attach(lan, each) for each in pair)], access(40))
        for each in pair if kind == "vrrp" else ():
            priority = self.rng.choice([100, 110])
            for v in self.versions:
                virtual = [{"ip": lan.ip(v, VIRTUAL), "priority": priority}]
                self.interface(each, lan.ports[each])[f"ipv{v}"]["virtual_addresses"] = virtual

    def any_prefix(self, version):
        """That of a LAN, of one host, or of several subnets."""
        lan, last = self.rng.choice(list(self.hosts.values()))
        wide = "10.0.0.0/21" if version == 4 else "fd00::/29"
        lans = [each.prefix(version) for each in self.lans]
        return self.rng.choice([*lans, only(lan.ip(version, last)), wide])
