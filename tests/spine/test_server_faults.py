"""NATS and Redis die, freeze, fill up and lose their data."""

import asyncio
import shutil
import sqlite3
from contextlib import aclosing, closing

import nats
import pytest
from redis import Redis

from labproof.adapters import redis_link
from labproof.adapters.embedded_bus import EmbeddedBus
from labproof.adapters.folder_store import FolderStore
from labproof.adapters.jetstream.bus import NatsBus
from labproof.adapters.jetstream.mirror import mirror
from labproof.adapters.redis_store import RedisStore
from labproof.admin import Cursor
from labproof.errors import DeniedError, InputError, LabproofError, NoAnswerError, UnavailableError
from labproof.events import Envelope, Filter
from labproof.ports import Announce, Gap, Put
from labproof.runtime.relay import PROGRESS
from labproof.subscriptions import Subscription
from tests.spine.toy import Answer, Question, echo, mount, question
from tests.support.net import free_port
from tests.support.servers import RedisServer
from tests.support.waiting import eventually


def restart(server, lose_data=False):
    server.kill()
    if lose_data:
        shutil.rmtree(server.data)
    server.start()


async def purge(servers, **request):
    client = await nats.connect(servers.nats.url("admin"))
    await client.jetstream().purge_stream("LABPROOF", **request)
    await client.close()


class Pausing:
    """A handler that waits in the middle of its job."""

    def __init__(self):
        self.started, self.go_on, self.runs = asyncio.Event(), asyncio.Event(), 0

    async def __call__(self, job):
        self.runs += 1
        self.started.set()
        await self.go_on.wait()
        await echo(job)


@pytest.mark.parametrize(
    ("server", "lose_data"), [("nats", False), ("nats", True), ("redis", False)]
)
async def test_a_job_and_its_waiting_client_ride_out_a_restart(servers, server, lose_data):
    await mount(servers, handler := Pausing())
    asked = asyncio.create_task(servers.client.ask(Question(text="hi"), Answer))
    await handler.started.wait()
    restart(getattr(servers, server), lose_data)
    handler.go_on.set()
    assert (await asked).text == "hi"
    assert (await servers.client.ask(Question(text="next"), Answer)).text == "next"
    assert handler.runs == 2


@pytest.mark.parametrize(("fault", "cure"), [("kill", "start"), ("pause", "resume")])
async def test_a_job_finishes_without_the_bus_and_is_announced_later(servers, fault, cure):
    host = await mount(servers, handler := Pausing())
    asked = asyncio.create_task(servers.client.ask(Question(text="hi"), Answer))
    await handler.started.wait()
    getattr(servers.nats, fault)()
    handler.go_on.set()
    await eventually(lambda: host.runners[0].outcomes["finished"])
    getattr(servers.nats, cure)()
    assert (await asked).text == "hi"


async def test_events_are_announced_again_in_order_when_the_stream_is_lost(servers):
    host = await mount(servers, echo)
    await host.ports.commit(*(Answer(text=str(n)) for n in range(20)))

    async def recorded_as_published():
        progress = await PROGRESS.get(servers.store, "reviewer")
        return progress and progress.sequence == 20

    await eventually(recorded_as_published)
    async with aclosing(servers.bus.follow(Filter(), 0)) as events:
        before = [await anext(events) for _ in range(20)]
        restart(servers.nats, lose_data=True)
        assert "lost" in (await anext(events)).reason
        after = [await anext(events) for _ in range(20)]
    assert [e.idempotency_key for e in after] == [e.idempotency_key for e in before]


async def test_a_subscriber_is_not_given_an_event_again_when_the_stream_is_lost(servers):
    host = await mount(servers, echo)
    await host.ports.commit(Answer(text="before"))
    stream, wanted = (await servers.bus.extent()).stream, Answer.event_type
    cursor = Cursor(cursor_id="c", plugin="", filter=wanted, stream=stream, last_event_id=0)
    async with aclosing(Subscription(servers.bus, cursor).events()) as events:
        assert (await anext(events)).payload["text"] == "before"
        restart(servers.nats, lose_data=True)
        await eventually(lambda: servers.events(Answer.event_type))
        await host.ports.commit(Answer(text="after"))
        assert (await anext(events)).payload["text"] == "after"


async def test_a_call_that_a_paused_replica_got_is_put_to_another(servers):
    asked = []

    async def pause_at_first(caller, question):
        asked.append(question)
        if len(asked) == 1:
            await asyncio.Event().wait()
        return b"answer"

    async with (await servers.connect("reviewer")).serve("core.status", pause_at_first):
        assert await servers.bus.request("core.status", b"question", 30) == b"answer"


async def test_a_request_that_no_service_had_taken_is_sent_again_to_a_new_stream(servers):
    await mount(servers, handler := Pausing())
    asked = [asyncio.create_task(servers.client.ask(Question(text=t), Answer)) for t in "ab"]

    async def both_published():
        return len(await servers.events(Question.event_type)) == 2

    await handler.started.wait()
    await eventually(both_published)
    restart(servers.nats, lose_data=True)
    handler.go_on.set()
    assert [answer.text for answer in await asyncio.gather(*asked)] == ["a", "b"]
    assert handler.runs == 2


async def test_a_follower_is_told_what_retention_took(servers):
    await servers.bus.publish(*(question(str(n)) for n in range(5)))
    await purge(servers, seq=4)
    async with aclosing(servers.bus.follow(Filter(), 1)) as events:
        gap, event = await anext(events), await anext(events)
    assert isinstance(gap, Gap)
    assert (gap.reason, event.event_id) == ("events 2 to 3 have passed out of retention", 4)


async def test_a_slow_follower_is_told_too_and_holds_nobody_up(servers):
    await servers.bus.publish(*(question(str(n)) for n in range(600)))
    async with aclosing(servers.bus.follow(Filter(), 0)) as events:
        seen = [await anext(events)]
        assert await servers.bus.publish(question("more")) == [601]
        await purge(servers, seq=500)
        while not isinstance(seen[-1], Gap):
            seen.append(await anext(events))
        assert (await anext(events)).event_id == 500
    assert [event.event_id for event in seen[:-1]] == list(range(1, len(seen)))


async def test_a_service_makes_its_queue_again(servers):
    await mount(servers, echo)
    await servers.client.ask(Question(text="first"), Answer)
    client = await nats.connect(servers.nats.url("admin"))
    await client.jetstream().delete_consumer("LABPROOF", Question.queue("reviewer"))
    await client.close()
    await servers.client.ask(Question(text="second"), Answer)
    assert [e.payload["text"] for e in await servers.events(Answer.event_type)] == [
        "first",
        "second",
    ]


async def test_publishing_to_a_frozen_server_fails_instead_of_hanging(servers):
    servers.nats.pause()
    large = [question("x" * 200_000) for _ in range(50)]
    with pytest.raises(NoAnswerError):
        await servers.bus.publish(*large)
    servers.nats.resume()


async def test_a_missing_server_or_a_wrong_password_is_named_without_the_password(servers):
    nowhere = f"127.0.0.1:{free_port()}"
    cases = [
        (NatsBus, f"nats://operator:hush@{nowhere}", UnavailableError, nowhere),
        (NatsBus, f"nats://operator:hush@{servers.nats.address}", DeniedError, "password"),
        (NatsBus, "nats://operator:hush@:x", InputError, "must look like"),
        (RedisStore, f"redis://:hush@{nowhere}", UnavailableError, nowhere),
        (RedisStore, f"redis://:hush@127.0.0.1:{servers.redis.port}", DeniedError, "password"),
        (RedisStore, "hush", InputError, "not a Redis URL"),
    ]
    for adapter, url, kind, words in cases:
        with pytest.raises(kind, match=words) as caught:
            async with adapter.connect(url):
                pass
        assert "hush" not in str(caught.value)


async def test_a_full_redis_refuses_new_work_and_finishes_what_it_accepted(servers):
    await mount(servers, handler := Pausing())
    accepted = asyncio.create_task(servers.client.ask(Question(text="accepted"), Answer))
    await handler.started.wait()
    with Redis.from_url(servers.redis.url) as redis:
        redis.config_set("maxmemory", 1)
        handler.go_on.set()
        assert (await accepted).text == "accepted"
        with pytest.raises(InputError, match="the store is full"):
            await servers.client.ask(Question(text="refused"), Answer)
        with pytest.raises(UnavailableError, match="the store is full"):
            await servers.client.blobs.put_blobs([b"more"])
        assert redis.info("stats")["evicted_keys"] == 0
        redis.config_set("maxmemory", 0)
    assert (await servers.client.ask(Question(text="later"), Answer)).text == "later"


async def test_a_full_redis_takes_what_a_service_asks_for(servers):
    await mount(servers, echo)
    with Redis.from_url(servers.redis.url) as redis:
        redis.config_set("maxmemory", 1)
    await servers.client.bus.publish(question("restore", producer_id="gate/one"))
    async with aclosing(servers.client.bus.follow(Filter.parse(Answer.event_type), 0)) as answers:
        assert (await anext(answers)).read(Answer).text == "restore"


async def test_a_commit_that_is_sent_twice_across_a_stall_is_applied_once(servers, monkeypatch):
    monkeypatch.setitem(redis_link._POOL, "socket_timeout", 0.5)
    async with RedisStore.connect(servers.redis.url) as store:
        await store.commit()
        servers.redis.pause()
        asyncio.get_running_loop().call_later(1.2, servers.redis.resume)
        await store.commit(Announce("out", question("once")))
    assert len(await servers.store.read_outbox("out", "", 0)) == 1


async def test_a_redis_that_would_evict_is_refused(tmp_path):
    evicting = RedisServer(tmp_path, **{"maxmemory-policy": "allkeys-lru"})
    with evicting, pytest.raises(InputError, match="noeviction"):
        async with RedisStore.connect(evicting.url):
            pass


async def test_stores_in_a_newer_format_are_refused(servers, tmp_path):
    with Redis.from_url(servers.redis.url) as redis:
        redis.set("labproof:format", 3)
    with pytest.raises(LabproofError, match="has format 3"):
        async with RedisStore.connect(servers.redis.url):
            pass
    with closing(sqlite3.connect(tmp_path / "store.sqlite3")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(LabproofError, match="has format 2"):
        FolderStore(tmp_path)


async def test_embedded_processes_share_records_but_not_work(tmp_path):
    with closing(FolderStore(tmp_path)) as one, closing(FolderStore(tmp_path)) as other:
        await one.commit(Put("runs", "a", b""), Put("work.jobs", "a", b""))
        assert (await other.count("runs"), await other.count("work.jobs")) == (1, 0)


async def test_an_embedded_runs_events_are_copied_but_not_its_requests(servers):
    async with mirror(local := EmbeddedBus(), servers.nats.url()):
        await local.publish(question("hi"), Envelope.of(Answer(text="hi")))
    [copy] = await eventually(servers.events)
    assert copy.holds(Answer)
    assert copy.mirrored


async def test_an_embedded_run_leaves_a_frozen_bus_behind(servers):
    servers.nats.pause()
    async with mirror(local := EmbeddedBus(), servers.nats.url()):
        assert await local.publish(Envelope.of(Answer(text="hi"))) == [1]
    servers.nats.resume()
