"""LP001 where nothing splits: a subnet with no declared router, and static routes."""

import pytest

from tests.network.impact.college import host, ipv4, plug_in, uplink
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import cable, device, port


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


def route(prefix, via="10.0.0.2"):
    return {"prefix": prefix, "via": via}


TO_PROVIDER = route("0.0.0.0/0", "192.0.2.1")


@pytest.fixture
def routed():
    """`hq` has a default route to a provider, and a static route to the branch."""

    def router(name, lan, wan, *more, routes):
        ports = port("lan", ipv4=ipv4(lan)), port("wan", ipv4=ipv4(wan)), *more
        return device(name, *ports, kind="router", routes=routes)

    outside = port("out", ipv4=ipv4("192.0.2.2/30"))
    return Draft(
        router(
            "hq", "10.1.0.1/24", "10.0.0.1/30", outside, routes=[TO_PROVIDER, route("10.2.0.0/16")]
        ),
        router("branch", "10.2.0.1/24", "10.0.0.2/30", routes=[route("0.0.0.0/0", "10.0.0.1")]),
        host("desk", "10.1.0.9/24", "10.1.0.1"),
        host("till", "10.2.0.9/24", "10.2.0.1"),
        cable("hq:wan", "branch:wan"),
        cable("hq:lan", "desk:eth0"),
        cable("branch:lan", "till:eth0"),
    )


@pytest.mark.parametrize(
    "instead",
    [[], [route("10.2.1.0/24")], [{"prefix": "10.2.0.0/16", "blackhole": True}]],
    ids=["removed", "narrowed", "blackholed"],
)
def test_the_only_route_to_a_subnet_goes(routed, instead):
    routed.spec("hq")["routes"] = [TO_PROVIDER, *instead]
    assert routed.findings() == [
        "LP001 removing the only route to 10.2.0.0/16 from hq cuts 1 host off from whoever sends "
        "through there: till"
    ]
    assert routed.impact().cut_off == {"till"}


@pytest.mark.parametrize(
    "instead",
    [
        {"routes": [TO_PROVIDER, route("10.0.0.0/8")]},
        {"routes": [TO_PROVIDER, route("10.2.0.0/24")]},
        {"routes": [route("0.0.0.0/0")]},
        {"routes": [{"prefix": "10.2.0.0/16", "dev": "wan"}]},
        {"routes": [], "routing": {"ospf": {"interfaces": ["wan"]}}},
    ],
    ids=["wider", "narrower", "default", "by-port", "ospf"],
)
def test_a_route_gives_way_to_another(routed, instead):
    routed.spec("hq").update(instead)
    assert routed.findings() == []


def test_a_route_goes_with_the_hosts_that_it_led_to(routed):
    routed.spec("hq")["routes"] = [TO_PROVIDER]
    routed.retire("till")
    assert routed.findings() == []


def test_a_router_that_nobody_sends_through_may_lose_a_route(routed):
    routed.retire("desk")
    routed.spec("branch")["routes"] = []
    routed.commit()
    routed.spec("hq")["routes"] = [TO_PROVIDER]
    assert routed.findings() == []
