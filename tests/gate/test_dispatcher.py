from types import SimpleNamespace

from labproof.events import Envelope
from labproof.events.testrun import EvidenceCaptured, VerdictRecorded
from labproof.formats.verdict import Verdict
from labproof.runtime import Ports
from labproof.tasks import background
from labproof_gate.dispatcher import TaskDispatcher
from labproof_gate.records import Anchor
from labproof_gate.tasks import PlanTask
from tests.support.waiting import eventually


async def test_after_a_lost_stream_a_verdict_may_come_before_its_evidence(embedded):
    job = SimpleNamespace(
        ports=Ports("gate", embedded.bus, embedded.store), event=SimpleNamespace(correlation_id="c")
    )
    dispatcher = TaskDispatcher(
        job, Anchor(job="job", stream="the lost one", after=99, secret="secret")
    )
    request_key = dispatcher.expect(PlanTask(id="run", name="plan.yaml", plan="0" * 64))
    run = {"run_id": "run", "seal": "0" * 64}
    ruling = {"scenario": "a plan", "verdict": "PASS", "reason": "it holds"}
    [document] = await embedded.store.put_blobs([Verdict(**run, **ruling).encode()])
    captured = EvidenceCaptured(**run, artifact_count=1, evidence_path="")
    evidence = Envelope.of(captured, correlation_id="c", parent_key=request_key)
    recorded = VerdictRecorded(**run, **ruling, reviewer="r", document=document, evidence_path="")
    await embedded.bus.publish(Envelope.of(recorded, cause=evidence), evidence)

    async with background(dispatcher.listen((heard := []).append)):
        await eventually(lambda: heard)
    assert [(ended.task_id, ended.verdict) for ended in heard] == [("run", "PASS")]
