"""Tokens, roles, limits and refusals."""

import asyncio

import pytest
from openapi_spec_validator import validate

from labproof.errors import InputError
from labproof.events import Envelope
from labproof.events.review import ReviewRequested
from labproof.ids import digest_of
from labproof.trees import Tree
from labproof_gateway.server import serve, sign_in_link
from tests.gateway.running import TOKENS, bearer, note, open_gateway
from tests.support.waiting import eventually

REQUEST = Envelope.of(ReviewRequested(head=Tree(files={})))
VERDICT = Envelope(event_type="wicked.verdict.recorded", domain="wicked-testing", payload={})


@pytest.fixture
async def local(embedded):
    """For what does not depend on the bus."""
    async with open_gateway(embedded) as running:
        yield running


def refusal(response):
    return response.status_code, response.json()["error"]


async def test_every_api_route_needs_a_token(local):
    document = (await local.http.get("/openapi.json")).json()
    validate(document)
    routes = [(m, p) for p, methods in document["paths"].items() for m in methods if "/api/" in p]
    assert {("get", "/api/events"), ("post", "/api/events"), ("get", "/api/runs")} < set(routes)
    for method, path in routes:
        assert document["paths"][path][method]["security"]
        for header in ("", "Bearer", "Bearer wrong", f"Basic {TOKENS['operator']}", "Bearer é"):
            headers = {b"Authorization": header.encode()}
            response = await local.http.request(method, path, headers=headers)
            assert refusal(response) == (401, "denied"), (method, path, header)
            assert response.headers["WWW-Authenticate"] == "Bearer"


async def test_each_role_publishes_what_it_may_on_the_bus(servers, gateway):
    allowed = {"viewer": [], "pipeline": [REQUEST], "operator": [REQUEST, VERDICT, note()]}
    for role, events in allowed.items():
        for event in allowed["operator"]:
            response = await gateway.send("POST", "/api/events", role, content=event.encode())
            assert response.status_code == (202 if event in events else 403), (role, event)
    assert len(await servers.events()) == 3


async def test_calls_are_made_as_the_tokens_role(servers, gateway):
    await servers.mount("reviewer", lambda ports: [])
    assert (await gateway.send("POST", "/api/calls/core.status", "viewer")).json()["replicas"]
    for role, status in {"viewer": 403, "pipeline": 403, "operator": 404}.items():
        response = await gateway.send("POST", "/api/calls/core.dlq.drop", role, json={"dl_id": 1})
        assert response.status_code == status, response.text


async def test_a_viewer_writes_nothing(local):
    routes = ("POST", "trees"), ("POST", "reviews"), ("PUT", f"blobs/{digest_of(b'x')}")
    for method, path in routes:
        response = await local.send(method, f"/api/{path}", "viewer", content=b"x")
        assert refusal(response) == (403, "denied")


async def test_bad_requests_are_explained(local):
    cases = [
        ("GET", "/api/events?filter=testrun", None, 400, "is not a filter"),
        ("GET", "/api/events?after=-1", None, 400, "after: "),
        ("GET", "/api/runs?limit=100000", None, 400, "limit: "),
        ("GET", "/api/runs?verdict=fine", None, 400, "'PASS'"),
        ("GET", "/api/runs", None, 503, "whether an executor runs"),
        ("GET", "/api/blobs/abc", None, 400, "digest: "),
        ("POST", "/api/events", b"\xff", 400, "not an event envelope"),
        ("POST", "/api/events", b'{"domain": "x", "payload": {}}', 400, "event_type is missing"),
        ("POST", "/api/events", b"[" * 100_000, 400, "not an event envelope"),
        ("POST", "/api/events", b" " * 300_000, 413, "262,144 bytes"),
        ("POST", "/api/reviews", b'{"head": {"files": {"../a": ""}}}', 400, "must be relative"),
        ("POST", "/api/calls/core.%3E", b"{}", 400, "name: "),
        ("POST", "/api/calls/a%20b", b"{}", 400, "name: "),
        ("POST", "/api/calls/core.status%0A", b"{}", 400, "name: "),
        ("POST", "/api/calls/core.status?timeout=nan", b"{}", 400, "timeout: "),
        ("DELETE", "/api/events", None, 405, "/openapi.json"),
        ("GET", "/nothing", None, 404, "/openapi.json"),
        ("GET", "/dashboard/%2e%2e/server.py", None, 404, "/openapi.json"),
    ]
    for method, path, body, status, words in cases:
        response = await local.send(method, path, content=body)
        assert (response.status_code, words in response.json()["message"]) == (status, True), path


async def test_a_body_of_unknown_length_is_refused_at_the_limit(local):
    async def chunks():
        for _ in range(5):
            yield b" " * 65536

    assert (await local.send("POST", "/api/events", content=chunks())).status_code == 413


async def start_request(gateway, *headers, line="POST /api/trees"):
    reader, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
    authorization = f"Authorization: {bearer('pipeline')['Authorization']}"
    lines = [f"{line} HTTP/1.1", "Host: gateway", authorization, *headers]
    writer.write("".join(f"{each}\r\n" for each in lines).encode())
    return reader, writer


async def test_peers_that_send_too_much_or_too_little(local):
    await local.restart(body_seconds=0.2, stall_seconds=1)
    cases = {
        ("Content-Length: 99999999999", ""): b"over the limit of 67,108,864 bytes",
        ("Content-Length: 10", ""): b"took more than 0.2 s",
        ("X-Never: ends",): b"",
    }
    peers = [(await start_request(local, *headers), words) for headers, words in cases.items()]
    for (reader, writer), words in peers:
        async with asyncio.timeout(20):  # Reading ends when the gateway hangs up.
            assert words in await reader.read()
        writer.close()


@pytest.mark.parametrize("what", ["uploads", "requests"])
async def test_counts_are_limited_for_each_role(local, what):
    async def status_of_upload(role):
        return (await local.send("POST", "/api/trees", role, content=b"")).status_code

    async def is_served():
        return await status_of_upload("pipeline") == 400

    await local.restart(**{what: 1})
    reader, writer = await start_request(local, "Content-Length: 10", "Expect: 100-continue", "")
    assert b"100 Continue" in await reader.readline()
    assert [await status_of_upload(role) for role in ("pipeline", "operator")] == [429, 400]
    writer.close()
    await eventually(is_served)


async def test_the_rate_is_limited_for_each_role(local):
    await local.restart(requests_per_second=0.001, request_burst=2)
    answers = [
        await local.send("GET", "/api/session", role) for role in ["viewer"] * 3 + ["pipeline"]
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 200]
    assert "over the limit" in answers[2].json()["message"]


async def test_health_readiness_and_metrics_need_no_token(servers, gateway):
    async def readiness_is(status):
        return (await gateway.http.get("/readyz")).status_code == status

    assert await readiness_is(200)
    servers.nats.kill()
    await eventually(lambda: readiness_is(503))
    assert (await gateway.http.get("/healthz")).status_code == 200
    assert (await gateway.send("GET", "/api/events")).status_code == 503
    servers.nats.start()
    await eventually(lambda: readiness_is(200))
    await gateway.http.request("PURGE", "/made-up")
    series = 'labproof_gateway_requests_total{method="%s",route="%s",status="%d"}'
    assert await gateway.metric(series % ("GET", "follow_events", 503)) == 1
    assert await gateway.metric(series % ("other", "other", 404)) == 1


async def test_what_keeps_it_from_starting(local):
    with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{local.port}: .* in use"):
        await serve(local.buses, TOKENS, "127.0.0.1", local.port, asyncio.Event())
    with pytest.raises(InputError, match="same token"):
        await serve(local.buses, dict.fromkeys(TOKENS, "one"), "127.0.0.1", 0, asyncio.Event())


def test_the_sign_in_link_has_the_token_only_in_its_fragment():
    assert (
        sign_in_link("http://127.0.0.1:8080/", "a+b&c") == "http://127.0.0.1:8080/#token=a%2Bb%26c"
    )
