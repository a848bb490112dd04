"""A few seeds of `make crosscheck`, and that it notices what it is for."""

import asyncio
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import pytest

from labproof.twins import Flow, FlowHop, FlowPath, FlowResult
from labproof_network.forwarding.network import Network
from labproof_network.inventory import Prefix
from tests.crosscheck.campaign import campaign, describe
from tests.crosscheck.cases import Case, case_of
from tests.crosscheck.comparison import (
    Observed,
    Outcome,
    compare_network,
    compare_verdict,
    crosscheck,
    review_of,
)
from tests.crosscheck.open_choices import told
from tests.twin.networks import two_ways
from tests.twin.processes import descendants

PING = Flow(source="10.1.0.10", destination="10.2.0.10")
HOSTS = {PING.source, PING.destination}


async def test_model_and_twin_agree_and_the_twins_do_not_run_as_root(capsys):
    running, users = asyncio.create_task(campaign([6, 22, 32], at_once=3)), set()
    while not running.done():
        for process in (Path(f"/proc/{pid}") for pid in descendants()):
            with suppress(FileNotFoundError, ProcessLookupError):
                fields = dict(line.split(":", 1) for line in (process / "status").open())
                if fields["Name"].strip() == "zebra":
                    users.add(int(fields["Uid"].split()[0]))
        await asyncio.wait([running], timeout=0.5)
    printed = capsys.readouterr().out
    assert running.result() == [], printed
    assert "6 of 6 networks agree" in printed
    assert "3 of 3 verdicts agree" in printed
    assert users
    assert 0 not in users


async def test_the_model_is_told_only_choices_that_it_leaves_open():
    outcome = await crosscheck(case_of(2141))
    assert outcome.problems == []
    with told({("r1", Prefix.read("fd00:7::/64")): ({("net6", ip_address("fd00:6::5"))}, 1)}, {}):
        routing = review_of(case_of(2141)).base.network.network.routing
        [r1] = (each for each in routing.routers if (each.host.name, each.family) == ("r1", 6))
        _, route = routing.table(r1).lookup(ip_address("fd00:7::10"))
    assert [via.port.name for via in route.vias] == ["net1"]


def test_a_model_that_flaps_beside_a_twin_that_settles_is_no_agreement():
    outcome = Outcome()
    compare_network(
        "base", review_of(case_of(2014)).base.network.network, Observed([], {}), outcome
    )
    assert outcome.problems == ["base: routing converges only on the twin"]


def test_a_seed_gives_one_case_that_loads():
    for seed in range(20):
        assert (case := case_of(seed)) == case_of(seed)
        assert case.base != case.head
    assert review_of(case).verdict != "broken"


@pytest.mark.parametrize(
    ("delivered", "devices", "words"),
    [
        (None, "", "was not probed: why"),
        (False, "left r1", "it works only in the model"),
        (True, "left r1 right", "it takes other paths"),
    ],
)
def test_a_difference_or_a_flow_that_was_not_probed_is_no_agreement(delivered, devices, words):
    hops = [FlowHop(device=name) for name in devices.split()]
    state = {"delivered": delivered, "reason": "why"}
    paths = [FlowPath(**state, arrived=delivered, hops=hops, reply_hops=[])] if hops else []
    result, outcome = FlowResult(flow=PING, **state, paths=paths), Outcome()
    compare_network("head", Network(two_ways().load()), Observed([result], {}), outcome)
    text = describe(case_of(7), outcome)
    assert outcome.counts["networks that agree"] == 0
    assert words in text
    assert 'CROSSCHECK="--only 7 --save DIR"' in text
    for path in ("left r1 r2 right", devices) if hops else ():
        assert f"request: {path.replace(' ', ' > ')}\n" in text


@pytest.mark.parametrize(
    ("is_outage", "lost", "words"),
    [(False, [PING], "the review passed, and the twin lost"), (True, [], "LP007 says")],
)
def test_a_verdict_that_the_twin_contradicts_is_no_agreement(is_outage, lost, words):
    net = two_ways()
    base = net.text
    net.spec("r1")["routes"] += [{"prefix": "10.2.0.10/32", "blackhole": True}] * is_outage
    case, outcome = Case(0, base, net.text, "an edit", [PING], HOSTS, HOSTS), Outcome()
    compare_verdict(case, review_of(case), lost, outcome)
    assert outcome.counts["verdicts that agree"] == 0
    assert words in outcome.problems[0]
