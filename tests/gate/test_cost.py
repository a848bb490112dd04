"""What a gate writes for one check must not grow with the number of its checks."""

from functools import partial

from labproof.lab import Lab, LeaseRequest, Want
from labproof.ports import Put, PutBlob
from labproof_gate.decide import decide
from labproof_gate.records import changes_to_advance, load
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from tests.gate.test_decide import GRANTED, after, ended, scoped
from tests.support.net import free_port
from tests.support.sshd import write_lab


def size_of(changes):
    values = [change.value for change in changes if isinstance(change, Put)]
    return sum(map(len, [*values, *(c.data for c in changes if isinstance(c, PutBlob))]))


async def test_an_ended_check_writes_two_tasks_and_the_gate_reads_back_whole(embedded):
    gate = after(ended("review"), scoped([f"check-{n}" for n in range(1000)]), GRANTED)
    await embedded.store.commit(*changes_to_advance(None, gate))
    for number in (3, 0, 8):
        before, gate = gate, decide(gate, ended(f"check-{number}"))
        changes = changes_to_advance(before, gate)
        assert len(changes) == 2 and size_of(changes) < 1000
        await embedded.store.commit(*changes)
        assert await load(embedded.store, gate.gate_id) == gate


async def test_borrowing_from_a_large_lease_does_not_write_its_devices_again(
    embedded, tmp_path, monkeypatch
):
    names = [f"a-device-with-a-long-name-{number}" for number in range(200)]
    login = {"identifier": "login", "category": "ssh", "username": "lab", "password": "unused"}
    device = {"deviceType": "network/ssh", "host": "127.0.0.1", "port": free_port()}
    files = write_lab(tmp_path, [device | {"name": n, "credentials": [login]} for n in names])
    parts, lab = partial(agent.parts, landscape=load_landscape(*files)), Lab(embedded.bus)
    first = await embedded.mount("landscape-agent", parts)
    outer = await lab.acquire(LeaseRequest(name="outer", wants=[Want(count="all")], ttl=600))
    await first.stop()
    await embedded.mount("landscape-agent", parts)

    sizes, commit = [], embedded.store.commit

    async def measuring(*changes):
        sizes.append(
            size_of([c for c in changes if getattr(c, "table", "lab.").startswith("lab.")])
        )
        await commit(*changes)

    monkeypatch.setattr(embedded.store, "commit", measuring)
    async with lab.lease(LeaseRequest(name="inner", wants=[Want(name=names[7])], within="outer")):
        assert [lease.devices for lease in await lab.leases()] == [names, [names[7]]]
    assert 0 < max(sizes) < 2000
    await outer.release()
    assert {device.lease for device in await lab.devices()} == {None}
