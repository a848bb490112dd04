"""A gate's runs stay for as long as the gate or its client needs them."""

from labproof.runs import calls
from labproof_executor.retention import Pruner, RunRetention
from tests.gate.projects import plan
from tests.gate.services import Services
from tests.support.waiting import eventually


async def test_a_gates_runs_outlast_a_prune_until_it_is_decided_and_a_limit_after_that(
    embedded, tmp_path
):
    services, begun, go = await Services(embedded).start(), tmp_path / "begun", tmp_path / "go"
    slow = plan(f"touch {begun}; until [ -e {go} ]; do sleep 0.05; done")
    asking = services.begin(await services.request(apply=plan("true"), plans=[slow]))
    await eventually(begun.exists)
    pruned = await calls.PRUNE(services.bus, calls.Prune(before="9"))
    assert (pruned.run_ids, pruned.held) == ([], 2)
    go.touch()
    await asking
    await Pruner(embedded.store, RunRetention(days=1e-9)).enforce()
    assert len((await calls.PRUNE(services.bus, calls.Prune(before="9"))).run_ids) == 2
