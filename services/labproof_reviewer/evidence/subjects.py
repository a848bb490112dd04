"""Finds what an assertion is about in an item of evidence, and applies its operator."""

import asyncio

import orjson

from labproof.formats.assertions import (
    FIELDS,
    NEGATIONS,
    PATTERN_OPERATORS,
    SCALAR_FIELDS,
    Assertion,
)
from labproof.formats.evidence import Item
from labproof.formats.terminal import visible, without_colours
from labproof_reviewer.evidence.doubts import claims_absence, disguise
from labproof_reviewer.evidence.findings import Finding, clip, holds, unknown
from labproof_reviewer.evidence.operators import Text, on_text, on_values
from labproof_reviewer.evidence.sealed import SealedRun

_STREAMS = ("stdout", "stderr")
_SEARCHES = ("CONTAINS", "NOT_CONTAINS", "MATCHES", "NOT_MATCHES", "NOT_EMPTY", "HUMAN_REVIEW")


async def examine(assertion: Assertion, item: Item, run: SealedRun) -> Finding:
    if item.skipped:
        return unknown(f"no evidence: {item.skipped}")
    fields = _fields(assertion, item)
    if fields[0] in SCALAR_FIELDS:
        return _on_scalar(assertion, item, fields[0])
    if item.exists is False:
        lacking = item.error or "no such file"
        vacuous = assertion.operator in NEGATIONS
        return unknown(lacking) if vacuous else holds(False, f"that {lacking}")
    texts = [await _text(item, field, run) for field in fields]
    if not (known := [text for text in texts if text is not None]) or len(known) < len(texts):
        return unknown(f"no evidence: {_why_missing(item, fields[0])}")
    text = _joined(known)
    if item.error and not item.timed_out and not text.value:
        return unknown(f"no evidence: {item.error}")
    if assertion.operator == "HUMAN_REVIEW":
        return Finding("PARTIAL", "no decision yet", clip(text.value))
    if assertion.path or assertion.operator in PATTERN_OPERATORS or item.artifacts:
        finding = await asyncio.to_thread(_on_streams, assertion, known)
    else:
        finding = _on_streams(assertion, known)
    if fields[0] in _STREAMS:
        finding = await _without_escapes(assertion, item, known, finding)
    if finding.verdict == "PASS" and claims_absence(assertion):
        if item.from_console and len(fields) == 1:
            return await _on_both_streams(assertion, item, run, finding)
        masked = any(field in item.masked for field in fields)
        if why := await asyncio.to_thread(disguise, assertion, text.value, masked=masked):
            return unknown(why, finding.excerpt)
    return finding


async def _without_escapes(
    assertion: Assertion, item: Item, texts: list[Text], finding: Finding
) -> Finding:
    """A text is there if it is there with colour codes or without, and absent only from both."""
    if (finding.verdict == "PASS") != claims_absence(assertion):
        return finding
    strip = visible if item.from_console else without_colours
    plain = [text._replace(value=strip(text.value)) for text in texts]
    return finding if plain == texts else await asyncio.to_thread(_on_streams, assertion, plain)


def _why_missing(item: Item, field: str) -> str:
    if field == "parsed" and item.parsed is None:
        return item.error or item.parse_problem or "the step lacks parse: true"
    lack = "is not as it was sealed" if item.artifacts else "was not recorded"
    return item.error or f"{field} {lack}"


def _on_streams(assertion: Assertion, texts: list[Text]) -> Finding:
    """What follows a stream that was cut is no continuation of it, so each is read alone."""
    if len(texts) == 1 or not texts[0].gap:
        return on_text(assertion, _joined(texts))
    # An anchor or a look behind at the start of the second would rest on what was cut.
    alone = texts[:1] if assertion.operator in PATTERN_OPERATORS else texts
    findings = [on_text(assertion, text._replace(gap=texts[0].gap)) for text in alone]
    return next((each for each in findings if each.verdict != "INCONCLUSIVE"), findings[0])


async def _on_both_streams(
    assertion: Assertion, item: Item, run: SealedRun, finding: Finding
) -> Finding:
    """On a console, a text is absent from one stream only if it is absent from both."""
    streams = [await _text(item, field, run) for field in _STREAMS]
    known = [text._replace(gap=None) for text in streams if text]
    is_pattern = assertion.operator == "NOT_MATCHES"
    value = _joined(known).value if is_pattern else "".join(text.value for text in known)
    both = finding if assertion.path else await asyncio.to_thread(on_text, assertion, Text(value))
    if both.verdict != "PASS":
        return unknown(
            f"{both.found} on a console, which does not tell streams apart", both.excerpt
        )
    why = await asyncio.to_thread(disguise, assertion, value, masked=bool(item.masked))
    return unknown(why, finding.excerpt) if why else finding


def _fields(assertion: Assertion, item: Item) -> tuple[str, ...]:
    """A search of a whole item covers both of a command's streams."""
    main = FIELDS[item.type][0]
    if assertion.field:
        return (assertion.field,)
    if assertion.path:
        return (main,)
    if assertion.operator == "EXISTS" and "exists" in FIELDS[item.type]:
        return ("exists",)
    return (main, "stderr") if main == "stdout" and assertion.operator in _SEARCHES else (main,)


def _on_scalar(assertion: Assertion, item: Item, field: str) -> Finding:
    value = getattr(item, field)
    if value is None and item.timed_out and assertion.operator in ("EQUALS", "MATCHES"):
        return holds(False, f"none: {item.error}")
    if value is None or (field == "timed_out" and item.error and not value):
        return unknown(f"no evidence: {item.error or f'{field} was not recorded'}")
    if assertion.operator == "HUMAN_REVIEW":
        return Finding("PARTIAL", "no decision yet", f"{field}: {value}")
    if field == "exists" and assertion.operator != "EQUALS":
        if assertion.operator == "EXISTS":
            return holds(value, "it" if value else "no such file")
        return unknown("only that it exists or not; capture its content to check more")
    finding = on_values(assertion, [value], single=True)
    if finding.verdict == "PASS":
        return finding
    return finding._replace(excerpt=clip((item.stderr or item.stdout or item.body or "").strip()))


async def _text(item: Item, field: str, run: SealedRun) -> Text | None:
    if field == "headers":
        return None if item.headers is None else Text(orjson.dumps(item.headers).decode())
    value = item.texts.get(field)
    if artifact := item.artifacts.get(field):
        data = await run.read(artifact.path)
        value = None if data is None else data.decode(errors="replace")
    if value is None:
        return None
    return Text(value, f"{field} was truncated" if field in item.truncated else item.error)


def _joined(texts: list[Text]) -> Text:
    value = ""
    for text in texts:
        starts_a_line = not value or not text.value or value.endswith("\n")
        value += text.value if starts_a_line else f"\n{text.value}"
    return Text(value, next((text.gap for text in texts if text.gap), None))
