"""Filters on what a firewall sends itself, from addresses that are no loopbacks."""

import pytest

from tests.network.flows.networks import STATE, Site, between, router, tcp, zones

ALLOW = between(20, "updates", "local", "wan", **tcp(443))
BLOCK = between(30, "no-mail", "local", "wan", "drop", **tcp(25))


def policy(default, *rules):
    return {"default_output": default, "rules": [STATE, *rules]}


@pytest.mark.parametrize(
    ("before", "after", "is_said"),
    [
        (policy("accept"), policy("drop"), True),
        (policy("accept"), policy("accept", BLOCK), True),
        (policy("drop", ALLOW), policy("drop"), True),
        (policy("drop"), policy("reject"), False),
        (policy("drop"), policy("drop", ALLOW), False),
        (policy("accept", ALLOW), policy("accept"), False),
        (policy("accept", BLOCK), policy("accept", {**BLOCK, "description": "spam"}), False),
    ],
)
def test_blocking_more_of_a_firewalls_own_traffic_is_said(before, after, is_said):
    spec = {"zones": zones(lan="lan", wan="wan"), "firewall": before}
    ports = {"lan": "10.1.0.1/24", "wan": "203.0.113.2/30"}
    site = Site(
        router("fw", kind="firewall", routes={"0.0.0.0/0": "203.0.113.1"}, spec=spec, **ports)
    )
    site.spec("fw")["firewall"] = after
    assert [each.partition(":")[0] for each in site.traffic()] == ["LP011 warning"] * is_said
