"""labproof judge"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from labproof_cli.options import json_option
from labproof_cli.runs import options

if TYPE_CHECKING:
    from labproof.formats.verdict import Decision


def _digest(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """An empty one, as from a variable that is not set, must not turn the check off."""
    if value is None:
        return None
    digest = value.strip().lower()
    if re.fullmatch("[0-9a-f]{64}", digest) or (option.name, digest) == ("pinned", "none"):
        return digest
    raise click.BadParameter(f"{value!r} is not a SHA-256 digest, which has 64 hex digits")


@click.command("judge")
@click.argument("run_dir", type=click.Path(path_type=Path))
@click.argument("assertions", metavar="[ASSERTION]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Settle HUMAN_REVIEW assertions as met.")
@click.option("--reject", is_flag=True, help="Settle them as not met.")
@click.option(
    "--by",
    envvar=["USER", "LOGNAME"],
    default="a person",
    help="Who decides. With --remote, a named token's name counts instead.",
)
@click.option("--note", default="", help="Why, to be kept with the decision.")
@click.option(
    "--seal", metavar="DIGEST", callback=_digest, help="The digest that seal.json must have."
)
@click.option(
    "--decisions",
    "pinned",
    metavar="DIGEST|none",
    callback=_digest,
    help="The digest that decisions.json must have. The seal does not cover it.",
)
@options.junit_option
@json_option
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
    pinned: str | None,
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
    from labproof_reviewer.evidence.folder import (
        NO_DECISIONS,
        decide,
        decisions_digest,
        judge_folder,
        settle_folder,
    )

    if accept and reject:
        raise click.UsageError("give --accept or --reject, not both")
    if assertions and not (accept or reject):
        raise click.UsageError("give one RUN_DIR; an ASSERTION goes with --accept or --reject")
    verdict = asyncio.run(judge_folder(run_dir, seal, pinned))
    if seal and not pinned and decisions_digest(run_dir) != NO_DECISIONS:
        click.echo(
            "warning: the seal does not cover decisions.json, which anyone may have written; "
            "pin it with --decisions DIGEST, or refuse it with --decisions none",
            err=True,
        )
    if accept or reject:
        decisions = decide(verdict, assertions, accepted=accept, by=by, note=note)
        decisions = asyncio.run(_settle_stored_run(verdict.run_id, decisions, remote))
        verdict = asyncio.run(settle_folder(run_dir, decisions))
        click.echo(f"to pin the decisions: --decisions {decisions_digest(run_dir)}", err=True)
    if junit:
        write_junit(junit, [Suite.of(verdict)])
    if as_json:
        click.echo(verdict.encode(), nl=False)
    else:
        show_verdict(verdict, every_step=True)
    ctx.exit(EXIT_CODES[verdict.verdict])


async def _settle_stored_run(
    run_id: str, decisions: list["Decision"], remote: bool
) -> list["Decision"]:
    """Gives them as they were recorded. A copied folder's run is in no store, and needs none."""
    from labproof import settings
    from labproof.errors import NotFoundError
    from labproof.runs import calls
    from labproof.runs.client import Runs
    from labproof_cli.wiring import open_client, run_services

    async with open_client(remote, run_services(), keep=settings.data_dir().is_dir()) as client:
        question = calls.Settle(run_id=run_id, decisions=decisions)
        try:
            return (await Runs(client).ask(calls.SETTLE, question)).decisions or decisions
        except NotFoundError:
            if remote:
                raise
    click.echo(
        "warning: no run with this id is stored here, so only the folder changes; "
        "to decide on the services' run and its gate, add --remote",
        err=True,
    )
    return decisions
