"""Events, calls, routes and metrics."""

import asyncio
import tempfile
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from labproof.events import Envelope, Payload
from tests.compatibility.surface import product
from tests.compatibility.surface.facts import REQUIRED, path
from tests.compatibility.surface.schemas import fields
from tests.support.backends import open_embedded


def events():
    found = fields("envelope", Envelope.model_json_schema(), read=True)
    for kind in product.subclasses(Payload):
        if "event_type" in vars(kind):
            name = f"event {kind.event_type}"
            found |= fields(name, kind.model_json_schema(), read=not name.endswith(".requested"))
            found[name].add(f"on {kind.subject()}")
    return found


def calls():
    found, call_type = {}, product.named("Call")
    for call in product.values(lambda value: isinstance(value, call_type)):
        name = f"call {call.name}"
        found[name] = {f"open to {role}" for role in call.callers}
        found |= fields(path(name, "question"), call.question.model_json_schema())
        found |= fields(path(name, "answer"), call.answer.model_json_schema(), read=True)
    return found


def routes():
    document = asyncio.run(_from_gateway("/openapi.json")).json()
    found = {}
    for route, operations in document["paths"].items():
        for method, operation in operations.items():
            found[name := f"{method.upper()} {route}"] = set()
            for parameter in operation.get("parameters", ()):
                key = path(name, f"{parameter['in']} {parameter['name']}")
                found |= fields(key, parameter["schema"], root=document)
                found[key] |= {REQUIRED} if parameter.get("required") else set()
            answers = {s: a for s, a in operation["responses"].items() if s != "422"}
            for part, body in {"body": operation.get("requestBody", {}), **answers}.items():
                for media_type, content in body.get("content", {}).items():
                    key, schema = path(name, f"{part} {media_type}"), content.get("schema", {})
                    found |= fields(key, schema, read=part != "body", root=document)
    return found


def metrics():
    text = asyncio.run(_from_gateway("/metrics")).text
    families = [*text_string_to_metric_families(text), *asyncio.run(_replica_metrics())]
    ours = [f for f in families if f.name.startswith("labproof") and "_created" not in f.name]
    return {f"metric {family.name}": {f"a {family.type}"} for family in ours}


async def _from_gateway(route):
    from labproof_gateway.app import make_app
    from labproof_gateway.callers import Gateway
    from labproof_gateway.limits import Limits

    transport = httpx.ASGITransport(make_app(Gateway({}, {}, asyncio.Event(), Limits())))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
        return (await http.get(route)).raise_for_status()


async def _replica_metrics():
    from labproof.runtime.monitor import Monitor

    with tempfile.TemporaryDirectory() as folder:
        async with open_embedded(Path(folder)) as backend:
            monitor = Monitor()
            monitor.host = await backend.mount("gate", lambda ports: [])
            return list(monitor.collect())
