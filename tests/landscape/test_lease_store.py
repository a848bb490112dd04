"""The lease book as agents share it through the store."""

import asyncio
import random

import pytest

from labproof.callers import Caller
from labproof.errors import DeniedError, InputError, LabproofError
from labproof.lab import DeviceInfo, Fence, Health, Lab, LeaseRequest, Want, client
from labproof.ports import Delete, Put
from labproof.runtime import Ports
from labproof_landscape.agent import health
from labproof_landscape.agent.directory import DeviceDirectory
from labproof_landscape.agent.lease_calls import LeaseCalls
from labproof_landscape.agent.lease_store import LeaseStore
from labproof_landscape.leases import LeaseBook

DEVICES = [DeviceInfo(name=f"d{n}", device_type="t") for n in range(70)]


def ports_of(backend):
    return Ports("landscape-agent", backend.bus, backend.store)


def asking(name, want=None, **options):
    request = LeaseRequest(name=name, wants=[want or Want(name="d0")], **options)
    return lambda book: book.acquire(request, DEVICES, 0, "agent")


def ending(name):
    return lambda book: book.end(name, "released", 0)


def described(book):
    return [book.describe(entry) for entry in book.entries.values()]


async def with_queue(backend, size):
    leases = LeaseStore(ports_of(backend))
    await asyncio.gather(*(leases.change(asking(f"l{n}")) for n in range(size)))
    return leases


@pytest.fixture
def commits(embedded, monkeypatch):
    """The records that each commit writes."""
    seen, commit = [], embedded.store.commit

    async def noting(*changes):
        await asyncio.sleep(0)
        await commit(*changes)
        seen.append([change for change in changes if isinstance(change, Put)])

    monkeypatch.setattr(embedded.store, "commit", noting)
    return seen


@pytest.mark.parametrize("seed", range(2))
async def test_agents_that_write_in_turns_agree_with_one_book_in_memory(embedded, commits, seed):
    dice, model = random.Random(seed), LeaseBook()
    agents = [LeaseStore(ports_of(embedded)) for _ in range(3)]

    def some_edit(share_of_endings):
        name = f"l{dice.randrange(40)}"
        if dice.random() < share_of_endings:
            return ending(name)
        want = dice.choices([Want(name="d0"), Want(name="d1"), Want(count=2)], [5, 5, 1])[0]
        return asking(name, want, epoch=dice.randrange(3), within=dice.choice([None, None, "l0"]))

    for turn in range(60):
        edits = [some_edit(0.2 if turn < 35 else 0.95) for _ in range(dice.randrange(1, 8))]
        agent = dice.choices(agents, [8, 4, 1])[0]
        errors = await asyncio.gather(*map(agent.change, edits), return_exceptions=True)
        for edit, error in zip(edits, errors, strict=True):
            if error is None:
                edit(model)
            else:
                with pytest.raises((DeniedError, InputError)):
                    edit(model.draft())
        await (newcomer := LeaseStore(ports_of(embedded))).refresh()
        assert described(agent.book) == described(newcomer.book) == described(model)
        holders = {e.name for e in model.entries.values() if "d0" in e.devices}
        assert {entry.name for entry in agent.holders("d0")} == holders
    assert b"v3" in {put.value[:2] for puts in commits for put in puts}


async def test_a_change_to_a_long_queue_writes_little_and_wakes_only_the_next(embedded, commits):
    leases = await with_queue(embedded, 100)
    assert len(commits) < 10
    next_up, later = (asyncio.create_task(leases.wait_for_news(n, 60)) for n in ("l1", "l2"))
    commits.clear()
    await leases.change(ending("l0"))
    await next_up
    assert not later.done()
    later.cancel()
    for _ in range(200):
        await leases.change(lambda book: book.renew(Fence(name="l9", epoch=1), 1, "agent"))
    assert sum(len(put.value) for puts in commits for put in puts) < 200 * 1500


async def test_a_queue_that_has_drained_is_stored_as_the_first_release_reads_it(backend):
    leases = await with_queue(backend, 40)
    for number in range(39):
        await leases.change(ending(f"l{number}"))
    assert (await backend.store.get("lab.leases", "book")).value.startswith(b'v1:{"entries":[{')
    assert await backend.store.count("lab.leases.journal") == 0


async def test_a_takeover_in_a_long_queue_fences_an_agent_that_has_not_heard_of_it(embedded):
    old, new = await with_queue(embedded, 40), LeaseStore(ports_of(embedded))
    await new.change(asking("l0", epoch=2))
    with pytest.raises(DeniedError, match="epoch 1 is stale"):
        await old.record_intent(Fence(name="l0", epoch=1), "d0", "l0/d0/action")


async def test_an_agent_follows_a_store_that_lost_its_last_writes(embedded):
    ahead, store = await with_queue(embedded, 17), embedded.store
    head = await store.get("lab.leases", "book")
    await ahead.change(asking("lost"))
    await store.commit(Put("lab.leases", "book", head.value))
    other = LeaseStore(ports_of(embedded))
    for name in ("kept", "also-kept"):
        await other.change(asking(name))
    await ahead.refresh()
    assert described(ahead.book) == described(other.book)


async def test_a_journal_with_a_hole_is_refused(embedded):
    await with_queue(embedded, 40)
    [page] = await embedded.store.scan("lab.leases.journal", limit=1)
    await embedded.store.commit(Delete("lab.leases.journal", page.key))
    with pytest.raises(LabproofError, match="are missing"):
        await LeaseStore(ports_of(embedded)).refresh()


async def test_a_round_of_probes_lists_the_devices_only_a_few_times(embedded, commits, monkeypatch):
    async def down(device, **_):
        return Health(state="down")

    monkeypatch.setattr(health, "probe", down)
    await health.HealthMonitor(DeviceDirectory(ports_of(embedded), DEVICES)).probe_all(DEVICES)
    assert len(commits) <= 17
    announced, position = 0, ""
    while events := await embedded.store.read_outbox("landscape-agent", position, 0.01):
        announced, position = announced + len(events), events[-1][0]
    assert announced == len(DEVICES)


async def test_a_client_asks_a_busy_agent_again_and_still_takes_its_first_answer(monkeypatch):
    monkeypatch.setattr(client, "_TIMEOUT", 0.01)
    tries = []

    class BusyBus:
        async def request(self, name, data, timeout):
            tries.append(answer := asyncio.get_running_loop().create_future())
            if len(tries) == 3:
                tries[0].set_exception(DeniedError("heard"))
            return await answer

    with pytest.raises(DeniedError, match="heard"):
        await Lab(BusyBus()).acquire(LeaseRequest(wants=[Want(name="d0")]))
    assert all(answer.done() for answer in tries)


async def test_a_request_that_is_asked_again_meanwhile_is_worked_on_once(embedded, monkeypatch):
    ports, edits = ports_of(embedded), []
    leases, acquire = LeaseStore(ports), LeaseBook.acquire
    monkeypatch.setattr(LeaseBook, "acquire", lambda *args: edits.append(acquire(*args)))
    agent = LeaseCalls(ports, leases, DeviceDirectory(ports, DEVICES))
    request = LeaseRequest(wants=[Want(name="d0")])
    grants = await asyncio.gather(
        *(agent.acquire(request, Caller(role="operator")) for _ in range(3))
    )
    assert ([grant.lease.state for grant in grants], len(edits)) == (["held"] * 3, 1)


def test_a_waiter_far_back_may_be_silent_for_longer():
    book = LeaseBook()
    for number in range(500):
        asking(f"l{number}")(book)
    asking("elsewhere", Want(name="d1"))(book)
    asking("next", Want(name="d1"))(book)
    names = ("l0", "l21", "l101", "l499", "next")
    assert [book.slack(book.entries[name]) for name in names] == [0, 0, 20, 55, 0]
    assert [book.entries[name].expires_at // 1000 for name in names] == [15, 15, 35, 70, 15]
    for name in ("l0", "l1"):  # It has moved up since it was told its slack.
        book.renew(Fence(name=name, epoch=1), 0, "agent", hold=60)
    assert [book.entries[name].expires_at // 1000 for name in ("l0", "l1")] == [15, 70]
