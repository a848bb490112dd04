import asyncio
from functools import partial

import pytest

from labproof import campaigns
from labproof.campaigns import CampaignQuestion, FindingQuestion, ListQuestion
from labproof.errors import DeniedError, InputError, NotFoundError
from labproof.events import Envelope
from labproof.events.fuzz import FuzzFinished, FuzzRequested, FuzzViolated, Settings
from labproof_fuzzer import service
from labproof_fuzzer.campaign import driver, state
from labproof_fuzzer.campaign import store as campaign_store
from labproof_fuzzer.search.explorer import Explorer
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target
from tests.fuzzer.helpers import buggy_etcd, unruly
from tests.support.waiting import eventually


def mount(backend, **options):
    return backend.mount("fuzzer", partial(service.parts, **{"workers": 1} | options))


async def run(backend, target="etcd", **settings):
    request = FuzzRequested(target=target, **{"campaign_id": "c", "timeout": 60} | settings)
    return await backend.client.ask(request, FuzzFinished)


async def show(backend):
    return await campaigns.SHOW(backend.bus, CampaignQuestion(campaign_id="c"))


async def reached(backend, condition):
    async def check():
        page = await campaigns.LIST(backend.bus, ListQuestion())
        return any(map(condition, page.campaigns))

    await eventually(check, timeout=120)


async def test_a_finding_is_announced_and_kept_for_the_dashboard(backend):
    await mount(backend, programs={"buggy": buggy_etcd("unclamped heartbeat commit")})
    finished = await run(backend, "buggy", episodes=10, seed=1, without=["membership"])

    events = await backend.events("wicked.fuzz.*")
    kinds = [event.event_type.removeprefix("wicked.fuzz.") for event in events]
    assert (kinds[:2], kinds[-1]) == (["requested", "progressed"], "finished")
    assert kinds.count("violated") == len(finished.violations)
    assert len({event.correlation_id for event in events}) == 1
    finding = finished.violations[0]
    assert (finished.status, finished.episodes, finding.invariant) == ("completed", 10, "panic")
    assert finding.count > 1
    assert events[kinds.index("violated")].read(FuzzViolated).trace == finding.trace

    campaign = await show(backend)
    assert campaign.findings == finished.violations
    assert campaign.curve[-1].states == finished.states > campaign.curve[0].states
    question = FindingQuestion(campaign_id="c", finding_id=finding.id)
    detail = await campaigns.FINDING(await backend.connect("viewer"), question)
    assert "is out of range" in detail.account
    assert detail.diagram.startswith("<svg")
    with pytest.raises(NotFoundError, match=f"it has: {finding.id}"):
        await campaigns.FINDING(backend.bus, FindingQuestion(campaign_id="c", finding_id="other"))


async def test_replicas_share_a_campaign_and_outlive_the_one_that_dies(servers, monkeypatch):
    monkeypatch.setattr(state, "LEASE_MS", 3000)
    monkeypatch.setattr(driver, "_RENEW_SECONDS", 0.5)
    doomed = await mount(servers)
    running = asyncio.create_task(
        run(servers, seconds=3600, guide="state", without=["joint", "read"])
    )
    await reached(servers, lambda campaign: campaign.progress.episodes)
    await mount(servers)
    await reached(servers, lambda campaign: len(campaign.replicas) == 2)

    # A replica that is killed has no chance to give up its lease.
    monkeypatch.setattr(driver, "_RELEASE_SECONDS", 0)
    await doomed.abort()
    leased = (await campaign_store.CAMPAIGNS.get(servers.store, "c")).next_episode

    async def nothing_from_before_is_open():
        now = await campaign_store.CAMPAIGNS.get(servers.store, "c")
        return now.next_episode > leased and all(lease.start >= leased for lease in now.leases)

    await eventually(nothing_from_before_is_open, timeout=120)
    await campaigns.CANCEL(servers.bus, CampaignQuestion(campaign_id="c"))
    finished = await running
    assert finished.episodes >= leased
    stored = [
        s async for _, part in campaign_store.COVERAGE.items(servers.store) for s in part.unpack()
    ]
    assert len(stored) == len(set(stored)) == finished.states


async def test_a_campaign_that_is_cancelled_and_resumed_is_the_same_campaign(embedded, monkeypatch):
    work, cancelled = driver.WorkerDriver._work, asyncio.Event()

    async def work_then_wait(*arguments):
        await work(*arguments)
        await cancelled.wait()

    monkeypatch.setattr(driver.WorkerDriver, "_work", work_then_wait)
    settings = {
        "episodes": 150,
        "seed": 3,
        "workers": 1,
        "guide": "state",
        "without": ["joint", "read"],
    }
    await mount(embedded)
    running = asyncio.create_task(run(embedded, **settings))
    await reached(embedded, lambda campaign: campaign.progress.episodes)
    await campaigns.CANCEL(embedded.bus, CampaignQuestion(campaign_id="c"))
    stopped = await running
    cancelled.set()
    assert stopped.status == "cancelled"
    assert stopped.episodes < 150
    with pytest.raises(InputError, match="other settings"):
        await run(embedded, episodes=5)

    resumed = await run(embedded, **settings)
    same = Settings(target="etcd", timeout=60, **settings)
    with Target.of_campaign(installed_command("etcd"), same) as etcd:
        unbroken = Explorer(etcd, same)
        for number in range(150):
            unbroken.step(number)
    assert (resumed.status, resumed.episodes) == ("completed", 150)
    assert resumed.states == len(unbroken.coverage)
    assert await run(embedded, **settings) == resumed


async def test_campaigns_are_listed_in_pages_and_forgotten_in_time(embedded, monkeypatch):
    host = await mount(embedded, concurrency=0)
    for number in range(3):
        await embedded.bus.publish(
            Envelope.of(FuzzRequested(target="etcd", campaign_id=f"c{number}"))
        )
        await reached(embedded, lambda campaign, id=f"c{number}": campaign.campaign_id == id)
    first = await campaigns.LIST(embedded.bus, ListQuestion(limit=2))
    second = await campaigns.LIST(embedded.bus, ListQuestion(limit=2, after=first.next))
    assert [c.campaign_id for c in first.campaigns + second.campaigns] == ["c2", "c1", "c0"]
    assert second.next is None

    question = CampaignQuestion(campaign_id="c1")
    with pytest.raises(DeniedError):
        await campaigns.CANCEL(await embedded.connect("viewer"), question)
    await campaigns.CANCEL(embedded.bus, question)
    monkeypatch.setattr(campaign_store, "_KEEP_MS", -1000)
    await campaign_store.CampaignStore(host.ports).forget_old()
    left = await campaigns.LIST(embedded.bus, ListQuestion())
    assert [campaign.campaign_id for campaign in left.campaigns] == ["c2", "c0"]


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        ({"target": "./adapter"}, "never a program"),
        ({"target": "sh -c true"}, "never a program"),
        ({"target": "true"}, "no fuzz target is named 'true'"),
        ({"target": "etcd", "source": "."}, "cannot name a checkout"),
        ({"target": "etcd.checkout-cdb4ee"}, "no fuzz target is named"),
        ({"target": "etcd", "seconds": 4000}, "limit of 3,600"),
        ({"target": "etcd", "episodes": 10**9}, "limit of 10,000,000"),
        ({"target": "etcd", "nodes": 500}, "nodes"),
    ],
)
async def test_a_request_names_an_installed_target_and_keeps_to_the_limits(
    embedded, payload, words
):
    await mount(embedded)
    request = Envelope(event_type=FuzzRequested.event_type, domain="labproof", payload=payload)
    await embedded.bus.publish(request)
    [rejection] = await eventually(lambda: embedded.events("wicked.request.rejected"))
    assert words in rejection.payload["reason"]


async def test_the_campaign_goes_on_after_its_target_dies(embedded):
    await mount(embedded, programs={"frail": unruly("die")})
    finished = await run(embedded, "frail", episodes=12)
    [finding] = finished.violations
    assert (finished.episodes, finding.invariant, finding.operations) == (12, "death", 1)


async def test_progress_tells_what_is_being_shrunk(embedded):
    await mount(embedded, programs={"stuck": unruly("hang")})
    request = FuzzRequested(target="stuck", episodes=20, timeout=0.5)
    await embedded.bus.publish(Envelope.of(request))

    async def is_shrinking():
        events = await embedded.events("wicked.fuzz.progressed")
        return any(event.payload["shrinking"] == ["hang"] for event in events)

    await eventually(is_shrinking, timeout=120)


async def test_a_target_that_breaks_the_protocol_fails_the_campaign(embedded):
    await mount(embedded, programs={"garbled": unruly("garble")})
    finished = await run(embedded, "garbled", episodes=20)
    assert finished.status == "failed"
    assert "'king'" in finished.reason


@pytest.mark.parametrize(
    ("habit", "words"),
    [
        ("calm", "of 12 episodes, 1 ran into a known finding and 11 committed nothing"),
        ("die", "it proves nothing"),
        ("flake", "1 alarm did not come back when replayed, first panic."),
        ("misspell", "is not a list that starts with one of state, "),
        ("recover", "must be the episode's last event"),
    ],
)
async def test_a_campaign_that_judged_nothing_or_not_all_does_not_pass(embedded, habit, words):
    await mount(embedded, programs={"odd": unruly(habit)})
    known = [{"finding": "progress"}, {"finding": "death"}]
    finished = await run(embedded, "odd", episodes=12, known=known)
    assert (finished.status, finished.violations) == ("failed", [])
    assert words in finished.reason


async def test_even_one_episode_shows_a_library_that_does_nothing(embedded):
    await mount(embedded, programs={"idle": unruly("calm")})
    assert [found.id for found in (await run(embedded, "idle", episodes=1)).violations] == [
        "progress"
    ]


async def test_a_cancelled_campaign_reports_the_violation_that_it_was_shrinking(embedded):
    await mount(embedded, programs={"stuck": unruly("hang")})
    running = asyncio.create_task(run(embedded, "stuck", episodes=20, timeout=1))

    await reached(embedded, lambda campaign: campaign.shrinking == ["hang"])
    await campaigns.CANCEL(embedded.bus, CampaignQuestion(campaign_id="c"))
    finished = await running
    [finding] = finished.violations
    assert (finished.status, finding.id, finding.shrunk) == ("cancelled", "hang", False)
    assert (finding.episode > 0, (await show(embedded)).shrinking) == (True, [])
    assert len(await embedded.events("wicked.fuzz.violated")) == 1
    question = FindingQuestion(campaign_id="c", finding_id="hang")
    assert "n2 crashes" in (await campaigns.FINDING(embedded.bus, question)).account
