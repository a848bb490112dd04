"""Which edits the probes use, and which routers they need. No twin is built."""

import pytest

from labproof.events.gate import GateRequested
from labproof.lab import DeviceInfo
from labproof_gate.inventories import compare_inventories
from labproof_gate.labs.provider import LabDescription
from labproof_gate.probes import choice
from labproof_gate.probes.choice import choose_flows
from labproof_gate.probes.fields import probed_fields
from labproof_gate.probes.review import Warnings
from labproof_gate.selection import TaskSelection
from tests.twin.networks import fabric, two_ways

SSH = {"protocol": "tcp", "dst_ports": ["22"]}
PERMIT = {"priority": 5, "action": "accept", **SSH}
EVERYTHING = {"priority": 1, "action": "accept"}


def chosen(base, head, **warnings):
    return choose_flows(compare_inventories(base.load(), head.load()), Warnings(**warnings))


def with_spec(**spec):
    net = two_ways()
    net.spec("r2")["routes"] += spec.pop("routes", ())
    net.spec("r2").update(spec)
    return net


def firewall(*rules, **fields):
    return {"firewall": {"default_forward": "accept", "rules": list(rules), **fields}}


@pytest.mark.parametrize(
    ("spec", "unused"),
    [
        (firewall(PERMIT), None),
        (
            firewall(PERMIT | {"dst_ports": [], "src_ports": ["22"], "ct_state": ["established"]}),
            None,
        ),
        (firewall(PERMIT | {"src": "192.168.0.0/16"}), "rule 5"),
        (firewall(EVERYTHING, PERMIT), "rule 5"),
        (firewall(PERMIT | {"ct_state": ["invalid"]}), "rule 5"),
        (firewall(nat=[{"type": "masquerade", **SSH}]), None),
        (firewall(nat=[{"type": "masquerade", "src": "192.168.0.0/16"}]), "NAT rule 1"),
        ({"routes": [{"prefix": "10.1.0.10/32", "via": "10.0.2.1"}]}, None),
        ({"routes": [{"prefix": "10.1.0.0/24", "via": "10.0.2.1", "metric": 1}]}, None),
        (
            {"routes": [{"prefix": "10.1.0.0/24", "via": "10.0.2.1", "metric": 9}]},
            "the route to 10.1.0.0/24",
        ),
        ({"routing_policy": [{"priority": 5, "dst": "10.1.0.0/24", "table": "main"}]}, None),
        ({"routing_policy": [{"priority": 5, "dscp": 4, "action": "blackhole"}]}, "policy rule 5"),
        (
            {"access_lists": [{"name": "a", "entries": [{"action": "permit"}]}]},
            "entry 1 of access list a",
        ),
        ({"services": [{"port": 22}]}, None),
        ({"services": [{"port": 22, "address": "127.0.0.1"}]}, "the service tcp/22 on 127.0.0.1"),
    ],
)
def test_an_entry_that_comes_or_goes_is_covered_only_if_a_flow_uses_it(spec, unused):
    sides = two_ways(), with_spec(**spec)
    for base, head in (sides, sides[::-1]):
        found = chosen(base, head).unused.get("r2", {})
        assert list(found.values()) == [unused] * bool(unused)
        [device] = compare_inventories(base.load(), head.load()).devices
        assert len(device.fields) - len(probed_fields(device, found)) >= len(found)


def test_renumbered_rules_need_no_flow_and_a_new_default_does():
    base = with_spec(**firewall(EVERYTHING, PERMIT))
    head = with_spec(**firewall(EVERYTHING, PERMIT | {"priority": 50}))
    assert chosen(base, head).unused == {}
    head.spec("r2")["firewall"]["default_forward"] = "drop"
    assert chosen(base, head).unused == {"r2": {"spec.firewall.default_forward": "default_forward"}}


def test_the_rule_for_a_host_that_is_retired_with_it_is_used_on_the_base():
    base = with_spec(**firewall(PERMIT | {"dst": "10.3.0.10/32"}))
    base.lan("r2", "10.3.0", "old")
    assert chosen(base, with_spec(**firewall())).unused == {}


@pytest.mark.parametrize(
    ("edit", "is_unanalysed", "is_local"),
    [("filter", False, True), ("filter", True, False), ("subnet", False, False)],
)
def test_a_twin_needs_every_router_unless_the_change_is_known_to_be_local(
    monkeypatch, edit, is_unanalysed, is_local
):
    monkeypatch.setattr(choice, "ROUTERS_FOR_THE_SAMPLE", 4)
    base, head = fabric(2, 8, 8), fabric(2, 8, 8)
    if edit == "filter":
        head.spec("leaf0").update(firewall(PERMIT, default_input="accept"))
    else:
        head.port("leaf0:new", "10.200.0.1/24")
    flows = chosen(base, head, is_unanalysed=is_unanalysed)
    routers = {name for name in flows.devices if not name.startswith("host")}
    assert {"leaf0", "spine0", "spine1"} <= routers
    assert len(routers) == (4 if is_local else 10)


def test_a_check_says_how_many_learned_routes_it_leaves_out():
    base, head = fabric(1, 20, 0), fabric(1, 20, 0)
    head.spec("leaf0")["interfaces"][1]["mtu"] = 1500
    change = compare_inventories(base.load(), head.load())
    info = DeviceInfo.model_construct(
        name="leaf0", platform="frr", capabilities={"commands": "ssh"}
    )
    selection = TaskSelection("gate", GateRequested.model_construct(), change, {})
    [check] = selection.add_lab(LabDescription([info], {}))
    assert check.why.endswith("the check leaves out 6 of its learned routes")


@pytest.mark.parametrize(
    "spec",
    [
        {"routes": [{"prefix": "192.0.2.0/24", "blackhole": True}]},
        firewall({"priority": 5, "action": "drop", "src": "192.0.2.0/24"}),
    ],
)
def test_discarding_what_nobody_can_send_needs_no_flow_but_ceasing_to_does(spec):
    base, head = with_spec(**firewall()), with_spec(**firewall() | spec)
    flows = chosen(base, head)
    assert flows.unused == {}
    assert flows.notes[0].startswith("not probed, as it discards only addresses that nobody")
    assert chosen(head, base).unused
