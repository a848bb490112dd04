"""A request becomes exactly one finished job, whatever happens to the replicas."""

import asyncio

import pytest

from labproof import admin
from labproof.admin import DeadLetterChoice, DeadLetterQuery
from labproof.client import Client
from labproof.errors import DeniedError, FencedError, InputError, UnavailableError
from labproof.events import Envelope
from labproof.messages import Nothing
from labproof.ports import Put
from labproof.runtime import Worker, janitor
from tests.spine.toy import Answer, Question, echo, mount, question
from tests.support.waiting import eventually


async def dead_letters(backend):
    return (await admin.LIST_DEAD_LETTERS(backend.bus, DeadLetterQuery())).dead_letters


async def test_an_answer_names_its_cause(backend):
    host = await mount(backend, echo)
    seen = []
    answer = await backend.client.ask(
        Question(text="hi"), Answer, on_event=seen.append, correlation_id="pr-42"
    )
    [request] = await backend.events(Question.event_type)
    assert answer.text == "hi"
    assert [(e.correlation_id, e.parent_event_id) for e in seen] == [("pr-42", request.event_id)]
    assert seen[0].producer_id == f"reviewer/{host.ports.replica}"


async def test_requests_with_one_correlation_id_get_their_own_answers(backend):
    await mount(backend, echo)
    asked = (backend.client.ask(Question(text=t), Answer, correlation_id="pr-1") for t in "abc")
    assert [answer.text for answer in await asyncio.gather(*asked)] == ["a", "b", "c"]


async def test_replicas_share_the_work_within_their_concurrency(backend):
    release, working = asyncio.Event(), []

    async def wait(job):
        working.append(job.ports.replica)
        await release.wait()
        await echo(job)

    for _ in range(2):
        await backend.mount("reviewer", lambda _: [Worker(Question, wait, concurrency=2)])
    asked = asyncio.gather(*(backend.client.ask(Question(text=str(n)), Answer) for n in range(6)))
    await eventually(lambda: len(working) == 4)
    assert sorted(map(working.count, set(working))) == [2, 2]
    assert sum((await admin.STATUS(backend.bus, Nothing())).queues.values()) >= 2
    release.set()
    assert len(await asked) == len(working) == 6


async def test_a_waiting_job_makes_room_for_the_one_that_it_waits_for(backend):
    second_ran = asyncio.Event()

    async def handle(job):
        if job.payload.text == "first":
            with job.waiting():
                await second_ran.wait()
        second_ran.set()
        await echo(job)

    await mount(backend, handle)
    await backend.bus.publish(question("first"))
    assert (await backend.client.ask(Question(text="second"), Answer)).text == "second"


async def test_a_dead_replicas_job_is_resumed_by_another(backend):
    attempts = []

    async def hang_once(job):
        attempts.append(job)
        await (echo(job) if job.resumed else asyncio.Future())

    doomed = await mount(backend, hang_once, claim_seconds=1)
    asked = asyncio.create_task(backend.client.ask(Question(text="hi"), Answer))
    await eventually(lambda: attempts)
    await mount(backend, hang_once, claim_seconds=1)
    await doomed.abort()
    assert (await asked).text == "hi"
    assert attempts[-1].claim.epoch > attempts[0].claim.epoch
    with pytest.raises(FencedError):
        await attempts[0].commit(Put("t", "late", b""))


async def test_a_job_that_loses_its_claim_is_cancelled(backend):
    cancelled = asyncio.Event()

    async def lose(job):
        if job.resumed:
            return await echo(job)
        await job.ports.store.renew(job.claim, 0)
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    await mount(backend, lose, claim_seconds=1)
    await backend.client.ask(Question(text="hi"), Answer)
    assert cancelled.is_set()


async def test_stopping_lets_a_short_job_finish_and_publishes_its_answer(backend):
    started = asyncio.Event()

    async def finish_while_draining(job):
        started.set()
        await eventually(lambda: not host.accepting)
        job.checkpoint()
        await echo(job)

    host = await mount(backend, finish_while_draining, finish_seconds=30)
    await backend.bus.publish(question("hi"))
    await started.wait()
    await host.stop()
    assert len(await backend.events(Answer.event_type)) == 1


async def test_stopping_hands_a_long_job_over_without_waiting_for_its_claim(backend):
    started = asyncio.Event()

    async def long(job):
        started.set()
        await job.stopping.wait()
        job.checkpoint()

    leaving = await mount(backend, long, claim_seconds=600, finish_seconds=0)
    asked = asyncio.create_task(backend.client.ask(Question(text="hi"), Answer))
    await started.wait()
    await mount(backend, echo, claim_seconds=1)
    await leaving.stop()
    assert (await asked).text == "hi"


async def test_a_failure_is_retried(backend):
    attempts = []

    async def flaky(job):
        attempts.append(job.resumed)
        if len(attempts) < 3:
            raise UnavailableError("not yet")
        await echo(job)

    await mount(backend, flaky, claim_seconds=2)
    await backend.client.ask(Question(text="hi"), Answer)
    assert attempts == [False, True, True]


async def test_a_poison_request_is_dead_lettered_blocks_nothing_and_can_be_replayed(backend):
    fixed = False

    async def picky(job):
        assert fixed or job.payload.text != "poison", "a bug"
        await echo(job)

    await mount(backend, picky, claim_seconds=2, attempts=2)
    poisoned = asyncio.create_task(backend.client.ask(Question(text="poison"), Answer))
    assert (await backend.client.ask(Question(text="sound"), Answer)).text == "sound"
    with pytest.raises(InputError, match="the reviewer failed with AssertionError: a bug"):
        await poisoned
    [letter] = await dead_letters(backend)
    assert (letter.attempts, letter.plugin) == (2, "reviewer")

    fixed, choice = True, DeadLetterChoice(dl_id=letter.dl_id)
    with pytest.raises(DeniedError):
        await admin.REPLAY_DEAD_LETTER(await backend.connect("pipeline"), choice)
    await admin.REPLAY_DEAD_LETTER(backend.bus, choice)

    async def both_answered():
        return len(await backend.events(Answer.event_type)) == 2

    await eventually(both_answered)
    assert await dead_letters(backend) == []


async def test_a_request_that_kills_its_replicas_is_dead_lettered(backend):
    started = asyncio.Event()

    async def deadly(_job):
        started.set()
        await asyncio.Future()

    host = await mount(backend, deadly, claim_seconds=1)
    await backend.bus.publish(question("hi"))
    await started.wait()
    await host.abort()
    await mount(backend, deadly, claim_seconds=1, crashes=1)
    [letter] = await eventually(lambda: dead_letters(backend))
    assert "died" in letter.last_error


async def test_a_bad_payload_is_rejected_with_the_reason(backend):
    await mount(backend, echo)
    bad = Envelope(
        event_type=Question.event_type, domain="labproof", payload={}, correlation_id="x"
    )
    await backend.bus.publish(bad)
    [rejection] = await eventually(lambda: backend.events("wicked.request.rejected"))
    assert rejection.correlation_id == "x"
    assert "text is missing" in rejection.payload["reason"]


async def test_an_event_from_an_embedded_run_is_not_worked_on(backend):
    await mount(backend, echo)
    await backend.bus.publish(question("elsewhere", metadata={"embedded": True}))
    await backend.client.ask(Question(text="here"), Answer)
    assert [e.payload["text"] for e in await backend.events(Answer.event_type)] == ["here"]


async def test_a_client_is_told_which_service_is_missing(backend, monkeypatch):
    monkeypatch.setattr("labproof.client._STARTING_SECONDS", 0)
    with pytest.raises(UnavailableError, match=r"no reviewer is running.*labproof serve reviewer"):
        await backend.client.ask(Question(text="hi"), Answer)


async def test_a_waiting_client_is_told_when_the_last_replica_has_gone(backend, monkeypatch):
    monkeypatch.setattr("labproof.client.OUTAGE_SECONDS", 0.1)
    monkeypatch.setattr("labproof.client._PING_SECONDS", 0.1)
    host = await mount(backend, lambda _job: asyncio.Future())
    asked = asyncio.create_task(Client(backend.bus).ask(Question(text="hi"), Answer))
    await eventually(lambda: host.runners[0].running)
    await host.abort()
    with pytest.raises(UnavailableError, match=r"no reviewer is running.*its work twice"):
        await asked


async def test_the_janitor_forgets_old_dead_letters_and_their_messages(backend):
    await mount(backend, echo)
    await backend.bus.publish(
        Envelope(event_type=Question.event_type, domain="labproof", payload={})
    )
    [letter] = await eventually(lambda: dead_letters(backend))
    await janitor.tidy(backend.store, keep=60)
    assert await dead_letters(backend) == [letter]
    await janitor.tidy(backend.store, keep=0)
    assert await dead_letters(backend) == []
    assert await backend.store.missing_blobs([letter.message]) == [letter.message]
