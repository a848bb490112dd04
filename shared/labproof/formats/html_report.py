"""One HTML file that shows a run. It has no script and loads nothing."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from urllib.parse import quote

from labproof.formats.evidence import Item, StepRecord, Summary
from labproof.formats.junit import printable
from labproof.formats.verdict import AssertionResult, StepVerdict, Verdict

_SHOWN_CHARACTERS = 8_000
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --shade: #8881 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } h3 { font: 600 .9rem ui-monospace, monospace; margin: 1rem 0 .25rem }
details { border: 1px solid var(--line); border-radius: 6px; margin: .5rem 0; padding: .6rem }
summary { cursor: pointer } summary small { float: right } small, dt { opacity: .75 }
dl { display: grid; grid-template-columns: 7rem minmax(0, 1fr); gap: .15rem 1rem; margin: .5rem 0 }
dd { margin: 0; overflow-wrap: anywhere }
pre { background: var(--shade); margin: 0; padding: .25rem .5rem; max-height: 24rem; overflow: auto;
  white-space: pre-wrap; overflow-wrap: anywhere; font-size: .85rem }
table { border-collapse: collapse; table-layout: fixed; width: 100%; margin: .5rem 0 }
th:nth-child(2) { width: 20% }
th, td { border-top: 1px solid var(--line); padding: .3rem .5rem; text-align: left;
  vertical-align: top; overflow-wrap: anywhere; white-space: pre-wrap }
b { background: #656d76; color: #fff; border-radius: 4px; padding: .1em .5em; font-size: .8em;
  white-space: nowrap; margin-right: .5em }
.PASS { background: #1a7f37 } .FAIL { background: #cf222e }
.PARTIAL, .INCONCLUSIVE { background: #9a6700 }
</style>
"""


class _Html(str):
    """Markup. Any other text is escaped on its way into a tag."""


def html_report(
    verdict: Verdict,
    summary: Summary,
    records: Iterable[StepRecord | None],
    console_logs: Iterable[str] = (),
) -> bytes:
    """`records` has the evidence of each of the verdict's steps, in their order."""
    facts = {
        "Run": summary.run_id,
        "Plan": summary.source,
        "Started": summary.started_at,
        "Finished": summary.finished_at,
        "Seal": verdict.seal,
        "Console logs": _Html(" ".join(map(_link, console_logs))),
    }
    page = (
        _tag("title", f"{verdict.verdict}: {verdict.scenario}"),
        _tag("h1", _badge(verdict.verdict), verdict.scenario),
        _tag("p", verdict.reason),
        _facts(facts),
        *(_step(step, record) for step, record in zip(verdict.steps, records, strict=True)),
    )
    return printable(_HEAD + "\n".join(page) + "\n</html>\n").encode()


def _step(step: StepVerdict, record: StepRecord | None) -> _Html:
    title = _tag(
        "summary",
        _badge(step.verdict or step.status or "missing"),
        f"{step.step_id}: {step.description or (record.action[:80] if record else '')}",
        _tag("small", f"{step.duration_ms:,} ms"),
    )
    parts = [title, _tag("p", step.reason)] if step.reason else [title]
    if step.assertions:
        heads = (_tag("th", head) for head in ("Assertion", "Expected", "Found"))
        parts.append(_tag("table", _tag("tr", *heads), *map(_row, step.assertions)))
    if record:
        parts += _evidence(record)
    return _tag("details", *parts, attributes="" if step.verdict in ("PASS", None) else " open")


def _row(result: AssertionResult) -> _Html:
    where = f" on {result.device}" if result.device else ""
    excerpt = _tag("pre", result.excerpt) if result.excerpt else ""
    return _tag(
        "tr",
        _tag("td", _badge(result.verdict), _tag("code", result.assertion), where),
        _tag("td", result.expected),
        _tag("td", result.found, excerpt),
    )


def _evidence(record: StepRecord) -> Iterator[_Html]:
    action = _tag("pre", record.action)
    yield _facts({"Action": action, "At": record.executed_at, "Notes": record.execution_notes})
    for key, item in record.evidence.items():
        yield _tag("h3", key)
        yield _facts(dict(_item_facts(item)))


def _item_facts(item: Item) -> Iterator[tuple[str, object]]:
    for name in ("exit_code", "status_code", "exists", "error", "skipped"):
        yield name, getattr(item, name)
    yield "attempts", len(item.attempts) or None
    for name, text in item.texts.items():
        if text:
            cut = " [...]" if len(text) > _SHOWN_CHARACTERS else ""
            yield name, _tag("pre", text[:_SHOWN_CHARACTERS], cut)
    for name, artifact in item.artifacts.items():
        ending = ", truncated" if name in item.truncated else ""
        yield f"{name} file", f"{artifact.path} ({artifact.bytes:,} bytes{ending})"


def _facts(facts: Mapping[str, object]) -> _Html:
    known = ((name, value) for name, value in facts.items() if value not in (None, ""))
    return _tag(
        "dl", *(_Html(f"<dt>{escape(name)}</dt>{_tag('dd', value)}") for name, value in known)
    )


def _link(path: str) -> _Html:
    return _tag("a", path, attributes=f' href="{quote(path)}"')


def _badge(word: str) -> _Html:
    return _tag("b", word, attributes=f' class="{word}"')


def _tag(name: str, *content: object, attributes: str = "") -> _Html:
    parts = [part if isinstance(part, _Html) else escape(str(part), False) for part in content]
    return _Html(f"<{name}{attributes}>{''.join(parts)}</{name}>")
