import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.events.fuzz import Settings
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.protocol import FAULTS, FEATURES, Description
from labproof_fuzzer.search import explorer
from labproof_fuzzer.search.explorer import Explorer
from labproof_fuzzer.search.features import generate_phases
from labproof_fuzzer.search.guides import GUIDES, abstract_states
from labproof_fuzzer.search.mutators import MUTATORS, Mutation, mutate
from labproof_fuzzer.search.steps import generate_steps
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target


def claiming(faults, features=()):
    return Description(
        protocol=2, library="any", faults=faults, features=features, election_ticks=10
    )


def explore(target, episodes, **options):
    return list(map(Explorer(target, Settings(target="any", **options)).step, range(episodes)))


@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.integers(1, 9),
    st.sets(st.sampled_from(FAULTS)),
    st.sets(st.sampled_from(FEATURES)),
    st.sampled_from([generate_phases, generate_steps]),
)
def test_schedules_and_their_mutants_are_valid_and_within_the_fault_model(
    seed, nodes, faults, features, generate
):
    random, description = Random(seed), claiming(faults, features)

    def fresh():
        return generate(random, nodes, description)

    ops = fresh()
    for _ in range(5):
        assert Trace(target="any", nodes=nodes, ops=ops).ops == ops
        assert all(map(description.takes, ops))
        ops = mutate(Mutation(random, ops, random.randint(0, len(ops)), fresh))


@pytest.mark.parametrize("mutator", MUTATORS)
def test_each_mutator_changes_schedules_and_bears_an_empty_one(mutator):
    random = Random(0)

    def fresh():
        return generate_phases(random, 3, claiming(FAULTS))

    changed = 0
    for ops in [[], *(fresh() for _ in range(20))]:
        mutator(mutation := Mutation(random, list(ops), len(ops) // 2, fresh))
        changed += mutation.ops != ops
    assert changed >= 10


@pytest.mark.parametrize("guide", ["state", "trace"])
def test_guides_do_not_see_the_names_of_nodes(etcd, guide):
    for step in explore(etcd, 10):
        events = step.outcome.events
        renamed = [[kind, op, node % 3 + 1, *rest] for kind, op, node, *rest in events]
        assert GUIDES[guide](renamed, 3) == GUIDES[guide](events, 3)


def test_abstract_states_see_the_order_of_terms_and_indexes_but_not_their_size():
    def cluster(term, length, commit, in_flight=0):
        log = [[term, 0]] * length
        events = [
            ["state", 0, n, "follower", term, 0, commit, log, in_flight, 0] for n in (1, 2, 3)
        ]
        return abstract_states(events, 3).keys()

    assert cluster(term=1, length=2, commit=1) == cluster(term=7, length=9, commit=4)
    assert cluster(term=1, length=2, commit=1) != cluster(term=1, length=2, commit=2)
    assert cluster(term=1, length=2, commit=1) != cluster(term=1, length=2, commit=1, in_flight=9)


def test_the_near_miss_guide_goes_on_from_where_a_parent_got_somewhere_new(etcd, monkeypatch):
    monkeypatch.setattr(explorer, "_WARM_UP", 0)
    steps = explore(etcd, 30, guide="near-miss")
    ways = [
        list(map(tuple, ops[:focus]))
        for _, ops, focus, *_ in (json.loads(s.kept) for s in steps if s.kept)
    ]
    children = [
        sum(step.schedule.ops[: len(way)] == way for way in ways) > bool(step.kept)
        for step in steps
    ]
    assert 5 < sum(children) < 25


def test_a_seed_decides_the_search(etcd):
    one, same, other = (explore(etcd, 40, seed=seed, guide="state") for seed in (4, 4, 5))
    assert one == same != other


def test_without_a_guide_nothing_is_kept_but_states_are_still_counted(etcd):
    steps = explore(etcd, 20, guide="none")
    assert not any(step.kept for step in steps)
    assert all(step.new_states for step in steps[:5])


@pytest.mark.parametrize("nodes", [1, 2, 3, 4, 5])
def test_unmodified_etcd_raises_no_alarm(nodes):
    # Release 3.4 has real bugs in leaving a joint change, and in reads.
    sound = Settings(target="etcd", without=["joint", "read"])
    with Target.of_campaign(installed_command("etcd"), sound) as etcd:
        steps = explore(etcd, 64, nodes=nodes)
    assert [step.outcome.violations for step in steps if step.outcome.violations] == []
    assert any(step.schedule.calm for step in steps)
