"""Events that each release put on the stream are read whole."""

import json
from contextlib import aclosing

import nats

from labproof.client import Client
from labproof.events import Filter, Payload
from tests.compatibility.answers import assert_kept
from tests.compatibility.surface import product


def _messages(release):
    return [json.loads(line) for line in (release / "events.jsonl").read_bytes().splitlines()]


def test_every_type_is_recorded(release):
    surface = json.loads((release / "surface/events.json").read_text())
    types = {name.split()[1] for name in surface if name.startswith("event ")}
    assert {json.loads(message["data"])["event_type"] for message in _messages(release)} == types


async def test_a_follower_gets_each_event_with_its_typed_payload(release, servers):
    messages = _messages(release)
    async with await nats.connect(servers.nats.url("admin")) as publisher:
        for message in messages:
            data, headers = message["data"].encode(), message["headers"]
            await publisher.jetstream().publish(message["subject"], data, headers=headers)

    kinds = {k.event_type: k for k in product.subclasses(Payload) if "event_type" in vars(k)}
    async with (
        Client.connect(servers.nats.url()) as client,
        aclosing(client.bus.follow(Filter.parse("*"), 0)) as events,
    ):
        for number, message in enumerate(messages, 1):
            sent, event = json.loads(message["data"]), await anext(events)
            assert (event.event_id, event.subject) == (number, message["subject"])
            assert_kept(sent, event.model_dump(mode="json"), event.event_type)
            if sent["payload"]:  # The empty one is the request that became a dead letter.
                payload = event.read(kinds[event.event_type]).model_dump(mode="json", by_alias=True)
                assert_kept(sent["payload"], payload, event.event_type)
