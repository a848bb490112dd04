"""Redis as large sites run it: with replicas, Sentinels and ACLs."""

import asyncio
from contextlib import ExitStack

import pytest
from redis import Redis

from labproof.adapters.redis_store import RedisStore
from labproof.admin import STATUS
from labproof.errors import DeniedError, InputError, UnavailableError
from labproof.messages import Nothing
from labproof.ports import Put
from labproof.runtime import presence
from labproof_cli.stack.passwords import REDIS, Passwords
from labproof_cli.stack.servers import find_server
from tests.spine.toy import echo, mount
from tests.support.net import free_port
from tests.support.servers import Process, RedisServer
from tests.support.waiting import eventually, wait_until


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path) as server, Redis.from_url(server.url) as server.admin:
        yield server


def demote(server):
    server.admin.replicaof("127.0.0.1", free_port())


async def test_a_replica_is_refused_by_name(server):
    async with RedisStore.connect(server.url):
        demote(server)
    with pytest.raises(UnavailableError, match="is a read-only replica"):
        async with RedisStore.connect(server.url):
            pass


async def test_a_write_and_a_blocked_read_wait_while_the_primary_is_a_replica(server):
    async with RedisStore.connect(server.url) as store:
        reading = asyncio.create_task(store.read_outbox("idle", "", 1))
        await asyncio.to_thread(wait_until, lambda: server.admin.info()["blocked_clients"])
        demote(server)
        writing = asyncio.create_task(store.commit(Put("table", "key", b"kept")))
        await asyncio.to_thread(wait_until, lambda: "errorstat_READONLY" in server.admin.info())
        server.admin.replicaof("NO", "ONE")
        await writing
        assert (await reading, (await store.get("table", "key")).value) == ([], b"kept")


async def test_an_acl_that_denies_info_is_warned_of_and_a_full_store_still_shows(server, caplog):
    server.admin.execute_command("ACL SETUSER lab on >pw ~labproof:* +@all -@dangerous")
    async with RedisStore.connect(f"redis://lab:pw@127.0.0.1:{server.port}") as store:
        assert "denies INFO" in caplog.text
        assert await store.has_room()
        server.admin.config_set("maxmemory", 1)
        assert not await store.has_room()


@pytest.mark.parametrize("rule", ["-evalsha", "-hset"])
async def test_an_acl_that_denies_what_the_store_needs_is_named(server, rule):
    server.admin.execute_command(f"ACL SETUSER lab on >pw ~* +@all {rule}")
    async with RedisStore.connect(f"redis://lab:pw@127.0.0.1:{server.port}") as store:
        with pytest.raises((DeniedError, UnavailableError), match=r"refuses: .*run"):
            await store.commit(Put("table", "key", b""))


@pytest.mark.parametrize("url", ["redis+sentinel://host:26379", "redis+sentinel://a,,b/lab"])
async def test_a_sentinel_url_needs_its_hosts_and_the_primarys_name(url):
    with pytest.raises(InputError, match="HOST:PORT/NAME"):
        async with RedisStore.connect(url):
            pass


def start_sentinel(stack, folder, primary, password):
    port, config = free_port(), folder / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\ndir {folder}\nrequirepass watch\n"
        f"sentinel monitor lab 127.0.0.1 {primary.port} 1\nsentinel auth-pass lab {password}\n"
        "sentinel down-after-milliseconds lab 1000\nsentinel failover-timeout lab 3000\n"
    )
    command = [find_server("redis-server"), config, "--sentinel"]
    stack.enter_context(Process(command, folder / "sentinel.log", port))
    return port, stack.enter_context(Redis("127.0.0.1", port, password="watch"))


async def test_the_store_follows_a_sentinel_failover(server, tmp_path):
    password, folder = Passwords(tmp_path / "secrets")[REDIS], tmp_path / "replica"
    folder.mkdir()
    server.admin.config_set("repl-diskless-sync-delay", 0)
    with ExitStack() as stack:
        replica = stack.enter_context(RedisServer(folder))
        with Redis.from_url(replica.url) as admin:
            admin.config_set("masterauth", password, "requirepass", password)
            admin.replicaof("127.0.0.1", server.port)
        wait_until(lambda: server.admin.info().get("slave0", {}).get("state") == "online")
        port, sentinel = start_sentinel(stack, folder, server, password)
        wait_until(
            lambda: [s["master-link-status"] for s in sentinel.sentinel_slaves("lab")] == ["ok"]
        )

        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{port}"
        url = f"redis+sentinel://:{password}@{hosts}/lab?sentinel_password=watch"
        async with RedisStore.connect(url) as store:
            claim = await store.claim("job", 120)
            await store.commit(claim, Put("table", "before", b""))
            offset = server.admin.info()["master_repl_offset"]
            wait_until(lambda: server.admin.info()["slave0"]["offset"] >= offset)
            server.kill()
            await asyncio.gather(
                *(store.commit(claim, Put("table", f"{n}", b"")) for n in range(99))
            )
            assert await store.count("table") == 100


async def test_the_store_leaves_a_primary_that_still_answers_once_sentinel_names_another(
    server, tmp_path
):
    password, folder = Passwords(tmp_path / "secrets")[REDIS], tmp_path / "other"
    folder.mkdir()
    with ExitStack() as stack:
        other = stack.enter_context(RedisServer(folder))
        admin = stack.enter_context(Redis.from_url(other.url))
        admin.config_set("requirepass", password)
        port, sentinel = start_sentinel(stack, folder, server, password)
        url = f"redis+sentinel://:{password}@127.0.0.1:{port}/lab?sentinel_password=watch"
        async with RedisStore.connect(url) as store:
            sentinel.sentinel_remove("lab")
            sentinel.sentinel_monitor("lab", "127.0.0.1", other.port, 1)
            sentinel.sentinel_set("lab", "auth-pass", password)

            async def writes_there():
                await store.commit(Put("table", "key", b""))
                return admin.exists("labproof:values:table")

            await eventually(writes_there)


async def test_the_status_tells_a_store_that_takes_no_writes_from_missing_services(
    servers, monkeypatch
):
    monkeypatch.setattr(presence, "_BEAT_SECONDS", 0.1)
    await mount(servers, echo)
    assert (await STATUS(servers.bus, Nothing())).store_takes_writes
    monkeypatch.setattr(presence, "_SILENCE_MS", 400)

    async def is_told():
        return not (await STATUS(servers.bus, Nothing())).store_takes_writes

    with Redis.from_url(servers.redis.url) as admin:
        admin.config_set("min-replicas-to-write", 1)
        await eventually(is_told)
        admin.config_set("min-replicas-to-write", 0)
