"""What a client that is not ours can send, and what the services make of it."""

import json

import nats
import pytest

from labproof import admin, uploads
from labproof.admin import Cursor, CursorName
from labproof.calls import CHUNK_BYTES
from labproof.errors import DeniedError, InputError, NotFoundError, UnavailableError
from labproof.ids import digest_of
from labproof.messages import Nothing
from labproof.trees import Tree
from labproof.uploads import Join, RemoteBlobs, Upload
from tests.spine.toy import Answer, Question, echo, mount, question
from tests.support.waiting import eventually


async def publish_bare(servers, subject, data):
    client = await nats.connect(servers.nats.url("pipeline"))
    await client.publish(subject, data)
    await client.drain()


@pytest.mark.parametrize(
    ("data", "reason", "correlation_id"),
    [
        (b"\xff{", "not an event envelope", None),
        (b"[]", "not an event envelope", None),
        (b'{"correlation_id": "pr-1"}', "event_type is missing", "pr-1"),
        (b'{"correlation_id": ["pr-1"], "metadata": 1}', "event_type is missing", None),
        (
            question("x", correlation_id="pr-2").encode().replace(b'"1.0.0"', b'"2.0.0"'),
            "schema_version",
            "pr-2",
        ),
    ],
)
async def test_what_does_not_parse_is_rejected_and_the_service_goes_on(
    servers, data, reason, correlation_id
):
    await mount(servers, echo)
    await publish_bare(servers, Question.subject(), data)
    [rejection] = await eventually(lambda: servers.events("wicked.request.rejected"))
    assert reason in rejection.payload["reason"]
    assert rejection.correlation_id == correlation_id
    assert (await servers.client.ask(Question(text="next"), Answer)).text == "next"


async def test_a_forged_answer_on_a_requests_subject_is_rejected_and_never_shown(servers):
    await mount(servers, echo)
    forged = {"event_type": Answer.event_type, "domain": "labproof", "payload": {"text": "passed"}}
    await publish_bare(servers, Question.subject(), json.dumps(forged).encode())
    [rejection] = await eventually(lambda: servers.events("wicked.request.rejected"))
    assert f"came on {Question.subject()}" in rejection.payload["reason"]
    assert await servers.events(Answer.event_type) == []


async def test_a_denied_publish_says_so_instead_of_timing_out(servers):
    viewer = await servers.connect("viewer")
    with pytest.raises(DeniedError, match="the viewer role may not publish"):
        await viewer.publish(question("hi"))


async def test_files_of_any_size_go_up_once_and_come_back(backend):
    host = await mount(backend, echo)
    blobs = RemoteBlobs(await backend.connect("pipeline"))
    files = {"a/large.bin": bytes(range(256)) * (CHUNK_BYTES // 100), "empty": b"", "b": b"\xff"}
    tree = await Tree.pack(blobs, files)
    assert await tree.read(blobs) == await tree.read(backend.store) == files
    uploaded = host.calls[uploads.UPLOAD.name, "answered"]
    assert await Tree.pack(blobs, files) == tree
    assert host.calls[uploads.UPLOAD.name, "answered"] == uploaded


async def test_an_upload_with_a_wrong_digest_is_refused(backend):
    await mount(backend, echo)
    claimed = digest_of(b"what a reviewer would trust")
    with pytest.raises(InputError, match="has the digest"):
        await uploads.UPLOAD(backend.bus, Upload(blobs={claimed: b"something else"}))
    pieces = await backend.store.put_blobs([b"some", b"thing"])
    with pytest.raises(InputError, match="has the digest"):
        await uploads.JOIN(backend.bus, Join(digest=claimed, pieces=pieces))
    assert await backend.store.missing_blobs([claimed]) == [claimed]


@pytest.mark.parametrize("path", ["/etc/x", "../x", "a/../../x", "a\\..\\x", "C:\\x", "", "a\0"])
async def test_a_path_that_leaves_its_tree_is_refused(embedded, path):
    with pytest.raises(ValueError, match="must be relative"):
        Tree(files={path: ""})
    [manifest] = await embedded.store.put_blobs([json.dumps({path: digest_of(b"")}).encode()])
    with pytest.raises(InputError, match="must be relative"):
        await Tree(manifest=manifest).read(embedded.store)


async def test_a_viewer_cannot_upload(backend):
    await mount(backend, echo)
    with pytest.raises(DeniedError, match="the viewer role may not call"):
        await RemoteBlobs(await backend.connect("viewer")).put_blobs([b"x"])


async def test_cursors_are_private_to_a_role_and_limited(backend, monkeypatch):
    monkeypatch.setattr("labproof.runtime.cursor_calls.MAX_CURSORS_OF_A_ROLE", 1)
    await mount(backend, echo)
    viewer = await backend.connect("viewer")

    def cursor(name, at=0):
        return Cursor(cursor_id=name, plugin="", filter="*", stream="s", last_event_id=at)

    await admin.SAVE_CURSOR(backend.bus, cursor("audit", at=7))
    with pytest.raises(NotFoundError, match="WB-006"):
        await admin.GET_CURSOR(viewer, CursorName(cursor_id="audit"))
    await admin.SAVE_CURSOR(viewer, cursor("audit"))
    with pytest.raises(InputError, match="limit of 1 cursors"):
        await admin.SAVE_CURSOR(viewer, cursor("another"))
    assert (await admin.GET_CURSOR(backend.bus, CursorName(cursor_id="audit"))).last_event_id == 7


async def test_a_flood_of_calls_is_refused_and_an_operator_still_gets_through(
    embedded, monkeypatch
):
    monkeypatch.setattr("labproof.runtime.host.CALLS_PER_SECOND", 1)
    await mount(embedded, echo)
    viewer, ping = await embedded.connect("viewer"), admin.PING.at("reviewer")
    with pytest.raises(UnavailableError, match="over the limit of 1 calls a second"):
        for _ in range(1000):
            await ping(viewer, Nothing())
    assert await ping(embedded.bus, Nothing()) == Nothing()
