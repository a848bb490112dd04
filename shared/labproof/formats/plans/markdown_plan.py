"""The reader of Markdown test plans. Only what is written as code is ever run."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from labproof.formats.actions import Action, Prose, Shell
from labproof.formats.assertions import OPERATORS
from labproof.formats.plan import DEFAULT_TIMEOUT, Selector
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Draft, Line, parse_seconds
from labproof.formats.plans.markdown_evidence import (
    ManifestRow,
    http_request,
    read_evidence,
    read_manifest,
)
from labproof.formats.plans.outline import CODE_SPAN, Code, Section, StepHeading, split_label
from labproof.formats.plans.sections import code_action, scripts, step_sections

_Parts = dict[str, list[Line | Code]]

_LABELS = {
    **dict.fromkeys(("action", "check", "command"), "action"),
    **dict.fromkeys(("evidence", "evidence required", "required evidence"), "evidence"),
    **dict.fromkeys(("assertions", "assertion", "assert", "asserts"), "assertions"),
    **dict.fromkeys(("device", "devices"), "device"),
    "timeout": "timeout",
}
_SETTINGS = ("device", "timeout")
_TITLE = re.compile(r"^test plan\s*[:\u2013\u2014-]\s*", re.IGNORECASE)
_INLINE_COMMAND = re.compile(rf"(?i:(?:run|execute):?\s+)?{CODE_SPAN.pattern}\.?")
_SELECTOR = re.compile(r"\{?\s*(role|group|platform)\s*[:= ]\s*(.+?)\s*\}?", re.IGNORECASE)
_FORMAL = re.compile(rf"\b({'|'.join(OPERATORS)})\b|^(`\S+|std\w+|\w+[_.]\w+) +[A-Z_]{{5,}}\b")
_ASSERTION = re.compile(rf"(\S+\s+){{1,2}}({'|'.join(OPERATORS)})(\s|$)")
_NOTHING = re.compile(r"\(?(none|n/a)\)?\.?|[\u2014-]", re.IGNORECASE)


def read_test_plan(sections: Sequence[Section], context: Context) -> Draft:
    title = next((s.title for s in sections if s.level == 1 or _TITLE.match(s.title)), "")
    draft = Draft(context, _TITLE.sub("", title))
    steps = step_sections(sections, context)
    in_steps = {part.number for _, section in steps for part in section.body}
    outside = [part for each in sections for part in each.body if part.number not in in_steps]
    manifest = read_manifest(sections, context)
    for id, code in scripts(sections):
        line, settings = _settings(_defaults(outside, code.number), code.number, context)
        exports = id.startswith("SETUP") and not settings["device"]
        draft.add(id, line, Shell(command=code.text, exports=exports), **settings)
    for heading, section in steps:
        parts = _defaults(outside, section.number) | _parts(section, context)
        _add_step(draft, heading, section, parts, manifest)
    return draft


def _add_step(
    draft: Draft,
    heading: StepHeading,
    section: Section,
    parts: _Parts,
    manifest: Mapping[str, ManifestRow],
) -> None:
    context = draft.context
    action = _action(parts.get("action") or [p for p in parts[""] if isinstance(p, Code)])
    if action is None:
        raise context.error(section.number, f"{heading.id} has no **Action** line")
    assertions = _lines(parts.get("assertions", []))
    if heading.id.startswith("PRE"):
        # The format lets a prerequisite say in words what must be true. It must then exit 0.
        assertions = [line for line in assertions if _FORMAL.search(line.text)]
    evidence = read_evidence(heading.id, _lines(parts.get("evidence", [])), action, manifest)
    line, settings = _settings(parts, section.number, context)
    draft.add(
        heading.id,
        line,
        action,
        description=heading.description,
        evidence=evidence,
        assertions=assertions,
        **settings,
    )


def _defaults(outside: Sequence[Line | Code], before: int) -> _Parts:
    """A **Device** or **Timeout** line that is in no step holds for the steps below it."""
    defaults: _Parts = {}
    for part in outside:
        label, text = _labelled(part)
        if part.number < before and _LABELS.get(label) in _SETTINGS:
            defaults[_LABELS[label]] = [Line(text, part.number)]
    return defaults


def _parts(section: Section, context: Context) -> _Parts:
    """What stands under each label. What stands under none is under the empty one."""
    parts: _Parts = defaultdict(list, {"": []})
    current = ""
    for part in section.body:
        label, text = _labelled(part)
        is_assertion = isinstance(part, Line) and _ASSERTION.match(part.text)
        if _LABELS.get(label) == "action" and "action" in parts:
            raise context.error(part.number, "a step has one action; give this one its own heading")
        if label in _LABELS:
            current, part = _LABELS[label], Line(text, part.number)
        elif label and is_assertion and current == "assertions":
            part = Line(text if _ASSERTION.match(text) else f"{label} {text}", part.number)
        elif label:
            _refuse_misspelling(label, part.number, context)
            current = "other"
        if is_assertion and current not in ("assertions", "action"):
            raise context.error(part.number, "put this assertion under **Assertions**")
        if part.text or current in _SETTINGS:
            parts[current].append(part)
        if current in _SETTINGS:
            current = ""
    return parts


def _labelled(part: Line | Code) -> tuple[str, str]:
    """A known label need not be in bold."""
    if isinstance(part, Code):
        return "", part.text
    bare, colon, rest = part.text.partition(":")
    if colon and bare.lower() in _LABELS:
        return bare.lower(), rest.strip()
    return split_label(part.text) or ("", part.text)


def _refuse_misspelling(label: str, line: int, context: Context) -> None:
    if close := get_close_matches(label, _LABELS, n=1, cutoff=0.8):
        problem = f"unknown label {label!r}; did you mean **{close[0].capitalize()}**?"
        raise context.error(line, problem)


def _lines(parts: Sequence[Line | Code]) -> list[Line]:
    lines = [
        Line(text, number)
        for part in parts
        for number, text in enumerate(part.text.split("\n"), part.number + isinstance(part, Code))
    ]
    return [line for line in lines if line.text.strip() and not _NOTHING.fullmatch(line.text)]


def _action(parts: Sequence[Line | Code]) -> Action | None:
    if blocks := [part for part in parts if isinstance(part, Code)]:
        return code_action(blocks)
    if not (text := " ".join(part.text for part in parts)):
        return None
    spans = list(CODE_SPAN.finditer(text))
    if len(spans) == 1 and _INLINE_COMMAND.fullmatch(text):
        command = spans[0]["code"].strip()
        return http_request(command) or Shell(command=command)
    reason = "the action is prose; write the command alone, in backticks or a fenced block"
    return Prose(text=text, reason=reason)


def _settings(parts: _Parts, line: int, context: Context) -> tuple[int, dict[str, Any]]:
    device, timeout = None, DEFAULT_TIMEOUT
    for part in parts.get("timeout", [])[:1]:
        try:
            timeout = parse_seconds(part.text.strip("`"))
        except ValueError as error:
            raise context.error(part.number, str(error)) from None
    for part in parts.get("device", []):
        if device or not part.text.strip("` "):
            raise context.error(
                part.number, "give one device, role, group or platform on this line"
            )
        device, line = _selector(part.text.replace("`", "").strip()), part.number
    return line, {"device": device, "timeout": timeout}


def _selector(text: str) -> Selector | None:
    if match := _SELECTOR.fullmatch(text):
        return Selector(**{match[1].lower(): match[2]})
    return None if text.lower() == "local" else Selector(name=text)
