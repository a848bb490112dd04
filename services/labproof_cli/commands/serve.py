"""`labproof serve`: one replica of one service."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labproof import roles
from labproof_cli.global_options import F
from labproof_cli.options import ADDRESS, allow_local_shell_option, lab_file_options

if TYPE_CHECKING:
    from labproof_cli.wiring import Service


_log_option = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
    default="info",
    envvar="LABPROOF_LOG_LEVEL",
    help="Logs are JSON lines on standard error.",
)
_REPLICA_OPTIONS = (
    _log_option,
    click.option(
        "--monitor",
        type=ADDRESS,
        default="127.0.0.1:0",
        envvar="LABPROOF_MONITOR",
        help="Where to serve /healthz, /readyz and /metrics; port 0 is any.",
    ),
    click.option(
        "--retention-hours",
        type=click.FloatRange(0.001, 1e6),
        default=168,
        envvar="LABPROOF_RETENTION_HOURS",
        help="How long events are kept, if this replica makes the stream.",
    ),
    click.option(
        "--retention-megabytes",
        type=click.IntRange(1),
        default=1024,
        envvar="LABPROOF_RETENTION_MEGABYTES",
        help="And how much of them.",
    ),
    click.option(
        "--stream-replicas",
        type=click.IntRange(1, 5),
        default=1,
        envvar="LABPROOF_STREAM_REPLICAS",
        help="And on how many servers of a NATS cluster.",
    ),
)


def _replica_options(function: F) -> F:
    for option in reversed(_REPLICA_OPTIONS):
        function = option(function)
    return function


def _concurrency_option(default: int, what: str) -> Callable[[F], F]:
    kind = click.IntRange(1, 1000)
    return click.option("--concurrency", type=kind, default=default, help=f"{what} at once.")


def _run(
    service: "Service",
    *,
    log_level: str,
    monitor: tuple[str, int],
    retention_hours: float,
    retention_megabytes: int,
    stream_replicas: int,
) -> None:
    import asyncio

    from labproof.adapters.jetstream.stream import Retention
    from labproof.runtime.logs import log_as_json
    from labproof_cli.stack.replica import run_service

    log_as_json(service.name, log_level)
    retention = Retention(retention_hours, retention_megabytes, stream_replicas)
    asyncio.run(run_service(service, monitor, retention))


@click.group("serve", context_settings={"show_default": True})
def command() -> None:
    """Run one replica of a service, on LABPROOF_BUS and LABPROOF_STORE. SIGTERM drains it."""


@command.command(roles.REVIEWER)
@_concurrency_option(2, "Reviews")
@_replica_options
def reviewer(concurrency: int, **options: Any) -> None:
    """Review changes to the inventory, and judge evidence."""
    from labproof_cli import wiring

    _run(wiring.reviewer(concurrency=concurrency), **options)


@command.command(roles.EXECUTOR)
@allow_local_shell_option
@_concurrency_option(16, "Runs")
@click.option(
    "--keep-days",
    type=click.FloatRange(0, 100_000, min_open=True),
    envvar="LABPROOF_KEEP_DAYS",
    help="Remove the runs that started longer ago.",
)
@click.option(
    "--keep-megabytes",
    type=click.FloatRange(0, min_open=True),
    envvar="LABPROOF_KEEP_MEGABYTES",
    help="Remove the oldest runs when the evidence of all comes to more, before compression.",
)
@_replica_options
def executor(
    allow_local_shell: bool,
    concurrency: int,
    keep_days: float | None,
    keep_megabytes: float | None,
    **options: Any,
) -> None:
    """Run plans and record evidence."""
    from labproof_cli import wiring

    service = wiring.executor(
        embedded=False,
        concurrency=concurrency,
        allow_local_shell=allow_local_shell,
        keep_days=keep_days,
        keep_megabytes=keep_megabytes,
    )
    _run(service, **options)


@command.command(roles.LANDSCAPE_AGENT)
@lab_file_options
@click.option(
    "--twins",
    type=click.IntRange(0, 64),
    default=0,
    envvar="LABPROOF_TWINS",
    help="Twins that it builds at once, for gates.",
)
@_replica_options
def landscape_agent(
    landscape: Path | None, credentials: Path | None, twins: int, **options: Any
) -> None:
    """Own the devices of one Landscape: SSH, serial consoles and power."""
    from labproof_cli import wiring
    from labproof_landscape import Landscape, load_landscape

    if twins:
        from labproof_landscape.twin.machine import check_machine

        check_machine()
    lab = load_landscape(landscape, credentials) if landscape else Landscape.empty()
    _run(wiring.landscape_agent(lab, embedded=False, twins=twins), **options)


@command.command(roles.FUZZER)
@click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    default=os.cpu_count(),
    help="Processes for each campaign.",
)
@_concurrency_option(2, "Campaigns")
@_replica_options
def fuzzer(workers: int | None, concurrency: int, **options: Any) -> None:
    """Run fuzzing campaigns on the targets that are installed here."""
    from labproof_cli import wiring

    _run(wiring.fuzzer(embedded=False, concurrency=concurrency, workers=workers), **options)


@command.command(roles.GATE)
@_concurrency_option(64, "Gates")
@_replica_options
def gate(concurrency: int, **options: Any) -> None:
    """Take each change through review, plans and campaigns to one verdict."""
    from labproof_cli import wiring

    _run(wiring.gate(embedded=False, concurrency=concurrency), **options)


@command.command("gateway")
@click.option(
    "--listen",
    type=ADDRESS,
    default="127.0.0.1:8080",
    envvar="LABPROOF_LISTEN",
    help="Where to serve the API, the dashboard, health and metrics.",
)
@_log_option
def gateway(listen: tuple[str, int], log_level: str) -> None:
    """Serve the HTTP API and the dashboard."""
    import asyncio

    from labproof.runtime.logs import log_as_json
    from labproof_cli.stack.replica import run_gateway

    log_as_json("gateway", log_level)
    asyncio.run(run_gateway(*listen))
