"""Sealed evidence made by hand, so that the reviewer is tested with no executor."""

import json

from labproof.formats.evidence import Item, Seal, StepRecord, Summary
from labproof.formats.plans import parse_plan
from labproof.ids import digest_of

NOW = "2026-01-02T03:04:05.000Z"
RUN_ID = "5e0f3c1a-8d53-4c6b-9a52-0c1d2e3f4a5b"


def sealed(folder, plan, *items, cancelled=False):
    """Write a run. Each item has the fields of one step's output, and may have its `status`."""
    plan = parse_plan(json.dumps(plan).encode(), "made-up.json").plan
    summary = Summary(
        scenario=plan.name,
        run_id=RUN_ID,
        started_at=NOW,
        finished_at=NOW,
        evidence_directory=str(folder),
        cancelled=cancelled,
    )
    files = {"plan.json": plan.encode()}
    for step, fields in zip(plan.steps, items, strict=True):
        record = _record(step, **fields)
        files[step.file] = record.encode()
        summary = summary.after(step.file, record.status)
    files["evidence.json"] = summary.encode()
    digests = {name: digest_of(data) for name, data in files.items()}
    files["seal.json"] = Seal(run_id=RUN_ID, files=digests).encode()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def printed(stdout="", **fields):
    return {"stdout": stdout, "stderr": "", "exit_code": 0, **fields}


def _record(step, status="captured", **fields):
    return StepRecord(
        step_id=step.id,
        description=step.description,
        status=status,
        executed_at=NOW,
        duration_ms=5,
        action=str(step.action),
        evidence={step.evidence[0].id: Item(type=step.action.evidence_type, **fields)},
        execution_notes=fields.get("error") or fields.get("skipped") or "",
    )
