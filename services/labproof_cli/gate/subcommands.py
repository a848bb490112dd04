"""The subcommands of `labproof gates`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from labproof import settings
from labproof.errors import InputError
from labproof.events.origin import MAX_NAME, Origin
from labproof.formats.plaintext import one_line
from labproof.formats.verdict import EXIT_CODES
from labproof.gate_client import Gates
from labproof.gates import CANCEL_GATE, GateDetail, ListGates, Overview, WhichGate
from labproof_cli.gate.documents import DocumentFiles, warn
from labproof_cli.runs.display import styled
from labproof_cli.wiring import open_client, stored_gate_services

T = TypeVar("T")

_PAGE = 200
_SHORT_COMMIT = 10


class Connection(NamedTuple):
    gates: Gates
    remote: bool


def with_gates(act: Callable[..., Awaitable[T]], *, remote: bool, **options: Any) -> T:
    async def connected() -> T:
        services = [] if remote else stored_gate_services()
        async with open_client(remote, services, keep=settings.data_dir().is_dir()) as client:
            return await act(Connection(Gates(client), remote), **options)

    return asyncio.run(connected())


async def list_gates(
    connection: Connection, limit: int, verdict: Any, search: str, as_json: bool
) -> None:
    if len(search) > MAX_NAME:
        raise InputError(f"--search takes at most {MAX_NAME} characters")
    wanted = ListGates(limit=min(limit, _PAGE), verdict=verdict, search=one_line(search))
    found = await connection.gates.newest(wanted, limit + 1)
    if not as_json:
        none = "No gate matches." if verdict or search else "No gates."
        click.echo(f"{'GATE':<27}  {'ASKED (UTC)':<19}  {'VERDICT':<12}  CHANGE" if found else none)
    for gate in found[:limit]:
        row = f"{gate.gate_id:<27}  {_time(gate)}  {styled(_status(gate), 12)}  {_named(gate)}"
        click.echo(gate.encode() if as_json else row)
    if found[limit:] and not as_json:
        click.echo("There are older ones; raise --limit to see them.", err=True)


async def show(
    connection: Connection,
    gate_id: str,
    as_json: bool,
    output: Path | None,
    summary_out: Path | None,
    junit: Path | None,
    evidence_dir: Path | None,
    exit_code: bool,
) -> int:
    from labproof_cli.gate import display

    gates, files = connection.gates, DocumentFiles(output, summary_out, junit)
    gate, is_writing = await gates.show(gate_id), any((*files, evidence_dir))
    lines = list(_heading(gate))
    if not gate.documents:
        lines += [*display.weakened(gate), *_progress(gate)]
        if is_writing:
            warn(f"nothing was written: the gate is {gate.phase}, and has no documents yet")
    elif is_writing or not as_json:
        files.prepare(evidence_dir)
        found = await gates.collect(gate.documents, evidence_dir, warn=warn)
        files.write(found)
        lines += display.weakened(found.summary)
        lines += () if gate.newer else display.how_to_decide(found.summary, connection.remote)
        lines += display.result(found.summary)
    click.echo(gate.encode() if as_json else "\n".join(lines))
    return EXIT_CODES[gate.verdict or "INCONCLUSIVE"] if exit_code else 0


async def cancel(connection: Connection, gate_id: str, as_json: bool) -> None:
    gate = await connection.gates.ask(CANCEL_GATE, WhichGate(gate_id=gate_id))
    if as_json:
        click.echo(gate.encode())
    elif gate.verdict:
        click.echo(f"Gate {gate_id} is already decided: {gate.verdict}.")
    else:
        click.echo(f"Cancelling gate {gate_id}; its restore still runs.")


def _heading(gate: GateDetail) -> Iterator[str]:
    asker = f" by {gate.requested_by}" if gate.requested_by else ""
    yield f"{_named(gate)} (gate {gate.gate_id}, asked {_time(gate)} UTC{asker})"
    if gate.origin and gate.origin.url:
        yield one_line(gate.origin.url)
    if gate.newer:
        yield f"Its pull request has a newer gate: {gate.newer}"


def _progress(gate: GateDetail) -> Iterator[str]:
    for task in gate.tasks:
        words = f"{task.kind} {task.name}: {task.reason}".removesuffix(": ")
        yield f"{styled(task.verdict or task.status, 12)}  {one_line(words)}"
    yield one_line(f"{gate.phase}: {gate.note}".removesuffix(": "))


def _named(gate: Overview) -> str:
    origin = gate.origin or Origin()
    place = f"{origin.repository or ''}{origin.pull_request or ''}"
    names = place or gate.change, origin.branch, (origin.commit or "")[:_SHORT_COMMIT]
    title = gate.title if gate.title != "labproof" or not any(names) else None
    return one_line("  ".join(filter(None, (*names, title))))


def _status(gate: Overview) -> str:
    cause = gate.stop.cause if gate.stop and gate.verdict == "INCONCLUSIVE" else None
    return cause if cause in ("cancelled", "superseded", "dry-run") else gate.verdict or gate.phase


def _time(gate: Overview) -> str:
    return f"{datetime.fromtimestamp(gate.requested_at / 1000, UTC):%Y-%m-%d %H:%M:%S}"
