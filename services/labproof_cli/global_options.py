"""The options that stand before the command's name. Commands get them with `click.pass_obj`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import click


@dataclass(frozen=True)
class GlobalOptions:
    inventory: Path


def global_options(root: Callable[[], None]) -> Callable[..., None]:
    @click.option(
        "-i",
        "--inventory",
        type=click.Path(path_type=Path),
        default=".",
        help="The inventory: a folder or one YAML file.",
    )
    @wraps(root)
    def with_options(inventory: Path) -> None:
        click.get_current_context().obj = GlobalOptions(inventory)
        root()

    return with_options
