import asyncio
import os
from functools import partial

import pytest

from labproof.errors import DeniedError, InputError, NotFoundError, UnavailableError
from labproof.lab import (
    Content,
    GetFile,
    Lab,
    LeaseRequest,
    Power,
    PutFile,
    Run,
    Serial,
    Want,
    calls,
)
from labproof_landscape import load_landscape
from labproof_landscape.agent import agent, directory
from labproof_landscape.service import parts
from tests.landscape.hardware import is_running
from tests.support.net import free_port
from tests.support.waiting import eventually


def mount(backend, landscape, **options):
    return backend.mount("landscape-agent", partial(parts, landscape=landscape, **options))


def on(*names, **options):
    return LeaseRequest(wants=[Want(name=name) for name in names], **options)


@pytest.fixture
def landscape(load, sshd):
    return load(
        sshd.device("a", role="worker", features={"gpu": 2}),
        sshd.device("b", role="worker"),
        sshd.device("c", role="worker", skip=True),
    )


@pytest.fixture
async def lab(embedded, landscape):
    await mount(embedded, landscape)
    return Lab(embedded.bus)


async def started(lease, tmp_path, action_id=None):
    """A long command on `a`, and its process id."""
    pid = tmp_path / "pid"
    action = Run(command=f"echo so far; echo $$ >> {pid}; sleep 60")
    acting = asyncio.create_task(lease.act("a", action, action_id))
    return acting, await eventually(lambda: pid.exists() and pid.read_text())


async def queued(lab, request):
    waiting = asyncio.Event()
    acquiring = asyncio.create_task(lab.acquire(request, on_queued=lambda _: waiting.set()))
    await waiting.wait()
    return acquiring


async def test_commands_and_large_files_cross_the_bus(backend, landscape, tmp_path):
    await mount(backend, landscape)
    blobs, data, path = backend.client.blobs, os.urandom(1_500_000), str(tmp_path / "file")
    async with Lab(backend.bus).lease(on("a", holder="me")) as lease:
        await lease.act("a", PutFile(path=path, content=await Content.of(data, blobs)))
        assert await (await lease.act("a", GetFile(path=path))).stdout.read(blobs) == data
        assert (await lease.act("a", GetFile(path=path + "x"))).missing
        cut = await lease.act("a", Run(command=f"cat {path}", limit=5))
        assert (cut.exit_code, cut.stdout.data, cut.stdout.dropped) == (0, data[:5], 1_499_995)
        assert "has no power" in (await lease.act("a", Power(operation="on"))).error

    async def told():
        events = await backend.events("wicked.device.*")
        return [(e.event_type[14:], e.payload["holder"]) for e in events] == [
            ("leased", "me"),
            ("released", "me"),
        ]

    await eventually(told)


async def test_a_command_may_outlast_a_request(lab):
    async with lab.lease(on("a")) as lease:
        assert (await lease.act("a", Run(command="sleep 2.1; echo late"))).stdout.data == b"late\n"


async def test_selecting_devices(lab):
    wants = [
        Want(role="worker", count="all"),
        Want(features={"gpu": 2}),
        Want(features={"gpu": False}),
    ]
    async with lab.lease(LeaseRequest(wants=wants, holder="me")) as lease:
        assert lease.info.picks == [["a", "b"], ["a"], ["b"]]
        assert [device.holder for device in await lab.devices()] == ["me", "me", None]
    with pytest.raises(InputError, match=r"only 2 match role=worker \(1 skipped\)"):
        await lab.acquire(LeaseRequest(wants=[Want(role="worker", count=3)]))
    with pytest.raises(NotFoundError, match="no device is named 'z'"):
        await lab.acquire(on("z"))


async def test_the_queue_is_fair_and_takes_all_or_none(lab):
    first = await lab.acquire(on("a", holder="first"))
    both = await queued(lab, on("b", "a", holder="both"))
    with pytest.raises(UnavailableError, match="b is still in use by both"):
        await lab.acquire(on("b"), wait=0.05)
    assert [(lease.holder, lease.devices) for lease in await lab.leases()] == [
        ("first", ["a"]),
        ("both", []),
    ]
    await first.release()
    assert (await both).info.devices == ["b", "a"]
    await (await both).release()


async def test_a_takeover_kills_and_fences_the_old_epoch(backend, landscape, tmp_path):
    await mount(backend, landscape)
    lab = Lab(backend.bus)
    old = await lab.acquire(on("a", name="run", epoch=1))
    acting, pid = await started(old, tmp_path)
    async with lab.lease(on("a", name="run", epoch=2)) as new:
        with pytest.raises(DeniedError, match="epoch 1 is stale"):
            await acting
        await eventually(lambda: not is_running(pid))
        with pytest.raises(DeniedError, match="epoch 1 is stale"):
            await old.act("a", Run(command=f"touch {tmp_path}/stale"))
        await old.release()
        assert (await new.act("a", Run(command="true"))).exit_code == 0
    with pytest.raises(DeniedError, match="epoch 1 is stale"):
        await lab.acquire(on("a", name="run", epoch=1))
    assert not (tmp_path / "stale").exists()


async def test_runs_work_under_a_gates_lease(lab):
    gate = await lab.acquire(on("a", name="gate"))
    with pytest.raises(InputError, match="holds only a"):
        await lab.acquire(on("b", within="gate"))
    one = await lab.acquire(on("a", within="gate"))
    waiting = await queued(lab, on("a", within="gate"))
    gate.abandon()
    gate = await lab.acquire(on("a", name="gate", epoch=2))
    assert (await one.act("a", Run(command="true"))).exit_code == 0
    await one.release()
    two = await waiting
    await gate.release()
    with pytest.raises(DeniedError, match="revoked"):
        await two.act("a", Run(command="true"))
    await two.release()


async def test_an_action_id_acts_once(lab, tmp_path):
    action = Run(command=f"echo x >> {tmp_path}/ledger; wc -l < {tmp_path}/ledger")
    async with lab.lease(on("a")) as lease:
        outcomes = await asyncio.gather(*(lease.act("a", action, "same") for _ in range(3)))
        outcomes.append(await lease.act("a", action, "same"))
        await lease.cancel("a", "never")
        assert (await lease.act("a", action, "never")).status == "cancelled"
    assert {int(outcome.stdout.data) for outcome in outcomes} == {1}
    assert (tmp_path / "ledger").read_text() == "x\n"


async def test_an_action_is_not_repeated_by_the_next_agent(
    backend, landscape, tmp_path, monkeypatch
):
    monkeypatch.setattr(agent, "DRAIN_SECONDS", 0)
    monkeypatch.setattr(directory, "_ALIVE_MS", 0)
    host = await mount(backend, landscape)
    async with Lab(backend.bus).lease(on("a")) as lease:
        acting, pid = await started(lease, tmp_path)
        await host.abort()
        await mount(backend, landscape)
        assert (await acting).status == "interrupted"
        assert (await lease.act("a", Run(command="true"))).exit_code == 0
    assert (tmp_path / "pid").read_text() == pid


async def test_a_stopping_agent_leaves_its_outcomes_to_the_next(embedded, landscape, tmp_path):
    host = await mount(embedded, landscape)
    action = Run(command=f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo done")
    async with Lab(embedded.bus).lease(on("a")) as lease:
        question = calls.Act(fence=lease.fence, device="a", action_id="x", action=action, hold=0.2)
        await calls.ACT.at(host.ports.replica)(embedded.bus, question)
        stopping = asyncio.create_task(host.stop())
        (tmp_path / "go").touch()
        await stopping
        await mount(embedded, landscape)
        assert (await lease.act("a", action, "x")).stdout.data == b"done\n"


async def test_cancelling_kills_the_command(lab, tmp_path):
    async with lab.lease(on("a")) as lease:
        acting, pid = await started(lease, tmp_path)
        acting.cancel()
        await eventually(lambda: not is_running(pid))
        (tmp_path / "pid").unlink()
        acting, pid = await started(lease, tmp_path, "long")
        await lease.cancel("a", "long")
        assert ((await acting).status, (await acting).stdout.data) == ("cancelled", b"so far\n")


async def test_a_lease_lives_by_renewal_and_expires_without(lab, embedded):
    lease = await lab.acquire(on("a", ttl=1))
    waiting = await queued(lab, on("a"))
    assert (await lease.act("a", Run(command="sleep 1.3"))).exit_code == 0
    lease.abandon()
    await (await waiting).release()
    with pytest.raises(DeniedError, match="has expired"):
        await lease.act("a", Run(command="true"))


async def test_several_agents_share_one_bus(backend, load, sshd):
    for name in "ab":
        await mount(backend, load(sshd.device(name)))
    async with Lab(backend.bus).lease(on("a", "b")) as lease:
        assert [(await lease.act(name, Run(command="exit 4"))).exit_code for name in "ab"] == [4, 4]


async def test_two_devices_of_one_name_are_not_guessed_between(embedded, lab, load, own_sshd):
    await mount(embedded, load(own_sshd.device("a")))

    async def refused():
        try:
            await (await lab.acquire(on("a"))).release()
        except InputError as error:
            return str(error)

    assert "two landscape agents each have a device named a" in await eventually(refused)


@pytest.mark.parametrize("role", ["viewer", "pipeline"])
async def test_viewers_and_pipelines_only_read(servers, landscape, role):
    await mount(servers, landscape)
    theirs = Lab(await servers.connect(role))
    async with Lab(servers.bus).lease(on("a")) as lease:
        [device, *_], [info] = await theirs.devices(), await theirs.leases()
        assert device.lease == info.name == lease.info.name
        stolen = theirs.observe(info, device)
        for attempt in (
            theirs.acquire(on("b")),
            theirs.revoke(info.name),
            theirs.probe(device),
            theirs.trust(device),
            stolen.act("a", Run(command="true")),
            stolen.console_log("a"),
            calls.RELEASE(theirs.bus, info.fence),
        ):
            with pytest.raises(DeniedError, match=f"the {role} role may not"):
                await attempt


async def test_probes_are_events(embedded, load, sshd):
    await mount(
        embedded, load(sshd.device("a"), sshd.device("b", port=free_port())), probe_seconds=0.05
    )

    async def probed():
        events = await embedded.events("wicked.device.probed")
        return len(events) > 1 and sorted((e.payload["device"], e.payload["state"]) for e in events)

    assert await eventually(probed) == [("a", "up"), ("b", "down")]
    assert "connection refused" in (await Lab(embedded.bus).devices())[1].health.problems[0]


async def test_watchers_share_a_console_and_a_revoked_holder_loses_it(embedded, virtual):
    await mount(embedded, load_landscape(virtual.landscape))
    lab, screens = Lab(embedded.bus), [bytearray(), bytearray()]

    async def watch(screen):
        async for piece in lease.watch_console("dut-1"):
            screen += piece.data

    async with lab.lease(on("dut-1")) as lease:
        watchers = [asyncio.create_task(watch(screen)) for screen in screens]
        await lease.act("dut-1", Power(operation="cycle"))
        assert b"Linux version" in (await lease.act("dut-1", Serial(expect="login:"))).stdout.data
        log = await lease.console_log("dut-1")
        assert log.startswith(b"\r\nlabproof virtual firmware")
        await eventually(lambda: all(screen.startswith(log) for screen in screens))
        await lab.revoke(lease.info.name)
        for attempt in (*watchers, lease.act("dut-1", Serial(send="x"))):
            with pytest.raises(DeniedError, match="was revoked"):
                await attempt
    async with lab.lease(on("dut-1")) as lease:
        assert await lease.console_log("dut-1") == b""
