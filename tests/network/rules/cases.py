"""For each rule: one inventory, a value that breaks the rule, and a value that keeps it."""

from typing import Any, NamedTuple

from tests.network.inventory.builder import access, cable, device, document, port, trunk


class Case(NamedTuple):
    rule: str
    at: str
    broken: Any
    sound: Any
    build: Any


def host(name="a", *ports, **spec):
    return device(name, *(ports or [port("e")]), kind="server", **spec)


def pair(near=None, far=None, **wire):
    return [host("a", port("e", **near or {})), host("b", port("e", **far or {})), link(**wire)]


def link(a="a:e", b="b:e", name="c", **spec):
    return cable(a, b, name, **spec)


def ip(*addresses, **fields):
    return {"ipv4": list(addresses), **fields}


def lag(*members, name="bond", type="lag", **fields):
    return port(name, type=type, members=list(members), **fields)


def tagged(name, parent, vlan=10):
    return port(name, type="vlan", parent=parent, vlan=access(vlan))


def veth(netns=None):
    inner = port("v1", peer="v0", netns=netns)
    return [host("a", port("e"), port("v0", peer="v1"), inner, netns=[{"name": "n"}])]


def adapter(attached_to=None, name="d", speed=None, **spec):
    upstream = {"name": "usb", "type": "usb", "attached_to": attached_to, "speed": speed}
    return document("adapter", name, upstream=upstream, **{"interfaces": [port("e")], **spec})


def tunnel(name="t", type="gre", endpoints=("a:t", "b:t"), **spec):
    return document("tunnel", name, type=type, endpoints=list(endpoints), **spec)


def sites(*tunnels):
    return [*(host(name, port("e"), port("t", type="tunnel")) for name in "abc"), *tunnels]


def panel(*documents):
    return [host("a"), host("b"), document("patchpanel", "p", ports=2), *documents]


def racked(name, **location):
    return host(name, metadata={"location": {"rack": "r", **location}})


def radio(role="ap", channel=1, **bss):
    wireless = {"role": role, "band": "2.4GHz", "channel": channel, "bss": [{"ssid": "s", **bss}]}
    return {"type": "wifi", "wireless": wireless}


def router(name="a", address="10.0.0.1/24", **spec):
    return device(name, port("e", **ip(address)), kind="router", **spec)


def route(**fields):
    return [{"prefix": "0.0.0.0/0", **fields}]


def bgp(asn=1, peer="10.0.0.2", **fields):
    return {"bgp": {"asn": asn, "neighbors": [{"address": peer, "remote_asn": 2}], **fields}}


def policy(priority=1, table="main", **fields):
    return {"priority": priority, "table": table, **fields}


def own_table(looked_up, holding):
    spec = {"routing_policy": [policy(table=looked_up)], "routes": route(dev="e", table=holding)}
    return [router(route_tables=[{"name": "t", "id": 9}], **spec)]


def marks(written, read):
    rules = [{"priority": 1, "action": "mark", "mark": written}]
    return [router(firewall={"rules": rules}, routing_policy=[policy(fwmark=read)])]


def pdu(name="p", **spec):
    return document("pdu", name, outlets=4, **spec)


def fed(*inputs, name="a", metadata=None, **power):
    return host(name, metadata=metadata, power={"inputs": list(inputs), **power})


def camera(poe, budget=None):
    switch = device("b", port("e", poe=poe), power={"poe_budget_watts": budget})
    return [host(power={"powered_by": "poe", "draw_watts": 10}), switch, link()]


def promise(what):
    return {"annotations": {"netviz/redundancy": what}}


def dual_homed(cables):
    uplink = port("e", ipv4={"addresses": ["10.0.0.2/24"], "gateway": "10.0.0.1"})
    server = host("a", uplink, port("f"), metadata=promise("gateway"))
    gateway = device("b", port("e", **ip("10.0.0.1/24")), port("f"), kind="router")
    return [server, gateway, *[link(), link("a:f", "b:f", "c2")][:cables]]


def user(name="u", **spec):
    return document("user", name, **spec)


def group(*members, name="g"):
    return document("group", name, members=list(members))


def hub_between(address):
    hub = device("h", port("e"), port("f"), kind="hub")
    hosts = pair(ip("10.0.0.1/24"), ip(address))[:2]
    return [hub, *hosts, link("a:e", "h:e"), link("b:e", "h:f", "c2")]


def two_pairs(joined):
    nodes = [host(name, port("e"), port("f")) for name in "abxy"]
    return [*nodes, link(), link("x:e", "y:e", "c2"), *[link("b:f", "x:f", "c3")] * joined]


def subnets(near, far, vlan):
    return pair(ip(near, vlan=access(10)), ip(far, vlan=access(vlan)))


def layout(key):
    return document("layout", "l", views={"l1": {"nodes": {key: {"position": [1, 2]}}}})


def closed_chain(action):
    rules = [{"priority": 1, "action": action}, {"priority": 2, "action": "accept"}]
    return [router(firewall={"rules": rules})]


MAC, OTHER_MAC = "00:1e:8c:00:00:01", "00:1e:8c:00:00:02"
AT = {"standard": "802.3at"}

# fmt: off
CASES = [Case(*case) for case in (
    ("E001", "c /spec/endpoints/1", "b:x", "b:e", lambda v: pair(b=v)),
    ("E002", "c /spec/endpoints", "a:e", "a:x", lambda v: [*pair(), link(v, "b:x", "c2")]),
    ("E003", "a /spec/interfaces/0/mac", MAC, OTHER_MAC, lambda v: pair({"mac": MAC}, {"mac": v})),
    ("E004", "a /spec/interfaces/0", 10, 20, lambda v: subnets("10.0.0.1/24", "10.0.0.1/24", v)),
    ("E005", "c /spec/endpoints", access(20), access(10),
     lambda v: pair({"vlan": access(10)}, {"vlan": v})),
    ("E005", "c /spec/endpoints", access(10), None,
     lambda v: pair({"vlan": trunk(10)}, {"vlan": v})),
    ("E005", "c /spec/endpoints", trunk(20), trunk("5-10"),
     lambda v: pair({"vlan": trunk(10)}, {"vlan": v})),
    ("E005", "c /spec/endpoints", 20, None,
     lambda v: pair({"vlan": trunk(10, 20, native=10)}, {"vlan": trunk(10, 20, native=v)})),
    ("E006", "d /spec/interfaces", 1, 2,
     lambda v: [adapter(ports=v, interfaces=[port("e"), port("f")])]),
    ("E007", "a /spec/interfaces/1", "y", "e",
     lambda v: [host("a", port("e"), tagged("x", v), tagged("y", "x"))]),
    ("E008", "a /spec/interfaces/0", "e", "f",
     lambda v: [host("a", port("e"), port("f"), lag("e"), lag(v, name="other"))]),
    ("E008", "a /spec/interfaces/1", "lag", "bridge",
     lambda v: [host("a", port("e"), lag("e"), lag("bond", name="outer", type=v))]),
    ("E008", "a /spec/interfaces/0", "e", "bond",
     lambda v: [host("a", port("e"), lag("e"), tagged("x", v))]),
    ("E009", "a /spec/interfaces/2/vlan", 20, 10,
     lambda v: [host("a", port("e", vlan=trunk(v)), lag("e", type="bridge"), tagged("x", "bond"))]),
    ("E010", "a /spec/interfaces/0/mac", "01:00:5e:00:00:01", MAC, lambda v: pair({"mac": v})),
    ("E011", "c /spec/medium", "wireless", "fiber", lambda v: pair(medium=v)),
    ("E012", "c /spec/endpoints/0", "loopback", "ethernet", lambda v: pair({"type": v})),
    ("E013", "c /spec/endpoints/0", "a", None,
     lambda v: [host(), adapter(v), link("d:usb", "a:e")]),
    ("E014", "d /spec/upstream/attached_to", "d", None, lambda v: [adapter("x"), adapter(v, "x")]),
    ("E015", "d /spec/upstream/attached_to", "gone", "a", lambda v: [host(), adapter(v)]),
    ("E016", "t /spec/endpoints/1", "x:t", "b:t", lambda v: sites(tunnel(endpoints=["a:t", v]))),
    ("E017", "t /spec/endpoints/1", "b:e", "b:t", lambda v: sites(tunnel(endpoints=["a:t", v]))),
    ("E018", "t /spec/over", "a", "u", lambda v: sites(tunnel(over=v), tunnel("u"))),
    ("E019", "t /spec/over", "t", None, lambda v: sites(tunnel(over="u"), tunnel("u", over=v))),
    ("E020", "a /spec/interfaces/0/ipv6/gateway", "2001:db8:1::1", "fe80::1",
     lambda v: pair({"ipv6": {"addresses": ["2001:db8::2/64"], "gateway": v}})),
    ("E021", "c /spec/endpoints/1", "p:front/3", "p:front/2", lambda v: panel(link(b=v))),
    ("E022", "c /spec/endpoints", "p:front/1", "p:rear/1",
     lambda v: panel(link(b="p:front/1"), link("b:e", v, "c2"))),
    ("E023", "d /spec/upstream/attached_to", "p", "a", lambda v: panel(adapter(v))),
    ("E023", "t /spec/endpoints/1", "p:front/1", "b:e",
     lambda v: panel(tunnel(endpoints=["a:e", v]))),
    ("E024", "c /spec/endpoints", "p:rear/2", "a:e",
     lambda v: panel(link("p:front/1", "p:front/2"), link("p:rear/1", v, "c2"))),
    ("E024", "c /spec/endpoints", "p:rear/1", "b:e",
     lambda v: panel(link("p:front/2", "p:front/1"), link("p:rear/1", v, "c2"))),
    ("E025", "a /metadata/location/position", 2, 3,
     lambda v: [racked("a", position=1, height=2), racked("b", position=v)]),
    ("E026", "a /metadata/location/position", 2, 1,
     lambda v: [racked("a", position=42, height=v), racked("b", rack_height=42)]),
    ("E027", "a /metadata/location/rack_height", 45, 42,
     lambda v: [racked("a", rack_height=42), racked("b", rack_height=v)]),
    ("E028", "c /spec/endpoints", "ap", "mesh",
     lambda v: pair(radio(), radio(v), medium="wireless")),
    ("E029", "a /spec/interfaces/0/wireless/bss/0/bssid", "ap", "station",
     lambda v: pair(radio(bssid=MAC), radio(v, bssid=MAC))),
    ("E030", "a /spec/interfaces/1/wireless/bss/0/vlan", 10, "all",
     lambda v: [host("a", port("e", vlan=trunk(v)), port("w", **radio(vlan=20)))]),
    ("E031", "b /spec/interfaces/0/wireless/bss/0/ssid", "other", "s",
     lambda v: pair(radio(), radio("station", ssid=v), medium="wireless")),
    ("E032", "a /spec/routes/0/via", "10.9.0.1", "10.0.0.9",
     lambda v: [router(routes=route(via=v))]),
    ("E032", "a /spec/routes/0/via", "v", None,
     lambda v: [router(vrfs=[{"name": "v", "rd": "1:1"}], routes=route(via="10.0.0.9", vrf=v))]),
    ("E033", "a /spec/routes/0/dev", "x", "e", lambda v: [router(routes=route(dev=v))]),
    ("E034", "a /spec/routing/ospf/interfaces", "x", "e",
     lambda v: [router(routing={"ospf": {"interfaces": [v]}})]),
    ("E035", "a /spec/routing/bgp/neighbors/0/remote_asn", 3, 2,
     lambda v: [router(routing=bgp()), router("b", "10.0.0.2/24", routing={"bgp": {"asn": v}})]),
    ("E036", "a /spec/routing", "1.1.1.1", "2.2.2.2",
     lambda v: [router("b", routing=bgp(router_id=v)), router(routing=bgp(router_id="1.1.1.1"))]),
    ("E037", "a /spec/power/inputs/0", "p:1", "p:2",
     lambda v: [pdu(), fed("p:1"), fed(v, name="b")]),
    ("E038", "a /spec/power/inputs/0", "p:01", "p:1", lambda v: [pdu(), fed(v)]),
    ("E039", "p /spec/capacity_watts", 201, 200,
     lambda v: [pdu(capacity_watts=100), pdu("q"), fed("p:1", "q:1", draw_watts=v)]),
    ("E040", "b /spec/power/poe_budget_watts", 29, 30, lambda v: camera(AT, budget=v)),
    ("E041", "a /spec/power/powered_by", None, AT, camera),
    ("E041", "a /spec/power/draw_watts", {**AT, "class": 2}, {**AT, "class": 3}, camera),
    ("E042", "a /spec/power/redundant", "A", "B",
     lambda v: [pdu(input_feed="A"), pdu("q", input_feed=v), fed("p:1", "q:1", redundant=True)]),
    ("E043", "g /spec/members/0", "x", "u", lambda v: [user(), group(v)]),
    ("E044", "g /spec/members/0", "a", "u", lambda v: [user(), host(), group(v)]),
    ("E045", "g /spec/members", "g", "u", lambda v: [user(), group("h"), group(v, name="h")]),
    ("E046", "u /spec/login", "u", "v", lambda v: [user(), user("v", login=v)]),
    ("E047", "a /metadata/annotations/netviz~1redundancy", 1, 2, dual_homed),
    ("E048", "a /metadata/annotations/netviz~1redundancy", "p:2", "q:1",
     lambda v: [pdu(), pdu("q"), fed("p:1", v, metadata=promise("power"))]),
    ("E049", "c /spec/endpoints/0", "a:v0", "a:e", lambda v: [*veth(), host("b"), link(v)]),
    ("E050", "a /spec/interfaces/0/netns", None, "n",
     lambda v: [host("a", port("e", netns="n"), lag("e", netns=v), netns=[{"name": "n"}])]),
    ("W101", "a /spec/interfaces/0", True, False, lambda v: [host("a", port("e", enabled=v))]),
    ("W102", "c /spec/endpoints", 9000, 1500, lambda v: pair({"mtu": 1500}, {"mtu": v})),
    ("W102", "c /spec/endpoints", 9000, 1500,
     lambda v: [host("a", port("e", mtu=1500), lag("e", mtu=v)), *pair(far={"mtu": 1500})[1:]]),
    ("W103", "a None", 0, 1, lambda v: [host(), *[adapter("a")] * v]),
    ("W104", "a /spec/interfaces/0", "switch", "router",
     lambda v: [device("a", port("e", **ip("10.0.0.1/24"), vlan=access(1)), kind=v)]),
    ("W105", "a /spec/interfaces/0", 29, 30, lambda v: pair(ip(f"10.0.0.1/{v}"))),
    ("W106", "a /spec/interfaces/0", 20, 10, lambda v: subnets("10.0.0.1/24", "10.0.0.1/24", v)),
    ("W107", "a /spec/interfaces/0", ["10.0.0.1/24"], [],
     lambda v: [host("a", port("e", ipv4=v), lag("e"))]),
    ("W108", "a /spec/interfaces/0/mac", MAC, None, lambda v: pair({"type": "loopback", "mac": v})),
    ("W109", "a /spec/interfaces", "loopback", "wifi", lambda v: pair({"type": v})),
    ("W110", "a /spec/interfaces/0", 24, 31, lambda v: pair(ip(f"10.0.0.255/{v}"))),
    ("W111", "a /spec/interfaces/0", "10.0.1.1/16", "10.0.1.1/24",
     lambda v: [host("a", port("e", **ip("10.0.0.1/24")), port("f", **ip(v)))]),
    ("W112", "a /spec/interfaces/0", "10.0.0.1/8", "127.0.0.1/8",
     lambda v: pair(ip(v, type="loopback"))),
    ("W113", "a /spec/interfaces/0/vlan", 20, 1,
     lambda v: [host("a", port("e", vlan=trunk(10, v)), vlans=[{"id": 10}])]),
    ("W114", "a /spec/interfaces/0/vlan/native_vlan", 20, 10,
     lambda v: pair({"vlan": trunk(10, native=v)})),
    ("W115", "c /spec/endpoints", "all", "2-4094", lambda v: pair({"vlan": trunk(v)})),
    ("W116", "a /spec/interfaces/0/vlan", 20, 10,
     lambda v: [host("a", port("e", vlan=access(v)), lag("e", vlan=access(10)))]),
    ("W117", "c /spec/endpoints", "a:f", "a:e",
     lambda v: [host("a", port("e"), port("f")), link(b=v)]),
    ("W118", "c /spec/endpoints/0", "1Gbps", "5000Mbps",
     lambda v: [host(), adapter(speed="5Gbps"), link("d:usb", "a:e", speed=v)]),
    ("W119", "c /spec/endpoints/0", "a:bond", "a:e",
     lambda v: [host("a", port("e"), lag("e")), host("b"), link(v)]),
    ("W120", "c /spec/duplex", "switch", "hub",
     lambda v: [host(), device("b", port("e"), kind=v), link(duplex="half")]),
    ("W121", "a None", 0, 1, two_pairs),
    ("W122", "h /spec/interfaces", "10.0.1.2/24", "10.0.0.2/24", hub_between),
    ("W123", "d /spec/upstream", None, "b",
     lambda v: [host(), host("b"), adapter(v), link(b="d:e")]),
    ("W124", "d /spec/upstream/attached_to", "switch", "router",
     lambda v: [device("a", port("e"), kind=v), adapter("a")]),
    ("W125", "t /spec/over", "c:t", "b:t",
     lambda v: sites(tunnel(over="u", endpoints=["a:t", v]), tunnel("u"))),
    ("W126", "t /spec/mtu", 1377, 1376,
     lambda v: sites(tunnel(over="u", mtu=v), tunnel("u", mtu=1400))),
    ("W127", "t /spec/type", None, "u", lambda v: sites(tunnel(over=v), tunnel("u", "ipsec"))),
    ("W128", "c /spec/interfaces/1", [], ["c:t"],
     lambda v: sites(tunnel(endpoints=["a:t", "b:t", *v]))),
    ("W129", "t /spec/vni", 1, 2,
     lambda v: sites(tunnel(type="vxlan", vni=1), tunnel("u", "vxlan", vni=v))),
    ("W130", "a /spec/interfaces/0", 20, 10, lambda v: subnets("10.0.0.1/24", "10.0.0.2/24", v)),
    ("W131", "b /spec/interfaces/0", 20, 10, lambda v: subnets("10.0.0.1/16", "10.0.5.2/24", v)),
    ("W132", "c /spec/endpoints", 24, 16, lambda v: pair(ip("10.0.0.1/24"), ip(f"10.0.1.2/{v}"))),
    ("W133", "c /spec/endpoints/1", 0, 1,
     lambda v: panel(link(b="p:front/1"), *[link("b:e", "p:rear/1", "c2")] * v)),
    ("W134", "a /spec/interfaces/0/wireless/channel", 4, 6,
     lambda v: pair(radio(), radio(channel=v))),
    ("W135", "a /spec/routing/bgp/neighbors/0/address", "10.0.0.3", "10.0.0.2",
     lambda v: [router(routing=bgp(peer=v)), router("b", "10.0.0.2/24")]),
    ("W136", "a /spec/vrfs/0/name", None, "v",
     lambda v: [host("a", port("e", vrf=v), vrfs=[{"name": "v", "rd": "1:1"}])]),
    ("W137", "a /spec/power/draw_watts", [], ["p:1"], lambda v: [pdu(), fed(*v, draw_watts=9)]),
    ("W138", "l /spec/views/l1/nodes/x", "x", "subnet:10.0.0.0/24", lambda v: [layout(v)]),
    ("W139", "g /spec/members", [], ["u"], lambda v: [user(), group(*v)]),
    ("W140", "g /spec/members/0", "person", "service",
     lambda v: [user(type=v, status="departed"), group("u")]),
    ("W141", "a /metadata/annotations/netviz~1redundancy", "gatway", "gateway",
     lambda v: [host(metadata=promise(v))]),
    ("W142", "n /spec/anchor/element", "x", "a",
     lambda v: [host(), document("note", "n", text="Hello", anchor={"element": v})]),
    ("W143", "z /spec/selector", "pdu", "server",
     lambda v: [host(), document("area", "z", selector={"kinds": [v]})]),
    ("W144", "a /spec/style/opacity", 0, 0.1, lambda v: [host(style={"opacity": v})]),
    ("W145", "a /spec/style/fontColor", "#FFF", "#ffe",
     lambda v: [host(style={"fill": "white", "fontColor": v})]),
    ("W146", "a /spec/netns/0/name", None, "n", veth),
    ("W147", "a /spec/route_tables/0/name", None, "t", lambda v: own_table("t", v)),
    ("W148", "a /spec/route_tables/0/name", "main", "t", lambda v: own_table(v, "t")),
    ("W149", "a /spec/routing_policy/1/priority", 1, 3,
     lambda v: [router(routing_policy=[policy(v), policy(2, src="10.0.0.0/8")])]),
    ("W150", "a /spec/zones/0/name", [], ["e"],
     lambda v: [router(zones=[{"name": "z", "interfaces": v}])]),
    ("W151", "a /spec/zones", [], ["e"],
     lambda v: [router(zones=[{"name": "z", "interfaces": v}])]),
    ("W152", "a /spec/firewall/rules/0/mark", 1, "0x10", lambda v: marks(16, v)),
    ("W153", "a /spec/routing_policy/0/fwmark", 1, "0x10", lambda v: marks(v, 16)),
    ("W154", "a /spec/firewall/rules/1/priority", "drop", "log", closed_chain),
    ("I001", "a /spec/interfaces/0/mac", "02:00:00:00:00:01", MAC, lambda v: pair({"mac": v})),
    ("I002", "a /spec/interfaces/0", True, False, lambda v: [host("a", port("e", enabled=v))]),
    ("I003", "t /spec/port", 51821, 51820, lambda v: sites(tunnel(type="wireguard", port=v))),
    ("I004", "u /metadata/name", [], ["u"], lambda v: [user(), group(*v)]),
    ("I005", "a /spec/interfaces/1/peer", None, "n", veth),
)]
# fmt: on
