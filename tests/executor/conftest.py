import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.executor.rig import Rig
from tests.support.sshd import Sshd


@pytest.fixture
async def rig(embedded, tmp_path):
    return await Rig(embedded, tmp_path).start()


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with Sshd(tmp_path_factory.mktemp("sshd") / "sshd") as server:
        yield server


class _Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.bodies.append(body)
        answer = {"method": self.command, "body": body, "results": ["use tool v2"]}
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("X-Kind", "echo")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
