"""Brings a decided gate's documents and evidence to the user's side."""

from dataclasses import dataclass
from pathlib import Path

import click

from labproof.client import Client
from labproof.errors import LabproofError
from labproof.events.fuzz import FuzzFinished
from labproof.events.gate import GateDecided
from labproof.events.review import SHOW_REVIEW, ShowReview
from labproof.formats.plan import Procedure
from labproof.gates import Summary, TaskSummary
from labproof.ports import Blobs
from labproof.runs.client import Runs
from labproof_cli.fuzz.files import FILE_NAMES, save_finding


@dataclass(frozen=True)
class Collected:
    summary: Summary
    comment: str
    junit: bytes
    review_comment: str | None
    checks: dict[str, Procedure]
    """Of a dry run, by run id."""


async def collect(client: Client, decided: GateDecided, evidence_dir: Path) -> Collected:
    digests = [decided.summary, decided.comment, decided.junit]
    data, comment, junit = await client.blobs.get_blobs(digests)
    summary = Summary.decode(data, "the gate's summary")
    plans = [await _export(client, task, evidence_dir) for task in summary.plans]
    campaigns = [await _export(client, task, evidence_dir) for task in summary.campaigns]
    summary = summary.model_copy(update={"plans": tuple(plans), "campaigns": tuple(campaigns)})
    checks = {
        task.id: Procedure.decode(await _blob(client.blobs, task.plan), task.name)
        for task in plans
        if task.kind == "check" and task.plan and summary.is_dry_run
    }
    return Collected(summary, comment.decode(), junit, await _review(client, summary), checks)


async def _review(client: Client, summary: Summary) -> str | None:
    if not summary.review_id:
        return None
    stored = await SHOW_REVIEW(client.bus, ShowReview(review_id=summary.review_id))
    return (await _blob(client.blobs, stored.review.comment)).decode()


async def _export(client: Client, task: TaskSummary, evidence_dir: Path) -> TaskSummary:
    if not task.result or (task.campaign and not task.problems):
        return task
    folder = evidence_dir / task.id
    try:
        if task.campaign:
            await _save_findings(client.blobs, task.result, folder)
        else:
            await Runs(client).export(task.id, evidence_dir)
    except LabproofError as error:  # The store still has it, and the verdict must not be lost.
        click.echo(f"warning: the evidence of {task.id} was not saved here: {error}", err=True)
        return task
    return task.model_copy(update={"evidence_dir": str(folder.absolute())})


async def _save_findings(blobs: Blobs, result: str, folder: Path) -> None:
    for finding in FuzzFinished.model_validate_json(await _blob(blobs, result)).violations:
        files = await blobs.get_blobs([getattr(finding, kind) for kind in FILE_NAMES])
        save_finding(folder, finding.id, dict(zip(FILE_NAMES, files, strict=True)))


async def _blob(blobs: Blobs, digest: str) -> bytes:
    return (await blobs.get_blobs([digest]))[0]
