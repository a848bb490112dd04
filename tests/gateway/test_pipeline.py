"""A pipeline's whole way, with real curl and real processes."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from labproof import roles
from labproof_cli.stack.layout import gateway_variables
from labproof_reviewer import network_service
from tests.gateway.running import TOKENS, RunningGateway
from tests.network.review.office import Office, write
from tests.support.cli import LABPROOF, labproof_async
from tests.support.servers import Process

MANUAL = Path(__file__).parents[2] / "docs"
[REVIEW], [_, FOLLOW] = (
    re.findall(r"```sh\n(.*?)```", (MANUAL / page).read_text(), re.DOTALL)
    for page in ("how-to/review-with-curl.md", "gateway.md")
)


@pytest.fixture
async def change(servers, tmp_path):
    """The folders `base` and `head`, between which a floor is cut off, and a reviewer."""
    await servers.mount("reviewer", network_service.parts)
    head = Office()
    head.remove("uplink")
    write(Office(), tmp_path / "base")
    write(head, tmp_path / "head")
    return tmp_path


def environment(gateway):
    return os.environ | gateway.env() | {"no_proxy": "127.0.0.1"}


async def review_with_curl(gateway, folder):
    options = {"cwd": folder, "env": environment(gateway), "capture_output": True, "text": True}
    return await asyncio.to_thread(subprocess.run, ["sh", "-c", REVIEW], **options)


async def test_the_manuals_review_with_only_curl(gateway, change):
    failed = await review_with_curl(gateway, change)
    assert (failed.returncode, failed.stderr) == (1, "")
    comment = (change / "comment.md").read_text()
    assert comment.startswith("<!-- netviz-review")
    assert "LP001" in comment

    write(Office(), change / "head")
    (change / "head" / "notes.txt").write_text("Too much to travel inline.\n" * 5000)
    passed = await review_with_curl(gateway, change)
    assert (passed.returncode, passed.stdout.lower().split()) == (
        0,
        ["labproof-verdict:", "passed"],
    )

    (change / "head" / "link.yaml").symlink_to("notes.txt")
    refused = await review_with_curl(gateway, change)
    assert refused.returncode == 2
    assert "'link.yaml' is a link" in refused.stderr


async def test_a_review_as_json_names_its_documents(gateway, change):
    body = {"head": {"files": {"net.yaml": "kind: ["}}, "options": {"title": "A typo"}}
    review = (await gateway.send("POST", "/api/reviews", "pipeline", json=body)).json()
    assert (review["summary"]["verdict"], review["summary"]["schemaVersion"]) == ("broken", 1)
    assert "A typo" in (await gateway.send("GET", f"/api/blobs/{review['comment']}")).text

    unsent = await gateway.send("POST", "/api/reviews", json={"head": {"manifest": "0" * 64}})
    assert (unsent.status_code, "0" * 64 in unsent.text) == (400, True)


async def test_remote_needs_only_the_url_and_token(gateway, change):
    command = "-i", "head", "review", "--from", "base", "--summary-out", "summary.json", "--remote"
    done = await labproof_async(*command, cwd=change, env=gateway.env())
    assert "LP001" in done.stdout, done.stderr
    assert json.loads((change / "summary.json").read_text())["verdict"] == "failed"


async def test_sigterm_ends_the_manuals_open_stream_cleanly(servers, tmp_path):
    gateway, env = RunningGateway({}), dict(os.environ)
    for role in roles.USERS:
        env.update(
            zip(gateway_variables(role), (servers.nats.url(role), TOKENS[role]), strict=True)
        )
    command = [*LABPROOF, "serve", "gateway", "--listen", f"127.0.0.1:{gateway.port}"]
    step = {"event_type": "wicked.testrun.step", "domain": "wicked-testing", "payload": {"n": 1}}
    with Process(command, tmp_path / "gateway.log", gateway.port, env) as process:
        async with gateway.http:
            await gateway.send("POST", "/api/events", json=step)
        options = {"env": environment(gateway), "stdout": subprocess.PIPE}
        with subprocess.Popen(["sh", "-c", FOLLOW], **options) as curl:
            data = next(line for line in curl.stdout if line.startswith(b"data: "))
            assert (process.terminate(), curl.wait(30)) == (0, 0)
    assert json.loads(data.removeprefix(b"data: ")).items() >= step.items()
    assert not re.search("Traceback|token-of", process.log.read_text())
