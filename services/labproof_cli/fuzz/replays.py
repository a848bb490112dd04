"""The commands that drive a target themselves, and need no service."""

import json
from pathlib import Path
from typing import Any

import click

from labproof.findings import FILE_NAMES, save_finding
from labproof.formats.plaintext import counted
from labproof_cli.fuzz.targets import name_of, require_installed, settings_for
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.findings.traces import read_trace
from labproof_fuzzer.replay import replay
from labproof_fuzzer.targets.catalog import command_for
from labproof_fuzzer.targets.process import Target


def replay_file(
    path: Path,
    target: str | None,
    nodes: int | None,
    timeout: float,
    out: Path | None,
    as_json: bool,
) -> int:
    path = path / FILE_NAMES["trace"] if path.is_dir() else path
    trace = read_trace(path, nodes)
    target = target or require_installed(trace.target)
    with Target(command_for(target), timeout) as running:
        outcome, report, notes = replay(
            running, trace.model_copy(update={"target": name_of(target)})
        )
    for note in notes:
        click.echo(f"note: {note}", err=True)
    if report and out:
        paths = save_finding(out, report.cause, report.files())
        click.echo(f"saved in {Path(paths['trace']).parent}", err=True)
    library = running.description.library
    if as_json:
        violations = [
            {
                "id": cause,
                "invariant": v.invariant,
                "summary": v.summary,
                "operation": v.op,
                "trace": str(path),
            }
            for cause, v in outcome.violations.items()
        ]
        # The cause that the trace was saved for comes first.
        violations.sort(key=lambda violation: violation["id"] != trace.cause)
        result = {"library": library, "operations": len(outcome.ops), "violations": violations}
        click.echo(json.dumps(result))
    elif report:
        click.echo(report.account, nl=False)
    else:
        click.echo(f"no violation in {counted(len(outcome.ops), 'operation')} on {library}")
    return 1 if report else 0


def check(target: str, options: dict[str, Any], as_json: bool) -> int:
    settings = settings_for(target, options)
    conformance = check_target(command_for(target), settings)
    description = conformance.description
    faults = sorted(description.faults)
    if as_json:
        result = {"library": description.library, "faults": faults} | conformance._asdict()
        del result["description"]
        click.echo(json.dumps(result))
    else:
        click.echo(f"{description.library} claims to survive: {', '.join(faults) or 'only delays'}")
        click.echo(f"{conformance.identical:,} of {conformance.episodes:,} replays were identical")
        click.echo(
            f"{conformance.with_commits:,} of {conformance.episodes:,} episodes committed a write"
        )
        for problem in conformance.problems:
            click.echo(f"problem: {problem}")
    return 1 if conformance.problems else 0
