"""`labproof gates`."""

import re
from pathlib import Path
from typing import Any

import click

from labproof_cli.gate.options import document_options
from labproof_cli.options import json_option, remote_option

_VERDICTS = click.Choice(
    ["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE", "undecided"], case_sensitive=False
)


def _check_gate_id(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", value):
        raise click.BadParameter(f"{value!r} is not a gate's id; see labproof gates list")
    return value


_gate_id_argument = click.argument("gate_id", metavar="ID", callback=_check_gate_id)


@click.group("gates")
def command() -> None:
    """Stored gates."""


@command.command("list")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True)
@click.option("--verdict", type=_VERDICTS, help="Only gates with this verdict.")
@click.option(
    "--search",
    metavar="WORDS",
    default="",
    help="Parts of the repository, pull request, branch, commit, title or a device's name.",
)
@json_option
@remote_option
def list_gates(**options: Any) -> None:
    """List gates, newest first."""
    from labproof_cli.gate import subcommands

    subcommands.with_gates(subcommands.list_gates, **options)


@command.command()
@_gate_id_argument
@json_option
@document_options
@click.option(
    "--evidence-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write each run's evidence here, in a folder named by its id.",
)
@click.option("--exit-code", is_flag=True, help="Exit as `gate` does, and 3 with no verdict yet.")
@remote_option
def show(remote: bool, **options: Any) -> None:
    """Show a gate as it stands, with any decision that a person has made since it ran."""
    from labproof_cli.gate import subcommands

    raise SystemExit(subcommands.with_gates(subcommands.show, remote=remote, **options))


@command.command()
@_gate_id_argument
@json_option
@remote_option
def cancel(**options: Any) -> None:
    """Stop a gate. Its restore still runs, and it still gets a verdict."""
    from labproof_cli.gate import subcommands

    subcommands.with_gates(subcommands.cancel, **options)
