"""The AsyncAPI document and the JSON Schemas, generated from the event models."""

import inspect
import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from labproof.events.catalog import catalog
from labproof.events.envelope import SUBJECT_PREFIX, Envelope, Payload
from labproof.messages import Message

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SCHEMAS = "#/components/schemas"


def documents() -> dict[str, str]:
    """Each file's path under `docs`, and its text."""
    made = {"asyncapi.json": _asyncapi()}
    models: dict[str, type[Message]] = {kind.event_type: kind for kind in catalog()}
    models["envelope"] = Envelope
    for name, model in models.items():
        made[f"schemas/events/{name}.json"] = {"$schema": _DIALECT, **model.model_json_schema()}
    return {path: json.dumps(document, indent=1) + "\n" for path, document in made.items()}


def _asyncapi() -> dict[str, Any]:
    models: list[type[Message]] = [Envelope, *catalog()]
    references, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template=f"{_SCHEMAS}/{{model}}"
    )
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "labproof events",
            "version": Envelope.model_fields["schema_version"].default,
            "description": f"Every event is on the subject {SUBJECT_PREFIX}.<domain>.<event_type>.",
        },
        "defaultContentType": "application/json",
        "channels": {
            kind.event_type: _channel(kind, references[kind, "validation"]) for kind in catalog()
        },
        "operations": {
            f"{action}.{kind.event_type}": _operation(kind, action, services)
            for kind in catalog()
            for action, services in (("send", kind.published_by), ("receive", kind.handled_by))
            if services
        },
        "components": {"schemas": schemas["$defs"]},
    }


def _channel(kind: type[Payload], payload: dict[str, Any]) -> dict[str, Any]:
    fields = {
        "event_type": {"const": kind.event_type},
        "domain": {"const": kind.domain},
        "payload": payload,
    }
    message = {
        "summary": (inspect.getdoc(kind) or "").partition("\n\n")[0].replace("\n", " "),
        "correlationId": {"location": "$message.payload#/correlation_id"},
        "payload": {"allOf": [{"$ref": f"{_SCHEMAS}/Envelope"}, {"properties": fields}]},
    }
    return {"address": kind.subject(), "messages": {kind.__name__: message}}


def _operation(kind: type[Payload], action: str, services: tuple[str, ...]) -> dict[str, Any]:
    return {
        "action": action,
        "channel": {"$ref": f"#/channels/{kind.event_type}"},
        "tags": [{"name": service} for service in services],
    }


if __name__ == "__main__":
    for relative, text in documents().items():
        (target := Path(sys.argv[1], relative)).parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
