"""Firewalls, NAT and access lists for a random topology."""

from tests.crosscheck.topology import only

FORWARDED_PORT = 8443
_SERVICES = [("tcp", "22"), ("tcp", "443"), ("tcp", "1-1023"), ("udp", "53"), ("tcp", "179")]


def add_filters(net):
    if net.edge and net.chance(0.8):
        _translate_at_edge(net)
    for router in net.routers:
        if net.chance(0.25):
            for _ in range(net.rng.randint(1, 3)):
                add_rule(net, router)
        if net.chance(0.12):
            add_access_list(net, router)
        if net.chance(0.1):
            add_translation(net, router)
    if net.chance(0.15):
        add_rule(net, net.rng.choice(list(net.hosts)))


def firewall(net, device):
    """Each routed interface is a zone of the same name."""
    spec = net.spec(device)
    if "firewall" not in spec:
        spec["zones"] = [{"name": name, "interfaces": [name]} for name in _zones(net, device)]
        state = {"priority": 1, "ct_state": ["established", "related"], "action": "accept"}
        invalid = {"priority": 2, "ct_state": ["invalid"], "action": "drop"}
        rules = [state] * net.chance(0.8) + [invalid] * net.chance(0.2)
        spec["firewall"] = {
            "default_input": "accept" if net.chance(0.85) else "drop",
            "default_forward": "accept" if net.chance(0.75) else "drop",
            "rules": rules,
            "nat": [],
        }
        if spec["firewall"]["default_forward"] == "drop":
            zones = [zone for zone in _zones(net, device) if net.chance(0.7)]
            rules += (
                {"priority": 900 + n, "src_zone": zone, "action": "accept"}
                for n, zone in enumerate(zones)
            )
    return spec["firewall"]


def _zones(net, device):
    return [port["name"] for port in net.routed_ports(device)]


def _selectors(net, version):
    chosen = net.some(0.4, src=net.any_prefix(version), dst=net.any_prefix(version))
    if net.chance(0.5):
        protocol, ports = net.rng.choice(_SERVICES)
        return chosen | {"protocol": protocol} | net.some(0.8, dst_ports=[ports])
    return chosen | net.some(0.3, protocol="icmp" if version == 4 else "icmpv6")


def add_rule(net, device):
    rng, rules = net.rng, firewall(net, device)["rules"]
    rule = _selectors(net, rng.choice(net.versions)) | net.some(0.15, ct_state=["new"])
    if rule and net.chance(0.08):
        rule["invert"] = True
    source, target = rng.sample([*_zones(net, device), "local"], 2)
    rule |= net.some(0.4 if rule else 1, src_zone=source, dst_zone=target)
    priority = rng.choice(sorted(set(range(10, 99)) - {each["priority"] for each in rules}))
    action = rng.choice(["accept", "drop", "drop", "reject"])
    rules.append({"priority": priority, "action": action, **rule})


def add_access_list(net, router):
    rng, v = net.rng, net.rng.choice(net.versions)
    entries = [{"action": "permit", "protocol": "tcp", "established": True}] * net.chance(0.3)
    for _ in range(rng.randint(1, 2)):
        entries.append({"action": rng.choice(["permit", "deny", "deny"]), **_selectors(net, v)})
    entries += [{"action": "permit"}] * net.chance(0.8)
    lists = net.spec(router).setdefault("access_lists", [])
    lists.append({"name": (name := f"list{len(lists)}"), "entries": entries})
    port = rng.choice(net.routed_ports(router))
    port[f"ipv{v}"][rng.choice(["access_list_in", "access_list_out"])] = name


def add_translation(net, router):
    """Inside the network: a hidden source, or a port of the router that leads to a host."""
    rng, v = net.rng, net.rng.choice(net.versions)
    link, _ = rng.choice(net.neighbours(router))
    if net.chance(0.3):
        rule = _port_forward(net, link.of(router, v), v)
    else:
        kinds = [{"type": "masquerade"}, {"type": "snat", "to_address": link.of(router, v)}]
        rule = {"dst_zone": link.ports[router], "src": net.any_prefix(v), **rng.choice(kinds)}
    firewall(net, router)["nat"].append(rule)


def _translate_at_edge(net):
    rules, zone = firewall(net, net.edge)["nat"], net.wan.ports[net.edge]
    for v in net.versions:
        public = net.wan.of(net.edge, v)
        kinds = [{"type": "masquerade"}, {"type": "snat", "to_address": public}]
        rules.append({"family": f"ipv{v}", "dst_zone": zone, **net.rng.choice(kinds)})
        if net.chance(0.6):
            rules.append(_port_forward(net, public, v) | net.some(0.5, src_zone=zone))


def _port_forward(net, address, version):
    lan, last = net.rng.choice(list(net.hosts.values()))
    match = {"dst": only(address), "protocol": "tcp", "dst_ports": [str(FORWARDED_PORT)]}
    return {"type": "dnat", **match, "to_address": lan.ip(version, last), "to_port": 443}
