"""Options of the commands that read plans or write evidence."""

from collections.abc import Sequence
from pathlib import Path

import click


def _as_variables(
    ctx: click.Context, param: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    variables = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{pair!r} must look like NAME=VALUE")
        variables[name] = value
    return variables


variables_option = click.option(
    "--var",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_as_variables,
    help="Set a variable that the plan declares under vars.",
)
evidence_dir_option = click.option(
    "--evidence-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=".wicked-testing/evidence",
    show_default=True,
    help="Each run gets a folder here, named by its id.",
)
junit_option = click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the result as JUnit XML.",
)
