"""Random edits. Each changes the network in place, or raises IndexError if it has nothing to."""

from tests.crosscheck import filters, routing


def edit(net):
    """Makes one edit, and returns its name."""
    before = net.text
    while True:
        chosen = net.rng.choice(EDITS)
        try:
            chosen(net)
        except IndexError:
            continue
        if net.text != before:
            return chosen.__name__.replace("_", " ")


def _router(net):
    return net.rng.choice(net.routers)


def _processes(net, protocol):
    return [each for router in net.routers if (each := routing.process(net, router, protocol))]


def _firewalls(net):
    specs = (document["spec"] for document in net.documents.values())
    return [spec["firewall"] for spec in specs if "firewall" in spec]


def _remove_one(net, lists):
    entries = net.rng.choice([each for each in lists if each])
    del entries[net.rng.randrange(len(entries))]


def _ospf_interface(net):
    return net.rng.choice([each for ospf in _processes(net, "ospf") for each in ospf["interfaces"]])


def _neighbour(net):
    return net.rng.choice([each for bgp in _processes(net, "bgp") for each in bgp["neighbors"]])


def _switch_port(net, mode):
    devices = (each for each in net.documents.values() if each["kind"] != "cable")
    ports = (p for each in devices for p in each["spec"]["interfaces"] if p["type"] == "ethernet")
    return net.rng.choice([p["vlan"] for p in ports if p.get("vlan", {}).get("mode") == mode])


def remove_a_cable(net):
    del net.documents[net.rng.choice([n for n in net.documents if n.startswith("cable")])]


def shut_an_interface(net):
    net.rng.choice(net.spec(_router(net))["interfaces"])["enabled"] = False


def lower_an_mtu(net):
    link = net.rng.choice(net.links)
    for router, name in list(link.ports.items())[net.rng.randint(0, 1) :]:
        net.interface(router, name)["mtu"] = 1400


def move_a_port_to_another_vlan(net):
    _switch_port(net, "access")["access_vlan"] = net.rng.choice([10, 20, 99])


def prune_a_trunk(net):
    _switch_port(net, "trunk")["trunk_vlans"] = [net.rng.choice([10, 20])]


def change_a_gateway(net):
    host, v = net.rng.choice(list(net.hosts)), net.rng.choice(net.versions)
    lan, _ = net.hosts[host]
    last = net.rng.choice([99, *(router[1:] for router in lan.ports)])
    net.interface(host, "eth0")[f"ipv{v}"]["gateway"] = lan.ip(v, last)


def add_a_static_route(net):
    routing.add_static_route(net, _router(net))


def remove_a_static_route(net):
    _remove_one(net, [net.spec(router)["routes"] for router in net.routers])


def add_a_policy_route(net):
    routing.add_policy_route(net, _router(net))


def take_an_interface_out_of_ospf(net):
    lists = (ospf["interfaces"] for ospf in _processes(net, "ospf"))
    _remove_one(net, [each for each in lists if len(each) > 1])


def change_an_ospf_interface(net):
    _ospf_interface(net).update(net.rng.choice([{"cost": 100}, {"passive": True}, {"area": 2}]))


def stop_a_redistribution(net):
    processes = _processes(net, "ospf") + _processes(net, "bgp")
    keys = ("redistribute", "default_originate")
    process, key = net.rng.choice([(p, key) for p in processes for key in keys if key in p])
    del process[key]


def remove_a_bgp_neighbour(net):
    _remove_one(net, [bgp["neighbors"] for bgp in _processes(net, "bgp")])


def break_a_bgp_session(net):
    _neighbour(net).update(net.rng.choice([{"shutdown": True}, {"remote_asn": 64999}]))


def withdraw_a_bgp_network(net):
    _remove_one(net, [bgp.get("networks") for bgp in _processes(net, "bgp")])


def add_a_bgp_policy(net):
    speakers = [router for router in net.routers if routing.process(net, router, "bgp")]
    routing.add_bgp_policy(net, net.rng.choice(speakers))


def add_a_filter_rule(net):
    filters.add_rule(net, net.rng.choice([*net.routers, *net.hosts]))


def remove_a_filter_rule(net):
    _remove_one(net, [each["rules"] for each in _firewalls(net)])


def drop_by_default(net):
    net.rng.choice(_firewalls(net))[net.rng.choice(["default_input", "default_forward"])] = "drop"


def add_an_access_list(net):
    filters.add_access_list(net, _router(net))


def add_a_translation(net):
    filters.add_translation(net, _router(net))


def remove_a_translation(net):
    _remove_one(net, [each["nat"] for each in _firewalls(net)])


EDITS = [
    remove_a_cable,
    shut_an_interface,
    lower_an_mtu,
    move_a_port_to_another_vlan,
    prune_a_trunk,
    change_a_gateway,
    add_a_static_route,
    remove_a_static_route,
    add_a_policy_route,
    take_an_interface_out_of_ospf,
    change_an_ospf_interface,
    stop_a_redistribution,
    remove_a_bgp_neighbour,
    break_a_bgp_session,
    withdraw_a_bgp_network,
    add_a_bgp_policy,
    add_a_filter_rule,
    remove_a_filter_rule,
    drop_by_default,
    add_an_access_list,
    add_a_translation,
    remove_a_translation,
]
