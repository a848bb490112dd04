from ipaddress import ip_address

from labproof_network.inventory import load, memory_tree
from labproof_network.topology import Topology

SERVER = """\
apiVersion: netviz.dev/v1alpha1
kind: server
metadata: {name: %s}
spec:
  interfaces:
    - {name: eth0, type: ethernet, ipv4: {addresses: [10.0.0.1/24, 169.254.0.1/16]}}
"""


def twins():
    return load(memory_tree({f"{name}.yaml": SERVER % name for name in "ab"}))


def test_an_inventory_has_one_topology():
    one, other = twins(), twins()
    assert Topology.of(one) is Topology.of(one)
    assert Topology.of(other).inventory is other


def test_only_routable_addresses_have_holders():
    topology, shared, link_local = (
        Topology.of(twins()),
        *map(ip_address, ("10.0.0.1", "169.254.0.1")),
    )
    assert [port.owner.name for port in topology.holders(shared)] == ["a", "b"]
    assert topology.holder(shared).owner.name == "a"
    assert topology.holder(link_local) is None
    assert len(topology.holdings[link_local]) == 2
