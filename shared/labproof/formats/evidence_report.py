"""`report.md`, the evidence as text. It is written in parts, so that it can grow with a run."""

import re
from collections.abc import Iterator, Sequence

from labproof.formats.evidence import Item, StepRecord, Summary

_SHOWN_CHARACTERS = 2_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def opening(summary: Summary) -> str:
    return (
        f"# Evidence Report: {summary.scenario}\n\n"
        "## Execution Metadata\n"
        f"- **Executed by**: {summary.executor}\n"
        f"- **Started**: {summary.started_at}\n"
        f"- **Completed**: {summary.finished_at or 'not yet'}\n"
        f"- **Evidence directory**: {summary.evidence_directory}\n\n"
        "## Step Evidence\n"
    )


def section(record: StepRecord) -> str:
    lines = [
        f"\n### {record.step_id}: {' '.join(record.description.split())}".rstrip(": "),
        f"- **Executed**: {record.executed_at}",
        f"- **Action taken**:{_code(record.action, '  ')}",
        "- **Evidence**:",
    ]
    for key, item in record.evidence.items():
        lines += [f"  - `{key}`:", *(f"    - {fact}" for fact in _facts(item))]
    if record.execution_notes:
        lines.append(f"- **Notes**:{_code(record.execution_notes, '  ')}")
    return "\n".join(lines) + "\n"


def closing(summary: Summary, console_logs: Sequence[str] = ()) -> str:
    total = summary.steps_executed + summary.steps_skipped
    return (
        "\n## Post-Execution State\n"
        f"- **Steps executed**: {summary.steps_executed} of {total}\n"
        f"- **Steps skipped**: {summary.steps_skipped}\n"
        f"- **Files written**: {', '.join([*summary.step_files, *summary.other_files])}\n"
    ) + "".join(f"- **Console log**: [`{path}`]({path})\n" for path in console_logs)


def _facts(item: Item) -> Iterator[str]:
    for name, text in item.texts.items():
        yield f"{name}:{_code(text, '      ')}"
    for name in ("exit_code", "status_code", "exists", "error", "skipped", "stopped"):
        if (value := getattr(item, name)) is not None:
            yield f"{name}: {' '.join(str(value).split())}"
    if item.attempts:
        yield f"attempts: {len(item.attempts)}"
    for name, artifact in item.artifacts.items():
        yield f"{name} is in {artifact.path} ({artifact.bytes:,} bytes)"


def _code(text: str, indent: str) -> str:
    """Text as code that nothing in it can close, so a device cannot write the report."""
    cut = " [...]" if len(text) > _SHOWN_CHARACTERS else ""
    text = _CONTROL.sub("\ufffd", text[:_SHOWN_CHARACTERS].replace("\r\n", "\n")).rstrip("\n") + cut
    if not text:
        return " (empty)"
    if "\n" not in text and "`" not in text:
        return f" `{text}`"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "".join(f"\n{indent}{line}" for line in (fence, *text.split("\n"), fence))
