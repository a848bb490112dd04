"""Runs leave the store by a prune, by age and by size, and their evidence goes with them."""

from datetime import UTC, datetime, timedelta

import pytest

from labproof.runs import calls
from labproof_executor import retention
from labproof_executor.retention import Pruner, RunRetention
from tests.executor.rig import OK, Rig


async def run_with_log(rig, first):
    """It prints 1 MB."""
    result = await rig.run({"run": f"seq {first}00000000 {first}00099999", "assert": OK})
    return result.verdict.run_id, result.read("seal")["files"]


async def ids(rig):
    return [run.run_id for run in await rig.runs.newest(calls.ListRuns(), 100)][::-1]


async def test_a_prune_frees_at_once_all_that_no_other_run_has(backend, tmp_path):
    rig = await Rig(backend, tmp_path).start()
    (_, alone), (_, shared), (last, kept) = [await run_with_log(rig, n) for n in (1, 2, 2)]
    [upload] = await backend.store.put_blobs([b"for a request that waits"])
    before = (await rig.runs.show(last)).run.position
    assert len((await rig.runs.ask(calls.PRUNE, calls.Prune(before=before))).run_ids) == 2
    gone = {*alone.values(), *shared.values()} - {*kept.values(), alone["plan.json"]}
    everything = [upload, *alone.values(), *shared.values(), *kept.values()]
    assert set(await backend.store.missing_blobs(everything)) == gone


@pytest.mark.parametrize(("megabytes", "kept"), [(5, 3), (2.5, 2), (0.1, 1)])
async def test_the_oldest_runs_go_when_all_are_over_the_size(rig, megabytes, kept):
    runs = [(await run_with_log(rig, number))[0] for number in (1, 2, 3)]
    await Pruner(rig.backend.store, RunRetention(megabytes=megabytes)).enforce()
    assert await ids(rig) == runs[-kept:]


@pytest.mark.parametrize(("days", "kept"), [(31, 1), (29, 0)])
async def test_a_run_goes_when_it_is_too_old(rig, monkeypatch, days, kept):
    await rig.run({"run": "true", "assert": OK})
    later = {"now": staticmethod(lambda _: datetime.now(UTC) + timedelta(30))}
    monkeypatch.setattr(retention, "datetime", type("Later", (datetime,), later))
    await Pruner(rig.backend.store, RunRetention(days=days)).enforce()
    assert len(await ids(rig)) == kept


@pytest.mark.parametrize(("days", "kept"), [(6, 1), (8, 0)])
async def test_a_limit_leaves_a_person_a_week_to_decide(rig, monkeypatch, days, kept):
    result = await rig.run({"run": "echo hello", "assert": ["stdout HUMAN_REVIEW is it kind"]})
    assert result.verdict.verdict == "PARTIAL"
    later = {"now": staticmethod(lambda _: datetime.now(UTC) + timedelta(days))}
    monkeypatch.setattr(retention, "datetime", type("Later", (datetime,), later))
    await Pruner(rig.backend.store, RunRetention(days=1)).enforce()
    assert len(await ids(rig)) == kept
