"""labproof run"""

from pathlib import Path
from typing import Any

import click

from labproof_cli.options import json_option, lab_file_options, remote_option, twin_option
from labproof_cli.runs import options


@click.command("run")
@click.argument(
    "plans", metavar="PLAN...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@lab_file_options
@options.variables_option
@options.evidence_dir_option
@options.junit_option
@json_option
@click.option("--tag", "tags", multiple=True, help="Run only the plans that have one of these.")
@click.option("--skip-tag", "skip_tags", multiple=True, help="Leave out the plans that have it.")
@click.option(
    "--failed", is_flag=True, help="Leave out each plan whose last run in --evidence-dir passed."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 16),
    default=1,
    help="Run this many plans at once, if they share no device.",
)
@click.option("--dry-run", is_flag=True, help="Check the plans and print what would happen.")
@click.option(
    "--lease", metavar="NAME", envvar="LABPROOF_LEASE", help="Borrow the devices from this lease."
)
@remote_option
@twin_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    plans: tuple[Path, ...],
    variables: dict[str, str],
    tags: tuple[str, ...],
    skip_tags: tuple[str, ...],
    failed: bool,
    dry_run: bool,
    twin: bool,
    **settings: Any,
) -> None:
    """Run acceptance plans and have their evidence judged.

    A PLAN is a YAML plan, a Markdown test plan, a Markdown scenario or a folder of them. Exits 0
    for PASS, 1 for FAIL, 2 for unusable input, and 3 for PARTIAL or INCONCLUSIVE.
    """
    import asyncio

    from labproof_cli.runs import display, selection
    from labproof_cli.runs.batch import Batch

    files = selection.by_tags(selection.find_plans(plans, variables), tags, skip_tags)
    if failed:
        files = selection.not_passed(files, settings["evidence_dir"])
    for file in files:
        display.warn_of_typed_passwords(file)
    batch = Batch(files, twin=ctx.obj if twin else None, **settings)
    ctx.exit(asyncio.run(batch.dry_run() if dry_run else batch.run()))
