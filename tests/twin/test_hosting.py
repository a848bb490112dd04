"""Twins on the bus, as a gate asks for them."""

import asyncio
from functools import partial

import pytest

from labproof.errors import DeniedError, NoAnswerError, NotFoundError
from labproof.lab import Lab, LeaseRequest, Run, Want
from labproof.runs.client import Runs
from labproof.trees import Tree
from labproof.twins import TwinRequest, Twins, bus_of
from labproof_cli import wiring
from labproof_landscape import Landscape
from labproof_landscape.twin import hosting
from tests.executor.rig import OK, plan_of
from tests.twin.networks import two_ways


def request(name, text=None, **fields):
    return TwinRequest(
        name=name, inventory=Tree(files={"net.yaml": text or two_ways().text}), **fields
    )


async def test_a_plan_proves_failover_on_a_twin_that_an_agent_hosts(servers, tmp_path):
    for service in (
        wiring.landscape_agent(Landscape.empty(), embedded=False, twins=1),
        wiring.executor(embedded=False),
        wiring.reviewer(evidence_only=True),
    ):
        await servers.mount(*service)
    leaves_by = "stdout $.paths[0].hops[1].egress EQUALS {}".format
    probe = {"device": "left", "invoke": "twin.probe", "with": {"to": "right", "port": 443}}
    flows = [{"source": "left", "destination": to} for to in ("right", "192.0.2.1")]
    plan = plan_of(
        {**probe, "assert": ["stdout $.delivered EQUALS true", leaves_by("main")]},
        {"device": "r1", "invoke": "twin.cut", "with": {"cable": "main"}},
        {**probe, "assert": ["stdout $.delivered EQUALS true", leaves_by("backup")]},
        {"device": "r2", "power": "off"},
        {**probe, "assert": ["stdout $.delivered EQUALS false"]},
        {"device": "r2", "power": "on"},
        {"device": {"role": "server"}, "run": "ping -c1 -W5 10.2.0.10", "assert": [OK]},
        {"device": "left", "run": "seq 200000", "assert": ["stdout CONTAINS 199999"]},
        {
            "device": "left",
            "invoke": "twin.probe_all",
            "with": {"flows": flows},
            "assert": ["stdout $.delivered EQUALS 1", "stdout $.not_probed EQUALS 1"],
        },
    )
    async with Twins(await servers.connect("gate")).open(request("head")) as twin:
        assert (twin.state, twin.report.devices) == ("ready", ["r1", "left", "r2", "right"])
        assert await Lab(servers.bus).devices() == []
        verdict = await Runs(servers.client).run(plan, tmp_path, twin=twin.ref)
    assert verdict.verdict == "PASS", verdict
    with pytest.raises(NotFoundError):
        await Twins(servers.bus).status(twin.ref)


async def test_agents_share_the_twins_and_each_twin_has_its_own_leases(embedded):
    for _ in range(2):
        await embedded.mount("landscape-agent", partial(hosting.parts, capacity=1))
    twins = Twins(embedded.bus)
    async with twins.open(request("base")) as base, twins.open(request("head")) as head:
        assert base.ref.agent != head.ref.agent
        assert {await twins.create(request("base")) for _ in range(4)} == {base.ref}
        third = asyncio.create_task(twins.create(request("third", "{", ttl=1)))
        wanted = LeaseRequest(wants=[Want(name="left")])
        one, other = (Lab(bus_of(embedded.bus, twin.ref)) for twin in (base, head))
        async with one.lease(wanted, wait=0) as here, other.lease(wanted, wait=0) as there:
            assert (await here.act("left", Run(command="touch mine"))).exit_code == 0
            assert (await there.act("left", Run(command="test -e mine"))).exit_code == 1
        with pytest.raises(DeniedError):
            await Lab(bus_of(await embedded.connect("gate"), base.ref)).revoke("any")
        with pytest.raises(DeniedError):
            await Twins(await embedded.connect("pipeline")).create(request("mine"))
        assert not third.done()
    failed = await twins.built(await third)
    assert failed.state == "failed"
    assert "net.yaml" in failed.problem


async def test_a_twin_that_nobody_asks_about_makes_room(embedded):
    await embedded.mount("landscape-agent", partial(hosting.parts, capacity=1))
    twins = Twins(embedded.bus)
    forgotten = await twins.create(request("forgotten", ttl=1))
    await twins.remove(await twins.create(request("next")))
    with pytest.raises(NotFoundError, match="expired"):
        await twins.status(forgotten)


async def test_with_no_agent_for_twins_the_error_says_how_to_start_one(embedded):
    with pytest.raises(NoAnswerError, match="--twins"):
        await Twins(embedded.bus, patience=0).create(request("any"))
