"""The reviewer of evidence as a service: the only one that records a verdict."""

from collections.abc import Sequence
from contextlib import suppress

from labproof.callers import Caller
from labproof.errors import ConflictError, InputError, NotFoundError
from labproof.events.testrun import EvidenceCaptured, VerdictRecorded
from labproof.formats.manifest import scenario_ids, verdict_id
from labproof.formats.verdict import (
    DECISIONS_FILE,
    REVIEWER,
    VERDICT_FILE,
    Decision,
    Decisions,
    Verdict,
)
from labproof.ids import digest_of
from labproof.ports import Change, PutBlob, Store
from labproof.runs import calls
from labproof.runs.records import Found, RunInfo, find_run
from labproof.runtime import Endpoint, Job, Part, Ports, Worker
from labproof.runtime.token_store import TOKENS
from labproof_reviewer.evidence.judge import judge
from labproof_reviewer.evidence.sealed import SealedRun


def parts(ports: Ports, *, concurrency: int = 4) -> list[Part]:
    store = ports.store

    async def review(job: Job[EvidenceCaptured]) -> None:
        found = await find_run(store, job.payload.run_id)
        if found.run.state == "sealed":
            changes, event = await _judged(store, found, [])
            await job.finish(*changes, event)

    async def settle(question: calls.Settle, caller: Caller) -> calls.Settled:
        decisions = [await _attributed(store, each, caller) for each in question.decisions]
        while True:
            found = await find_run(store, question.run_id)
            await _check_can_settle(store, found.run, decisions)
            earlier = await _decisions(store, found.run)
            if not (new := [each for each in decisions if each not in earlier]):
                return calls.Settled(decisions=decisions)
            changes, event = await _judged(store, found, [*earlier, *new])
            with suppress(ConflictError):
                answer = ports.envelope(event, correlation_id=found.run.correlation_id)
                await ports.commit(*changes, answer)

    return [Worker(EvidenceCaptured, review, concurrency), Endpoint(calls.SETTLE, settle)]


async def _attributed(store: Store, decision: Decision, caller: Caller) -> Decision:
    """Without a named token a person says who they are, but cannot pass for a token's holder."""
    by = caller.name or decision.by.strip() or caller.role
    if not caller.name and await TOKENS.get(store, by):
        by += " (unverified)"
    return decision.model_copy(update={"by": by})


async def _check_can_settle(store: Store, run: RunInfo, decisions: Sequence[Decision]) -> None:
    if run.state != "judged" or not run.document:
        raise InputError(f"run {run.run_id} has no verdict yet")
    if any(decision.seal != run.seal for decision in decisions):
        raise InputError(f"the decision is on other evidence than the stored run {run.run_id} has")
    [data] = await store.get_blobs([run.document])
    verdict = Verdict.decode(data, VERDICT_FILE)
    if verdict.problems:
        raise InputError(f"nothing can be settled on this evidence: {verdict.reason}")
    reviews = {result.id for result in verdict.results() if result.operator == "HUMAN_REVIEW"}
    if stray := next((each for each in decisions if each.assertion not in reviews), None):
        raise InputError(f"run {run.run_id} has no HUMAN_REVIEW {stray.assertion!r}")


async def _decisions(store: Store, run: RunInfo) -> list[Decision]:
    if not run.decisions:
        return []
    [data] = await store.get_blobs([run.decisions])
    return Decisions.decode(data, DECISIONS_FILE).decisions


async def _judged(
    store: Store, found: Found, decisions: list[Decision]
) -> tuple[list[Change], VerdictRecorded]:
    async def fetch(path: str, digest: str | None) -> bytes | None:
        with suppress(NotFoundError):
            return (await store.get_blobs([digest]))[0] if digest else None
        return None

    run = found.run
    assert run.seal
    verdict = await judge(await SealedRun.open(fetch, run.seal), decisions)
    document = verdict.encode()
    settled = Decisions(decisions=decisions).encode() if decisions else None
    event = VerdictRecorded(
        run_id=run.run_id,
        verdict=verdict.verdict,
        reason=verdict.reason,
        reviewer=f"labproof:{REVIEWER}",
        scenario=run.scenario,
        seal=run.seal,
        document=digest_of(document),
        decisions=digest_of(settled) if settled else None,
        evidence_path=run.evidence_path,
        verdict_id=verdict_id(run.run_id, digest_of(document)),
        **scenario_ids(run.evidence_path, run.scenario),
    )
    outcome = event.model_dump(include={"verdict", "reason", "document", "decisions"})
    run = run.model_copy(update={"state": "judged", **outcome})
    blobs = [PutBlob(data) for data in (document, settled) if data]
    return [found.unchanged, *blobs, run.put()], event
