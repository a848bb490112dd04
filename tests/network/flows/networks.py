"""An OSPF enterprise and a BGP fabric, each behind a firewall, and the pieces of smaller ones."""

import copy
from functools import cache

from labproof_network.inventory import ParseCache, memory_tree
from labproof_reviewer.network.review.engine import Snapshot, review
from labproof_reviewer.network.review.settings import Settings
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import access, cable, device, document, port, text_of, trunk

V1 = "labproof/v1"
ROUTES = {"ipv4": True, "ipv6": False}
STATE = {
    "priority": 10,
    "name": "state",
    "ct_state": ["established", "related"],
    "action": "accept",
}


class Site(Draft):
    """A draft with the edits of routing and firewalls, and the whole review of them."""

    def commit(self):
        self.base_texts = self.texts()
        super().commit()

    def texts(self):
        return {path: text_of(*documents) for path, documents in self.files.items()}

    def review(self, **settings):
        cache = ParseCache()
        base, head = (Snapshot(memory_tree(t), cache) for t in (self.base_texts, self.texts()))
        assert [error.message for error in head.inventory.errors] == []
        return review(base, head, Settings(**settings))

    def traffic(self):
        """The findings about traffic, without those on redundancy."""
        findings = (each for each in self.impact().findings if each.rule != "LP003")
        return [f"{each.rule} {each.severity}: {each.message}" for each in findings]

    def set(self, name, **fields):
        """On a device or on `device:interface`, in labproof's own format."""
        self[name.partition(":")[0]]["apiVersion"] = V1
        (self.port(name) if ":" in name else self.spec(name)).update(fields)

    def route(self, name, prefix, via=None, **fields):
        entry = {"prefix": prefix, **({"via": via} if via else {}), **fields}
        self.spec(name).setdefault("routes", []).append(entry)

    def unroute(self, name, prefix):
        self.spec(name)["routes"] = [r for r in self.spec(name)["routes"] if r["prefix"] != prefix]

    def firewall(self, name="fw"):
        return self.spec(name)["firewall"]

    def rule(self, name, on="fw"):
        lists = self.firewall(on)["rules"], self.firewall(on).get("nat", [])
        return next(each for rules in lists for each in rules if each.get("name") == name)

    def add_rule(self, priority, action, on="fw", **selectors):
        self.firewall(on)["rules"].append({"priority": priority, "action": action, **selectors})

    def remove_rule(self, name, on="fw"):
        for rules in (self.firewall(on)["rules"], self.firewall(on).get("nat", [])):
            rules[:] = [each for each in rules if each.get("name") != name]

    def ospf(self, name):
        return self.spec(name)["routing"]["ospf"]

    def bgp(self, name):
        return self.spec(name)["routing"]["bgp"]

    def unpeer(self, name, *addresses):
        neighbors = self.bgp(name)["neighbors"]
        neighbors[:] = [each for each in neighbors if each["address"] not in addresses]

    def assert_that(self, kind, source, target, **fields):
        if not any(each["kind"] == "testsuite" for each in self.documents()):
            self.add({**document("testsuite", "intent", assertions=[]), "apiVersion": V1})
        assertion = {"assert": kind, "from": source, "to": target, **fields}
        self.spec("intent")["assertions"].append(assertion)


def host(name, address, gateway=None, **fields):
    family = "ipv6" if ":" in address else "ipv4"
    config = {"addresses": [address], **({"gateway": gateway} if gateway else {})}
    return device(name, port("eth0", **{family: config}, **fields), kind="server")


def router(name, *more, kind="router", mtu=None, routes=(), spec=None, **addresses):
    """Each keyword is an interface with its address. `lo` is a loopback and `st0` a tunnel."""
    kinds = {"lo": {"type": "loopback"}, "st0": {"type": "tunnel", "mtu": 1400}}
    ports = [
        port(key, **{"ipv6" if ":" in ip else "ipv4": [ip]}, **kinds.get(key, {"mtu": mtu or 1500}))
        for key, ip in addresses.items()
    ]
    table = [{"prefix": prefix, "via": via} for prefix, via in dict(routes).items()]
    return device(name, *ports, *more, kind=kind, routes=table, **(spec or {}))


def cables(text):
    return [cable(*pair.split("=")) for pair in text.split()]


def zones(**members):
    return [{"name": name, "interfaces": ports.split()} for name, ports in members.items()]


def between(priority, name, source, target, action="accept", **selectors):
    ends = {"src_zone": source, "dst_zone": target}
    return {"priority": priority, "name": name, **ends, **selectors, "action": action}


def tcp(*ports):
    return {"protocol": "tcp", "dst_ports": [str(each) for each in ports]}


def _ospf(interfaces):
    return {"routing": {"ospf": {"area": 0, "interfaces": interfaces.split()}}}


def _nat(zone, server):
    published = {"name": "www", "type": "dnat", "src_zone": zone, **tcp(443), "to_address": server}
    return [published, {"name": "hide", "type": "masquerade", "dst_zone": zone}]


def enterprise():
    return _copy(_enterprise())


def fabric():
    return _copy(_fabric())


def _copy(site):
    twin = copy.copy(site)
    twin.files = copy.deepcopy(site.files)
    return twin


@cache
def _enterprise():
    """Two cores share the users' virtual gateway. A branch is at the far end of a tunnel."""
    default = "0.0.0.0/0"
    policy = [
        STATE,
        between(20, "lan-out", "lan", "wan"),
        between(30, "lan-dmz", "lan", "dmz"),
        between(40, "www-in", "wan", "dmz", dst="10.1.40.10/32", **tcp(443)),
        between(50, "branch-erp", "vpn", "lan", dst="10.1.20.10/32", **tcp(443)),
        between(60, "branch-no-dc", "vpn", "lan", "drop", dst="10.1.20.0/24"),
        between(70, "branch-in", "vpn", "lan"),
        between(80, "branch-out", "lan", "vpn"),
    ]
    fw = {
        **_ospf("in1 in2"),
        "zones": zones(lan="in1 in2", dmz="dmz", wan="wan", vpn="st0"),
        "firewall": {"default_input": "accept", "rules": policy, "nat": _nat("wan", "10.1.40.10")},
    }
    branch = {
        "zones": zones(lan="lan st0", wan="wan"),
        "firewall": {
            "default_input": "accept",
            "default_forward": "accept",
            "rules": [STATE, between(20, "no-inbound", "wan", "lan", "drop")],
            "nat": _nat("wan", None)[1:],
        },
    }
    # fmt: off
    site = Site(
        router("core1", lo="10.255.0.1/32", users="10.1.10.2/24", peer="10.1.0.1/30",
               fw="10.1.0.5/30", dc="10.1.0.13/30", plant="10.1.0.21/30",
               routes={default: "10.1.0.6"}, spec=_ospf("lo users peer fw dc plant")),
        router("core2", lo="10.255.0.2/32", users="10.1.10.3/24", peer="10.1.0.2/30",
               fw="10.1.0.9/30", dc="10.1.0.17/30",
               routes={default: "10.1.0.10"}, spec=_ospf("lo users peer fw dc")),
        router("dc", lo="10.255.0.3/32", up1="10.1.0.14/30", up2="10.1.0.18/30",
               servers="10.1.20.1/24", routes={default: "10.1.0.13"},
               spec=_ospf("lo up1 up2 servers")),
        router("plant", lo="10.255.0.4/32", up="10.1.0.22/30", lan="10.1.30.1/24",
               spec=_ospf("lo up lan")),
        router("fw", kind="firewall", in1="10.1.0.6/30", in2="10.1.0.10/30", dmz="10.1.40.1/24",
               wan="203.0.113.2/30", st0="10.9.0.1/30",
               routes={default: "203.0.113.1", "10.2.0.0/16": "10.9.0.2"}, spec=fw),
        router("branch", wan="203.0.113.6/30", lan="10.2.10.1/24", st0="10.9.0.2/30",
               routes={default: "203.0.113.5", "10.1.0.0/16": "10.9.0.1"}, spec=branch),
        router("isp", hq="203.0.113.1/30", br="203.0.113.5/30", up="198.51.100.1/24"),
        device("access", *(port(f"g{n}", vlan=access(10)) for n in range(1, 5))),
        document("tunnel", "vpn", type="ipsec", endpoints=["fw:st0", "branch:st0"], mtu=1400),
        host("pc1", "10.1.10.11/24", "10.1.10.1"), host("pc2", "10.1.10.12/24", "10.1.10.1"),
        host("erp", "10.1.20.10/24", "10.1.20.1"), host("plc", "10.1.30.10/24", "10.1.30.1"),
        host("www", "10.1.40.10/24", "10.1.40.1"), host("till", "10.2.10.10/24", "10.2.10.1"),
        host("internet", "198.51.100.10/24", "198.51.100.1"),
        *cables("""core1:peer=core2:peer core1:fw=fw:in1 core2:fw=fw:in2 core1:dc=dc:up1
            core2:dc=dc:up2 core1:plant=plant:up access:g1=core1:users access:g2=core2:users
            access:g3=pc1:eth0 access:g4=pc2:eth0 dc:servers=erp:eth0 plant:lan=plc:eth0
            fw:dmz=www:eth0 fw:wan=isp:hq branch:wan=isp:br branch:lan=till:eth0
            isp:up=internet:eth0"""),
    )
    # fmt: on
    site.route("dc", default, "10.1.0.17", metric=20)
    return _committed(site)


def _committed(site):
    """Copied, so that no two documents share a part that a test may edit."""
    documents, site.files = site.documents(), {}
    for each in documents:
        site.add(each, file="net.yaml")
    site.commit()
    return site


def _bgp(asn, neighbors):
    peers = [{"address": ip, "remote_asn": remote} for ip, remote in neighbors]
    return {"routing": {"bgp": {"asn": asn, "neighbors": peers}}}


def _leaf(number, name, asn, vlan, address, *more, mtu=9000, routes=()):
    ports = [port(f"p{n}", mtu=mtu, vlan=access(vlan)) for n in (1, 2)] + list(more)
    bridge = port("br0", type="bridge", members=[each["name"] for each in ports])
    svi = port("svi", type="vlan", parent="br0", mtu=mtu, vlan=access(vlan), ipv4=[address])
    ups = {f"up{n}": f"10.0.{n}.{2 * number + 1}/31" for n in (1, 2)}
    spec = {"forwarding": ROUTES, **_bgp(asn, [(f"10.0.{n}.{2 * number}", 65000) for n in (1, 2)])}
    options = {"kind": "switch", "mtu": 9214, "routes": routes, "spec": spec}
    return router(name, *ports, bridge, svi, lo=f"10.255.1.{number + 1}/32", **options, **ups)


def _web(number):
    config = {"addresses": [f"10.10.10.1{number}/24"], "gateway": "10.10.10.1"}
    bond = port("bond0", type="lag", members=["eth0", "eth1"], mtu=9000, ipv4=config)
    return device(
        f"web{number}", port("eth0", mtu=9000), port("eth1", mtu=9000), bond, kind="server"
    )


@cache
def _fabric():
    """Two spines, an MLAG pair of leaves, a single leaf, and a border with a pair of firewalls."""
    leaves = {"leaf1": 65101, "leaf2": 65101, "leaf3": 65103, "border": 65200}
    peer_link = port("peer", mtu=9214, vlan=trunk(10))
    documents = [
        _leaf(0, "leaf1", 65101, 10, "10.10.10.2/24", peer_link),
        _leaf(1, "leaf2", 65101, 10, "10.10.10.3/24", peer_link),
        _leaf(2, "leaf3", 65103, 20, "10.10.20.1/24"),
        _leaf(3, "border", 65200, 99, "10.0.99.6/29", mtu=1500, routes={"0.0.0.0/0": "10.0.99.1"}),
        device("wan", *(port(f"p{n}", vlan=access(1)) for n in (1, 2, 3))),
        router("isp", cust="203.0.113.14/28", up="198.51.100.1/24"),
        host("internet", "198.51.100.10/24", "198.51.100.1"),
        host("db1", "10.10.20.11/24", "10.10.20.1", mtu=9000),
        host("backup1", "10.10.20.12/24", "10.10.20.1", mtu=9000),
        *cables("""leaf1:peer=leaf2:peer leaf3:p1=db1:eth0 leaf3:p2=backup1:eth0 wan:p3=isp:cust
            isp:up=internet:eth0"""),
    ]
    for n in (1, 2):
        downs = {leaf: f"10.0.{n}.{2 * number}/31" for number, leaf in enumerate(leaves)}
        peers = [(f"10.0.{n}.{2 * number + 1}", asn) for number, asn in enumerate(leaves.values())]
        rules = [
            STATE,
            between(20, "web-in", "untrust", "trust", dst="10.10.10.0/24", **tcp(443)),
            between(30, "out", "trust", "untrust"),
        ]
        firewall = {
            "zones": zones(trust="inside", untrust="outside"),
            "firewall": {"rules": rules, "nat": _nat("untrust", "10.10.10.11")},
        }
        routes = {"0.0.0.0/0": "203.0.113.14", "10.10.0.0/16": "10.0.99.6"}
        sides = {"inside": f"10.0.99.{n + 1}/29", "outside": f"203.0.113.{n + 1}/28"}
        documents += [
            router(f"spine{n}", lo=f"10.255.0.{n}/32", mtu=9214, spec=_bgp(65000, peers), **downs),
            router(f"fw{n}", kind="firewall", routes=routes, spec=firewall, **sides),
            _web(n),
            *(cable(f"spine{n}:{leaf}", f"{leaf}:up{n}") for leaf in leaves),
            *cables(f"""leaf1:p{n}=web{n}:eth0 leaf2:p{n}=web{n}:eth1 border:p{n}=fw{n}:inside
                wan:p{n}=fw{n}:outside"""),
        ]
    return _committed(Site(*documents))
