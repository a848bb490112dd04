"""LP001 where nothing splits: a subnet with no declared router."""

import pytest

from tests.network.impact.college import host, plug_in, uplink
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import cable, device


@pytest.fixture
def switched():
    """No router. Each of two access switches has all the hosts of one VLAN, and one is spare."""
    draft = Draft(device("core", *(uplink(name) for name in ("a", "b", "spare"))))
    for name in ("a", "b", "spare"):
        draft.add(device(name, uplink("up")), cable(f"core:{name}", f"{name}:up", f"to-{name}"))
    for switch, vlan in (("a", 10), ("b", 20)):
        for n in (1, 2):
            draft.add(host(f"{switch}{n}", f"10.0.{vlan}.1{n}/24", f"10.0.{vlan}.1"))
            plug_in(draft, f"{switch}{n}:eth0", switch, vlan)
    draft.commit()
    return draft


def test_a_whole_subnet_loses_its_only_uplink(switched):
    switched.shut("core:a", "a:up")
    assert switched.findings() == [
        "LP001 shutting a:up and core:a cuts 2 hosts off from the rest of the network: a1 and a2"
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda draft: draft.unplug("spare:up"),
        lambda draft: draft.retire("b", "b1", "b2"),
        lambda draft: draft.drop_vlan(10, "core:b", "b:up"),
    ],
    ids=["spare", "retired", "pruned"],
)
def test_a_subnet_does_not_miss_what_it_never_used(switched, edit):
    edit(switched)
    assert switched.findings() == []


def test_a_vlan_that_never_left_its_switch_loses_nothing(switched):
    switched.drop_vlan(10, "core:a", "a:up")
    switched.commit()
    switched.unplug("a:up")
    assert switched.findings() == []
