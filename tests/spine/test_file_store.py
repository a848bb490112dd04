"""Large blobs in a file store: a folder, and a bucket of SeaweedFS."""

import asyncio
import gzip
import random
import shutil

import pytest
from redis import Redis

from labproof.adapters import redis_blobs
from labproof.adapters.file_store import FileStore
from labproof.adapters.redis_store import RedisStore
from labproof.errors import ConflictError, InputError, NotFoundError, UnavailableError
from labproof.ids import digest_of, new_id
from labproof.ports import Expect, Put, PutBlob
from tests.support import seaweedfs
from tests.support.cli import labproof
from tests.support.servers import RedisServer

LARGE = random.Random(1).randbytes(700_000)
DIGEST = digest_of(LARGE)


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server, Redis.from_url(server.url) as server.admin:
        yield server


@pytest.fixture(scope="module")
def weed(tmp_path_factory):
    with seaweedfs.SeaweedFs(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(weed, monkeypatch):
    for name, value in seaweedfs.KEYS.items():
        monkeypatch.setenv(name, value)
    return weed.url.replace("/lab?", f"/{new_id()}?")


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "files")


@pytest.fixture(params=["folder", pytest.param("bucket", marks=pytest.mark.conda)])
def files(request):
    return request.getfixturevalue(request.param)


def stored(files):
    return set(FileStore(files).sizes())


def in_redis(redis):
    return [key.decode().rpartition(":")[2] for key in redis.admin.keys("labproof:blob:*")]


async def test_a_large_blob_is_a_file_and_any_part_of_it_can_be_read(redis, files):
    async with RedisStore.connect(redis.url, files=files) as store:
        digests = await store.put_blobs([b"small", LARGE, LARGE])
        assert (in_redis(redis), await store.missing_blobs(digests)) == (digests[:1], [])
        assert await store.get_blobs(digests) == [b"small", LARGE, LARGE]
        dice = random.Random(2)
        spans = [(0, 0), (262_143, 2), (262_144, 262_144), (699_999, 5), (700_000, 1)]
        for start, length in spans + [dice.sample(range(800_000), 2) for _ in range(20)]:
            expected = LARGE[start : start + length], len(LARGE)
            assert await store.read_blob(DIGEST, start, length) == expected


async def test_a_file_goes_with_its_last_record_and_can_come_back(redis, files):
    async with RedisStore.connect(redis.url, files=files) as store:
        await store.commit(PutBlob(LARGE), Put("runs", "a", b"", [DIGEST]))
        assert (await store.collect_blobs(0), len(stored(files))) == (0, 1)
        await store.commit(Put("runs", "a", b""))
        assert (await store.collect_blobs(0), stored(files)) == (1, set())
        assert await store.get_blobs(await store.put_blobs([LARGE])) == [LARGE]


async def test_the_file_of_a_commit_that_failed_is_deleted_later(redis, folder, monkeypatch):
    async with RedisStore.connect(redis.url, files=folder) as store:
        with pytest.raises(ConflictError):
            await store.commit(Expect("runs", "a", 7), PutBlob(LARGE))
        await store.collect_blobs(0)
        assert (await store.missing_blobs([DIGEST]), len(stored(folder))) == ([DIGEST], 1)
        monkeypatch.setattr(redis_blobs, "_STRAY_SECONDS", 0)
        await store.collect_blobs(0)
        assert stored(folder) == set()


async def test_older_blobs_stay_readable_and_other_services_find_the_files(redis, files):
    async with RedisStore.connect(redis.url) as running:
        [old] = await running.put_blobs([LARGE[1:]])
        async with RedisStore.connect(redis.url, files=files) as store:
            await store.put_blobs([LARGE, LARGE[1:]])
        async with RedisStore.connect(redis.url) as later:
            for store in (running, later):
                assert await store.get_blobs([old, DIGEST]) == [LARGE[1:], LARGE]
    assert (in_redis(redis), redis.admin.get("labproof:format")) == ([old], b"2")


async def test_a_file_store_can_be_moved_but_not_swapped(redis, files, tmp_path):
    async with RedisStore.connect(redis.url, files=files) as store:
        await store.put_blobs([LARGE])
    moved = str(tmp_path / "moved")
    with pytest.raises(InputError, match="does not hold it"):
        async with RedisStore.connect(redis.url, files=moved):
            pass
    assert labproof("copy-files", files, moved).stdout == "Copied 1 file.\n"
    assert labproof("copy-files", files, moved).stdout == "Copied 0 files.\n"
    async with RedisStore.connect(redis.url, files=moved) as store:
        assert await store.get_blobs([DIGEST]) == [LARGE]
    redis.admin.flushall()
    with pytest.raises(InputError, match="belongs to another installation"):
        async with RedisStore.connect(redis.url, files=moved):
            pass


async def test_a_file_is_plain_gzip_and_damage_to_it_is_named(redis, folder, tmp_path):
    async with RedisStore.connect(redis.url, files=folder) as store:
        await store.put_blobs([LARGE])
        [path] = tmp_path.glob(f"files/*/{DIGEST}.*.gz")
        packed = path.read_bytes()
        assert gzip.decompress(packed) == LARGE
        path.write_bytes(packed[:999] + b"bitrot" + packed[1005:])
        with pytest.raises(NotFoundError, match="is damaged"):
            await store.get_blobs([DIGEST])
        path.unlink()
        with pytest.raises(NotFoundError, match="has lost a file"):
            await store.get_blobs([DIGEST])


DAMAGE = {
    "emptied": lambda files, path: files._put(path, b""),
    "cut short": lambda files, path: files._put(path, files._get(path)[:999]),
    "other content": lambda files, path: files.write(path, bytes(len(LARGE))),
    "deleted": lambda files, path: files.delete(path),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_file_is_never_given_and_is_written_again(redis, files, damage):
    async with RedisStore.connect(redis.url, files=files, patience=0) as store:
        await store.put_blobs([LARGE])
        [path] = stored(files)
        DAMAGE[damage](FileStore(files), path)
        with pytest.raises(NotFoundError, match=r"is damaged|has lost a file"):
            await store.get_blobs([DIGEST])
        assert await store.missing_blobs([DIGEST]) == [DIGEST]
        assert await store.get_blobs(await store.put_blobs([LARGE])) == [LARGE]
        await store.collect_blobs(3600)
        assert (await store.missing_blobs([DIGEST]), len(stored(files) - {path})) == ([], 1)
        assert path not in stored(files)


async def test_new_content_is_not_dropped_for_a_copy_that_nobody_knew_was_lost(redis, folder):
    async with RedisStore.connect(redis.url, files=folder) as store:
        await store.put_blobs([LARGE])
        FileStore(folder).delete(*stored(folder))
        assert await store.get_blobs(await store.put_blobs([LARGE])) == [LARGE]


async def test_a_copy_mends_a_file_and_never_spreads_damage(redis, files, tmp_path):
    live, backup = FileStore(files), FileStore(str(tmp_path / "backup"))
    async with RedisStore.connect(redis.url, files=files) as store:
        await store.put_blobs([LARGE])
        [path] = stored(files)
        assert live.copy_to(backup) == (1, [])
        DAMAGE["cut short"](live, path)
        with pytest.raises(NotFoundError):
            await store.get_blobs([DIGEST])
        assert (live.copy_to(backup), backup.copy_to(live)) == ((0, [path]), (1, []))
        assert await store.get_blobs([DIGEST]) == [LARGE]


def test_a_damaged_label_is_named(folder, tmp_path):
    files = FileStore(folder)
    (tmp_path / "files/labproof-files").touch()
    with pytest.raises(InputError, match=r"labproof-files in the file store .* is damaged"):
        files.identity()


async def test_what_the_file_store_will_not_take_is_kept_in_redis(redis, folder, tmp_path, caplog):
    async with RedisStore.connect(redis.url, files=folder) as store:
        shutil.rmtree(folder)
        (tmp_path / "files").touch()
        assert await store.get_blobs(await store.put_blobs([LARGE])) == [LARGE]
    assert (in_redis(redis), "keeping a large file in Redis" in caplog.text) == ([DIGEST], True)


@pytest.mark.conda
async def test_a_read_waits_for_a_bucket_that_is_away(redis, bucket, weed):
    async with RedisStore.connect(redis.url, files=bucket, patience=120) as store:
        await store.put_blobs([LARGE])
        weed.kill()
        reading = asyncio.create_task(store.get_blobs([DIGEST]))
        assert await store.get_blobs(await store.put_blobs([LARGE[1:]])) == [LARGE[1:]]
        await asyncio.to_thread(weed.start)
        assert await reading == [LARGE]


@pytest.mark.conda
async def test_a_wrong_key_is_named_without_the_key(redis, bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistaken")
    with pytest.raises(UnavailableError, match=r"the file store s3://.* cannot be used") as raised:
        async with RedisStore.connect(redis.url, files=bucket):
            pass
    assert "mistaken" not in str(raised.value)


@pytest.mark.parametrize("url", ["gs://bucket", "s3://key:secret@bucket", "s3://bucket?secret=x"])
def test_a_location_that_is_not_understood_is_refused_without_repeating_it(url):
    with pytest.raises(InputError, match="must be a folder or s3://") as raised:
        FileStore(url)
    assert url not in str(raised.value)
