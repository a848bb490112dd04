from hypothesis import given
from hypothesis import strategies as st

from labproof.campaigns import Campaign
from labproof.events.fuzz import Progress, Settings
from labproof_fuzzer.campaign.ledger import LEASE_MS, Ledger
from labproof_fuzzer.search.explorer import CORPUS_SIZE


def ledger_of(**settings):
    settings = Settings(target="any", **settings)
    campaign = Campaign(campaign_id="c", settings=settings, library="any", requested_at=0)
    return Ledger(campaign=campaign, requests=[])


def finish(ledger, lease, now, episodes=None):
    done = range(lease.start, lease.stop)[:episodes]
    ledger.merge(lease, Progress(episodes=len(done), states=1), "replica", now)
    return done


_TURNS = st.tuples(st.sampled_from("abc"), st.integers(1, 9), st.sampled_from([0, 1, LEASE_MS]))


@given(st.integers(1, 60), st.none() | st.integers(1, 2), st.lists(_TURNS, max_size=40))
def test_each_episode_is_merged_once_whoever_stalls_or_stops_short(episodes, workers, turns):
    ledger, now, merged = ledger_of(episodes=episodes, workers=workers), 1, []
    for holder, size, pause in [*turns, *[("last", 60, LEASE_MS)] * 12]:
        now += pause
        if lease := ledger.held_by(holder):
            merged += finish(ledger, lease, now, size)
        else:
            ledger.lease(holder, size, now)
        assert sum(lease.until > now for lease in ledger.leases) <= (workers or 4)
    assert sorted(merged) == list(range(episodes))
    assert ledger.is_complete(now)


def test_only_time_at_work_is_spent_and_the_last_batch_is_waited_for():
    ledger = ledger_of(seconds=3)
    ledger.lease("dies", 5, now=1000)
    one, other = ledger.lease("a", 5, now=60_000), ledger.lease("b", 5, now=61_000)
    finish(ledger, one, now=63_000)
    assert ledger.campaign.progress.seconds == 3
    assert ledger.lease("a", 5, now=63_000) is None
    assert not ledger.is_complete(63_000)
    finish(ledger, other, now=63_500)
    assert ledger.is_complete(63_500)
    assert ledger.campaign.progress.seconds == 3.5


def test_a_long_campaigns_curve_and_corpus_stay_small():
    ledger, stored = ledger_of(episodes=1000), set()
    while lease := ledger.lease("a", 1, now=1):
        finish(ledger, lease, now=1)
        stored = (stored | {ledger.merges}) - set(ledger.keep_corpus(CORPUS_SIZE // 4))
    curve = [point.episodes for point in ledger.detail().curve]
    assert 100 <= len(curve) <= 200
    assert (curve[0], curve[-1]) == (8, 1000)
    assert stored == {997, 998, 999, 1000}
