"""`manifest.json`, in the schema that wicked-testing's consumers read."""

import uuid
from collections.abc import Mapping
from datetime import datetime
from pathlib import PurePosixPath

import orjson

from labproof import __version__
from labproof.formats.evidence import Seal, Summary, timestamp
from labproof.formats.verdict import REVIEWER, AssertionResult, Verdict

MANIFEST_VERSION = "1.0.0"
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "labproof")
_MAX_REASON = 500


def scenario_ids(evidence_path: str, scenario: str) -> dict[str, str]:
    """A project is the folder that holds its runs, and a scenario is a plan's name within it."""
    project = uuid.uuid5(_NAMESPACE, str(PurePosixPath(evidence_path).parent))
    return {"project_id": str(project), "scenario_id": str(uuid.uuid5(project, scenario))}


def verdict_id(run_id: str, document: str) -> str:
    """`document` is the digest of verdict.json, so a run that is judged anew gets another."""
    return str(uuid.uuid5(_NAMESPACE, f"{run_id}/{document}"))


def manifest(verdict: Verdict, summary: Summary, seal: Seal, sizes: Mapping[str, int]) -> bytes:
    finished_at = summary.finished_at or summary.started_at
    duration = datetime.fromisoformat(finished_at) - datetime.fromisoformat(summary.started_at)
    status, value = _standing(verdict, summary)
    document = {
        "manifest_version": MANIFEST_VERSION,
        "run_id": summary.run_id,
        **scenario_ids(summary.evidence_directory, summary.scenario),
        "scenario_name": summary.scenario,
        "scenario_path": summary.source,
        "started_at": summary.started_at,
        "finished_at": finished_at,
        "duration_ms": max(0, round(duration.total_seconds() * 1000)),
        "status": status,
        "verdict": {
            "value": value,
            "reviewer": f"labproof:{REVIEWER}",
            "reason": f"{verdict.verdict}: {verdict.reason}"[:_MAX_REASON],
            "recorded_at": timestamp(),
        },
        "environment": {
            "os": "unknown",
            "cli": "labproof",
            "wicked_testing_version": __version__,
            **summary.environment,
        },
        "artifacts": [
            {
                "name": PurePosixPath(path).name,
                "kind": _kind(path),
                "path": path,
                "bytes": sizes[path],
                "sha256": digest,
                "captured_at": finished_at,
            }
            for path, digest in seal.files.items()
        ],
        "assertions": [_assertion(result) for result in verdict.results()],
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _standing(verdict: Verdict, summary: Summary) -> tuple[str, str]:
    """The schema has no PARTIAL or INCONCLUSIVE, so the reason starts with the real verdict."""
    if verdict.verdict == "PASS":
        return "passed", "PASS"
    if verdict.verdict == "FAIL":
        return "failed", "FAIL"
    return ("errored", "N-A") if summary.steps_executed else ("skipped", "SKIP")


def _kind(path: str) -> str:
    if ".body." in path:
        return "http-response"
    return "log" if path.endswith((".txt", ".md")) else "misc"


def _assertion(result: AssertionResult) -> dict[str, object]:
    return {
        "id": f"{result.id}@{result.device}" if result.device else result.id,
        "description": result.assertion,
        "passed": result.verdict == "PASS",
        "expected": result.expected,
        "actual": result.found,
    }
