"""What the writer writes loads back as it was."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof_network.inventory.writer import to_yaml, write
from tests.network.rules.cases import CASES

from .builder import access, cable, device, inventory_of, port, trunk
from .test_v1 import EVERY_KEY, v1


def meaning(inventory):
    assert inventory.errors == []
    elements = (*inventory.elements.values(), *inventory.sidecars)
    return {(e.kind, e.name): (e.file, e.api_version, e.metadata, e.spec) for e in elements}


def assert_round_trip(inventory):
    files = write(inventory)
    again = inventory_of(files=files)
    assert meaning(again) == meaning(inventory)
    assert write(again) == files


def test_every_key_of_v1():
    assert_round_trip(inventory_of(files={"site/net.yaml": EVERY_KEY}))


@pytest.mark.parametrize("case", CASES, ids=[case.rule for case in CASES])
def test_the_case_of_each_rule(case):
    assert_round_trip(inventory_of(*case.build(case.broken)))


def test_defaults_are_left_out():
    ports = port("e", mtu=9000, ipv4=["10.0.0.1/24"]), port("f", enabled=False, vlan=trunk(10, 11))
    written = write(
        inventory_of(device("r", *ports, kind="router"), cable("r:e", "r:f", speed=10**10))
    )
    assert written == {
        "net.yaml": """\
apiVersion: netviz.dev/v1alpha1
kind: router
metadata: {name: r}
spec:
  interfaces:
  - name: e
    type: ethernet
    mtu: 9000
    ipv4: [10.0.0.1/24]
  - name: f
    type: ethernet
    enabled: false
    vlan: {mode: trunk, trunk_vlans: 10-11}
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: r-e-r-f}
spec:
  endpoints: ['r:e', 'r:f']
  medium: copper
  speed: 10Gbps
"""
    }


def some(**optional):
    return st.fixed_dictionaries({}, optional=optional)


LOOKALIKES = [
    "0o17",
    "1.5e3",
    "+.5",
    "010",
    "null",
    "~",
    "<<",
    "no",
    "a\n---\nb",
    " a\n",
    "a\x85b",
    "\n",
]
TEXT = st.sampled_from(LOOKALIKES) | st.text(max_size=8) | st.text(" \n\t#:-|'a", max_size=6)
MTU = st.sampled_from([1280, 9000])
FAMILY = {"enabled": st.booleans(), "forwarding": st.booleans(), "mtu": MTU}
INTERFACE = some(
    description=TEXT,
    mtu=MTU,
    ipv4=some(
        **FAMILY, addresses=st.just(["10.0.0.1/24"]), virtual_addresses=st.just(["10.0.0.2"])
    ),
    ipv6=some(**FAMILY, addresses=st.just(["fe80::1/64"])),
    vlan=st.builds(
        dict.__or__,
        st.sampled_from([access(1), trunk(), trunk(5, native=7)]),
        some(acceptable_frames=st.just("admit-all-frames")),
    ),
)
SPEC = some(
    forwarding=st.fixed_dictionaries({"ipv4": st.booleans(), "ipv6": st.booleans()}),
    bridge=some(name=st.just("br")),
    firewall=some(default_input=st.sampled_from(["accept", "drop"])),
    routing=some(
        ospf=some(default_originate=st.just(True), area=st.integers(0, 2)),
        bgp=some(networks=st.sampled_from([[], ["::/0"]])).map(lambda bgp: bgp | {"asn": 1}),
    ),
    configuration=some(frr_conf=TEXT, not_understood=st.lists(TEXT.filter(bool), max_size=2)),
)


@given(st.sampled_from(["router", "server"]), INTERFACE, SPEC, TEXT)
def test_any_device(kind, interface, spec, label):
    metadata = {"labels": {"010": label}}
    written = v1(device("d", port("0x1", **interface), kind=kind, metadata=metadata, **spec))
    inventory = inventory_of(files={"d.yaml": to_yaml([written])})
    assert_round_trip(inventory)
    [loaded] = inventory.devices
    assert loaded.metadata.labels == {"010": label}
    assert loaded.spec.interfaces[0].description == interface.get("description")
