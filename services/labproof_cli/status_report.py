"""What `status` shows."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from labproof import admin, roles
from labproof.admin import Status
from labproof.client import Client
from labproof.ids import now_ms
from labproof.messages import Nothing
from labproof_cli.events.subcommands import PATIENCE


class Report(Status):
    missing: list[str]


async def fetch() -> Report:
    async with Client.connect() as client:
        status = await admin.STATUS(client.bus, Nothing(), patience=PATIENCE)
    running = {replica.service for replica in status.replicas}
    return Report(**dict(status), missing=[name for name in roles.SERVICES if name not in running])


def show(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200

    def table(headings: str, rows: Iterable[Sequence[object]]) -> None:
        grid = Table(*headings.split(), box=None, pad_edge=False)
        for row in rows:
            grid.add_row(*map(str, row))
        if grid.rows:
            console.print(grid, end="\n\n")
            console.print()

    replicas = [
        (
            r.service,
            r.host,
            r.pid,
            f"{(now_ms() - r.started_at) // 1000} s",
            r.jobs,
            r.monitor or "",
        )
        for r in report.replicas
    ]
    silence = "not running" if report.store_takes_writes else "cannot report"
    absent = [(name, silence) for name in report.missing]
    table("SERVICE HOST PID UP JOBS MONITOR", [*replicas, *absent])
    table("QUEUE WAITING", sorted(report.queues.items()))
    table(
        "CURSOR OWNER FILTER AT LAG",
        ((c.cursor_id, c.owner, c.filter, c.last_event_id, c.lag) for c in report.cursors),
    )
    held = report.last_event_id - report.first_event_id + 1
    console.print(f"events: {held:,} held, the newest is {report.last_event_id}")
    console.print(f"dead letters: {report.dead_letters}")
    if report.store_takes_writes:
        room = "has room" if report.store_has_room else "FULL, refusing new work"
    else:
        room = "TAKES NO WRITES; its disk may be full, or it may be failing over"
    console.print(f"store: {room}")
