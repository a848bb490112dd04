"""Small random networks of static routes, policy, filters and NAT, and random edits of them."""

from tests.network.flows.networks import STATE, Site, host
from tests.network.inventory.builder import access, cable, device, port

PORTS = (22, 80, 443)
ROUTERS = 4


def lan(number):
    return f"10.{number}.0"


class RandomSite:
    """A ring of routers. Each has a LAN with two hosts, and routes both ways round."""

    def __init__(self, rng):
        self._rng = rng
        self._priorities = iter(rng.sample(range(11, 5000), 400))
        self.site = Site(*(each for n in range(ROUTERS) for each in self._building(n)))
        for _ in range(rng.randrange(8)):
            self.edit()
        self.site.commit()

    def _building(self, n):
        following = (n + 1) % ROUTERS
        ports = (
            port("lan", ipv4=[f"{lan(n)}.1/24"]),
            port("next", ipv4=[f"172.16.{n}.1/30"]),
            port("prev", ipv4=[f"172.16.{(n - 1) % ROUTERS}.2/30"]),
        )
        routes = [
            {"prefix": f"{lan(other)}.0/24", "via": via}
            for other in range(ROUTERS)
            for via, hops in zip(self._hops(n), ((other - n) % 4, (n - other) % 4), strict=True)
            if 0 < hops <= 2
        ]
        routes.append({"prefix": "172.16.0.0/16", "via": self._hops(n)[0]})
        zones = [{"name": each["name"], "interfaces": [each["name"]]} for each in ports]
        yield device(f"r{n}", *ports, kind="router", routes=routes, zones=zones)
        yield device(f"s{n}", *(port(f"p{k}", vlan=access(1)) for k in range(3)))
        yield from (cable(f"r{n}:next", f"r{following}:prev"), cable(f"r{n}:lan", f"s{n}:p0"))
        for k in (1, 2):
            yield host(f"h{n}{k}", f"{lan(n)}.1{k}/24", f"{lan(n)}.1")
            yield cable(f"h{n}{k}:eth0", f"s{n}:p{k}")

    def _hops(self, n):
        return f"172.16.{n}.2", f"172.16.{(n - 1) % ROUTERS}.1"

    def edit(self):
        rng, n = self._rng, self._rng.randrange(ROUTERS)
        spec = self.site.spec(f"r{n}")
        match rng.randrange(11):
            case 0:
                spec["routes"].pop(rng.randrange(len(spec["routes"])))
            case 1:
                target = rng.choice([{"blackhole": True}, *({"via": v} for v in self._hops(n))])
                spec["routes"].append({"prefix": self._prefix(), **target})
            case 2:
                self._policy(n, spec)
            case 3:
                self._firewall(spec)["nat"].append(self._translation(n))
            case 4 if rules := spec.get("firewall", {}).get("rules"):
                rules.pop(rng.randrange(len(rules)))
            case 5:
                self.site.shut(f"r{n}:{rng.choice(['next', 'prev'])}")
            case 6:
                guarded = self.site.spec(f"h{n}{rng.choice([1, 2])}")
                self._firewall(guarded)["rules"].append(self._rule(zones=[]))
            case _:
                self._firewall(spec)["rules"].append(self._rule(zones=["lan", "next", "prev"]))

    def _firewall(self, spec):
        rng = self._rng
        defaults = {
            f"default_{h}": rng.choice(["accept"] * 3 + ["drop"]) for h in ("input", "forward")
        }
        rules = [dict(STATE)] * (rng.random() < 0.7)
        return spec.setdefault("firewall", {**defaults, "rules": rules, "nat": []})

    def _prefix(self):
        net = lan(self._rng.randrange(ROUTERS))
        return self._rng.choice([f"{net}.0/24", f"{net}.11/32", f"{net}.12/30", "10.0.0.0/15"])

    def _selectors(self):
        rng = self._rng
        selectors = {key: self._prefix() for key in ("src", "dst") if rng.random() < 0.5}
        if (protocol := rng.choice([None, "icmp", "tcp", "udp"])) is not None:
            selectors["protocol"] = protocol
        if protocol in ("tcp", "udp") and rng.random() < 0.8:
            selectors["dst_ports"] = [rng.choice(["22", "80", "80-443"])]
        return selectors

    def _rule(self, zones):
        rng, rule = self._rng, self._selectors()
        if rule and rng.random() < 0.15:
            rule["invert"] = True
        if rng.random() < 0.2:
            rule["ct_state"] = [rng.choice(["new", "established", "invalid"])]
        for key, zone in zip(
            ("src_zone", "dst_zone"), rng.sample(zones, 2) if zones else (), strict=False
        ):
            rule.update({key: zone} if rng.random() < 0.4 else {})
        action = rng.choice(["accept", "drop", "reject"])
        return {"priority": next(self._priorities), "action": action, **rule}

    def _translation(self, n):
        rng = self._rng
        if rng.random() < 0.5:
            return {
                "type": "masquerade",
                "dst_zone": rng.choice(["next", "prev"]),
                **self._selectors(),
            }
        rule = {"type": "dnat", "protocol": "tcp", "dst_ports": ["80"], "dst": self._prefix()}
        target = {"to_address": f"{lan(rng.choice([n, 0]))}.12"}
        return {**rule, **target, **({"to_port": 22} if rng.random() < 0.5 else {})}

    def _policy(self, n, spec):
        rng = self._rng
        spec["route_tables"] = [{"name": "other", "id": 9}]
        spec["routes"].append(
            {"prefix": self._prefix(), "via": rng.choice(self._hops(n)), "table": "other"}
        )
        effect = rng.choice([{"table": "other"}, {"table": "other"}, {"action": "prohibit"}])
        selector = rng.choice([{"src": self._prefix()}, {"iif": "lan"}])
        rule = {"priority": next(self._priorities), **selector, **effect}
        spec.setdefault("routing_policy", []).append(rule)
