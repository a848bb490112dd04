"""The options that stand before the command's name. Commands get them with `click.pass_obj`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
"""A command's function, which a decorator of options gives back as it is."""


@dataclass(frozen=True)
class GlobalOptions:
    inventory: Path
    quiet: bool = False
    verbose: int = 0
    color: bool | None = None

    def comment(self, text: str) -> None:
        """Say something beside the command's document, unless --quiet forbids it."""
        if not self.quiet:
            click.echo(text, err=True, color=self.color)

    def detail(self, text: str) -> None:
        if self.verbose:
            self.comment(text)


def global_options(root: Callable[[], None]) -> Callable[..., None]:
    @click.option(
        "-i",
        "--inventory",
        type=click.Path(path_type=Path, readable=False),
        default=".",
        help="The inventory: a folder of YAML or of device configurations, or one YAML file.",
    )
    @click.option("-q", "--quiet", is_flag=True, help="Print no commentary on standard error.")
    @click.option("-v", "--verbose", count=True, help="Say what is being done.")
    @click.option("--color/--no-color", default=None, help="Colour the output, or do not.")
    @click.option(
        "--no-cache",
        is_flag=True,
        expose_value=False,
        help="Accepted for netviz's sake: labproof keeps no cache on disk.",
    )
    @wraps(root)
    def with_options(inventory: Path, quiet: bool, verbose: int, color: bool | None) -> None:
        context = click.get_current_context()
        context.obj, context.color = GlobalOptions(inventory, quiet, verbose, color), color
        root()

    return with_options


def refused(flags: str, reason: str, takes_value: bool = False) -> Callable[[F], F]:
    """An option of netviz that labproof lacks. `flags` may be several, parted by spaces."""
    names = flags.split()

    def refuse(context: click.Context, parameter: click.Parameter, value: Any) -> None:
        if value:
            raise click.UsageError(f"{names[-1]} is not supported: {reason}", context)

    shape: dict[str, Any] = {"multiple": True} if takes_value else {"is_flag": True}
    return click.option(
        *names, hidden=True, is_eager=True, expose_value=False, callback=refuse, **shape
    )
