"""labproof run"""

from pathlib import Path
from typing import Any

import click

from labproof_cli.options import lab_file_options, remote_option, twin_option
from labproof_cli.runs import options


@click.command("run")
@click.argument(
    "plans", metavar="PLAN...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@lab_file_options
@options.variables_option
@options.evidence_dir_option
@options.junit_option
@options.json_option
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
    dry_run: bool,
    twin: bool,
    **settings: Any,
) -> None:
    """Run acceptance plans and have their evidence judged.

    A PLAN is a YAML plan, a Markdown test plan or a Markdown scenario. Exits 0 for PASS, 1 for
    FAIL, 2 for unusable input, and 3 for PARTIAL or INCONCLUSIVE.
    """
    import asyncio

    from labproof.formats.plans import read_plans
    from labproof_cli.runs.batch import Batch

    batch = Batch(read_plans(plans, variables), twin=ctx.obj if twin else None, **settings)
    ctx.exit(asyncio.run(batch.dry_run() if dry_run else batch.run()))
