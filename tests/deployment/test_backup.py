import os
import shutil
import subprocess
from pathlib import Path

from labproof import tokens
from labproof.ports import Put
from tests.gateway.running import add_token
from tests.spine.toy import Answer, Question, echo, mount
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
