"""`labproof gate`."""

from pathlib import Path
from typing import Any

import click

from labproof_cli.comparison import OUTPUT_FILE
from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import lab_file_options, remote_option
from labproof_cli.runs.options import (
    evidence_dir_option,
    json_option,
    junit_option,
    variables_option,
)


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
@json_option
@evidence_dir_option
@click.option("-o", "--output", type=OUTPUT_FILE, help="Also write the comment, as Markdown.")
@click.option("--summary-out", type=OUTPUT_FILE, help="Also write the summary, as JSON.")
@junit_option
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
