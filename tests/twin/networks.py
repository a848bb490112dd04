"""Small inventories, and twins of them."""

import json
from contextlib import asynccontextmanager

from labproof.twins import Flow
from labproof_landscape.twin.design import design
from labproof_landscape.twin.twin import start_twin
from labproof_network.inventory import load, memory_tree


class Net:
    def __init__(self):
        self.documents = {}

    def add(self, kind, name, **spec):
        self.documents[name] = {
            "apiVersion": "labproof/v1",
            "kind": kind,
            "metadata": {"name": name},
            "spec": spec,
        }
        return spec

    def device(self, kind, name, **spec):
        return self.add(kind, name, **{"interfaces": [], **spec})

    def spec(self, name):
        return self.documents[name]["spec"]

    def port(self, label, address=None, **fields):
        device, _, name = label.partition(":")
        family = {"ipv6" if ":" in address else "ipv4": [address]} if address else {}
        interface = {"name": name, "type": "ethernet", **family, **fields}
        self.spec(device)["interfaces"].append(interface)
        return interface

    def cable(self, a, b):
        name = f"cable{len(self.documents)}"
        self.add("cable", name, endpoints=[a, b], medium="copper")
        return name

    def link(self, a, a_address, b, b_address, **fields):
        self.port(a, a_address, **fields)
        self.port(b, b_address, **fields)
        return self.cable(a, b)

    def host(self, name, address, gateway, to, **spec):
        self.device("server", name, **spec)
        family = "ipv6" if ":" in address else "ipv4"
        self.port(f"{name}:eth0", **{family: {"addresses": [address], "gateway": gateway}})
        self.cable(f"{name}:eth0", to)

    def lan(self, router, subnet, host, **spec):
        """The router has .1 of the /24 on a port named after the host, which has .10."""
        self.port(f"{router}:{host}", f"{subnet}.1/24")
        self.host(host, f"{subnet}.10/24", f"{subnet}.1", f"{router}:{host}", **spec)

    def lan6(self, router, subnet, host):
        self.port(f"{router}:{host}", f"{subnet}::1/64")
        self.host(host, f"{subnet}::10/64", f"{subnet}::1", f"{router}:{host}")

    @property
    def text(self):
        return "\n---\n".join(map(json.dumps, self.documents.values()))

    def load(self):
        inventory = load(memory_tree({"net.yaml": self.text}))
        assert inventory.errors == []
        return inventory


def access(vlan):
    return {"mode": "access", "access_vlan": vlan}


def trunk(*vlans):
    return {"mode": "trunk", "trunk_vlans": list(vlans)}


def two_ways():
    """`left` and `right` on either side of two static routes; the second is a backup."""
    net = Net()
    for router, far, near in (("r1", 2, 1), ("r2", 1, 2)):
        routes = [
            {"prefix": f"10.{far}.0.0/24", "via": f"10.0.{link}.{far}", "metric": link}
            for link in (1, 2)
        ]
        net.device("router", router, routes=routes)
        net.lan(router, f"10.{near}.0", "left" if near == 1 else "right")
    net.link("r1:main", "10.0.1.1/30", "r2:main", "10.0.1.2/30")
    net.link("r1:backup", "10.0.2.1/30", "r2:backup", "10.0.2.2/30")
    net.spec("right")["services"] = [{"port": 443}, {"protocol": "udp", "port": 53}]
    return net


def fabric(spines, leaves, hosts, protocol="bgp"):
    """Each leaf has a VLAN, and `host<n>` is on leaf `n % leaves`."""
    net = Net()

    def router(kind, name, number):
        bgp, ospf = {"asn": 65000 + number, "neighbors": []}, {"interfaces": []}
        routing = {protocol: bgp if protocol == "bgp" else ospf}
        net.device(kind, name, forwarding={"ipv4": True, "ipv6": False}, routing=routing)

    def speak(name, port, **neighbour):
        process = net.spec(name)["routing"][protocol]
        if protocol == "ospf":
            process["interfaces"].append(port)
        elif neighbour:
            process["neighbors"].append(neighbour)

    for spine in range(spines):
        router("router", f"spine{spine}", 0)
    for leaf in range(leaves):
        router("switch", f"leaf{leaf}", 1 + leaf)
        net.port(f"leaf{leaf}:rack", f"{_rack(leaf)}.1/24", type="vlan", vlan=access(10))
        speak(f"leaf{leaf}", "rack")
        for spine in range(spines):
            up, down = (f"10.{spine}.{leaf // 128}.{leaf % 128 * 2 + end}" for end in (0, 1))
            net.link(f"spine{spine}:to{leaf}", f"{up}/31", f"leaf{leaf}:up{spine}", f"{down}/31")
            speak(f"spine{spine}", f"to{leaf}", address=down, remote_asn=65001 + leaf)
            speak(f"leaf{leaf}", f"up{spine}", address=up, remote_asn=65000)
    for host in range(hosts):
        rack, port = _rack(host % leaves), f"leaf{host % leaves}:host{host}"
        net.port(port, vlan=access(10))
        net.host(f"host{host}", f"{rack}.{10 + host // leaves}/24", f"{rack}.1", port)
    return net


def _rack(leaf):
    return f"10.{128 + leaf // 256}.{leaf % 256}"


@asynccontextmanager
async def twin_of(net, **options):
    async with start_twin(*design(net.load(), **options)) as twin:
        await twin.settle()
        yield twin


async def probe(twin, source, destination, protocol=None, **fields):
    [result] = await twin.probe([Flow.parse(source, destination, protocol, **fields)])
    return result


async def shell(twin, device, command):
    """The exit code, and all that it printed."""
    printed = bytearray()
    ending = await twin.execute(device, ["sh", "-c", command], b"", printed.extend, printed.extend)
    return ending.exit_code, printed.decode()


def routes_of(result):
    return {" ".join(hop.device for hop in path.hops) for path in result.paths}
