"""The details of a review that has just been made."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from labproof_reviewer.network.catalogue import CATALOGUE
from labproof_reviewer.network.findings import SEVERITIES, Finding
from labproof_reviewer.network.impact.assessment import Impact
from labproof_reviewer.network.reports import MAX_SARIF_RESULTS, Report
from labproof_reviewer.network.review import notes
from labproof_reviewer.network.review.details import Details, Drawing, FindingRow, change_row
from labproof_reviewer.network.review.devices import ends_of
from labproof_reviewer.network.review.engine import Review

_TITLES = {rule.id: rule.title for rule in CATALOGUE}


def details_of(
    review: Review, changes: Sequence[Mapping[str, Any]], drawing: Drawing | None
) -> Details:
    """`changes` are the review's, as a plan's JSON has them."""
    settings, impact = review.settings, review.impact or Impact()
    located = Report(review.head.inventory, review.new).located
    # As in the comment: the gravest first, and among equals those that say who loses what.
    harms = {finding.rule for finding in impact.findings}
    located.sort(key=lambda at: (SEVERITIES.index(at.finding.severity), at[0].rule not in harms))
    pairs = zip(changes, review.changeset.changes, strict=False)
    return Details(
        base=settings.base_name,
        head=settings.head_name,
        folder=settings.path_prefix,
        notes=list(_notes(review, impact)),
        weakened=review.weakened,
        policy=settings.policy,
        unevaluated=impact.unevaluated,
        cut_off=sorted(impact.cut_off),
        findings=[_row(review, impact, at.finding, at.line) for at in located[:MAX_SARIF_RESULTS]],
        changes=[change_row(entry, sorted(ends_of(change, review))) for entry, change in pairs],
        drawing=drawing,
    )


def _notes(review: Review, impact: Impact) -> Iterator[str]:
    settings = review.settings
    yield from notes.notes(review, notes.PLAIN)
    if impact.skips_router_flows:
        yield f"{notes.SKIPPED_FLOWS}. {notes.why_flows_were_skipped(notes.PLAIN)}"
    if not settings.impact:
        yield "The impact rules were switched off, so who is cut off was not analysed."
    if settings.disable:
        yield f"These rules were switched off for this review: {', '.join(settings.disable)}."
    if len(review.new) > MAX_SARIF_RESULTS:
        yield f"Only the {MAX_SARIF_RESULTS:,} gravest of {len(review.new):,} findings are kept."


def _row(review: Review, impact: Impact, finding: Finding, line: int | None) -> FindingRow:
    file, flow = posixpath.join(review.settings.path_prefix, finding.place.file), finding.example
    return FindingRow(
        rule=finding.rule,
        title=_TITLES.get(finding.rule, "document rejected"),
        severity=finding.severity,
        message=finding.message,
        place=f"{file}:{line}" if line else file,
        elements=finding.elements,
        cut_off=finding.cut_off,
        senders=flow.senders if flow else (),
        receivers=flow.receivers if flow else (),
        path=impact.paths.get((finding.rule, finding.message)),
    )
