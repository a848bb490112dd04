"""A folder of traces as a regression suite."""

import json
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from labproof.errors import InputError
from labproof.findings import FILE_NAMES, save_files
from labproof.formats.junit import Case, Suite, to_xml
from labproof.formats.plaintext import counted
from labproof_cli.fuzz.replays import Replayer, replay_file
from labproof_fuzzer.findings.traces import traces_in
from labproof_fuzzer.replay import Replay

_WORDS = {"passed": "pass", "failure": "FAIL", "error": "ERROR", "skipped": "known"}


def replay_path(replayer: Replayer, path: Path, junit: Path | None, as_json: bool) -> int:
    """One trace, or a finding's own folder, is told in full unless JUnit is asked for."""
    paths = traces_in(path) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"{path} holds no trace; a trace's name ends in .json")
    if junit or paths not in ([path], [path / FILE_NAMES["trace"]]):
        return _replay_suite(replayer, paths, junit, as_json)
    return replay_file(replayer, paths[0], as_json)


def _replay_suite(
    replayer: Replayer, paths: Sequence[Path], junit: Path | None, as_json: bool
) -> int:
    with ExitStack() as targets:
        cases = [_run(replayer, path, targets) for path in paths]
    # Without --source the installed library runs, whose pass says nothing about a checkout.
    where = f" on {', '.join(replayer.libraries)}" if replayer.libraries else ""
    if junit:
        report = to_xml([Suite(f"fuzz replay{where}", cases)])
        save_files(junit.parent, {junit.name: report}, "--junit")
    results = [case.result for case in cases]
    if as_json:
        rows = [{"trace": c.name, "result": c.result, "message": c.message} for c in cases]
        click.echo(json.dumps({"libraries": replayer.libraries, "traces": rows}))
    else:
        for case in cases:
            click.echo(f"{_WORDS[case.result]:5}  {case.name}  {case.message}".rstrip())
        click.echo(f"{results.count('passed')} of {counted(len(cases), 'trace')} passed{where}")
    return 1 if "failure" in results else 2 if "error" in results else 0


def _run(replayer: Replayer, path: Path, targets: ExitStack) -> Case:
    began = time.monotonic()
    try:
        replay = replayer.replay(path, targets)
    except InputError as error:
        return Case(str(path), "error", str(error))
    return _case(str(path), replay, time.monotonic() - began)


def _case(name: str, replay: Replay, seconds: float) -> Case:
    if report := replay.report:
        return Case(name, "failure", f"{report.cause}: {report.summary}", report.account, seconds)
    if replay.known:
        return Case(name, "skipped", replay.known, seconds=seconds)
    if replay.omissions:  # What was not run as it was saved has not passed.
        return Case(name, "error", "; ".join(replay.omissions), seconds=seconds)
    return Case(name, seconds=seconds)
