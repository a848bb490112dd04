"""Sets of prefixes, against the same questions asked one address at a time."""

import random
from ipaddress import IPv4Address

from labproof_network.forwarding.routing import PrefixIndex, Route, Table
from labproof_network.forwarding.routing.tables import overlay
from labproof_network.inventory import Prefix

ADDRESSES = [IPv4Address(value) for value in range(260)]


def random_prefixes(rng, count):
    return [Prefix.around(rng.choice(ADDRESSES[:256]), rng.randint(24, 32)) for _ in range(count)]


def test_an_atom_is_the_addresses_whose_longest_prefix_it_is():
    for seed in range(30):
        index = PrefixIndex(random_prefixes(random.Random(seed), 12))
        for ip in ADDRESSES:
            longest = max((p for p in index if ip in p), key=lambda prefix: prefix.length)
            owners = [
                prefix
                for prefix in index
                for version, first, last in index.ranges(index.bit(prefix))
                if version == 4 and first <= int(ip) <= last
            ]
            assert owners == index.members(index.atom(ip)) == [longest]


def test_a_table_routes_each_atom_of_a_later_index_by_its_longest_match():
    for seed in range(30):
        rng = random.Random(seed)
        prefixes = list(dict.fromkeys(random_prefixes(rng, 10)))
        index = PrefixIndex(prefixes)
        later = PrefixIndex(random_prefixes(rng, 5), index)
        routes = {p: Route("static", (), 1, rng.randrange(3), None) for p in prefixes[:7]}
        table = Table(index, [(route, index.bit(prefix)) for prefix, route in routes.items()])
        by_destination = table.by_destination(later)
        for ip in ADDRESSES:
            best = max((p for p in routes if ip in p), key=lambda p: p.length, default=None)
            assert table.lookup(ip) == (best and (best, routes[best]))
            found = [route for route, atoms in by_destination if atoms & later.atom(ip)]
            assert found == ([routes[best]] if best else [])


def test_an_overlay_gives_each_prefix_all_its_labels_in_order():
    for seed in range(100):
        rng = random.Random(seed)
        sets = [(label, rng.getrandbits(8)) for label in range(5)]
        parts = overlay(sets)
        for bit in range(8):
            expected = tuple(label for label, members in sets if members >> bit & 1)
            found = [labels for labels, members in parts if members >> bit & 1]
            assert found == ([expected] if expected else [])
