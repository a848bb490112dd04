"""Static routes, OSPF and BGP for a random topology."""

from itertools import combinations

from tests.crosscheck.topology import EVERYTHING, PROVIDER, loopback, only


def add_routing(net):
    net.rng.choice([_static, _ospf, _ospf, _ebgp, _systems, _systems])(net)
    for v in net.versions if net.wan else ():
        route = {"prefix": EVERYTHING[v], "via": net.wan.ip(v, PROVIDER)}
        net.spec(net.edge)["routes"].append(route)
    for add in (add_static_route, add_policy_route):
        if net.chance(0.25):
            add(net, net.rng.choice(net.routers))


def process(net, router, protocol):
    return net.spec(router).get("routing", {}).get(protocol)


def _static(net):
    """Along the shortest paths, some of them equal and some backups."""
    targets = [(lan.ports, lan.prefix) for lan in net.lans]
    targets += [([r], lambda v, r=r: only(loopback(r, v))) for r in net.routers]
    targets += [([net.edge], EVERYTHING.get)] if net.edge else []
    for owners, prefix in targets:
        distances = _distances(net, owners)
        for router in (each for each in net.routers if each not in owners):
            nearer = [
                way for way in net.neighbours(router) if distances[way[1]] < distances[router]
            ]
            for link, other in nearer[: net.rng.randint(1, 2)]:
                fields = net.some(0.15, metric=net.rng.randint(1, 3), distance=200)
                net.spec(router)["routes"] += (
                    {"prefix": prefix(v), "via": link.of(other, v), **fields} for v in net.versions
                )


def _distances(net, owners):
    distances, queue = dict.fromkeys(owners, 0), list(owners)
    for router in queue:
        for _, other in net.neighbours(router):
            if other not in distances:
                distances[other] = distances[router] + 1
                queue.append(other)
    return distances


def _ospf(net, routers=None):
    """In a third of the networks some links are in a second area, wherever they fall."""
    routers = routers or net.routers
    areas = [0, 0, 1] if net.chance(0.3) else [0]
    links = [link for link in net.links if len(link.ports.keys() & routers) > 1]
    area_of = {subnet.number: net.rng.choice(areas) for subnet in (*links, *net.lans)}
    for router in routers:
        ospf, interfaces = {}, []
        for link in (each for each in links if router in each.ports):
            cost = net.some(0.25, cost=net.rng.choice([5, 20, 30]))
            interfaces.append({"name": link.ports[router], "area": area_of[link.number], **cost})
        home = interfaces[0]["area"] if interfaces else 0
        interfaces.append({"name": "lo", "area": home})
        if net.chance(0.2):
            kind = net.some(0.5, metric=net.rng.choice([5, 50]), metric_type=1)
            ospf["redistribute"] = [{"source": net.rng.choice(["connected", "static"]), **kind}]
        if not any(each["source"] == "connected" for each in ospf.get("redistribute", ())):
            interfaces += (
                {"name": lan.ports[router], "area": home, "passive": net.chance(0.8)}
                for lan in net.lans
                if router in lan.ports
            )
        if router == net.edge:
            ospf["default_originate"] = {"always": net.chance(0.3)}
        net.spec(router).setdefault("routing", {})["ospf"] = {"interfaces": interfaces, **ospf}


def _ebgp(net):
    numbers = {router: 65001 + n for n, router in enumerate(net.routers)}
    if net.chance(0.15):
        numbers[net.routers[-1]] = 65001
    _bgp(net, numbers)


def _systems(net):
    """One to three autonomous systems, each with OSPF, and iBGP between loopbacks."""
    numbers = {"r1": 65001}
    for router in net.routers[1:]:
        parent = next(other for _, other in net.neighbours(router) if other in numbers)
        is_new = net.chance(0.35) and max(numbers.values()) < 65003
        numbers[router] = max(numbers.values()) + 1 if is_new else numbers[parent]
    _bgp(net, numbers)
    for asn in sorted(set(numbers.values())):
        members = [router for router in net.routers if numbers[router] == asn]
        if len(members) > 1:
            _ospf(net, members)
            _ibgp(net, members, asn)


def _bgp(net, numbers):
    for router, asn in numbers.items():
        bgp = {
            "asn": asn,
            "neighbors": [],
            **net.some(0.12, maximum_paths=1, multipath_relax=False),
        }
        if net.chance(0.4):
            own = [lan.prefix(v) for lan in net.lans if router in lan.ports for v in net.versions]
            own += [only(loopback(router, v)) for v in net.versions]
            bgp["networks"] = own + [EVERYTHING[v] for v in net.versions if router == net.edge]
            bgp |= net.some(0.25, redistribute=[net.rng.choice(["static", "connected", "ospf"])])
        for link, other in net.neighbours(router):
            if numbers[other] != asn:
                bgp["neighbors"] += (
                    {"address": link.of(other, v), "remote_asn": numbers[other]}
                    for v in net.versions
                )
        net.spec(router)["routing"] = {"bgp": bgp}
        if bgp["neighbors"] and net.chance(0.25):
            add_bgp_policy(net, router)


def _ibgp(net, members, asn):
    reflector = net.rng.choice(members) if net.chance(0.4) else None
    for pair in combinations(members, 2):
        for near, far in (pair, pair[::-1]) if reflector in (None, *pair) else ():
            family = {"route_reflector_client": near == reflector}
            family |= net.some(0.1, next_hop_self=False)
            process(net, near, "bgp")["neighbors"] += (
                {"address": loopback(far, v), "remote_asn": asn, f"ipv{v}": dict(family)}
                for v in net.versions
            )


def add_bgp_policy(net, router):
    """A prefix list or a route map on one session."""
    rng, spec, bgp = net.rng, net.spec(router), process(net, router, "bgp")
    neighbour = rng.choice(bgp["neighbors"])
    v = 6 if ":" in neighbour["address"] else 4
    family, way = neighbour.setdefault(f"ipv{v}", {}), rng.choice(["in", "out"])
    lists = spec.setdefault("prefix_lists", [])
    name, longest = f"policy{len(lists)}", {"le": 32 if v == 4 else 128}
    chosen = {"prefix": net.any_prefix(v), **net.some(0.5, **longest)}
    if net.chance(0.3):
        rest = {"action": "permit", "prefix": EVERYTHING[v], **longest}
        lists.append({"name": name, "entries": [{"action": "deny", **chosen}, rest]})
        family[f"prefix_list_{way}"] = name
        return
    lists.append({"name": name, "entries": [{"action": "permit", **chosen}]})
    changes = [{"metric": 50}, {"add_communities": ["no-export"]}]
    if way == "in":
        changes += [{"local_preference": rng.choice([50, 200])}] * 2
    elif neighbour["remote_asn"] != bgp["asn"]:
        changes += [{"prepend": [bgp["asn"]] * rng.randint(1, 2)}] * 2
    match = net.some(0.5, match={"prefix_lists": [name]})
    entries = [{"action": "permit", "set": rng.choice(changes), **match}]
    entries += [{"action": "permit"}] * net.chance(0.85)
    spec.setdefault("route_maps", []).append({"name": name, "entries": entries})
    family[f"route_map_{way}"] = name


def add_static_route(net, router):
    rng, v = net.rng, net.rng.choice(net.versions)
    link, other = rng.choice(net.neighbours(router))
    far = rng.choice([each for each in net.routers if each != router])
    ways = [{"via": link.of(other, v)}] * 3
    ways += [{"blackhole": True}, {"via": loopback(far, v), "recursive": True}]
    route = {"prefix": net.any_prefix(v), **rng.choice(ways), **net.some(0.3, distance=150)}
    net.spec(router)["routes"].append(route)


def add_policy_route(net, router):
    rng, spec, v = net.rng, net.spec(router), net.rng.choice(net.versions)
    link, other = rng.choice(net.neighbours(router))
    spec["route_tables"] = [{"name": "other", "id": 7}]
    prefix = rng.choice([EVERYTHING[v], net.any_prefix(v)])
    spec["routes"].append({"prefix": prefix, "via": link.of(other, v), "table": "other"})
    rule = {rng.choice(["src", "dst"]): net.any_prefix(v)}
    rule |= net.some(0.3, iif=rng.choice(net.routed_ports(router))["name"])
    rule |= {"table": "other"} if net.chance(0.8) else {"action": "prohibit"}
    rules = spec.setdefault("routing_policy", [])
    rules.append({"priority": 100 + len(rules), **rule})
