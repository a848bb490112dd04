"""`labproof twin`."""

from typing import Any

import click

from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import json_option


def _run(name: str, options: GlobalOptions, **arguments: Any) -> None:
    from labproof_cli.twin import subcommands

    raise SystemExit(subcommands.run(getattr(subcommands, name)(options, **arguments)))


@click.group("twin")
def command() -> None:
    """Build the inventory as a real network on this machine, sealed and with no root."""


@command.command()
@click.option(
    "--focus",
    metavar="DEVICE",
    multiple=True,
    help="Of a large network, build only the part around these devices.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600),
    default=120,
    show_default=True,
    help="Seconds that routing may take to converge.",
)
@json_option
@click.pass_obj
def up(options: GlobalOptions, /, **arguments: Any) -> None:
    """Build the twin, or renew it if the inventory has changed. Exits 3 unless it converges."""
    _run("up", options, **arguments)


@command.command()
@click.pass_obj
def down(options: GlobalOptions) -> None:
    """Remove the twin."""
    _run("down", options)


@command.command()
@json_option
@click.pass_obj
def status(options: GlobalOptions, as_json: bool) -> None:
    """Say what the twin has, replaces and leaves out. Exits 1 if none is up."""
    _run("status", options, as_json=as_json)


@command.command("exec")
@click.argument("device")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@click.pass_obj
def execute(options: GlobalOptions, /, **arguments: Any) -> None:
    """Run a command on DEVICE, or in DEVICE@VRF, and exit with its code.

    If no twin is up, one is built for the call.
    """
    _run("execute", options, **arguments)


@command.command()
@click.argument("cable")
@click.pass_obj
def cut(options: GlobalOptions, cable: str) -> None:
    """Cut a cable or tunnel, given by name or as device:interface, and wait for routing."""
    _run("connect", options, cable=cable, connected=False)


@command.command()
@click.argument("cable")
@click.pass_obj
def restore(options: GlobalOptions, cable: str) -> None:
    """Restore what was cut, and wait for routing."""
    _run("connect", options, cable=cable, connected=True)
