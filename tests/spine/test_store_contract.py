"""What both stores must do."""

import asyncio

import pytest

from labproof.errors import ConflictError, FencedError, LabproofError, NotFoundError
from labproof.events import Envelope
from labproof.ids import digest_of
from labproof.messages import Message
from labproof.ports import Announce, Delete, Expect, Put, PutBlob
from labproof.tables import Table
from tests.support.waiting import eventually


@pytest.fixture
def store(backend):
    return backend.store


def event(number):
    return Envelope(event_type="wicked.thing.done", domain="lab", payload={"n": number})


@pytest.mark.parametrize("table", ["things", "work.things"])
async def test_a_record_is_written_read_and_deleted(store, table):
    await store.commit(Put(table, "ключ", b"\xff\x00:1"))
    assert (await store.get(table, "ключ")).value == b"\xff\x00:1"
    assert await store.count(table) == 1
    await store.commit(Delete(table, "ключ"))
    assert await store.get(table, "ключ") is None
    assert await store.scan(table, limit=5) == []


async def test_a_failed_expectation_writes_nothing(store):
    await store.commit(Expect("t", "a", 0), Put("t", "a", b"1"))
    seen = await store.get("t", "a")
    await store.commit(Expect("t", "a", seen.revision), Put("t", "a", b"2"))
    for stale in (seen.revision, 0):
        with pytest.raises(ConflictError, match="t/a"):
            await store.commit(
                Put("t", "b", b"x"),
                PutBlob(b"x"),
                Announce("out", event(1)),
                Expect("t", "a", stale),
            )
    assert await store.get("t", "b") is None
    assert await store.missing_blobs([digest_of(b"x")]) == [digest_of(b"x")]
    assert await store.read_outbox("out", "", 0) == []


async def test_a_record_made_again_has_a_new_revision(store):
    await store.commit(Put("t", "a", b"1"))
    seen = await store.get("t", "a")
    await store.commit(Delete("t", "a"))
    await store.commit(Put("t", "a", b"1"))
    assert (await store.get("t", "a")).revision > seen.revision


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a", "b/1", "b/2", "b/é", "c"]),
        ({"limit": 2, "after": "a"}, ["b/1", "b/2"]),
        ({"prefix": "b/"}, ["b/1", "b/2", "b/é"]),
        ({"prefix": "b/", "after": "b/1"}, ["b/2", "b/é"]),
        ({"prefix": "b/", "after": "a"}, ["b/1", "b/2", "b/é"]),
        ({"prefix": "c"}, ["c"]),
        ({"reverse": True, "limit": 2}, ["c", "b/é"]),
        ({"reverse": True, "prefix": "b/", "after": "b/2"}, ["b/1"]),
        ({"reverse": True, "prefix": "b/", "after": "z"}, ["b/é", "b/2", "b/1"]),
    ],
)
async def test_scans_go_in_key_order(store, options, expected):
    await store.commit(*(Put("t", key, key.encode()) for key in ["b/é", "c", "b/1", "a", "b/2"]))
    found = await store.scan("t", **{"limit": 10, **options})
    assert [(r.key, r.value) for r in found] == [(key, key.encode()) for key in expected]


async def test_a_claim_has_one_holder_and_fences_the_last(store):
    claims = await asyncio.gather(*(store.claim("job", 30) for _ in range(5)))
    [old] = filter(None, claims)
    await store.commit(old, Put("t", "a", b"old"))
    assert await store.renew(old, 0.05)
    new = await eventually(lambda: store.claim("job", 30))
    assert new.epoch > old.epoch
    assert not await store.renew(old, 30)
    with pytest.raises(FencedError):
        await store.commit(old, Put("t", "a", b"stale"))
    assert (await store.get("t", "a")).value == b"old"


async def test_a_claim_that_was_given_up_fences_though_nobody_took_it(store):
    claim = await store.claim("job", 30)
    await store.renew(claim, 0)
    with pytest.raises(FencedError):
        await store.commit(claim)


async def test_an_outbox_is_read_in_order_and_wakes_its_reader(store):
    reader = asyncio.create_task(store.read_outbox("out", "", 4))
    await store.commit(Announce("other", event(0)))
    await store.commit(*(Announce("out", event(n)) for n in (1, 2, 3)))
    entries = await reader
    assert [Envelope.decode(data).payload["n"] for _, data in entries] == [1, 2, 3]
    assert await store.read_outbox("out", entries[1][0], 0) == entries[2:]
    await store.trim_outbox("out", entries[2][0], keep=60)
    assert await store.read_outbox("out", "", 0) == entries
    await store.trim_outbox("out", entries[2][0], keep=0)
    assert await store.read_outbox("out", "", 0) == entries[2:]


async def test_blobs_are_kept_by_content(store):
    contents = [b"", bytes(range(256))]
    digests = await store.put_blobs(contents)
    assert await store.get_blobs(digests) == contents
    assert await store.read_blob(digests[1], 254, 10) == (b"\xfe\xff", 256)
    assert await store.read_blob(digests[1], 300, 10) == (b"", 256)
    assert await store.read_blob(digests[0], 0, 10) == (b"", 0)
    with pytest.raises(NotFoundError, match=digest_of(b"x")):
        await store.get_blobs([digest_of(b"x")])
    with pytest.raises(NotFoundError):
        await store.read_blob(digest_of(b"x"), 0, 1)


async def test_only_old_blobs_that_no_record_names_are_collected(store):
    named, loose = await store.put_blobs([b"named", b"loose"])
    await store.commit(Put("t", "a", b"", [named]))
    assert await store.collect_blobs(keep=60) == 0
    assert await store.collect_blobs(keep=0) == 1
    assert await store.missing_blobs([named, loose]) == [loose]
    await store.commit(Delete("t", "a"))
    assert await store.collect_blobs(keep=0) == 1


async def test_a_record_in_a_newer_format_is_refused(store):
    class Thing(Message):
        size: int

    await store.commit(Table("t", Thing, version=2).put("a", Thing(size=1)))
    with pytest.raises(LabproofError, match=r"has format 2.*upgrade labproof"):
        await Table("t", Thing).get(store, "a")
