"""What both buses must do."""

import asyncio
from contextlib import aclosing

import pytest

from labproof.errors import InputError, LabproofError, NoAnswerError, NotFoundError
from labproof.events import Envelope, Filter
from labproof.events.review import ReviewRequested
from labproof.ports import MAX_CALL_BYTES, Gap
from tests.support.waiting import eventually

QUEUE, SUBJECT = ReviewRequested.queue("reviewer"), ReviewRequested.subject()


def event(event_type="wicked.thing.done", domain="lab", payload=None, **fields):
    return Envelope(event_type=event_type, domain=domain, payload=payload or {}, **fields)


def request(number):
    return event(ReviewRequested.event_type, "labproof", {"n": number})


async def take(events, count):
    async with aclosing(events):
        return [await anext(events) for _ in range(count)]


async def test_events_arrive_in_order_with_their_ids(backend):
    ids = await backend.bus.publish(*(event(payload={"n": n}) for n in range(600)))
    seen = await take(backend.bus.follow(Filter(), 0), 600)
    assert [each.event_id for each in seen] == ids == list(range(1, 601))
    assert [each.payload["n"] for each in seen] == list(range(600))
    assert all(each.emitted_at for each in seen)


async def test_a_follower_starts_after_an_id_and_waits_for_more(backend):
    await backend.bus.publish(event(), event())
    follower = asyncio.create_task(take(backend.bus.follow(Filter(), 1), 2))
    await backend.bus.publish(event())
    assert [each.event_id for each in await follower] == [2, 3]


async def test_the_same_key_twice_is_one_event(backend):
    twice = event(idempotency_key="once")
    assert await backend.bus.publish(twice, event(), twice) == [1, 2, 1]
    assert (await backend.bus.extent()).last == 2


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ("wicked.a.done", [1, 4, 5]),
        ("wicked.a.*", [1, 2, 4, 5]),
        ("wicked.a.*@lab", [1, 2, 5]),
        ("*@lab", [1, 2, 3, 5]),
    ],
)
async def test_filters(backend, wanted, ids):
    kinds = ["a.done lab", "a.begun lab", "a.b.done lab", "a.done other", "a.done lab"]
    await backend.bus.publish(*(event(*f"wicked.{kind}".split()) for kind in kinds))
    seen = await take(backend.bus.follow(Filter.parse(wanted), 0), len(ids))
    assert [each.event_id for each in seen] == ids


async def test_a_position_in_another_stream_is_a_gap(backend):
    await backend.bus.publish(event())
    gap, first = await take(backend.bus.follow(Filter(), 1, "an-earlier-stream"), 2)
    assert isinstance(gap, Gap)
    assert first.event_id == 1


async def test_an_oversize_event_is_refused_and_the_connection_lives(backend):
    with pytest.raises(InputError, match="over the limit of 262,144"):
        await backend.bus.publish(event(payload={"text": "x" * 2**20}))
    assert await backend.bus.publish(event()) == [1]


async def test_replicas_share_a_queue(backend):
    await backend.bus.publish(request(1), event(), request(2), request(3))
    one, other = await backend.connect("reviewer"), await backend.connect("reviewer")
    async with (
        aclosing(one.consume(QUEUE, SUBJECT)) as first,
        aclosing(other.consume(QUEUE, SUBJECT)) as second,
    ):
        taken = [await anext(first), await anext(second)]
        assert [delivery.sequence for delivery in taken] == [1, 3]
        assert await one.backlog() == {QUEUE: 3}
        for delivery in taken:
            await delivery.ack()

        async def one_is_left():
            return await one.backlog() == {QUEUE: 1}

        await eventually(one_is_left)


async def test_what_was_not_acknowledged_comes_again(backend, monkeypatch):
    monkeypatch.setattr("labproof.adapters.jetstream.bus._ACK_SECONDS", 1)
    await backend.bus.publish(request(1))
    bus = await backend.connect("reviewer")
    [dropped] = await take(bus.consume(QUEUE, SUBJECT), 1)
    [again] = await take(bus.consume(QUEUE, SUBJECT), 1)
    assert (again.sequence, again.data) == (dropped.sequence, dropped.data)


async def test_a_responder_learns_the_callers_role_and_answers_concurrently(backend):
    both_asked = asyncio.Barrier(2)

    async def echo(sender, question):
        await both_asked.wait()
        return sender.role.encode() + question

    viewer = await backend.connect("viewer")
    async with (await backend.connect("reviewer")).serve("reviews.echo", echo):
        asked = (bus.request("reviews.echo", b"\xff", 10) for bus in (backend.bus, viewer))
        assert await asyncio.gather(*asked) == [b"operator\xff", b"viewer\xff"]
    with pytest.raises(NoAnswerError, match=r"reviews\.echo"):
        await backend.bus.request("reviews.echo", b"", 1)


@pytest.mark.parametrize(
    ("raised", "seen", "message"),
    [
        (NotFoundError("no\nsuch thing"), NotFoundError, "no\nsuch thing"),
        (KeyError("a secret"), LabproofError, "^reviews.fail failed with KeyError; see the"),
    ],
)
async def test_an_error_crosses_the_bus(backend, raised, seen, message):
    async def fail(_caller, _question):
        raise raised

    async with (await backend.connect("reviewer")).serve("reviews.fail", fail):
        with pytest.raises(seen, match=message):
            await backend.bus.request("reviews.fail", b"", 10)


async def test_a_caller_that_gives_up_does_not_stop_the_responder(backend):
    gave_up, finished = asyncio.Event(), asyncio.Event()

    async def slow(_caller, _question):
        await gave_up.wait()
        finished.set()
        return b""

    async with (await backend.connect("reviewer")).serve("reviews.slow", slow):
        with pytest.raises(NoAnswerError):
            await backend.bus.request("reviews.slow", b"", 0.05)
        gave_up.set()
        await eventually(finished.is_set)


async def test_calls_have_a_size_limit_both_ways(backend):
    async def double(_caller, question):
        return question * 2

    async with (await backend.connect("reviewer")).serve("reviews.double", double):
        for size in (MAX_CALL_BYTES + 1, MAX_CALL_BYTES // 2 + 1):
            with pytest.raises(InputError, match="over the limit"):
                await backend.bus.request("reviews.double", bytes(size), 10)
        answer = await backend.bus.request("reviews.double", bytes(MAX_CALL_BYTES // 2), 10)
    assert len(answer) == MAX_CALL_BYTES
