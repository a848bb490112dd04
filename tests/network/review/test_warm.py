import gc

import pytest

from labproof.events.review import ReviewOptions
from labproof.ids import new_id
from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.inventory import Port, memory_tree
from labproof_reviewer.network.review.warm import WarmReviewer

HOST = """\
apiVersion: netviz.dev/v1alpha1
kind: server
metadata: {name: %s}
spec:
  interfaces:
    - {name: eth0, type: ethernet, ipv4: {addresses: [10.0.%d.%d/24]}}
"""
CABLE = """\
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: ab}
spec: {endpoints: ["a:eth0", "b:eth0"], medium: copper}
"""


def pair(subnet):
    hosts = {"a.yaml": HOST % ("a", 0, 1), "b.yaml": HOST % ("b", subnet, 2)}
    return memory_tree(hosts | {"ab.yaml": CABLE})


def documents(reviewer, base, head):
    completed, _, blobs = reviewer.answer(new_id(), pair(base), pair(head), ReviewOptions())
    assert not completed.summary.broken
    return blobs


def model_objects():
    gc.unfreeze()
    return sum(type(each) in (Port, IpInterface) for each in gc.get_objects())


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.unfreeze()
    gc.enable()


def test_sides_that_come_and_go_are_answered_as_by_a_new_reviewer():
    warm = WarmReviewer()
    for base, head in [(0, 1), (0, 2), (1, 0), (3, 4), (0, 1), (2, 2), (4, 0), (0, 4)]:
        assert documents(warm, base, head) == documents(WarmReviewer(), base, head)


def test_sides_that_are_no_longer_kept_are_freed_without_the_collector():
    warm, alive = WarmReviewer(), []
    for subnet in range(1, 8):
        documents(warm, subnet, subnet + 1)
        alive.append(model_objects())
    assert alive[-1] == alive[2]
