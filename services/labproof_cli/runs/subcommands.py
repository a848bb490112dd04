"""The subcommands of `labproof runs`."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import orjson

from labproof import settings
from labproof.errors import InputError
from labproof.formats.evidence import timestamp
from labproof.formats.plaintext import counted
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof_cli.runs.display import clean, step_lines, styled
from labproof_cli.runs.selection import find_plans
from labproof_cli.wiring import open_client, run_services

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PAGE = 500


def with_runs(act: Callable[..., Awaitable[None]], *, remote: bool, **options: Any) -> None:
    """Only an approval is worth making a store for."""
    keep = act is approve or settings.data_dir().is_dir()

    async def connected() -> None:
        async with open_client(remote, [] if remote else run_services(), keep=keep) as client:
            await act(Runs(client), **options)

    asyncio.run(connected())


async def list_runs(runs: Runs, limit: int, as_json: bool, **filters: Any) -> None:
    wanted = calls.ListRuns(limit=min(limit, _PAGE), **filters)
    found = await runs.newest(wanted, limit)
    none = "No run matches." if any(filters.values()) else "No runs."
    if not as_json:
        click.echo(f"{'RUN':<36}  {'STARTED (UTC)':<19}  {'VERDICT':<12}  PLAN" if found else none)
    for run in found:
        started = run.started_at[:19].replace("T", " ")
        row = f"{run.run_id:<36}  {started}  {styled(run.status, 12)}  {clean(run.scenario)}"
        click.echo(run.encode() if as_json else row)


async def show(runs: Runs, run_id: str, as_json: bool) -> None:
    detail = await runs.show(run_id)
    run = detail.run
    if as_json:
        steps = {"steps": [step.model_dump(mode="json") for step in detail.steps]}
        click.echo(orjson.dumps(run.model_dump(mode="json") | steps))
        return
    click.echo(f"{clean(run.scenario)} (run {run.run_id}, started {run.started_at})")
    for deed, name in (("Asked for", run.requested_by), ("Cancelled", run.cancelled_by)):
        if name:
            click.echo(f"{deed} by {name}")
    for step in detail.steps:
        if step.verdict:
            click.echo("\n".join(step_lines(step.verdict)))
        else:
            status = step.status or ("in flight" if step.step == run.current_step else "to come")
            click.echo(clean(f"  {status:<12} {step.step}: {step.description}".rstrip(": ")))
    click.echo(f"{styled(run.status)}: {clean(run.reason)}".rstrip(": "))


async def export(runs: Runs, run_id: str, evidence_dir: Path) -> None:
    await runs.export(run_id, evidence_dir)
    click.echo(evidence_dir / run_id)


async def cancel(runs: Runs, run_id: str) -> None:
    if (await runs.ask(calls.CANCEL, calls.Cancel(run_id=run_id))).already_over:
        click.echo(f"Run {run_id} is already over.")
    else:
        click.echo(f"Cancelling run {run_id}; its cleanup still runs.")


async def prune(
    runs: Runs, older_than: str | None, keep: int | None, keep_failed: bool, dry_run: bool
) -> None:
    before = _time_ago(older_than or "0s")
    if keep and (kept := await runs.newest(calls.ListRuns(limit=min(keep, _PAGE)), keep)):
        before = min(before, kept[-1].position)
    count, held, cursor = 0, 0, ""
    while True:
        question = calls.Prune(
            before=before, keep_failed=keep_failed, dry_run=dry_run, cursor=cursor
        )
        page = await runs.ask(calls.PRUNE, question)
        count, held = count + len(page.run_ids), held + page.held
        for run_id in page.run_ids if dry_run else ():
            click.echo(run_id)
        if not (cursor := page.next or ""):
            break
    click.echo(f"{'Would remove' if dry_run else 'Removed'} {counted(count, 'run')}.")
    if held:
        click.echo(f"Kept {counted(held, 'run')} that a gate still needs.")


async def approve(
    runs: Runs, plans: Sequence[str], variables: Mapping[str, str], revoke: bool
) -> None:
    digests = [plan for plan in plans if re.fullmatch("[0-9a-f]{64}", plan)]
    files = find_plans([Path(plan) for plan in plans if plan not in digests], variables)
    digests += [await runs.upload(file) for file in files]
    for digest in digests:
        if revoke:
            await runs.ask(calls.REVOKE, calls.PlanDigest(plan=digest))
            click.echo(f"Revoked {digest}")
        else:
            approval = await runs.ask(calls.APPROVE, calls.PlanDigest(plan=digest))
            click.echo(f"Approved {digest} ({clean(approval.scenario)})")


async def approvals(runs: Runs, as_json: bool) -> None:
    cursor: str | None = ""
    while cursor is not None:
        page = await runs.ask(calls.APPROVALS, calls.ListApprovals(cursor=cursor))
        if not (page.approvals or cursor or as_json):
            click.echo("No plan is approved.")
        for each in page.approvals:
            row = f"{each.plan}  {each.approved_at}  {clean(each.scenario)}"
            row += f"  (by {each.approved_by})" if each.approved_by else ""
            click.echo(each.encode() if as_json else row)
        cursor = page.next


def _time_ago(age: str) -> str:
    match = re.fullmatch(r"([0-9]{1,4})\s*([smhdw])|0", age.strip().lower())
    if not match:
        raise InputError(f"--older-than {age}: write an age such as 90m, 12h or 30d")
    span = timedelta(**{_UNITS[match[2]]: int(match[1])}) if match[1] else timedelta()
    return timestamp(datetime.now(UTC) - span)
