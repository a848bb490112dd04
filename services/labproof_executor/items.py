"""From what was observed to an item of evidence, with large and binary output set aside."""

import re
from dataclasses import dataclass
from typing import Any

from labproof.formats.actions import EvidenceType
from labproof.formats.evidence import Artifact, Item
from labproof.ports import Blobs
from labproof_executor.observations import Observation, Output

MAX_INLINE_BYTES = 64 * 1024
_STEP_INLINE_BYTES = 4 * 1024 * 1024
_PREVIEW_BYTES = 4 * 1024

_OUTPUT_FIELD = {"file_content": "content", "api_response": "body"}


@dataclass(frozen=True)
class ItemWriter:
    blobs: Blobs
    items_in_step: int

    async def write(
        self, key: str, kind: EvidenceType, device: str | None, seen: Observation
    ) -> Item:
        fields: dict[str, Any] = {"type": kind, **_present(device=device)}
        if not seen.skipped:
            fields |= _facts(kind, seen)
        for name, output in _outputs(kind, seen).items():
            text, artifact = await self._keep(f"{key}.{name}", output.data)
            fields[name] = text
            if artifact:
                fields.setdefault("artifacts", {})[name] = artifact
            if output.truncated:
                fields.setdefault("truncated", []).append(name)
            if output.masked:
                fields.setdefault("masked", []).append(name)
        if seen.headers_masked:
            fields.setdefault("masked", []).append("headers")
        fields |= _present(
            left_open=seen.left_open,
            from_console=seen.from_console,
            parse_problem=seen.parse_problem,
            timed_out=seen.timed_out,
            attempts=seen.attempts,
            error=seen.error,
            skipped=seen.skipped,
            stopped=seen.stopped,
        )
        return Item(**fields)

    async def _keep(self, name: str, data: bytes) -> tuple[str, Artifact | None]:
        room = min(MAX_INLINE_BYTES, _STEP_INLINE_BYTES // self.items_in_step)
        if len(data) <= room and (text := _as_text(data)) is not None:
            return text, None
        [digest] = await self.blobs.put_blobs([data])
        # What a command printed is a log, whatever stray bytes a console put in it.
        is_text = name.endswith((".stdout", ".stderr")) or _as_text(data) is not None
        path = f"artifacts/{file_name(name)}.{'txt' if is_text else 'bin'}"
        preview = data[: min(room, _PREVIEW_BYTES)].decode(errors="replace")
        return preview, Artifact(path=path, sha256=digest, bytes=len(data))


def _facts(kind: EvidenceType, seen: Observation) -> dict[str, Any]:
    if kind in ("file_content", "file_exists"):
        return {"exists": seen.exists}
    if kind == "api_response":
        return {"status_code": seen.status_code, "headers": seen.headers}
    return {"exit_code": seen.exit_code}


def _outputs(kind: EvidenceType, seen: Observation) -> dict[str, Output]:
    if seen.output is None or kind == "file_exists":
        return {}
    if name := _OUTPUT_FIELD.get(kind):
        return {name: seen.output}
    return {"stdout": seen.output, "stderr": seen.stderr} | (
        {"parsed": seen.parsed} if seen.parsed else {}
    )


def _present(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def file_name(name: str) -> str:
    """A device's name may have anything in it, and two must not become one."""
    return re.sub(r"[^A-Za-z0-9@.-]", lambda match: f"_{ord(match[0]):x}_", name)
