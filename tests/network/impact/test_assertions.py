"""LP005."""

import pytest

from tests.network.impact.college import CORE_LINK, UPLINK_2, host, plug_in, uplink
from tests.network.inventory.builder import access, document


def claim(kind, source=None, to=None, **fields):
    ends = {"from": source, "to": to} if source else {}
    return {"assert": kind, **ends, **fields}


def expect(net, *assertions):
    net.files["tests.yaml"] = [document("testsuite", "promises", assertions=list(assertions))]


def broken(net):
    return [finding for finding in net.findings() if finding.startswith("LP005")]


def into_vlan_20(net):
    net.port("east-acc-2:p1")["vlan"] = access(20)


def merge_management(net):
    del net.port("east-dist:vlan99")["vrf"]


def daisy_chain(net):
    net.add_port("east-acc-2", uplink("chain"))
    net.replug("east-dist:down1", "east-acc-2:chain")


CASES = {
    "east-desk-1 cannot reach west-srv": (
        claim("reachable", "east-desk-1", "west-srv", layer="l3"),
        lambda net: net.shut(*CORE_LINK),
    ),
    "east-desk-1 cannot reach east-desk-2": (
        claim("reachable", "10.1.10.51", "east-desk-2:eth0", layer="l2"),
        into_vlan_20,
    ),
    "east-acc-2 cannot reach east-dist": (
        claim("reachable", "name=east-acc-*", "east-dist", vlan=30),
        lambda net: net.drop_vlan(30, *UPLINK_2),
    ),
    "east-desk-2 reaches east-srv": (
        claim("not-reachable", "east-desk-*", "east-srv", layer="l2"),
        into_vlan_20,
    ),
    "west-desk-1 reaches east-acc-1": (
        claim("not-reachable", "west-desk-1", "10.1.99.11"),
        merge_management,
    ),
    "east-srv is too far from mid-srv (6 hops)": (
        claim("path-shorter-than", "east-srv", "mid-srv", hops=6),
        lambda net: net.remove("east-mid"),
    ),
    "east-srv is too far from east-dist (3 hops)": (
        claim("reachable", "east-srv", "east-dist", max_hops=2),
        daisy_chain,
    ),
    "east-desk-2 is not in VLAN 10": (
        claim("same-vlan", select="namespace=east/hosts, name=*desk*", vlan=10),
        into_vlan_20,
    ),
    "east-desk-2 and east-srv share VLAN 20": (
        claim("distinct-vlan", select="east-desk-2, east-srv"),
        into_vlan_20,
    ),
    "nothing matches 'west-srv'": (
        claim("reachable", "east-desk-1", "west-srv"),
        lambda net: net.retire("west-srv"),
    ),
}


@pytest.mark.parametrize("breach", CASES)
def test_a_broken_assertion_says_how(net, breach):
    assertion, edit = CASES[breach]
    expect(net, {**assertion, "name": "it holds"})
    assert broken(net) == []
    net.commit()
    edit(net)
    assert broken(net) == [f"LP005 assertion 'it holds' of suite 'promises' fails: {breach}"]


@pytest.mark.parametrize("breach", CASES)
def test_an_assertion_that_failed_before_is_an_old_problem(net, breach):
    assertion, edit = CASES[breach]
    expect(net, assertion)
    edit(net)
    net.commit()
    net.replace_text("east-desk-1", "east-desk-7")
    net.replace_text("promises", "vows")
    assert net.findings() == []


def test_an_assertion_that_failed_before_can_fail_for_more_hosts(net):
    expect(net, claim("reachable", "kind=server, namespace=east", "west-srv"))
    net.remove("east-patch-1")
    net.commit()
    net.remove("east-patch-2", "east-patch-3")
    [finding] = broken(net)
    assert finding.endswith(
        "in 2 cases: east-desk-2 cannot reach west-srv and east-srv cannot reach west-srv"
    )


def test_a_newcomer_is_not_blamed_for_an_assertion_that_never_held(net):
    expect(net, claim("reachable", "east-desk-*", "east-srv", layer="l2"))
    net.commit()
    net.add(host("east-desk-3", "10.1.10.53/24"))
    plug_in(net, "east-desk-3:eth0", "east-acc-2", 10)
    assert net.findings() == []


def test_a_new_assertion_must_hold(net):
    expect(net, claim("same-vlan", select="neighbors-of=east-acc-1, kind=server, vlan=10, vlan=20"))
    [finding] = net.impact().findings
    assert finding.message.endswith("east-srv is not in VLAN 10")
    assert (finding.place.file, finding.place.path) == ("tests.yaml", ("spec", "assertions", 0))


def test_what_is_not_evaluated_is_listed_with_the_reason(net):
    expect(
        net,
        claim("reachable", "east-desk-1", "east-srv"),
        claim("count", name="three routers", select="kind=router", equals=3),
        claim("same-vlan", name="by query", query="label.role = desk"),
        claim("same-vlan", name="typo", select="knid=server"),
    )
    assert [tuple(each) for each in net.impact().unevaluated] == [
        ("promises", "three routers", "'count' is not a reachability or VLAN assertion"),
        ("promises", "by query", "it selects with 'query'; only 'select' is understood"),
        ("promises", "typo", "its selector has the unknown key 'knid'"),
    ]


def test_a_rename_that_the_suite_has_not_followed_is_no_outage(net):
    expect(net, claim("reachable", "east-desk-1", "west-srv"))
    net.commit()
    net.replace_text("west-srv", "archive")
    expect(net, claim("reachable", "east-desk-1", "west-srv"))
    impact = net.impact()
    assert not impact.findings
    assert impact.unevaluated[0].reason.startswith("'west-srv' was renamed")
