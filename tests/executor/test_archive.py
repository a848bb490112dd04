import pytest

from labproof.errors import NotFoundError
from labproof.runs import calls
from labproof_executor import signals
from labproof_executor.journal import PROGRESS
from tests.executor.rig import OK, Rig, plan_of


async def ids(rig, **wanted):
    return [run.run_id for run in await rig.runs.newest(calls.ListRuns(**wanted), 100)]


async def prune(rig, **options):
    return (await rig.runs.ask(calls.PRUNE, calls.Prune(before="9", **options))).run_ids


async def test_list_export_and_prune(backend, tmp_path):
    rig = await Rig(backend, tmp_path).start()
    results = [await rig.run({"run": f"seq 20000; exit {n % 2}", "assert": OK}) for n in range(3)]
    first, failed, last = (result.verdict.run_id for result in results)
    assert await ids(rig, limit=2) == [last, failed, first]
    assert await ids(rig, limit=1, verdict="PASS") == [last, first]
    assert await prune(rig, dry_run=True) == [first, failed, last]
    assert await prune(rig, keep_failed=True) == [first, last]
    with pytest.raises(NotFoundError, match="runs list"):
        await rig.runs.show(first)

    assert await backend.store.collect_blobs(0) > 0
    assert await rig.runs.export(failed, tmp_path / "copy") == results[1].verdict
    for name in results[1].read("seal")["files"]:
        assert (tmp_path / "copy" / failed / name).read_bytes() == (
            results[1].folder / name
        ).read_bytes()


async def test_a_run_too_large_for_one_answer_is_shown_in_pages(rig):
    run_id = (await rig.run(*[{"run": "seq 12000", "assert": OK}] * 12)).verdict.run_id
    assert (await rig.runs.ask(calls.SHOW, calls.ShowRun(run_id=run_id))).next
    steps = (await rig.runs.show(run_id)).steps
    assert [step.step for step in steps] == [f"STEP-{n}" for n in range(1, 13)]
    assert {step.verdict.assertions[0].verdict for step in steps} == {"PASS"}
    assert steps[-1].record.evidence["step-12-output"].stdout.endswith("12000\n")


async def test_a_run_is_pruned_only_when_nobody_can_go_on_with_it(rig, tmp_path, monkeypatch):
    plan = plan_of({"run": "true"}, {"run": f"touch {tmp_path}/begun; sleep 300"}, {"run": "true"})
    task = await rig.begin(plan, until=tmp_path / "begun")
    [run_id] = await ids(rig)
    detail = await rig.runs.show(run_id)
    assert (detail.run.state, detail.run.current_step) == ("running", "STEP-2")
    assert [step.status for step in detail.steps] == ["captured", None, None]
    monkeypatch.setattr(signals, "STALLED_AFTER_MS", -1)
    assert ((await rig.runs.show(run_id)).run.state, await prune(rig)) == ("stalled", [])
    await rig.backend.store.commit(PROGRESS.delete(run_id))
    assert await prune(rig) == [run_id]
    task.cancel()
