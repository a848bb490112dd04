"""The evidence that a Markdown test plan asks for, in its steps and its Evidence Manifest."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from labproof.formats.actions import (
    Action,
    EvidenceType,
    FindFile,
    GetFile,
    Http,
    Prose,
    Shell,
)
from labproof.formats.plan import EVIDENCE_ID, Capture
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Line, output_id
from labproof.formats.plans.outline import CODE_SPAN, Section
from labproof.formats.suggest import did_you_mean

_TYPES: dict[str, EvidenceType] = {name: name for name in get_args(EvidenceType)}
_TYPE_NAME = re.compile(rf"[(`]*\b({'|'.join(_TYPES)})\b[)`]*")
_BY_SUFFIX: dict[str, EvidenceType] = {
    **dict.fromkeys(("file", "content", "contents"), "file_content"),
    "exists": "file_exists",
    **dict.fromkeys(("state", "snapshot"), "state_snapshot"),
    **dict.fromkeys(("response", "api"), "api_response"),
}
_ENTRY = re.compile(rf"(?:`({EVIDENCE_ID})`|(?=\w+-)({EVIDENCE_ID})(?=[\s:]|$))[\s:\u2013\u2014-]*")
_REQUEST = re.compile(r"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +(https?://\S+)")
_BARE_PATH = re.compile(r"(?<!\S)(?:\.{1,2}|~)?/[^\s,;]*[^\s,;.:)]")
_INTRODUCES_A_COMMAND = re.compile(
    r"(^|[:\u2013\u2014]|\b(run|running|execute|command"
    r"|output of|result of|via|using|snapshot))\s*$",
    re.IGNORECASE,
)
_HOW_TO_NAME = {
    "file_content": "give the file's path, alone in backticks",
    "file_exists": "give the path, alone in backticks",
    "state_snapshot": "give the command, as in: output of `ip -j link`",
    "api_response": "give the request, as in `GET http://host/path`",
}


class ManifestRow(NamedTuple):
    type: EvidenceType
    description: str


def read_manifest(sections: Sequence[Section], context: Context) -> dict[str, ManifestRow]:
    rows = {}
    for section in sections:
        for line in section.body if section.topic == "evidence manifest" else ():
            cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.text.strip("|"))]
            if len(cells) < 2 or re.fullmatch(r"(?i)[\s:*-]*(type)?\**", cells[1]):
                continue
            name = cells[1].strip("`").lower().replace(" ", "_")
            if name not in _TYPES:
                hint = did_you_mean(name, _TYPES) or f"; use one of {', '.join(_TYPES)}"
                raise context.error(line.number, f"unknown evidence type {name!r}{hint}")
            description = "|".join(cells[2:]).replace("\\|", "|")
            rows[cells[0].strip("`")] = ManifestRow(_TYPES[name], description)
    return rows


def read_evidence(
    step: str, lines: Sequence[Line], action: Action, manifest: Mapping[str, ManifestRow]
) -> list[Capture]:
    """What the step lists, and what the manifest lists under its name. Other lines are remarks."""
    entries = filter(None, (_ENTRY.match(line.text) for line in lines))
    wanted = {entry[1] or entry[2]: entry.string[entry.end() :] for entry in entries}
    wanted |= {id: "" for id in manifest if id.startswith(f"{step.lower()}-") and id not in wanted}
    wanted.pop(output_id(step), None)  # Always captured, and always the step's output.
    return [_capture(id, text, action, manifest.get(id)) for id, text in wanted.items()]


def _capture(id: str, description: str, action: Action, row: ManifestRow | None) -> Capture:
    kind = row.type if row else _implied_type(id, description)
    if kind == "command_output" or (kind == "api_response" and _is_a_request(action)):
        return Capture(id=id, type=action.evidence_type)
    source = _source(kind, description) or (_source(kind, row.description) if row else None)
    reason = f"the plan does not say what to capture; {_HOW_TO_NAME[kind]}"
    return Capture(id=id, type=kind, action=source or Prose(text=description, reason=reason))


def http_request(code: str) -> Http | None:
    match = _REQUEST.fullmatch(code)
    return Http(method=match[1], url=match[2]) if match else None


def _implied_type(id: str, description: str) -> EvidenceType:
    if named := _TYPE_NAME.search(description):
        return _TYPES[named[1]]
    if re.search(r"(?i)\bstd(out|err)\b", description) and "`" not in description:
        return "command_output"
    return _BY_SUFFIX.get(id.rpartition("-")[2], "command_output")


def _is_a_request(action: Action) -> bool:
    """Then its own output is the response, and sending another would not be as written."""
    if isinstance(action, Shell):
        return bool(re.match(r"\s*(curl|wget)\b", action.command))
    return isinstance(action, Http)


def _source(kind: EvidenceType, description: str) -> Action | None:
    description = _TYPE_NAME.sub("", description)
    spans = list(CODE_SPAN.finditer(description))
    code = spans[0]["code"].strip() if len(spans) == 1 else None
    if kind == "state_snapshot":
        is_command = code and _INTRODUCES_A_COMMAND.search(description[: spans[0].start()])
        return Shell(command=code) if code and is_command else None
    if kind == "api_response":
        request = _REQUEST.search(description.replace("`", ""))
        found = http_request(request[0] if request else f"GET {code}")
        return found if found and found.method in ("GET", "HEAD") else None
    paths = [span["code"].strip() for span in spans] or _BARE_PATH.findall(description)
    paths = [path for path in paths if len(paths) == 1 or "/" in path]
    if len(paths) != 1:
        return None
    return GetFile(path=paths[0]) if kind == "file_content" else FindFile(path=paths[0])
