"""labproof runs"""

import re
from pathlib import Path
from typing import Any

import click

from labproof_cli.options import json_option, remote_option
from labproof_cli.runs.options import evidence_dir_option, variables_option

_VERDICTS = click.Choice(["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE"], case_sensitive=False)


def _check_run_id(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", value):
        raise click.BadParameter(f"{value!r} is not a run's id; see labproof runs list")
    return value


_run_id_argument = click.argument("run_id", callback=_check_run_id)


@click.group("runs")
def command() -> None:
    """Stored runs, and the plans that pipelines may run."""


@command.command("list")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True)
@click.option("--verdict", type=_VERDICTS, help="Only runs with this verdict.")
@click.option("--plan", "scenario", metavar="NAME", help="Only runs of the plan with this name.")
@click.option("--search", "text", default="", metavar="WORDS", help="In the plan's name or file.")
@click.option("--device", default="", metavar="PART", help="Only runs on a device so named.")
@json_option
@remote_option
def list_runs(**options: Any) -> None:
    """List runs, newest first."""
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.list_runs, **options)


@command.command()
@_run_id_argument
@json_option
@remote_option
def show(**options: Any) -> None:
    """Show a run's steps and their verdicts."""
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.show, **options)


@command.command()
@_run_id_argument
@click.argument("directory", required=False, type=click.Path(file_okay=False, path_type=Path))
@evidence_dir_option
@remote_option
def export(directory: Path | None, evidence_dir: Path, **options: Any) -> None:
    """Write a run's evidence and reports to DIRECTORY/RUN_ID."""
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.export, evidence_dir=directory or evidence_dir, **options)


@command.command()
@_run_id_argument
@remote_option
def cancel(**options: Any) -> None:
    """Stop a run. Its cleanup still runs, and it is still judged."""
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.cancel, **options)


@command.command()
@click.option("--older-than", metavar="AGE", help="Only runs older than this, such as 30d or 12h.")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the newest N runs.")
@click.option("--keep-failed", is_flag=True, help="Keep the runs whose verdict is FAIL.")
@click.option("--dry-run", is_flag=True, help="Only say which runs would go.")
@remote_option
def prune(**options: Any) -> None:
    """Remove finished runs from the store. Evidence folders are left alone."""
    if options["older_than"] is None and options["keep"] is None:
        raise click.UsageError("say which runs to remove, with --older-than or --keep")
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.prune, **options)


@command.command()
@click.argument("plans", metavar="PLAN...", nargs=-1, required=True)
@variables_option
@click.option("--revoke", is_flag=True, help="Take the approval back.")
@remote_option
def approve(remote: bool, **options: Any) -> None:
    """Let pipelines run a plan, given as a file or a digest.

    The approval covers this very content, with these variables and the files that it puts. It is
    recorded with the services whenever some are configured.
    """
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.approve, remote=remote or _has_services(), **options)


@command.command()
@json_option
@remote_option
def approvals(remote: bool, **options: Any) -> None:
    """List the approved plans."""
    from labproof_cli.runs import subcommands

    subcommands.with_runs(subcommands.approvals, remote=remote or _has_services(), **options)


def _has_services() -> bool:
    from labproof import settings

    return not settings.connection().keys().isdisjoint((settings.BUS, settings.URL))
