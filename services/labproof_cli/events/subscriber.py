"""What `events subscribe` does."""

import asyncio
import json
import re
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass

import click
from pydantic import ValidationError

from labproof import admin
from labproof.admin import Cursor, CursorName
from labproof.calls import patiently
from labproof.client import Client
from labproof.errors import InputError, NotFoundError
from labproof.events import Envelope, Filter
from labproof.events.testrun import RunStep
from labproof.formats.models import explain
from labproof.formats.plaintext import first_few, one_line, shorten
from labproof.ids import digest_of
from labproof.ports import UserBus
from labproof.subscriptions import Subscription
from labproof.tasks import first
from labproof_cli.events.subcommands import PATIENCE
from labproof_cli.signals import stop_event

_MAX_PAYLOAD_SHOWN = 200
_MAX_PLAN_SHOWN = 60
_DEVICES_SHOWN = 3


@dataclass(frozen=True)
class Subscriber:
    wanted: str | None
    plugin: str | None
    cursor_id: str | None
    cursor_init: str | None
    no_ack: bool
    limit: int | None
    as_json: bool

    def run(self) -> None:
        Filter.parse(self.wanted or "*")
        try:
            asyncio.run(self._until_stopped())
        except ValidationError as error:
            raise InputError(explain(error)) from None

    async def _until_stopped(self) -> None:
        stop = stop_event()
        async with Client.connect() as client:
            await first(self._print_events(client.bus), stop.wait())

    async def _print_events(self, bus: UserBus) -> None:
        is_named = bool(self.plugin or self.cursor_id)
        cursor = await (self._stored_cursor(bus) if is_named else self._new_cursor(bus, "unnamed"))
        place = f" with the cursor {cursor.cursor_id}" if is_named else ""
        click.echo(f"following {cursor.filter} after event {cursor.last_event_id}{place}", err=True)
        subscription = Subscription(bus, cursor, strict=is_named)
        async with subscription.saved() if is_named and not self.no_ack else nullcontext():
            async for event in subscription.events(self.limit):
                click.echo(event.model_dump_json() if self.as_json else _line(event))

    async def _stored_cursor(self, bus: UserBus) -> Cursor:
        name = CursorName(cursor_id=self.cursor_id or self._name_for_plugin())
        try:
            cursor = await admin.GET_CURSOR(bus, name, patience=PATIENCE)
        except NotFoundError:
            if not (self.plugin or self.cursor_init):
                raise
            cursor = await self._new_cursor(bus, name.cursor_id)
            await admin.SAVE_CURSOR(bus, cursor, patience=PATIENCE)
        return cursor.model_copy(update={"filter": self.wanted or cursor.filter})

    async def _new_cursor(self, bus: UserBus, cursor_id: str) -> Cursor:
        extent = await patiently(bus.extent, PATIENCE)
        return Cursor(
            cursor_id=cursor_id,
            plugin=self.plugin or "",
            filter=self.wanted or "*",
            stream=extent.stream,
            last_event_id=extent.first - 1 if self.cursor_init == "oldest" else extent.last,
        )

    def _name_for_plugin(self) -> str:
        words = re.findall(r"[A-Za-z0-9]+", (self.plugin or "")[:64])
        pair = f"{self.plugin}\0{self.wanted or '*'}".encode(errors="replace")
        return "-".join((*words, digest_of(pair)[:8]))


def _line(event: Envelope) -> str:
    clock = time.strftime("%H:%M:%S", time.localtime((event.emitted_at or 0) % 2**42 / 1000))
    payload = _step(event) or json.dumps(event.payload)
    if len(payload) > _MAX_PAYLOAD_SHOWN:
        payload = payload[:_MAX_PAYLOAD_SHOWN] + "..."
    return f"{event.event_id:>6}  {clock}  {event.event_type}@{event.domain}  {payload}"


def _step(event: Envelope) -> str | None:
    """In JSON, the line would be cut before it said whose step this is."""
    with suppress(InputError):
        if event.holds(RunStep) and (step := event.read(RunStep)).scenario:
            devices = first_few(step.devices, _DEVICES_SHOWN, total=step.device_count)
            where = f" on {devices}" if devices else ""
            who = f" for {step.requested_by}" if step.requested_by else ""
            plan = shorten(step.scenario, _MAX_PLAN_SHOWN)
            return one_line(f"{plan}: {step.step} {step.status}{where}{who} (run {step.run_id})")
    return None
