"""The files that present a verdict. They are made from the run's folder, and are not sealed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from labproof.errors import InputError
from labproof.formats import junit
from labproof.formats.console_logs import console_logs_among
from labproof.formats.evidence import SEAL_FILE, SUMMARY_FILE, Seal, StepRecord, Summary
from labproof.formats.html_report import html_report
from labproof.formats.manifest import manifest
from labproof.formats.text import read_bytes
from labproof.formats.verdict import VERDICT_FILE, Verdict

HTML_FILE, JUNIT_FILE, MANIFEST_FILE = "report.html", "junit.xml", "manifest.json"


def write_reports(folder: Path, verdict: Verdict) -> None:
    summary = Summary.decode(read_bytes(folder / SUMMARY_FILE), SUMMARY_FILE)
    seal = Seal.decode(read_bytes(folder / SEAL_FILE), SEAL_FILE)
    sizes = {path: (folder / path).stat().st_size for path in seal.files}
    write_file(folder / VERDICT_FILE, verdict.encode())
    write_file(folder / JUNIT_FILE, junit.to_xml([junit.Suite.of(verdict)]))
    page = html_report(verdict, summary, _records(folder, verdict), console_logs_among(seal.files))
    write_file(folder / HTML_FILE, page)
    write_file(folder / MANIFEST_FILE, manifest(verdict, summary, seal, sizes))


def write_junit(path: Path, suites: Sequence[junit.Suite]) -> None:
    """In place, because the user's path may be a link or a device."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(junit.to_xml(suites))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_file(path: Path, data: bytes) -> None:
    """Whoever watches the folder sees the whole file or none of it."""
    draft = path.with_name(f".{path.name}.part")
    try:
        try:
            draft.write_bytes(data)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _records(folder: Path, verdict: Verdict) -> Iterator[StepRecord | None]:
    for step in verdict.steps:
        name = f"{step.step_id.lower()}.json"
        yield StepRecord.decode(read_bytes(folder / name), name) if step.status else None
