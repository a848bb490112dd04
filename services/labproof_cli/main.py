"""The `labproof` command. Start-up time counts, so a command is imported only when it runs."""

import warnings
from importlib import import_module
from typing import Any

import click

from labproof import __version__
from labproof.errors import LabproofError
from labproof_cli.global_options import global_options

# Each is `command` in the module of the same name under `commands`.
COMMANDS = (
    "validate",
    "plan",
    "diff",
    "review",
    "trace",
    "routes",
    "import",
    "drift",
    "rules",
    "run",
    "judge",
    "runs",
    "lab",
    "twin",
    "fuzz",
    "gate",
    "gates",
    "init",
    "events",
    "status",
    "tokens",
    "up",
    "serve",
    "provision",
    "copy-files",
)


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"labproof_cli.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LabproofError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="labproof %(version)s")
@global_options
def main() -> None:
    """Prove an infrastructure change before it ships."""
    # asyncssh still names algorithms that cryptography warns of, which is no user's business.
    warnings.filterwarnings("ignore", module=r"asyncssh\.")
