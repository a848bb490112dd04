"""`labproof gate`."""

from pathlib import Path
from typing import Any

import click

from labproof_cli.gate.options import document_options
from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import json_option, lab_file_options, remote_option
from labproof_cli.runs.options import (
    evidence_dir_option,
    variables_option,
)


def _as_seconds(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    from labproof.formats.plans.draft import parse_seconds

    try:
        return parse_seconds(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("gate")
@click.option(
    "--from",
    "before",
    metavar="REF|DIR",
    required=True,
    help="The branch that the change goes into. The gate compares with the merge base.",
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="labproof.yaml",
    show_default=True,
    help="What to run, and when.",
)
@click.option(
    "--policy",
    type=click.Choice(["head", "base"]),
    default="head",
    show_default=True,
    help="Whose settings judge the change. With base, it can add tests but take none away.",
)
@lab_file_options
@variables_option
@remote_option
@click.option("--dry-run", is_flag=True, help="Review, then show what would run and why.")
@click.option(
    "--change",
    metavar="NAME",
    help="Cancel any older gate of this name.  [default: the pipeline's pull request]",
)
@click.option(
    "--wait-for-decision",
    "patience",
    metavar="DURATION",
    callback=_as_seconds,
    help="If the verdict is PARTIAL, wait this long, such as 30m, for a person to decide.",
)
@json_option
@evidence_dir_option
@document_options
@click.option(
    "--comment",
    "forge",
    type=click.Choice(["github", "gitlab"]),
    help="Post the comment on the pipeline's pull request, or edit the one that is there.",
)
@click.pass_obj
def command(options: GlobalOptions, /, **settings: Any) -> None:
    """Prove a change: review it, test it on the lab, fuzz, and give one verdict.

    Exits 0 for PASS, 1 for FAIL, 2 for unusable input, 3 for PARTIAL or INCONCLUSIVE.
    """
    from labproof_cli.gate.session import GateSession

    raise SystemExit(GateSession(options, **settings).run())
