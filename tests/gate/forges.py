"""Stand-ins for the comment APIs of GitHub and GitLab, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

WRITER, READER = "writing-token", "read-only-token"
STRANGER = {"id": 7, "type": "User"}


class Forge:
    """`mishaps` holds answers that come instead of the next ones, as (method, status, headers,
    message). With a status of 502 the request still takes effect, as behind a proxy it can."""

    def __init__(self):
        self.comments, self.mishaps, self.requests = [], [], []
        self.head = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.ROOT}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, body, author=STRANGER):
        self.comments.append({"id": 1000 + len(self.comments), "body": body, self.AUTHOR: author})
        return self.comments[-1]

    def answer(self, method, target, headers, body):
        self.requests.append(method)
        if self.mishaps and self.mishaps[0][0] == method:
            _, status, extra, message = self.mishaps.pop(0)
            if status == 502:
                self._route(method, target, headers, body)
            return status, extra, {"message": message}
        return self._route(method, target, headers, body)

    def _route(self, method, target, headers, body):
        address, token = urlsplit(target), self.token_in(headers)
        path = address.path.removeprefix(self.ROOT)
        if token not in (WRITER, READER):
            return 401, {}, {"message": "Bad credentials"}
        if (method, path) == ("GET", "/user"):
            return self.IDENTITY
        if (method, path) == ("GET", self.THREAD):
            return self._page(address)
        if (method, path) == ("GET", self.ITSELF):
            return (
                200,
                {},
                {"sha": self.head} if self.NAME == "gitlab" else {"head": {"sha": self.head}},
            )
        if token == READER:
            return self.FORBIDDEN
        if len(body["body"]) > self.MAX_BODY:
            return 422, {}, {"message": "Validation Failed"}
        if (method, path) == ("POST", self.THREAD):
            return 201, {}, self.add(body["body"], self.ME)
        edit = re.fullmatch(self.EDIT, f"{method} {path}")
        for comment in self.comments if edit else ():
            if comment["id"] == int(edit[1]):
                comment["body"] = body["body"]
                return 200, {}, comment
        return 404, {}, {"message": "Not Found"}

    def _page(self, address):
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        following = f"{self.url}{self.THREAD}?per_page={size}&page={page + 1}"
        more = {"Link": f'<{following}>; rel="next"'} if page * size < len(self.comments) else {}
        return 200, more, self.comments[:: self.ORDER][(page - 1) * size : page * size]


class GitHub(Forge):
    NAME, ROOT, AUTHOR, ORDER, MAX_BODY = "github", "/api/v3", "user", 1, 65_536
    ITSELF = "/repos/acme/network/pulls/42"
    THREAD = "/repos/acme/network/issues/42/comments"
    EDIT = r"PATCH /repos/acme/network/issues/comments/(\d+)"
    ME = {"id": 1, "type": "Bot"}  # noqa: RUF012
    IDENTITY = FORBIDDEN = 403, {}, {"message": "Resource not accessible by integration"}

    def token_in(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    def environment(self, token=WRITER):
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "acme/network",
            "GITHUB_REF": "refs/pull/42/merge",
            "GITHUB_TOKEN": token,
        }


class GitLab(Forge):
    NAME, ROOT, AUTHOR, ORDER, MAX_BODY = "gitlab", "/api/v4", "author", -1, 1_000_000
    ITSELF = "/projects/5/merge_requests/42"
    THREAD = "/projects/5/merge_requests/42/notes"
    EDIT = rf"PUT {THREAD}/(\d+)"
    ME = {"id": 1}  # noqa: RUF012
    IDENTITY = 200, {}, ME
    FORBIDDEN = 403, {}, {"error": "insufficient_scope"}

    def token_in(self, headers):
        return headers.get("PRIVATE-TOKEN")

    def environment(self, token=WRITER):
        return {
            "CI_API_V4_URL": self.url,
            "CI_PROJECT_ID": "6",
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_IID": "42",
            "GITLAB_TOKEN": token,
        }


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, headers, answer = self.server.forge.answer(
            self.command, self.path, self.headers, body
        )
        data = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = respond

    def log_message(self, *_):
        pass
