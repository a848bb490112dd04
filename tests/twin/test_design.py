"""What a twin is made of, says it covers, and leaves out."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof_landscape.twin import limits
from labproof_landscape.twin.design import design
from labproof_landscape.twin.design.draft import Draft
from labproof_landscape.twin.design.own_config import UnfitError, checked_lines
from tests.twin.networks import fabric, probe, twin_of, two_ways


def test_of_a_large_fabric_only_the_part_around_the_focus_is_built():
    inventory = fabric(2, limits.MAX_ROUTERS + 10, 480).load()
    with pytest.raises(InputError, match=r"162 routers, and the limit is 150.*--focus"):
        design(inventory)
    _, report = design(inventory, focus=["leaf99", "host98"])
    assert report.is_partial
    assert report.routers == limits.WHOLE_ROUTERS
    assert {"spine0", "spine1", "leaf99", "leaf98", "host98", "host99"} <= set(report.devices)
    left_out = {name for note in report.notes if not note.field for name in note.elements}
    assert left_out == {device.name for device in inventory.devices} - set(report.devices)
    assert not report.covers("leaf97", "spec.routing.bgp.asn")


async def test_one_host_stands_for_those_that_are_alike(monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_DEVICES", 2)
    net = fabric(0, 1, 5)
    del net.spec("leaf0")["routing"]
    net.lan("leaf0", "10.5.0", "client")
    net.spec("host4")["firewall"] = {}
    rules = [{"priority": 1, "dst": "10.128.0.12/32", "action": "drop"}]
    net.spec("leaf0")["firewall"] = {"default_forward": "accept", "rules": rules}
    async with twin_of(net, focus=["client", "host3"]) as twin:
        assert twin.report.devices == ["leaf0", "host0", "host3", "host4", "client"]
        answers = [(await probe(twin, "client", f"host{n}")).delivered for n in range(5)]
        assert answers == [True, True, False, True, False]
        assert (await probe(twin, "host1", "host2")).delivered is None


def test_a_twin_covers_only_the_fields_that_it_built():
    net = two_ways()
    net.spec("r1").update(
        vrfs=[{"name": "red"}],
        routing_policy=[{"priority": 5, "dst": "10.8.0.0/16", "table": "red"}],
    )
    _, report = design(net.load())
    covered = {
        "spec.interfaces[name=main].mtu": True,
        "spec.interfaces[name=main].ipv4.addresses[ip=10.0.1.1 prefix_length=30]": True,
        "spec.routes[prefix=10.2.0.0/24 via=10.0.1.2 metric=1]": True,
        "link[r1:main - r2:main]": True,
        "link[r1:main - r2:main].speed": False,
        "spec.routing_policy[priority=5]": False,
        "spec.interfaces[name=main].poe.enabled": False,
        "spec.vendor": False,
        "spec.routes_of_a_later_release": False,
    }
    assert {field: report.covers("r1", field) for field in covered} == covered
    assert report.covers("r2", "spec.routing_policy[priority=5]")
    assert not report.covers("not-there", "spec.routes")


@pytest.mark.parametrize(
    "line",
    [
        "start-shell",
        " do start-shell",
        " output file /tmp/x",
        "ro bgp 1",
        "router isis x",
        "vrf red",
        "interface xe-0/0/0",
        "ip route 10.0.0.0/8 eth0 vrf red",
        "ip route \x1b[2J",
    ],
)
def test_an_own_frr_conf_holds_only_routing_that_the_twin_has(line):
    with pytest.raises(UnfitError, match="line 2"):
        checked_lines(f"router bgp 1\n{line}\n", {"xe-0/0/0": "xe-0-0-0"})


def test_an_own_frr_conf_is_read_as_an_editor_on_windows_saves_it():
    text = "\ufeffhostname r1\r\ninterface eth0\r\n description Büro: vrf\r\n ip ospf area 0\r\n"
    assert checked_lines(text, {}) == ["interface eth0", " ip ospf area 0"]


def test_an_own_frr_conf_that_a_change_leaves_behind_does_not_hide_the_change():
    net = two_ways()
    net.spec("r1")["configuration"] = {"frr_conf": "ip route 10.2.0.0/24 10.0.1.2\n"}
    base = net.load()
    assert "10.0.1.2" in design(base)[0].stacks["r1"].frr_conf
    net.spec("r1")["routes"] = []
    blueprint, report = design(net.load(), base=base)
    assert (blueprint.stacks["r1"].frr_conf, blueprint.stacks["r1"].routes) == ("", [])
    assert not report.covers("r1", "spec.configuration.frr_conf")


@given(st.lists(st.text(min_size=1) | st.sampled_from(["lo", "all", "..", "-x", "a" * 20])))
def test_any_names_become_distinct_ones_that_linux_takes(wanted):
    draft = Draft(None, None)
    names = [draft.name("r1", name) for name in wanted]
    assert len({*names, "lo", "all"}) == len(names) + 2
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9._-]{0,14}", name) for name in names)


def test_a_long_name_keeps_its_numbers():
    assert Draft(None, None).name("r1", "GigabitEthernet0/12.100") == "Gigabit0-12.100"


def test_two_spines_in_the_focus_do_not_bring_every_leaf():
    focus = ["spine0", "spine1", "leaf70", "host70"]
    report = design(fabric(2, 80, 80).load(), focus=focus)[1]
    assert (report.routers, report.is_partial) == (60, True)
    assert set(focus) <= set(report.devices)
