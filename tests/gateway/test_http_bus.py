"""The typed client and the commands, with only a URL and a token."""

import asyncio
from contextlib import aclosing

import pytest

from labproof import admin
from labproof.adapters.http import HttpBus
from labproof.calls import patiently
from labproof.client import Client
from labproof.errors import DeniedError, InputError, NoAnswerError, NotFoundError
from labproof.events import Filter
from labproof.events.review import ReviewCompleted, ReviewRequested
from labproof.messages import Nothing
from labproof.ports import Gap
from labproof.runtime import Worker
from labproof.trees import Tree
from labproof_reviewer import network_service
from tests.gateway.running import TOKENS, lose_the_stream, note
from tests.support.net import free_port


@pytest.fixture
async def bus(gateway):
    async with HttpBus.connect(gateway.url, TOKENS["operator"]) as connected:
        yield connected


async def test_it_is_the_same_bus(servers, bus):
    await servers.mount("reviewer", lambda ports: [])
    large = note(2, text="\u2028\n\n" + "é" * 130_000)
    assert await bus.publish(note(1), large) == [1, 2]
    assert await bus.extent() == await servers.bus.extent()
    async with aclosing(bus.follow(Filter(), 0)) as events:
        assert [await anext(events), await anext(events)] == await servers.events()
    assert (await admin.STATUS(bus, Nothing())).last_event_id == 3
    with pytest.raises(NotFoundError, match="no cursor 'mine'"):
        await admin.GET_CURSOR(bus, admin.CursorName(cursor_id="mine"))
    with pytest.raises(NoAnswerError, match="no service that answers it"):
        await bus.request("runs.list", b"{}", 5)


async def test_a_follower_misses_nothing_and_repeats_nothing_across_restarts(servers, gateway, bus):
    async with aclosing(bus.follow(Filter(), 0)) as events:
        for start in (0, 10, 20):
            await servers.bus.publish(*map(note, range(start, start + 5)))
            seen = [await anext(events)]
            await gateway.stop()
            await servers.bus.publish(*map(note, range(start + 5, start + 10)))
            await gateway.start()
            seen += [await anext(events) for _ in range(9)]
            assert [event.payload["number"] for event in seen] == list(range(start, start + 10))


async def test_a_stream_that_was_lost_while_the_gateway_was_away_is_a_gap(servers, gateway, bus):
    await servers.bus.publish(note(1))
    async with aclosing(bus.follow(Filter(), 0)) as events:
        await anext(events)
        await gateway.stop()
        await lose_the_stream(servers)
        await servers.bus.publish(note(2), note(3))
        await gateway.start()
        assert isinstance(await anext(events), Gap)
        assert (await anext(events)).payload == {"number": 2}


async def test_a_waiting_client_rides_out_a_restart(servers, gateway):
    def restarting_reviewer(ports):
        [worker, *_] = network_service.parts(ports)

        async def handle(job):
            await gateway.stop()
            await worker.handle(job)
            answered.set()

        return [Worker(ReviewRequested, handle, 1)]

    answered = asyncio.Event()
    await servers.mount("reviewer", restarting_reviewer)
    async with Client.connect(gateway.url, TOKENS["pipeline"]) as client:
        request = ReviewRequested(head=Tree(files={"net.yaml": "kind: ["}))
        asking = asyncio.create_task(client.ask(request, ReviewCompleted))
        await answered.wait()
        await gateway.start()
        assert (await asking).summary.verdict == "broken"


async def test_a_client_over_the_rate_waits(servers, gateway, bus):
    await gateway.restart(requests_per_second=10, request_burst=1)
    for number in range(3):
        await patiently(lambda number=number: bus.publish(note(number)), 30)
    assert len(await servers.events()) == 3


async def test_mistakes_in_the_address_or_token_are_named(gateway):
    token = TOKENS["viewer"]
    cases = [
        (gateway.url, None, InputError, "set LABPROOF_TOKEN"),
        (gateway.url, "wrong", DeniedError, "refused the token; check LABPROOF_TOKEN"),
        (gateway.url, "two wörds", InputError, "one word"),
        (f"{gateway.url}/api", token, InputError, "got 404 Not Found; check LABPROOF_URL"),
        (f"{gateway.url}/#token={token}", token, InputError, "must look like http://HOST:PORT"),
        ("http://", token, InputError, "must look like"),
        ("http://127.0.0.1:port", token, InputError, "must look like"),
        (f"http://127.0.0.1:{free_port()}", token, NoAnswerError, "cannot reach the gateway at"),
    ]
    for url, given, kind, words in cases:
        with pytest.raises(kind, match=words) as caught:
            async with HttpBus.connect(url, given):
                pass
        assert token not in str(caught.value)
