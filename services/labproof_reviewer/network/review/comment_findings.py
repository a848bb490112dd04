"""The part of the comment that says what is newly wrong."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from labproof.formats.markdown import code, details, link, message, table
from labproof.formats.plaintext import counted, first_few
from labproof_network.inventory import Place
from labproof_reviewer.network.findings import RULES_PAGE, Finding
from labproof_reviewer.network.review.causes import Group
from labproof_reviewer.network.review.engine import Review
from labproof_reviewer.network.review.notes import MARKDOWN, SKIPPED_FLOWS, why_flows_were_skipped

_ICONS = {"error": "❌", "warning": "⚠️", "info": "💡"}
_NETVIZ_RULES = "https://github.com/blechschmidt/netviz/blob/v0.0.3/docs/validation-rules.md"
_MESSAGE_WIDTH = 1200
_MESSAGES_SHOWN = 3
_NAMES_SHOWN = 5


def findings_section(review: Review, groups: Sequence[Group], limit: int) -> Iterator[str]:
    yield "#### Validation"
    if groups:
        rows = (_row(review, group) for group in groups[:limit])
        yield table(("", "Rule", "Where", "What"), rows)
    if rest := Counter(finding.rule for group in groups[limit:] for finding in group.findings):
        rules = first_few([f"{count:,} of {rule}" for rule, count in rest.items()], 12)
        yield f"…and {rest.total():,} more, left out here: {rules}. The SARIF file has them all."
    yield from _example_flows(groups[:limit])
    yield _what_is_not_new(review, bool(groups))
    yield _where_rules_are_explained(groups)
    yield from _unevaluated(review, limit)
    yield from _not_followed(review)


def _row(review: Review, group: Group) -> tuple[str, ...]:
    first, count = group.first, len(group.findings)
    names = [_rule(review, first)]
    names += [code(first.alias)] if first.alias and first.alias != first.rule else []
    severity = f"{_ICONS[first.severity]} {first.severity}" + (f" ({count:,})" if count > 1 else "")
    return severity, " ".join(names), _where(review, group.template or first.place), _what(group)


def _rule(review: Review, finding: Finding) -> str:
    """Our manual has no public address, and a relative link would lead into the user's files."""
    label, is_our_own = code(finding.rule), finding.rule.startswith("LP")
    page = review.settings.rules_url or (None if is_our_own else _NETVIZ_RULES)
    if finding.is_load_error or not page:
        return label
    return link(label, f"{page}#{finding.rule.lower()}")


def _where(review: Review, place: Place) -> str:
    settings = review.settings
    path = posixpath.join(settings.path_prefix, place.file)
    position = review.head.inventory.position(place)
    label = code(f"{path}:{position.line}" if position else path)
    if not (settings.repository_url and settings.head_sha):
        return label
    blob = f"{settings.repository_url.rstrip('/')}/blob/{settings.head_sha}"
    anchor = f"#L{position.line}" if position else ""
    return link(label, f"{blob}/{quote(path, errors='replace')}{anchor}")


def _what(group: Group) -> str:
    findings = group.findings
    if len(findings) <= _MESSAGES_SHOWN:
        return "<br>".join(message(finding.message, _MESSAGE_WIDTH) for finding in findings)
    cause = "this template" if group.template else "one cause"
    names = dict.fromkeys(finding.element for finding in findings)
    elements = [code(name) for name in names if name]
    spread = f", on {counted(len(elements), 'element')}: {first_few(elements, _NAMES_SHOWN)}"
    return (
        f"**{len(findings):,} findings from {cause}**{spread if elements else ''}.<br>"
        f"The first: {message(group.first.message, _MESSAGE_WIDTH)}"
    )


def _example_flows(groups: Sequence[Group]) -> Iterator[str]:
    rows = [
        (
            code(group.first.rule),
            *(
                message(text, _MESSAGE_WIDTH)
                for text in (example.flow, example.before, example.after)
            ),
        )
        for group in groups
        if (example := group.first.example)
    ]
    if rows:
        yield table(("Rule", "Example flow", "Before", "After"), rows)


def _what_is_not_new(review: Review, has_rows: bool) -> str:
    sentences = [] if has_rows else ["No new findings."]
    if review.fixed:
        sentences.append(f"The change fixes **{counted(review.fixed, 'finding')}**.")
    if review.carried:
        old = counted(review.carried, "pre-existing finding")
        sentences.append(f"Not held against this change: {old}.")
    elif not review.fixed and not review.base_absent and not review.broken:
        sentences.append("The base had no findings.")
    return " ".join(sentences)


def _where_rules_are_explained(groups: Sequence[Group]) -> str:
    rule = next((group.first.rule for group in groups if not group.first.is_load_error), None)
    if rule is None:
        return ""
    command, page = code(f"labproof rules {rule}"), code(RULES_PAGE)
    return f"<sub>To have a rule explained, run {command} or see labproof's {page}.</sub>"


def _unevaluated(review: Review, limit: int) -> Iterator[str]:
    if not (review.impact and (skipped := review.impact.unevaluated)):
        return
    rows = ((code(s.suite), code(s.name), message(s.reason, 200)) for s in skipped[:limit])
    body = table(("Suite", "Assertion", "Why"), rows)
    if len(skipped) > limit:
        body += f"\n\n…and {len(skipped) - limit:,} more, left out here."
    yield details(f"{counted(len(skipped), 'assertion')} not evaluated", body)


def _not_followed(review: Review) -> Iterator[str]:
    if review.impact and review.impact.skips_router_flows:
        yield details(SKIPPED_FLOWS, why_flows_were_skipped(MARKDOWN))
