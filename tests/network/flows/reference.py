"""Forwards one packet at a time, straight from the documents. It shares no code with the model."""

from functools import cache
from ipaddress import ip_interface, ip_network
from typing import NamedTuple


class Packet(NamedTuple):
    src: str
    dst: str
    protocol: str
    sport: int = 0
    dport: int = 0

    @property
    def reversed(self):
        return Packet(self.dst, self.src, self.protocol, self.dport, self.sport)


@cache
def inside(ip, prefix):
    return ip_interface(ip).ip in ip_network(prefix, strict=False)


def selects(rule, packet):
    spans = [[int(end) for end in span.split("-")] for span in rule.get("dst_ports", ())]
    return (
        all(inside(getattr(packet, key), rule[key]) for key in ("src", "dst") if key in rule)
        and rule.get("protocol", packet.protocol) == packet.protocol
        and (not spans or any(span[0] <= packet.dport <= span[-1] for span in spans))
    )


class Reference:
    """For networks in which every zone is one interface, and named after it."""

    def __init__(self, documents):
        self._specs = {each["metadata"]["name"]: each["spec"] for each in documents}
        self._own, self._routes = {}, {}
        cabled = [spec["endpoints"] for spec in self._specs.values() if "endpoints" in spec]
        ports = {
            f"{name}:{port['name']}": port
            for name, spec in self._specs.items()
            for port in spec.get("interfaces", ())
        }
        shut = {label for label, port in ports.items() if not port.get("enabled", True)}
        down = shut | {end for ends in cabled if shut.intersection(ends) for end in ends}
        self._up = {}
        for label, port in ports.items():
            name, config = label.split(":")[0], port.get("ipv4")
            if config and label not in shut:
                [address] = config["addresses"] if isinstance(config, dict) else config
                self._own[address.split("/")[0]] = name
                if label not in down:
                    self._up.setdefault(name, {})[port["name"]] = address
                if isinstance(config, dict):
                    self._routes[name] = [{"prefix": "0.0.0.0/0", "via": config["gateway"]}]

    def receivers(self, packet):
        """The hosts that get the flow, if it works on every path."""
        sender = self._own[packet.src]
        ends = list(self._forward(sender, None, packet, (), False, 0))
        if None in ends:
            return set()
        for name, received, tracked in ends if packet.protocol != "udp" else ():
            for end in self._forward(name, None, received.reversed, tracked, True, 0):
                if end is None or end[:2] != (sender, packet.reversed):
                    return set()
        return {name for name, _, _ in ends}

    def _forward(self, name, iif, arrived, tracked, is_reply, hops):
        firewall, packet = self._specs[name].get("firewall"), arrived
        known = [was for at, was, sent in tracked if at == name and sent == packet.reversed]
        original = known[-1].reversed if known and is_reply else None
        if original:
            packet = packet._replace(dst=original.dst, dport=original.dport)
        elif iif and not is_reply:
            packet = self._translated(name, packet, "dnat", None)
        is_local = self._own.get(packet.dst) == name
        is_known = original or is_local or not iif
        state = "new" if not is_reply else "established" if is_known else "invalid"
        if is_local:
            is_accepted = self._accepts(firewall, "input", iif, None, packet, state)
            yield (name, packet, (*tracked, (name, arrived, packet))) if is_accepted else None
            return
        ways = self._ways(name, iif, packet) if hops < 20 and (name[0] == "r" or not iif) else []
        yield from () if ways else [None]
        for oif, hop in ways:
            far = [
                (n, p)
                for n, up in self._up.items()
                for p, a in up.items()
                if a.startswith(f"{hop}/")
            ]
            hook = "forward" if iif else "output"
            if not (far and self._accepts(firewall, hook, iif, oif, packet, state)):
                yield None
            elif is_reply:
                yield from self._forward(*far[0], original or packet, tracked, True, hops + 1)
            else:
                sent = self._translated(name, packet, "masquerade", oif)
                yield from self._forward(
                    *far[0], sent, (*tracked, (name, arrived, sent)), False, hops + 1
                )

    def _translated(self, name, packet, kind, oif):
        for rule in self._specs[name].get("firewall", {}).get("nat", ()):
            if rule["type"] == kind and rule.get("dst_zone") == oif and selects(rule, packet):
                if kind == "masquerade":
                    return packet._replace(src=self._up[name][oif].split("/")[0])
                return packet._replace(
                    dst=rule["to_address"], dport=rule.get("to_port", packet.dport)
                )
        return packet

    def _accepts(self, firewall, hook, iif, oif, packet, state):
        if firewall is None:
            return True
        for rule in sorted(firewall["rules"], key=lambda each: each["priority"]):
            is_between = rule.get("src_zone", iif) == iif and rule.get("dst_zone", oif) == oif
            matches = selects(rule, packet) and state in rule.get("ct_state", [state])
            if is_between and matches != rule.get("invert", False):
                return rule["action"] == "accept"
        return firewall.get(f"default_{hook}", "accept") == "accept"

    def _ways(self, name, iif, packet):
        rules = sorted(self._specs[name].get("routing_policy", ()), key=lambda r: r["priority"])
        for rule in (*rules, {"table": None}):
            if selects(rule, packet) and rule.get("iif", iif) == iif:
                if "table" not in rule:
                    return []
                if (ways := self._look_up(name, rule["table"], packet.dst)) is not None:
                    return ways
        return []

    def _look_up(self, name, table, dst):
        """Connected beats static, and a blackhole its equals."""
        up, found = self._up.get(name, {}), []
        for oif, address in up.items() if table is None else ():
            if inside(dst, address):
                found.append((int(address.split("/")[1]), 2, (oif, dst)))
        for route in self._specs[name].get("routes", self._routes.get(name, ())):
            if route.get("table") == table and inside(dst, route["prefix"]):
                length, via = int(route["prefix"].split("/")[1]), route.get("via")
                found += [(length, 0, (o, via)) for o, a in up.items() if via and inside(via, a)]
                found += [] if via else [(length, 1, None)]
        if not found:
            return None
        best = max(each[:2] for each in found)
        return [way for *rank, way in found if tuple(rank) == best and way]
