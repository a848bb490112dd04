"""Which plans `labproof run` is to run: of files and folders, by their tags and last verdicts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click

from labproof.errors import InputError, SourceError
from labproof.formats.evidence import PLAN_FILE, SUMMARY_FILE, Summary
from labproof.formats.limits import MAX_PLAN_BYTES
from labproof.formats.plaintext import counted, first_few
from labproof.formats.plans import PlanFile, check_declared, read_variants
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import read_bytes, read_text
from labproof.formats.verdict import VERDICT_FILE, Verdict
from labproof.formats.yaml import load_documents
from labproof.ids import digest_of
from labproof_cli.runs.display import clean

_SUFFIXES = (".yaml", ".yml", ".json", ".md", ".markdown")
# The keys of a Landscape, credentials, labproof.yaml and an inventory.
_OTHER_FILES = {"apod", "pod", "infrastructure", "credentials", "inventory", "apiVersion"}
_STEP_HEADING = re.compile(r"(?mi)^#+[ \t*]*step[- ]?\d")
_MAX_NAMED = 8


def find_plans(paths: Sequence[Path], variables: Mapping[str, str]) -> list[PlanFile]:
    files = [
        file
        for path in paths
        for file in (
            _in_folder(path, variables) if path.is_dir() else read_variants(path, variables)
        )
    ]
    check_declared(variables, files)
    return files


def by_tags(
    files: Sequence[PlanFile], wanted: Sequence[str], unwanted: Sequence[str]
) -> list[PlanFile]:
    """Those with any wanted tag and no unwanted one. A wanted tag that no plan has is a mistake."""
    known = sorted({tag for file in files for tag in file.tags})
    for tag in wanted:
        if tag not in known:
            listed = f"; the tags are {first_few(known, _MAX_NAMED)}" if known else ""
            raise InputError(
                f"--tag {tag}: no plan has that tag{did_you_mean(tag, known) or listed}"
            )
    chosen = [
        file
        for file in files
        if (not wanted or set(file.tags) & set(wanted)) and not set(file.tags) & set(unwanted)
    ]
    return _left(files, chosen, "the tags leave out")


def not_passed(files: Sequence[PlanFile], evidence_dir: Path) -> list[PlanFile]:
    """A plan is known by its digest, so one that was edited since it passed is run again."""
    latest = {digest: passed for _, digest, passed in sorted(_past_runs(evidence_dir))}
    chosen = [file for file in files if not latest.get(file.digest)]
    return _left(files, chosen, "having passed last time, --failed leaves out")


def _left(files: Sequence[PlanFile], chosen: list[PlanFile], why: str) -> list[PlanFile]:
    if not chosen:
        raise InputError(f"{why} every plan, so nothing was run")
    if len(chosen) < len(files):
        _note(f"{why} {len(files) - len(chosen)} of {counted(len(files), 'plan')}")
    return chosen


def _past_runs(evidence_dir: Path) -> Iterator[tuple[str, str, bool]]:
    """When each began, its plan's digest, and whether it passed. One with no verdict did not."""
    for plan in evidence_dir.glob(f"*/{PLAN_FILE}"):
        began, passed = "unknown", False  # That sorts after every date.
        with suppress(InputError):
            began = Summary.decode(read_bytes(plan.with_name(SUMMARY_FILE)), "").started_at
            passed = Verdict.decode(read_bytes(plan.with_name(VERDICT_FILE)), "").verdict == "PASS"
        yield began, digest_of(read_bytes(plan)), passed


def _in_folder(folder: Path, variables: Mapping[str, str]) -> list[PlanFile]:
    """Each file is a plan unless it is known to be something else, so a broken one is an error."""
    used: set[Path] = set()
    found: dict[Path, list[PlanFile] | InputError] = {}
    for path in _candidates(folder):
        try:
            found[path] = read_variants(path, variables, used)
        except InputError as error:
            found[path] = error
    files, others = [], []
    for path, read in found.items():
        if path.resolve() in used and not _stands_alone(path, read):
            others.append(path)
        elif not isinstance(read, InputError):
            files += read
        elif _is_another_kind(path):
            others.append(path)
        else:
            raise InputError(f"{read}\nIf {path} is not a plan, start its name with _")
    if others:
        names = first_few([str(path.relative_to(folder)) for path in others], _MAX_NAMED)
        _note(f"in {folder}, these are not run as plans: {names}")
    if not files:
        raise SourceError(str(folder), "this folder has no plan")
    return files


def _candidates(folder: Path) -> Iterator[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.name[0] not in "._")
    except OSError as error:
        raise SourceError(str(folder), f"cannot be read: {error.strerror}") from None
    for path in paths:
        if not path.is_dir():
            yield from [path] * (path.suffix.lower() in _SUFFIXES)
        elif path.is_symlink():
            _note(f"{path} is a link to a folder, and is not followed; name it to run its plans")
        elif not (path / SUMMARY_FILE).exists():
            yield from _candidates(path)


def _stands_alone(path: Path, read: list[PlanFile] | InputError) -> bool:
    """A file that a plan includes is also run by itself if it has a name."""
    return not isinstance(read, InputError) and "name" in _top_keys(path)


def _is_another_kind(path: Path) -> bool:
    if path.suffix.lower() in (".md", ".markdown"):
        return not _STEP_HEADING.search(read_text(path, MAX_PLAN_BYTES))
    keys = _top_keys(path)
    return "steps" not in keys and bool(keys & _OTHER_FILES)


def _top_keys(path: Path) -> set[str]:
    """Read from the text if it is not valid YAML, as a Landscape need not be."""
    text = read_text(path, MAX_PLAN_BYTES)
    with suppress(InputError):
        documents = (each.data for each in load_documents(text, str(path)))
        return next((set(data) for data in documents if isinstance(data, dict)), set())
    return set(re.findall(r"(?m)^(\w+):", text))


def _note(text: str) -> None:
    click.echo(f"note: {clean(text)}", err=True)
