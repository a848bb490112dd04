"""What `labproof/v1` adds, and that netviz's format refuses it by name."""

from pathlib import Path

import pytest

from labproof_network.changeset import State, compare
from labproof_network.inventory.schema.access_lists import Wildcard

from .builder import access, cable, device, document, inventory_of, port

EVERY_KEY = Path(__file__).with_name("every_v1_key.yaml").read_text()
HINT = "that needs 'apiVersion: labproof/v1'"


def v1(written):
    return written | {"apiVersion": "labproof/v1"}


def router(*interfaces, **spec):
    return device("r", *(interfaces or [port("e")]), kind="router", **spec)


def bgp(**fields):
    return router(routing={"bgp": {"asn": 1, **fields}})


def neighbor(**fields):
    return bgp(neighbors=[{"address": "10.0.0.2", "remote_asn": 2, **fields}])


def listed(kind, *entries):
    entries = [{"action": "permit", **entry} for entry in entries]
    return router(**{kind: [{"name": "x", "entries": entries}]})


@pytest.fixture(scope="module")
def edge():
    inventory = inventory_of(files={"net.yaml": EVERY_KEY})
    assert inventory.errors == []
    assert [port.label for port in inventory.links[0].ports] == ["core:eth0", "edge:xe-0/0/0:0"]
    return inventory.elements["edge"]


def test_each_vrf_has_its_own_protocols(edge):
    main, red = edge.spec.routing_instances
    assert (main.vrf, red.vrf, red.path) == (None, "red", ("vrfs", 0, "routing"))
    assert (main.routing.ospf_for("ipv4"), main.routing.ospf_for("ipv6")) == (
        main.routing.ospf,
        None,
    )
    assert (red.routing.ospf_for("ipv4"), red.routing.ospf_for("ipv6")) == (None, red.routing.ospf6)
    ospf = main.routing.ospf
    assert [ospf.area_of(entry) for entry in ospf.interfaces] == ["0.0.0.0", "0.0.0.1", "0.0.0.0"]


def test_announcing_nothing_differs_from_saying_nothing(edge):
    assert edge.spec.vrfs[0].routing.bgp.declares_announcements
    assert edge.document()["spec"]["vrfs"][0]["routing"]["bgp"] == {"asn": 65001, "networks": []}
    assert not inventory_of(v1(bgp())).devices[0].spec.routing.bgp.declares_announcements


def test_a_neighbour_carries_the_families_that_it_names(edge):
    unnumbered, internal, external = edge.spec.routing.bgp.neighbors
    assert [list(n.families) for n in (unnumbered, internal, external)] == [
        [],
        ["ipv4"],
        ["ipv4", "ipv6"],
    ]
    assert [n.accepts(1, 1) for n in (unnumbered, internal, external)] == [False, True, False]
    assert [n.accepts(1, 65002) for n in (unnumbered, internal, external)] == [True, False, True]


@pytest.mark.parametrize(
    ("written", "shown", "is_prefix"),
    [
        ("10.1.2.3", "10.1.2.3/32", True),
        ("10.1.2.3 0.0.0.255", "10.1.2.0/24", True),
        ("10.1.2.3 0.255.0.255", "10.0.2.0 0.255.0.255", False),
        ("0.0.0.0 255.255.255.255", "0.0.0.0/0", True),
        ("2001:db8::/32", "2001:db8::/32", True),
    ],
)
def test_wildcards(written, shown, is_prefix):
    wildcard = Wildcard.read(written)
    assert (str(wildcard), wildcard.prefix is not None) == (shown, is_prefix)


@pytest.mark.parametrize(
    ("bounds", "lengths"),
    [({}, (8, 8)), ({"ge": 16}, (16, 32)), ({"le": 24}, (8, 24)), ({"ge": 9, "le": 9}, (9, 9))],
)
def test_the_lengths_of_a_prefix_list_entry(bounds, lengths):
    inventory = inventory_of(v1(listed("prefix_lists", {"prefix": "10.0.0.0/8", **bounds})))
    found = inventory.devices[0].spec.prefix_lists[0].entries[0].lengths
    assert (found[0], found[-1]) == lengths


ONLY_IN_V1 = [
    router(port("xe-0/0/0:0")),
    router(port("e", ipv4={"virtual_addresses": ["10.0.0.1"]})),
    router(port("e", ipv4=[{"ip": "10.0.0.1", "prefix_length": 24, "anycast": True}])),
    router(services=[{"port": 22}]),
    router(routes=[{"prefix": "0.0.0.0/0", "via": "10.0.0.1", "distance": 5}]),
    router(routing={"ospf": {"interfaces": [{"name": "e", "cost": 5}]}}),
    router(firewall={"rules": [{"priority": 1, "protocol": "ospf", "action": "drop"}]}),
    neighbor(remote_asn="external"),
    neighbor(shutdown=True),
    cable("a:xe-0/0/0:0", "b:e", "c"),
    document("template", "t", route_maps=[]),
]


SVI = router({"name": "v", "type": "vlan", "vlan": access(10)})


@pytest.mark.parametrize("written", [*ONLY_IN_V1, SVI])
def test_netvizs_format_names_the_version_that_takes_it(written):
    [error] = inventory_of(written).errors
    assert HINT in error.message
    assert inventory_of(v1(written)).errors == []


def test_only_netvizs_format_needs_a_route_distinguisher():
    written = router(vrfs=[{"name": "red"}])
    [error] = inventory_of(written).errors
    assert error.place.path == ("spec", "vrfs", 0, "rd")
    assert "optional with 'apiVersion: labproof/v1'" in error.message
    assert inventory_of(v1(written)).errors == []


@pytest.mark.parametrize(
    ("written", "key", "problem"),
    [
        (router(port("e", ipv4={"access_list_in": "x"})), "access_list_in", "no access list 'x'"),
        (neighbor(ipv4={"route_map_out": "x"}), "route_map_out", "no route map 'x'"),
        (neighbor(ipv6={"prefix_list_in": "x"}), "prefix_list_in", "no prefix list 'x'"),
        (neighbor(source_interface="lo"), "source_interface", "no interface 'lo'"),
        (neighbor(source_address="::1"), "source_address", "must be IPv4"),
        (neighbor(interface="e"), "interface", "only a link-local one"),
        (bgp(neighbors=[{"remote_asn": 2}]), "address", "or the interface"),
        (bgp(networks=[{"prefix": "::/0", "route_map": "x"}]), "route_map", "no route map"),
        (bgp(redistribute=["bgp"]), 0, "into itself"),
        (bgp(redistribute=["static", {"source": "static", "family": "ipv6"}]), 1, "twice"),
        (listed("route_maps", {"match": {"as_path_lists": ["y"]}}), 0, "no AS-path list 'y'"),
        (
            listed("route_maps", {"set": {"delete_communities": "y"}}),
            "delete_communities",
            "no community list",
        ),
        (listed("route_maps", {"set": {"communities": ["1:70000"]}}), 0, "a community such as"),
        (listed("route_maps", {"seq": 20}, {"seq": 10}), "seq", "rising order"),
        (listed("access_lists", {"established": True}), "established", "protocol: tcp"),
        (listed("access_lists", {"src": "::/0", "dst": "10.0.0.1"}), "dst", "this is ipv4"),
        (listed("prefix_lists", {"prefix": "10.0.0.0/8", "le": 33}), "le", "within 8 to 32"),
        (listed("as_path_lists", {"regex": "(1"}), "regex", "not a regular expression"),
        (listed("as_path_lists", {"regex": "1\nend"}), "regex", "a regular expression such as"),
        (router(route_maps=[{"name": "x"}, {"name": "x"}]), "name", "twice"),
        (router(port("e", ipv4={"virtual_addresses": ["::1"]})), 0, "must be IPv4"),
    ],
)
def test_mistakes(written, key, problem):
    [error] = inventory_of(v1(written)).errors
    assert error.place.path[-1] == key
    assert problem in error.message


def test_the_version_alone_changes_nothing():
    before, after = State(inventory_of(neighbor())), State(inventory_of(v1(neighbor())))
    assert before.inventory.devices[0].spec == after.inventory.devices[0].spec
    assert (compare(before, after).changes, before.hash()) == ([], after.hash())


def test_a_template_brings_its_format_along():
    template = v1(document("template", "t", services=[{"port": 22}]))
    [server] = inventory_of(template, device("s", port("e"), from_="t")).devices
    assert (server.api_version, str(server.spec.services[0])) == ("labproof/v1", "tcp/22")
