import random
from ipaddress import IPv4Address

import pytest

from tests.network.sources.fuzzing import check
from tests.network.sources.networks import spec_of


@pytest.mark.parametrize("batch", range(4))
def test_any_text_loads_the_same_way_twice_and_loses_no_line(batch):
    for seed in range(batch * 30, (batch + 1) * 30):
        check(seed)


@pytest.mark.parametrize("seed", range(20))
def test_the_dialects_agree_on_an_address_and_a_route(seed):
    rng = random.Random(seed)
    length = rng.randint(8, 30)
    mask = IPv4Address(-1 << 32 - length & 0xFFFFFFFF)
    network = IPv4Address(rng.getrandbits(31) & int(mask) | 1 << 24)
    specs = [
        spec_of(platform, f"interface Loopback0\n ip address {network + 1}{size}\n{route}")
        for platform, size in (("ios", f" {mask}"), ("eos", f"/{length}"), ("frr", f"/{length}"))
        for route in [f"ip route {network}{size} {network + 2} {seed + 1}"]
    ]
    route = {"prefix": f"{network}/{length}", "via": str(network + 2), "distance": seed + 1}
    for spec in specs:
        assert spec["interfaces"][0]["ipv4"]["addresses"] == [f"{network + 1}/{length}"]
        assert spec["routes"] == [route]
