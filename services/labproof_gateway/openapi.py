"""The OpenAPI document. Routes read their own bodies, within limits, so they describe them here."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from labproof.adapters.http import Problem
from labproof.events import Envelope
from labproof.events.review import ReviewRequested
from labproof.messages import Message

_REFERENCE = "#/components/schemas/{model}"
_BODIES = (Envelope, ReviewRequested)

Responses = dict[int | str, dict[str, Any]]

BYTES = {"type": "string", "format": "binary"}
REFUSALS: Responses = {
    "4XX": {"model": Problem, "description": "Refused. Only a 429 is worth another try."},
    "5XX": {"model": Problem, "description": "A server or a service is away, or failed."},
}


def schema_of(model: type[Message]) -> dict[str, str]:
    assert model in _BODIES
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def takes(schema: dict[str, str], media_type: str = "application/json") -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def gives(media_type: str, schema: dict[str, str]) -> Responses:
    return {200: {"content": {media_type: {"schema": schema}}}}


def document(app: FastAPI) -> dict[str, Any]:
    described = app.openapi()
    bodies = [(model, "validation") for model in _BODIES]
    _, schemas = models_json_schema(bodies, ref_template=_REFERENCE)  # type: ignore[arg-type]
    described["components"]["schemas"] |= schemas["$defs"]
    return described
