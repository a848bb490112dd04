"""`labproof events` and `status`, as processes against real servers."""

import asyncio
import itertools
import json
import os
import subprocess

import nats
import pytest

from labproof.admin import Cursor
from labproof.events import Envelope
from labproof.subscriptions import Subscription
from tests.spine.toy import Question, echo, mount
from tests.support.cli import LABPROOF, labproof, labproof_async
from tests.support.waiting import eventually


def thing(number, **fields):
    return Envelope(event_type="wicked.thing.done", domain="lab", payload={"n": number}, **fields)


@pytest.fixture
async def events(servers):
    await mount(servers, echo)

    async def run(line, *more, status=0):
        result = await labproof_async("events", *line.split(), *more, env=servers.env)
        assert result.returncode == status, result.stderr
        return result.stderr if status else list(map(json.loads, result.stdout.splitlines()))

    return run


def numbers(envelopes):
    return [envelope["payload"]["n"] for envelope in envelopes]


async def test_emit_takes_wicked_buss_flags_and_a_key_counts_once(events, servers, tmp_path):
    (tmp_path / "payload.json").write_text('{"n": 1}', encoding="utf-8-sig")
    line = "emit --type wicked.thing.done --domain lab --subdomain a.b --idempotency-key k"
    more = ("--payload", f"@{tmp_path}/payload.json", "--metadata", '{"by": "me"}')
    assert await events(line, *more) == [
        {"event_id": 1, "idempotency_key": "k", "duplicate": False}
    ]
    assert await events(line, *more) == [{"event_id": 1, "idempotency_key": "k", "duplicate": True}]
    [event] = await servers.events()
    assert (event.subdomain, event.payload, event.metadata) == ("a.b", {"n": 1}, {"by": "me"})


async def test_a_subscriber_prints_live_events_and_keeps_its_place_through_sigterm(events, servers):
    await servers.bus.publish(thing(0))
    line = "subscribe --plugin audit --filter wicked.thing.* --json"
    process = await asyncio.create_subprocess_exec(
        *LABPROOF,
        "events",
        *line.split(),
        env=os.environ | servers.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert b"following wicked.thing.* after event 1" in await process.stderr.readline()
    await servers.bus.publish(thing(1))
    assert json.loads(await process.stdout.readline())["event_id"] == 2
    process.terminate()
    assert await process.communicate() == (b"", b"")
    assert process.returncode == 0
    await servers.bus.publish(thing(2, expires_at=1), thing(3))
    assert numbers(await events(f"{line} --limit 1")) == [3]


async def test_an_event_with_no_expiry_is_given_however_the_clock_moves(embedded, monkeypatch):
    monkeypatch.setattr("labproof.subscriptions.now_ms", itertools.count(10).__next__)
    await embedded.bus.publish(thing(1), thing(2, expires_at=1), thing(3, expires_at=10**6))
    stream = (await embedded.bus.extent()).stream
    cursor = Cursor(cursor_id="c", plugin="", filter="*", stream=stream, last_event_id=0)
    events = Subscription(embedded.bus, cursor).events(limit=2)
    assert [event.payload["n"] async for event in events] == [1, 3]


async def test_a_cursor_is_moved_by_ack_and_replay_and_its_lag_is_shown(events, servers):
    await servers.bus.publish(*map(thing, (1, 2, 3)))
    read_one = "--json subscribe --cursor-id c --cursor-init oldest --limit 1"
    assert numbers(await events(f"{read_one} --no-ack")) == [1]
    await events("ack --remote --cursor-id c --last-event-id 2")
    assert numbers(await events(read_one)) == [3]
    [moved] = await events("replay --cursor-id c --from-event-id 2")
    assert moved == {"replayed": True, "cursor_id": "c", "reset_to": 1, "from_event_id": 2}

    result = await labproof_async("status", "--remote", "--json", env=servers.env)
    status = json.loads(result.stdout)
    assert [(cursor["cursor_id"], cursor["lag"]) for cursor in status["cursors"]] == [("c", 2)]
    assert (result.returncode, "executor" in status["missing"]) == (1, True)

    await events("deregister --cursor-id c")
    assert "WB-006" in await events("subscribe --cursor-id c", status=2)


async def test_a_cursor_behind_retention_stops_and_says_how_to_go_on(events, servers):
    await servers.bus.publish(*map(thing, (1, 2, 3)))
    await events("subscribe --cursor-id c --cursor-init oldest --limit 1 --json")
    client = await nats.connect(servers.nats.url("admin"))
    await client.jetstream().purge_stream("LABPROOF", seq=3)
    await client.close()
    complaint = await events("subscribe --cursor-id c", status=2)
    assert "WB-003" in complaint
    await events(complaint.split("`")[1].removeprefix("labproof events "))
    assert numbers(await events("subscribe --cursor-id c --limit 1 --json")) == [3]


async def test_dead_letters_are_listed_replayed_and_dropped(events, servers):
    await events(f"emit --type {Question.event_type} --domain labproof")

    async def rejected(times):
        return len(await servers.events("wicked.request.rejected")) == times

    await eventually(lambda: rejected(1))
    [listed] = await events("dlq list --plugin reviewer")
    [letter] = listed["dead_letters"]
    assert "text is missing" in letter["last_error"]
    await events(f"dlq replay --dl-id {letter['dl_id']}")
    await eventually(lambda: rejected(2))
    [[again]] = [page["dead_letters"] for page in await events("dlq")]
    await events(f"dlq drop --dl-id {again['dl_id']}")
    assert await events("dlq list") == [{"dead_letters": [], "count": 0}]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("emit --type nonsense --domain lab", "such as wicked.deploy.finished"),
        ("emit --type wicked.a.b --domain my.lab", "--domain 'my.lab' may have"),
        ("emit --type wicked.a.b --domain lab --schema-version 2.0.0", "must be 1.x.y"),
        ("emit --type wicked.a.b --domain lab --payload {", "--payload is not JSON"),
        ("emit --type wicked.a.b --domain lab --payload []", "must be a JSON object"),
        ("emit --type wicked.a.b --domain lab --payload @missing", "missing: cannot be read"),
        ("subscribe --filter wicked.*.step", "is not a filter"),
        ("subscribe", "start `labproof up`"),
    ],
)
def test_bad_input_gets_one_message(line, words):
    result = labproof("events", *line.split())
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert words in result.stderr
