"""labproof judge"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof_cli.runs import options

if TYPE_CHECKING:
    from labproof.formats.verdict import Decision


@click.command("judge")
@click.argument("run_dir", type=click.Path(path_type=Path))
@click.argument("assertions", metavar="[ASSERTION]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Settle HUMAN_REVIEW assertions as met.")
@click.option("--reject", is_flag=True, help="Settle them as not met.")
@click.option("--by", envvar=["USER", "LOGNAME"], default="a person", help="Who decides.")
@click.option("--note", default="", help="Why, to be kept with the decision.")
@click.option("--seal", metavar="DIGEST", help="The digest that seal.json must have.")
@options.junit_option
@options.json_option
@click.option("--remote", is_flag=True, help="Also record the decision with the services.")
@click.pass_context
def command(
    ctx: click.Context,
    run_dir: Path,
    assertions: tuple[str, ...],
    accept: bool,
    reject: bool,
    by: str,
    note: str,
    seal: str | None,
    junit: Path | None,
    as_json: bool,
    remote: bool,
) -> None:
    """Judge a run's folder, from its plan and sealed evidence alone.

    --accept and --reject settle each ASSERTION (such as STEP-2:1, or all of STEP-2), or else
    every one that waits for a person. Exits as `run` does.
    """
    import asyncio

    from labproof.formats.junit import Suite
    from labproof.formats.verdict import EXIT_CODES
    from labproof.runs.reports import write_junit
    from labproof_cli.runs.display import show_verdict
    from labproof_reviewer.evidence.folder import decide, judge_folder, settle_folder

    if accept and reject:
        raise click.UsageError("give --accept or --reject, not both")
    if assertions and not (accept or reject):
        raise click.UsageError("give one RUN_DIR; an ASSERTION goes with --accept or --reject")
    verdict = asyncio.run(judge_folder(run_dir, seal and seal.lower()))
    if accept or reject:
        decisions = decide(verdict, assertions, accepted=accept, by=by, note=note)
        asyncio.run(_settle_stored_run(verdict.run_id, decisions, remote))
        verdict = asyncio.run(settle_folder(run_dir, decisions))
    if junit:
        write_junit(junit, [Suite.of(verdict)])
    if as_json:
        click.echo(verdict.encode(), nl=False)
    else:
        show_verdict(verdict, every_step=True)
    ctx.exit(EXIT_CODES[verdict.verdict])


async def _settle_stored_run(run_id: str, decisions: Sequence["Decision"], remote: bool) -> None:
    """A copied folder's run is in no store here, and needs none."""
    from labproof import settings
    from labproof.errors import NotFoundError
    from labproof.runs import calls
    from labproof.runs.client import Runs
    from labproof_cli.wiring import open_client, run_services

    async with open_client(remote, run_services(), keep=settings.data_dir().is_dir()) as client:
        try:
            await Runs(client).ask(calls.SETTLE, calls.Settle(run_id=run_id, decisions=decisions))
        except NotFoundError:
            if remote:
                raise
