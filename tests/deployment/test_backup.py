import os
import shutil
import subprocess
from pathlib import Path

from redis import Redis

from labproof import tokens
from labproof.ports import Put
from tests.gateway.running import add_token
from tests.spine.toy import Answer, Question, echo, mount
from tests.support.servers import RedisServer
from tests.support.waiting import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"


def script(name, *args, **env):
    command = [DEPLOY / name, *args]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


async def test_a_backup_brings_back_records_files_and_recent_events(servers, tmp_path):
    files, large = servers.redis.data.parent / "files", bytes(range(256)) * 999
    await servers.store.attach_files(str(files))
    host = await mount(servers, echo)
    await servers.client.ask(Question(text="before"), Answer)
    credential = tokens.Credential.of(await add_token(servers, "deploy-ci", "pipeline"))
    digests = await servers.store.put_blobs([b"evidence", large])
    await servers.store.commit(Put("runs", "a", b"kept", digests))
    backup = script("backup", tmp_path / "snapshot", LABPROOF_STORE=servers.redis.url)
    assert backup.returncode == 0, backup.stderr
    await host.stop()

    servers.redis.kill()
    assert "move it away" in script("restore", tmp_path / "snapshot", servers.redis.data).stderr
    servers.nats.kill()
    shutil.rmtree(files)
    for server in (servers.nats, servers.redis):
        shutil.rmtree(server.data)
    assert script("restore", tmp_path / "snapshot", servers.redis.data).returncode == 0
    for server in (servers.nats, servers.redis):
        server.start()

    assert (await servers.store.get("runs", "a")).value == b"kept"
    assert await servers.store.get_blobs(digests) == [b"evidence", large]
    await mount(servers, echo)
    [answer] = await eventually(lambda: servers.events(Answer.event_type))
    assert answer.payload == {"text": "before"}
    assert (await tokens.CHECK(servers.bus, credential)).caller.name == "deploy-ci"


def test_a_backup_signs_in_as_the_services_do(tmp_path):
    with RedisServer(tmp_path) as server, Redis.from_url(server.url) as admin:
        admin.execute_command("ACL SETUSER backup on >p@ss:word ~* +@all")
        admin.execute_command("ACL SETUSER default nopass")
        for number, login in enumerate(("backup:p%40ss%3Aword@", "")):
            file, url = tmp_path / f"snapshot-{number}", f"redis://{login}127.0.0.1:{server.port}"
            backup = script("backup", file, LABPROOF_STORE=url)
            assert "AUTH failed" not in backup.stderr and file.read_bytes().startswith(b"REDIS")
    refused = script("backup", file, LABPROOF_STORE="redis+sentinel://127.0.0.1:1/labproof")
    assert (refused.returncode, "primary's own address" in refused.stderr) == (2, True)
