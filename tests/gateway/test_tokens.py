"""Named tokens: how they are made and revoked, and whose name a record gets."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import pytest

from labproof import campaigns, tokens
from labproof.adapters.named_bus import NamedBus
from labproof.client import Client
from labproof.errors import DeniedError, InputError
from labproof.events import Envelope
from labproof.events.fuzz import FuzzRequested
from labproof.events.request import RequestRejected
from labproof.formats.plans import parse_plan
from labproof.formats.verdict import Decisions
from labproof.lab import Lab, LeaseRequest, Power, Want
from labproof.messages import Nothing
from labproof.reservations import RESERVATIONS, Reservation
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof.runtime import Worker
from labproof.runtime.token_store import TOKENS as STORED
from labproof_executor import service as executor
from labproof_fuzzer import service as fuzzer
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from labproof_landscape.virtual import virtual_lab
from labproof_reviewer import evidence_service
from tests.gateway.running import add_token, note, open_gateway, revoke_token
from tests.support.cli import labproof_async
from tests.support.waiting import eventually


def no_parts(ports):
    return []


async def session(gateway, token):
    return await gateway.http.get("/api/session", headers={"Authorization": f"Bearer {token}"})


@asynccontextmanager
async def client_of(backend, gateway, name, role):
    async with Client.connect(gateway.url, await add_token(backend, name, role)) as client:
        yield client


async def test_a_tokens_life_on_the_command_line(servers, gateway):
    await servers.mount("reviewer", no_parts)
    over_the_bus, over_http = servers.env, gateway.env("operator")

    added = await labproof_async("tokens", "add", "on-call", "--role", "operator", env=over_the_bus)
    token = added.stdout.removesuffix("\n")
    assert (added.returncode, added.stderr) == (0, "")
    async with open_gateway(servers) as replica:
        for each in (gateway, replica):
            answer = (await session(each, token)).json()
            assert (answer["name"], answer["role"]) == ("on-call", "operator")
    assert (await gateway.send("GET", "/api/session")).json()["name"] is None
    secret = token.rpartition("_")[2].encode()
    assert secret not in (await servers.store.get(STORED.name, "on-call")).value
    assert await servers.events() == []

    # The named token counts, although the environment has a bus URL too.
    as_named = over_the_bus | over_http | {"LABPROOF_TOKEN": token}
    await labproof_async("tokens", "add", "deploy-ci", "--role", "pipeline", env=as_named)
    revoked = await labproof_async("tokens", "revoke", "on-call", "--remote", env=over_http)
    assert revoked.stdout == "The token on-call is revoked.\n"
    _, row = (await labproof_async("tokens", "list", env=over_http)).stdout.splitlines()
    assert (*row.split()[:2], row.split()[-1]) == ("deploy-ci", "pipeline", "on-call")

    refused = await labproof_async("tokens", "list", env=as_named)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "the token on-call was revoked by operator" in refused.stderr


async def test_who_may_manage_tokens_and_under_what_names(embedded):
    await embedded.mount("reviewer", no_parts)
    old = await add_token(embedded, "deploy-ci", "pipeline")
    with pytest.raises(InputError, match="named deploy-ci already"):
        await add_token(embedded, "deploy-ci", "operator")
    with pytest.raises(InputError, match="name of a role"):
        await add_token(embedded, "Operator", "viewer")
    with pytest.raises(InputError, match="no token is named nightly"):
        await revoke_token(embedded, "nightly")

    async with open_gateway(embedded) as gateway:
        for role in ("viewer", "pipeline"):
            for call in (tokens.ADD, tokens.LIST, tokens.REVOKE, tokens.CHECK):
                answer = await gateway.send("POST", f"/api/calls/{call.name}", role)
                assert answer.status_code == 403
        listed = await gateway.send("POST", "/api/calls/core.tokens.list")
        assert tokens.Credential.of(old).digest not in listed.text

        await revoke_token(embedded, "deploy-ci")
        new = await add_token(embedded, "deploy-ci", "viewer")
        assert (await session(gateway, new)).json()["role"] == "viewer"
        for wrong in (old, new[:-1], tokens.new_token("nightly")):
            assert (await session(gateway, wrong)).status_code == 401


async def test_a_revoked_token_loses_its_stream_and_an_unchecked_one_is_not_refused(embedded):
    host = await embedded.mount("reviewer", no_parts)
    kept, lost = [await add_token(embedded, name, "viewer") for name in ("wall", "audit")]
    async with open_gateway(embedded) as gateway:
        async with gateway.subscribe(headers={"Authorization": f"Bearer {lost}"}) as frames:
            await embedded.bus.publish(note(1))
            assert (await anext(frames))["data"]["payload"] == {"number": 1}
            await revoke_token(embedded, "audit")
            assert [frame async for frame in frames] == []
        assert (await session(gateway, lost)).status_code == 401

        await host.abort()
        unchecked = await session(gateway, kept)
        assert unchecked.status_code == 503
        assert "cannot check the token" in unchecked.json()["message"]
        assert (await gateway.send("GET", "/api/session", "viewer")).status_code == 200


async def test_nobody_else_can_use_a_tokens_name(servers, gateway):
    seen = {}

    async def handle(job):
        seen[job.event.correlation_id] = job.requested_by

    def request(label, **fields):
        return Envelope.of(FuzzRequested(target=label, episodes=1), correlation_id=label, **fields)

    await servers.mount("fuzzer", lambda ports: [Worker(FuzzRequested, handle)])
    credential = tokens.Credential.of(await add_token(servers, "deploy-ci", "pipeline"))
    bus = await servers.connect("pipeline")
    guessed = NamedBus(bus, tokens.Credential.of(tokens.new_token("deploy-ci")))

    async with client_of(servers, gateway, "nightly", "pipeline") as nightly:
        await nightly.bus.publish(request("named", signed_by="deploy-ci"))
    claim = request("role", signed_by="deploy-ci").encode()
    await gateway.send("POST", "/api/events", "pipeline", content=claim)
    genuine = credential.sign(request("genuine"))
    await bus.publish(genuine, request("bare", signed_by="deploy-ci"))
    await bus.publish(request("copied", signed_by="deploy-ci", signature=genuine.signature))
    await guessed.publish(request("guessed"))
    await bus.publish(
        request("garbled").model_copy(update={"signed_by": "deploy-ci", "signature": "\u00e9"})
    )

    async def rejected():
        events = await servers.events(RequestRejected.event_type)
        return {event.correlation_id for event in events} == {
            "bare",
            "copied",
            "guessed",
            "garbled",
        }

    await eventually(rejected)
    await eventually(lambda: seen == {"named": "nightly", "role": None, "genuine": "deploy-ci"})
    with pytest.raises(DeniedError, match="the token is unknown"):
        await guessed.request("core.status", Nothing().encode(), 30)
    with pytest.raises(DeniedError, match="does not have the operator role"):
        await NamedBus(servers.bus, credential).request("core.status", Nothing().encode(), 30)
    assert credential.digest not in str(await servers.events())


async def test_runs_approvals_decisions_and_leases_bear_names(servers, gateway, tmp_path):
    await servers.mount("reviewer", evidence_service.parts)
    await servers.mount("executor", executor.parts)
    plan = parse_plan(
        b"{name: lights, steps: [{device: dut-1, run: echo, assert: [stdout HUMAN_REVIEW green]}]}",
        "lights.yaml",
    )
    async with (
        virtual_lab(tmp_path / "lab") as files,
        client_of(servers, gateway, "on-call", "operator") as person,
        client_of(servers, gateway, "deploy-ci", "pipeline") as pipeline,
        client_of(servers, gateway, "nightly", "pipeline") as other,
    ):
        landscape = load_landscape(files.landscape, files.credentials)
        await servers.mount("landscape-agent", partial(agent.parts, landscape=landscape))
        digest = calls.PlanDigest(plan=await Runs(person).upload(plan))
        assert (await calls.APPROVE(person.bus, digest)).approved_by == "on-call"

        lab, wants = Lab(person.bus), [Want(name="dut-1")]
        async with lab.lease(LeaseRequest(wants=wants, holder="bench", requested_by="nightly")):
            running = asyncio.create_task(Runs(pipeline).run(plan, tmp_path))

            async def is_queued():
                return len(await lab.leases()) == 2

            await eventually(is_queued)
            held, queued = await lab.leases()
            assert (held.requested_by, queued.requested_by) == ("on-call", "deploy-ci")
            assert queued.behind == ["bench for on-call"]
            [run] = await Runs(person).newest(calls.ListRuns(), 1)
            assert queued.holder == f"lights (run {run.run_id})"
            for stranger in (other.bus, await servers.connect("pipeline")):
                with pytest.raises(DeniedError, match="a pipeline may cancel only"):
                    await calls.CANCEL(stranger, calls.Cancel(run_id=run.run_id))
            await calls.CANCEL(pipeline.bus, calls.Cancel(run_id=run.run_id))
            await running
        run = (await Runs(person).show(run.run_id)).run
        assert (run.requested_by, run.cancelled_by) == ("deploy-ci", "deploy-ci")
        [released] = await eventually(lambda: servers.events("wicked.device.released"))
        assert released.payload["ended_by"] == "on-call"
        async with lab.lease(LeaseRequest(wants=[Want(name="router-1")])) as lease:
            await lease.act("router-1", Power(operation="off"))

        async def switchers():
            return [e.payload["switched_by"] for e in await servers.events("wicked.device.probed")]

        assert await eventually(switchers) == ["on-call"]
        run_id = (await Runs(pipeline).run(plan, tmp_path)).run_id

    judge = ("judge", tmp_path / run_id, "STEP-1", "--accept", "--remote", "--by", "on-call")
    token = await add_token(servers, "release", "operator")
    for env in (gateway.env() | {"LABPROOF_TOKEN": token}, servers.env):
        judged = await labproof_async(*judge, env=env)
        assert judged.returncode == 0, judged.stderr
    run = (await Runs(servers.client).show(run_id)).run
    [stored] = await servers.store.get_blobs([run.decisions])
    assert stored == (tmp_path / run_id / "decisions.json").read_bytes()
    names = [decision.by for decision in Decisions.decode(stored, "decisions.json").decisions]
    assert names == ["release", "on-call (unverified)"]


async def test_a_pipeline_cancels_only_its_own_campaign(embedded):
    await embedded.mount("fuzzer", partial(fuzzer.parts, workers=1))
    unnamed = await embedded.connect("pipeline")
    owner, other = [
        NamedBus(unnamed, tokens.Credential.of(await add_token(embedded, name, "pipeline")))
        for name in ("deploy-ci", "nightly")
    ]

    async def start(bus, campaign_id, **fields):
        request = FuzzRequested(target="pysyncobj", seconds=600, campaign_id=campaign_id)
        await bus.publish(Envelope.of(request, **fields))

        async def is_running():
            page = await campaigns.LIST(bus, campaigns.ListQuestion())
            return (campaign_id, "running") in [(c.campaign_id, c.status) for c in page.campaigns]

        await eventually(is_running)
        return partial(
            campaigns.CANCEL, question=campaigns.CampaignQuestion(campaign_id=campaign_id)
        )

    cancel = await start(owner, "own")
    for stranger in (other, unnamed):
        with pytest.raises(DeniedError, match="was asked for by deploy-ci"):
            await cancel(stranger)
    assert (await cancel(owner)).cancelled_by == "deploy-ci"

    await start(other, "own")
    resumed = await cancel(embedded.bus)
    assert (resumed.requested_by, resumed.cancelled_by) == ("nightly", "operator")

    reservation = Reservation(gate_id="one", requested_by="deploy-ci", key="the gate's", at=0)
    await embedded.store.commit(RESERVATIONS.put("gated", reservation))
    cancel = await start(await embedded.connect("gate"), "gated", idempotency_key=reservation.key)
    with pytest.raises(DeniedError, match="was asked for by deploy-ci"):
        await cancel(unnamed)
    await cancel(embedded.bus)
