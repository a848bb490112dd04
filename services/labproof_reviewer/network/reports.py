"""Findings as text, JSON, SARIF and GitHub workflow commands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from labproof import __version__
from labproof_network.inventory import Inventory, collector_paused

from .catalogue import CATALOGUE
from .findings import LOAD, SEVERITIES, Finding, Rule, Severity, rule

MAX_SARIF_RESULTS = 25_000
"""GitHub's code scanning rejects a run with more."""
_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_SARIF_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
_TOOL = {"name": "labproof", "version": __version__}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@rule(LOAD, title="document rejected", severity="error")
def _load() -> list[Any]:
    """A file or document could not be read, or does not have the shape of its kind."""
    return []


_RULES = {known.id: known for known in (*CATALOGUE, _load)}


class Located(NamedTuple):
    finding: Finding
    line: int | None
    column: int | None


class Report:
    """`root` is the inventory's absolute path, and `prefix` its path in the repository."""

    def __init__(
        self, inventory: Inventory, findings: Iterable[Finding], root: str = "", prefix: str = ""
    ) -> None:
        self.root, self.prefix = root, prefix
        # In this order each document is read once.
        ordered = sorted(findings, key=lambda f: (f.place.file, f.place.document or 0))
        inventory.prepare_positions(finding.place for finding in ordered)
        with collector_paused():
            located = [Located(f, *(inventory.position(f.place) or (None, None))) for f in ordered]
        self.located = sorted(
            located, key=lambda at: (at.finding.place.file, at.line or 0, at.finding.rule)
        )
        counts = Counter(finding.severity for finding in ordered)
        self.counts = {severity: counts[severity] for severity in SEVERITIES}
        self.failed = counts["error"] > 0

    def path_of(self, finding: Finding) -> str:
        return f"{self.prefix}/{finding.place.file}" if self.prefix else finding.place.file


def path_prefix(root: Path) -> str:
    """The root as seen from the working directory, or nothing if it is not below it."""
    here, root = Path.cwd().resolve(), root.resolve()
    return root.relative_to(here).as_posix() if here in root.parents else ""


def help_url(finding: Finding) -> str:
    return _RULES[finding.rule].help_url


def as_text(report: Report, paint: Callable[[str, Severity], str] = lambda text, _: text) -> str:
    lines = []
    for severity in SEVERITIES:
        if group := [at for at in report.located if at.finding.severity == severity]:
            lines += [paint(f"{severity}s ({len(group)}):", severity), *_rows(group), ""]
    totals = [f"{n} {severity}{'s' * (n != 1)}" for severity, n in report.counts.items() if n]
    return "\n".join([*lines, ", ".join(totals) or "no problems found", ""])


def _rows(group: list[Located]) -> Iterator[str]:
    cells = [(_location(at), _label(at.finding), at.finding.message) for at in group]
    widths = [max(len(row[column]) for row in cells) for column in (0, 1)]
    for location, label, message in cells:
        yield _printable(f"  {location:{widths[0]}}  {label:{widths[1]}}  {message}")


def _location(at: Located) -> str:
    place = at.finding.place
    document = "" if place.document is None else f"#{place.document}"
    return f"{place.file}{document}:{at.line}" if at.line else f"{place.file}{document}"


def _label(finding: Finding) -> str:
    return finding.alias or LOAD if finding.is_load_error else finding.rule


def _printable(text: str) -> str:
    """A name from the inventory must not start a new line in a log, or steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def as_json(report: Report) -> str:
    return _dump(
        {
            "schemaVersion": 1,
            "tool": _TOOL,
            "inventory": {"root": report.root, "prefix": report.prefix},
            "summary": {**report.counts, "total": len(report.located)},
            "failed": report.failed,
            "findings": [_json_finding(*at) for at in report.located],
        }
    )


def _json_finding(finding: Finding, line: int | None, column: int | None) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "alias": finding.alias,
        "severity": finding.severity,
        "message": finding.message,
        "element": finding.element,
        "namespace": finding.namespace,
        "kind": finding.kind,
        "file": finding.place.file,
        "document": finding.place.document,
        "line": line,
        "column": column,
        "pointer": finding.pointer,
        "help": help_url(finding),
    }


def as_sarif(report: Report) -> str:
    indexes = {rule_id: index for index, rule_id in enumerate(_RULES)}
    seen: Counter[str] = Counter()
    results, kept = [], report.located
    invocation: dict[str, Any] = {"executionSuccessful": True}  # It ran, whatever it found.
    if len(kept) > MAX_SARIF_RESULTS:
        told = f"Only the {MAX_SARIF_RESULTS:,} most severe of {len(kept):,} findings are listed."
        invocation["toolExecutionNotifications"] = [{"level": "warning", "message": {"text": told}}]
        kept = sorted(kept, key=lambda at: SEVERITIES.index(at.finding.severity))
    for at in kept[:MAX_SARIF_RESULTS]:
        # Code scanning folds results with one fingerprint into one alert.
        fingerprint = at.finding.fingerprint
        seen[fingerprint] += 1
        fingerprint += f":{seen[fingerprint]}" if seen[fingerprint] > 1 else ""
        results.append(_sarif_result(report, at, indexes[at.finding.rule], fingerprint))
    rules = [_sarif_rule(known) for known in _RULES.values()]
    run = {
        "tool": {"driver": {**_TOOL, "semanticVersion": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": results,
    }
    return _dump({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def _sarif_rule(known: Rule) -> dict[str, Any]:
    level = _SARIF_LEVELS[known.severity]
    properties = {"problem.severity": level, "tags": ["labproof", known.severity]}
    return {
        "id": known.id,
        "name": "".join(word.capitalize() for word in re.findall(r"[A-Za-z0-9]+", known.title)),
        "shortDescription": {"text": known.title},
        "fullDescription": {"text": known.summary},
        "help": {"text": known.explanation or known.summary},
        "defaultConfiguration": {"level": level},
        "properties": {**properties, "aliases": known.aliases} if known.aliases else properties,
    }


def _sarif_result(report: Report, at: Located, index: int, fingerprint: str) -> dict[str, Any]:
    finding = at.finding
    location: dict[str, Any] = {"artifactLocation": {"uri": quote(report.path_of(finding))}}
    if at.line:
        location["region"] = _present({"startLine": at.line, "startColumn": at.column})
    about = {"element": finding.element, "kind": finding.kind, "namespace": finding.namespace}
    scope = {"beyondInventory": finding.is_beyond_inventory or None}
    return {
        "ruleId": finding.rule,
        "ruleIndex": index,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": finding.message},
        "partialFingerprints": {
            "netvizFinding/v1": fingerprint,
            "primaryLocationLineHash": fingerprint,  # The only one that code scanning reads.
        },
        "locations": [{"physicalLocation": location}],
        "properties": _present(about | scope | _victims(finding)),
    }


def _victims(finding: Finding) -> dict[str, Any]:
    """A message names the first few. These lists are whole."""
    flow = finding.example
    return {"cutOff": finding.cut_off or None, "flow": flow and flow._asdict()}


def as_github(report: Report) -> str:
    return "".join(f"{_workflow_command(report, at)}\n" for at in report.located)


def _workflow_command(report: Report, at: Located) -> str:
    finding = at.finding
    title = f"{_label(finding)} {_RULES[finding.rule].title}"
    fields = {"file": report.path_of(finding), "line": at.line, "col": at.column, "title": title}
    properties = ",".join(f"{k}={_escaped(str(v), ':,')}" for k, v in _present(fields).items())
    return f"::{_GITHUB_LEVELS[finding.severity]} {properties}::{_escaped(finding.message)}"


def _escaped(text: str, also: str = "") -> str:
    return _printable("".join(f"%{ord(c):02X}" if c in f"%\r\n{also}" else c for c in text))


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _dump(document: dict[str, Any]) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"
