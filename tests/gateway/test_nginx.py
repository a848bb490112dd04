"""The gateway behind a real nginx that ends TLS, configured as the manual says."""

import os
import random
import re
import shutil
import ssl
import tempfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import trustme
from playwright.async_api import expect

from labproof.ids import digest_of
from labproof_cli.stack.servers import find_server
from labproof_reviewer import network_service
from tests.gateway.browser import open_dashboard
from tests.gateway.running import add_token, bearer, note
from tests.network.review.office import Office, write
from tests.support.cli import labproof_async
from tests.support.net import free_port
from tests.support.servers import Process

MANUAL = Path(__file__).parents[2] / "docs" / "deploy.md"
[SERVER_BLOCK] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)

# In place of the system's nginx.conf: one process, which writes only in its own folder.
MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include labproof.conf;
}
"""


@pytest.fixture
def folder():
    """Outside pytest's own folder, which no other user may enter."""
    with tempfile.TemporaryDirectory() as made:
        yield Path(made)


@pytest.fixture
def proxy(gateway, folder):
    authority, port = trustme.CA(), free_port()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "server.pem")
    certificate.private_key_pem.write_to_path(folder / "server.key")
    places = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8080": gateway.url,
        "/etc/tls": str(folder),
    }
    block = SERVER_BLOCK
    for in_the_manual, here in places.items():
        assert in_the_manual in block
        block = block.replace(in_the_manual, here)
    (folder / "labproof.conf").write_text(block)
    (folder / "nginx.conf").write_text(MAIN)
    command = [find_server("nginx"), "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    if os.geteuid() == 0:  # Root could write where the system's nginx does, and so hide a mistake.
        for path in (folder, *folder.iterdir()):
            shutil.chown(path, "nobody")
        command = ["setpriv", "--reuid=nobody", *command]
    with Process(command, folder / "nginx.log", port):
        yield SimpleNamespace(url=f"https://127.0.0.1:{port}", authority=str(folder / "ca.pem"))


async def test_live_updates_arrive_and_resume(servers, gateway, proxy):
    async with open_dashboard(proxy, ignore_https_errors=True) as dashboard:
        await dashboard.sign_in()
        await dashboard.open("events")
        ids = dashboard.main.locator(".event-id")
        await dashboard.title_is("Events")
        await servers.bus.publish(note(1))
        await expect(ids).to_have_text(["1"])

        await gateway.stop()
        await dashboard.connection_is("Reconnecting")
        await servers.bus.publish(note(2))
        await gateway.start()
        await expect(ids).to_have_text(["2", "1"])


async def test_a_large_upload_and_a_remote_command(servers, proxy, tmp_path):
    await servers.mount("reviewer", network_service.parts)
    content = random.Random(1).randbytes(20 * 2**20)
    path, trust = (
        f"/api/blobs/{digest_of(content)}",
        ssl.create_default_context(cafile=proxy.authority),
    )
    async with httpx.AsyncClient(
        base_url=proxy.url, headers=bearer("pipeline"), verify=trust, trust_env=False, timeout=120
    ) as http:
        assert (await http.put(path, content=content)).status_code == 204
        assert (await http.get(path)).content == content

    for side in ("base", "head"):
        write(Office(), tmp_path / side)
    review = ("-i", tmp_path / "head", "review", "--from", tmp_path / "base", "--remote")
    token = await add_token(servers, "deploy-ci", "pipeline")
    env = {"LABPROOF_URL": proxy.url, "LABPROOF_TOKEN": token}
    untrusting = await labproof_async(*review, env=env)
    assert untrusting.returncode == 2
    assert "CERTIFICATE_VERIFY_FAILED" in untrusting.stderr
    reviewed = await labproof_async(*review, env=env | {"SSL_CERT_FILE": proxy.authority})
    assert reviewed.returncode == 0, reviewed.stderr
    [request] = await servers.events("wicked.review.requested")
    assert request.signed_by == "deploy-ci"
