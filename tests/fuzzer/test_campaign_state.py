from hypothesis import given
from hypothesis import strategies as st

from labproof.campaigns import Campaign
from labproof.events.fuzz import Progress, Settings
from labproof_fuzzer.campaign.state import LEASE_MS, CampaignState
from labproof_fuzzer.search.explorer import CORPUS_SIZE


def state_of(**settings):
    settings = Settings(target="any", **settings)
    campaign = Campaign(campaign_id="c", settings=settings, library="any", requested_at=0)
    return CampaignState(campaign=campaign, requests=[])


def finish(state, lease, now, episodes=None):
    done = range(lease.start, lease.stop)[:episodes]
    state.merge(lease, Progress(episodes=len(done), states=1), "replica", now)
    return done


_TURNS = st.tuples(st.sampled_from("abc"), st.integers(1, 9), st.sampled_from([0, 1, LEASE_MS]))


@given(st.integers(1, 60), st.none() | st.integers(1, 2), st.lists(_TURNS, max_size=40))
def test_each_episode_is_merged_once_whoever_stalls_or_stops_short(episodes, workers, turns):
    state, now, merged = state_of(episodes=episodes, workers=workers), 1, []
    for holder, size, pause in [*turns, *[("last", 60, LEASE_MS)] * 12]:
        now += pause
        if lease := state.held_by(holder):
            merged += finish(state, lease, now, size)
        else:
            state.lease(holder, size, now)
        assert sum(lease.until > now for lease in state.leases) <= (workers or 4)
    assert sorted(merged) == list(range(episodes))
    assert state.is_complete(now)


def test_only_time_at_work_is_spent_and_the_last_batch_is_waited_for():
    state = state_of(seconds=3)
    state.lease("dies", 5, now=1000)
    one, other = state.lease("a", 5, now=60_000), state.lease("b", 5, now=61_000)
    finish(state, one, now=63_000)
    assert state.campaign.progress.seconds == 3
    assert state.lease("a", 5, now=63_000) is None
    assert not state.is_complete(63_000)
    finish(state, other, now=63_500)
    assert state.is_complete(63_500)
    assert state.campaign.progress.seconds == 3.5


def test_a_long_campaigns_curve_and_corpus_stay_small():
    state, stored = state_of(episodes=1000), set()
    while lease := state.lease("a", 1, now=1):
        finish(state, lease, now=1)
        stored = (stored | {state.merges}) - set(state.keep_corpus(CORPUS_SIZE // 4))
    curve = [point.episodes for point in state.detail().curve]
    assert 100 <= len(curve) <= 200
    assert (curve[0], curve[-1]) == (8, 1000)
    assert stored == {997, 998, 999, 1000}
