"""The commands that drive a target themselves, and need no service."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from labproof.events.fuzz import CHECKOUT_MARK, KnownFinding
from labproof.findings import save_finding
from labproof.formats.plaintext import counted
from labproof_cli.fuzz.targets import name_of, require_installed, settings_for
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.findings.traces import read_trace
from labproof_fuzzer.replay import Replay, replay
from labproof_fuzzer.targets.catalog import command_for
from labproof_fuzzer.targets.process import Target


@dataclass(frozen=True)
class Replayer:
    target: str | None
    source: Path | None
    nodes: int | None
    timeout: float
    known: Sequence[KnownFinding]
    shrink: bool
    out: Path | None
    _running: dict[str, Target] = field(default_factory=dict)

    @property
    def libraries(self) -> list[str]:
        """Those that it has run."""
        return [target.description.library for target in self._running.values()]

    def replay(self, path: Path, targets: ExitStack) -> Replay:
        """Each target is started once, and left to `targets` to stop."""
        trace = read_trace(path, self.nodes)
        target = self.target or require_installed(trace.target.partition(CHECKOUT_MARK)[0])
        if target not in self._running:
            command = command_for(target, self.source)
            self._running[target] = targets.enter_context(Target(command, self.timeout))
        trace = trace.model_copy(update={"target": name_of(target)})
        result = replay(self._running[target], trace, self.known, self.shrink)
        if result.report and self.out:
            paths = save_finding(self.out, result.report.cause, result.report.files())
            click.echo(f"saved in {Path(paths['trace']).parent}", err=True)
        return result


def replay_file(replayer: Replayer, path: Path, as_json: bool) -> int:
    with ExitStack() as targets:
        trace, library, outcome, report, known, notes = replayer.replay(path, targets)
    if trace.library and trace.library != library:
        notes.insert(0, f"the trace was saved from {trace.library}, and this is {library}")
    for note in notes:
        click.echo(f"note: {note}", err=True)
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
        click.echo(json.dumps(result | {"known": known}))
    elif report:
        click.echo(report.account, nl=False)
    else:
        found = f"the known finding {known}" if known else "no violation"
        click.echo(f"{found} in {counted(len(outcome.ops), 'operation')} on {library}")
    return 1 if report else 0


def check(target: str, source: Path | None, options: dict[str, Any], as_json: bool) -> int:
    settings = settings_for(target, options)
    conformance = check_target(command_for(target, source), settings)
    description = conformance.description
    faults, features = sorted(description.faults), sorted(description.features)
    if as_json:
        result = {"library": description.library, "faults": faults, "features": features}
        result |= conformance._asdict()
        del result["description"]
        click.echo(json.dumps(result))
    else:
        click.echo(f"{description.library} claims to survive: {', '.join(faults) or 'only delays'}")
        if features:
            click.echo(f"it has: {', '.join(features)}")
        click.echo(f"{conformance.identical:,} of {conformance.episodes:,} replays were identical")
        click.echo(
            f"{conformance.with_commits:,} of {conformance.episodes:,} episodes committed a write"
        )
        if conformance.unseen:
            click.echo(f"no episode showed, so none would judge: {', '.join(conformance.unseen)}")
        for text, count in conformance.panics.items():
            click.echo(f"in {counted(count, 'episode')}, {text}")
        for problem in conformance.problems:
            click.echo(f"problem: {problem}")
    return 1 if conformance.problems else 0
