"""What the one-shot `events` commands do. Each gives the JSON object to print."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import click
import orjson
from pydantic import ValidationError

from labproof import admin
from labproof.admin import CursorName, DeadLetterChoice, DeadLetterQuery
from labproof.calls import patiently
from labproof.client import Client
from labproof.errors import InputError
from labproof.events import Envelope
from labproof.formats.models import explain
from labproof.formats.text import read_text
from labproof.ids import now_ms
from labproof.ports import UserBus
from labproof.subscriptions import behind_retention

P = ParamSpec("P")
Report = dict[str, Any]

PATIENCE = 5
"""Seconds to bear with a bus or a service that is away, with a person waiting."""

_FORMS = {
    "event_type": "--type {!r} must be wicked.NOUN.VERB, in up to 128 lower-case letters, digits "
    "and underscores, such as wicked.deploy.finished",
    "domain": "--domain {!r} may have only letters, digits, - and _, and from 1 to 64 of them",
    "schema_version": "--schema-version {!r} must be 1.x.y",
}


def report(
    act: Callable[Concatenate[UserBus, P], Awaitable[Report]], *args: P.args, **kwargs: P.kwargs
) -> None:
    async def connected() -> Report:
        async with Client.connect() as client:
            return await act(client.bus, *args, **kwargs)

    try:
        click.echo(orjson.dumps(asyncio.run(connected())))
    except ValidationError as error:
        raise InputError(explain(error)) from None


def make_event(
    payload: str, metadata: str | None, ttl_hours: float | None, **fields: Any
) -> Envelope:
    fields["idempotency_key"] = fields["idempotency_key"] or str(uuid.uuid4())
    try:
        return Envelope(
            payload=_json_object("--payload", payload),
            metadata=_json_object("--metadata", metadata) if metadata else None,
            emitted_at=now_ms(),
            expires_at=None if ttl_hours is None else now_ms() + round(ttl_hours * 3_600_000),
            **fields,
        )
    except ValidationError as error:
        field = str(error.errors()[0]["loc"][0])
        if form := _FORMS.get(field):
            raise InputError(form.format(fields[field])) from None
        raise InputError(f"not a valid event: {explain(error)}") from None


async def emit(bus: UserBus, event: Envelope) -> Report:
    before = await patiently(bus.extent, PATIENCE)
    [event_id] = await patiently(lambda: bus.publish(event), PATIENCE)
    duplicate = event_id <= before.last
    return {"event_id": event_id, "idempotency_key": event.idempotency_key, "duplicate": duplicate}


async def ack(bus: UserBus, cursor_id: str, last_event_id: int) -> Report:
    await _move_cursor(bus, cursor_id, last_event_id)
    return {"acked": True, "cursor_id": cursor_id, "last_event_id": last_event_id}


async def replay(bus: UserBus, cursor_id: str, from_event_id: int) -> Report:
    await _move_cursor(bus, cursor_id, from_event_id - 1)
    moved = {"cursor_id": cursor_id, "reset_to": from_event_id - 1, "from_event_id": from_event_id}
    return {"replayed": True, **moved}


async def deregister(bus: UserBus, cursor_id: str) -> Report:
    name = CursorName(cursor_id=cursor_id)
    await admin.GET_CURSOR(bus, name, patience=PATIENCE)
    await admin.DROP_CURSOR(bus, name, patience=PATIENCE)
    return {"deregistered": True, "cursor_id": cursor_id}


async def list_letters(
    bus: UserBus, plugin: str | None, cursor_id: str | None, limit: int
) -> Report:
    query = DeadLetterQuery(plugin=plugin, cursor_id=cursor_id, limit=limit)
    found = await admin.LIST_DEAD_LETTERS(bus, query, patience=PATIENCE)
    return {**found.model_dump(), "count": len(found.dead_letters)}


async def replay_letter(bus: UserBus, dl_id: int, dry_run: bool) -> Report:
    choice = DeadLetterChoice(dl_id=dl_id, dry_run=dry_run)
    letter = await admin.REPLAY_DEAD_LETTER(bus, choice, patience=PATIENCE)
    return {"replayed": not dry_run, **letter.model_dump()}


async def drop_letter(bus: UserBus, dl_id: int, dry_run: bool) -> Report:
    choice = DeadLetterChoice(dl_id=dl_id, dry_run=dry_run)
    letter = await admin.DROP_DEAD_LETTER(bus, choice, patience=PATIENCE)
    return {"dropped": not dry_run, **letter.model_dump()}


async def _move_cursor(bus: UserBus, cursor_id: str, after: int) -> None:
    cursor = await admin.GET_CURSOR(bus, CursorName(cursor_id=cursor_id), patience=PATIENCE)
    extent = await patiently(bus.extent, PATIENCE)
    if after > extent.last:
        raise InputError(f"there is no event {after} yet; the newest is {extent.last}")
    if gap := extent.gap_after(after, extent.stream):
        raise behind_retention(cursor_id, gap)
    moved = cursor.model_copy(update={"stream": extent.stream, "last_event_id": after})
    await admin.SAVE_CURSOR(bus, moved, patience=PATIENCE)


def _json_object(flag: str, text: str) -> dict[str, Any]:
    try:
        value = orjson.loads(read_text(Path(text[1:])) if text.startswith("@") else text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{flag} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f'{flag} must be a JSON object, such as {{"name": "value"}}')
    return value
