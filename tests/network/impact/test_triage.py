"""Most changes are cleared without modelling either side."""

import pytest

from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.impact.assessment import Impact, Side, assess
from tests.network.impact.college import host
from tests.network.inventory.builder import cable


def add_server(net):
    net.add(host("new", "10.1.20.12/24"), cable("new:eth0", "east-acc-2:p2"))


@pytest.mark.parametrize(
    ("edit", "is_modelled"),
    [
        (lambda net: net.port("east-srv:eth0").update(mtu=9000, description="jumbo"), False),
        (lambda net: net.retire("east-desk-1"), False),
        (add_server, False),
        (lambda net: net.shut("east-acc-2:p2"), True),
    ],
)
def test_the_base_is_modelled_only_when_something_could_be_lost(net, edit, is_modelled):
    edit(net)
    base = Side(net.base)
    assert assess(base, Side(net.inventory()), {}, Grading(), Grading()) == Impact()
    assert ("network" in vars(base)) == is_modelled
