"""BGP over sets of prefixes, against a plain path vector protocol run for one prefix at a time."""

import random

from tests.network.routing.lab import Lab

NAMES = "abcdefg"


class RandomInternet:
    """eBGP with reused AS numbers, anycast prefixes, prepending and filters."""

    def __init__(self, rng):
        self.lab = lab = Lab(" ".join(NAMES))
        self.asn = {name: 65000 + rng.randrange(5) for name in NAMES}
        pairs = {tuple(sorted(rng.sample(NAMES, 2))) for _ in range(13)}
        pairs = sorted(pair for pair in pairs if self.asn[pair[0]] != self.asn[pair[1]])
        self.origins = {f"10.7.{n}.0/24": rng.sample(NAMES, rng.randint(1, 2)) for n in range(5)}
        for name in NAMES:
            own = [prefix for prefix, origins in self.origins.items() if name in origins]
            lab.bgp(name, self.asn[name], networks=own, network_import_check=False)
        self.sessions = {}
        for a, b in pairs:
            lab.link(a, b)
            lab.peer(f"{a}-{b}")
            for near, far in ((a, b), (b, a)):
                denied, padded = rng.sample(sorted(self.origins), 2)
                self.sessions[near, far] = denied, padded
                for prefix in (denied, padded):
                    lab.named_list(near, "prefix_lists", f"{far}{prefix}", {"prefix": prefix})
                deny, pad = ({"prefix_lists": [f"{far}{prefix}"]} for prefix in (denied, padded))
                padding = {"match": pad, "set": {"prepend": [self.asn[near]]}}
                lab.route_map(near, far, "out", {"action": "deny", "match": deny}, padding, {})

    def next_hops(self, prefix):
        """Ties go to the lowest router id, which is the first name."""
        best, hops = {}, {}
        for _ in range(3 * len(NAMES)):
            for name in NAMES:
                offers = sorted(self._offers(name, prefix, best))
                if name in self.origins[prefix]:
                    best[name] = ()
                elif offers:
                    best[name] = offers[0][2]
                    hops[name] = " ".join(far for size, far, _ in offers if size == offers[0][0])
                else:
                    best.pop(name, None)
                    hops.pop(name, None)
        return hops

    def _offers(self, name, prefix, best):
        for (sender, receiver), (denied, padded) in self.sessions.items():
            if receiver == name and sender in best and prefix != denied:
                path = (self.asn[sender],) * (1 + (prefix == padded)) + best[sender]
                if self.asn[name] not in path:
                    yield len(path), sender, path


def test_every_router_has_the_same_next_hops():
    sizes = set()
    for seed in range(50):
        internet = RandomInternet(random.Random(seed))
        model = internet.lab.model()
        assert model.routing.unsettled == []
        for prefix in internet.origins:
            found = {name: ports for name in NAMES if (ports := model.ports(name, prefix))}
            assert found == internet.next_hops(prefix), (seed, prefix)
            sizes.update(len(ports.split()) for ports in found.values())
    assert {1, 2} <= sizes
