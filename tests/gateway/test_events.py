import asyncio
import socket
from contextlib import contextmanager

import pytest

from labproof.events import Envelope
from tests.gateway.running import TOKENS, lose_the_stream, note
from tests.support.waiting import eventually


async def take(frames, count):
    return [await anext(frames) for _ in range(count)]


def numbers(frames):
    return [frame["data"]["payload"]["number"] for frame in frames]


@contextmanager
def subscriber_that_never_reads(gateway):
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", gateway.port))
        stalled.sendall(
            b"GET /api/events?after=0 HTTP/1.1\r\nHost: gateway\r\n"
            b"Authorization: Bearer %b\r\n\r\n" % TOKENS["viewer"].encode()
        )
        yield


async def publish_more_than_sockets_hold(bus):
    for number in range(60):
        await bus.publish(note(number, padding="x" * 200_000))


async def test_the_smallest_envelope_comes_back_whole(gateway):
    sent = {"event_type": "wicked.note.added", "domain": "ops", "payload": {"text": "a\u2028b\nc"}}
    async with gateway.subscribe() as frames:
        answer = await gateway.send("POST", "/api/events", json=sent)
        frame = await anext(frames)
    assert answer.status_code == 202
    assert frame.keys() == {"id", "data"}
    assert frame["data"].keys() == Envelope.model_fields.keys()
    assert frame["data"].items() >= sent.items()
    assert int(frame["id"]) == frame["data"]["event_id"] == answer.json()["event_id"]


async def test_where_a_stream_starts(servers, gateway):
    first, second, _ = await servers.bus.publish(note(1), note(2), note(3))
    starts = [
        ("", {"Last-Event-ID": "0"}, [1, 2, 3]),
        ("", {"Last-Event-ID": str(first)}, [2, 3]),
        (f"after={second}", {}, [3]),
        ("after=0", {"Last-Event-ID": str(second)}, [3]),
    ]
    for query, headers, expected in starts:
        async with gateway.subscribe(query, headers=headers) as frames:
            assert numbers(await take(frames, len(expected))) == expected
    async with gateway.subscribe() as frames:
        await servers.bus.publish(note(4))
        assert numbers(await take(frames, 1)) == [4]


async def test_filters(servers, gateway):
    await servers.bus.publish(note(1, "wicked.door.opened"), note(2), note(3, "wicked.door.shut"))
    for wanted, expected in {
        "wicked.door.*": [1, 3],
        "wicked.note.added@ops": [2],
        "": [1],
    }.items():
        async with gateway.subscribe(f"after=0&filter={wanted}") as frames:
            assert numbers(await take(frames, len(expected))) == expected


async def test_the_same_key_twice_is_one_event(gateway):
    body = note().model_copy(update={"idempotency_key": "once"}).encode()
    answers = [await gateway.send("POST", "/api/events", content=body) for _ in range(2)]
    assert answers[0].json() == answers[1].json()
    assert (await gateway.send("GET", "/api/stream")).json()["last"] == 1


async def test_a_lost_stream_is_a_gap_and_then_goes_on(servers, gateway):
    await servers.bus.publish(note(1))
    async with gateway.subscribe("after=0") as frames:
        await anext(frames)
        await lose_the_stream(servers)
        await servers.bus.publish(note(2))
        gap, event = await take(frames, 2)
    assert (gap["event"], gap["id"]) == ("gap", "0")
    assert "lost" in gap["data"]["reason"]
    assert numbers([event]) == [2]


async def test_a_subscriber_that_does_not_read_holds_up_no_other_nor_the_stop(servers, gateway):
    with subscriber_that_never_reads(gateway):
        await eventually(lambda: gateway.has_streams(1))
        async with gateway.subscribe() as frames:
            await publish_more_than_sockets_hold(servers.bus)
            assert numbers(await take(frames, 60)) == list(range(60))
            async with asyncio.timeout(20):  # Well short of the time that a stall is borne.
                await gateway.stop()
            with pytest.raises(StopAsyncIteration):
                await anext(frames)


async def test_a_subscriber_that_does_not_read_is_dropped(servers, gateway, caplog):
    await gateway.restart(stall_seconds=1)
    with subscriber_that_never_reads(gateway):
        await eventually(lambda: gateway.has_streams(1))
        await publish_more_than_sockets_hold(servers.bus)
        await eventually(lambda: gateway.has_streams(0))
    assert "did not read" in caplog.text


async def test_streams_are_limited_for_each_role(gateway):
    await gateway.restart(streams=1)
    async with gateway.subscribe(), gateway.subscribe(role="pipeline"):
        refusal = await gateway.send("GET", "/api/events", "viewer")
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    assert "limit of 1 open event streams" in refusal.json()["message"]
    await eventually(lambda: gateway.has_streams(0))
