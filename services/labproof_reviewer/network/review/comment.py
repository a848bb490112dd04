"""The review as the body of a pull-request comment."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from labproof import __version__
from labproof.formats.markdown import code, link, text, url
from labproof.formats.plaintext import counted, one_line, shorten
from labproof_reviewer.network.drawing.focus import summarise
from labproof_reviewer.network.drawing.graph import Graph
from labproof_reviewer.network.drawing.mermaid import as_mermaid
from labproof_reviewer.network.drawing.style import SUMMARY
from labproof_reviewer.network.findings import SEVERITIES
from labproof_reviewer.network.review.causes import Group, group_by_cause
from labproof_reviewer.network.review.comment_changes import changes_section
from labproof_reviewer.network.review.comment_findings import findings_section
from labproof_reviewer.network.review.engine import Review
from labproof_reviewer.network.review.notes import MARKDOWN, notes
from labproof_reviewer.network.review.settings import Settings

MAX_BYTES = 60_000
"""GitHub takes 65,536 characters. The rest is for whoever adds to the comment."""
MAX_NODES = 28

_ICONS = {"passed": "✅", "warned": "⚠️", "failed": "❌", "broken": "💥"}
_TITLE_WIDTH = 200
_MAX_MERMAID_BYTES = 30_000


def as_comment(review: Review, graph: Graph) -> str:
    """Shortened until it fits: the drawing and the changes first, the findings last."""
    settings, groups = review.settings, group_by_cause(review)
    # No row is under 40 bytes, so more than this many could never fit.
    most = MAX_BYTES // 40
    changes, findings = min(settings.max_changes, most), min(settings.max_findings, most)
    nodes, diagrams = MAX_NODES, len(settings.diagrams)
    while True:
        blocks = _blocks(review, groups, summarise(graph, nodes), changes, findings, diagrams)
        comment = "\n\n".join(filter(None, blocks)) + "\n"
        if len(comment.encode()) <= MAX_BYTES or not (changes or findings or nodes or diagrams):
            return comment
        if changes > findings // 2:
            changes = changes * 3 // 4
        elif findings > nodes // 4:
            findings = findings * 3 // 4
        else:
            nodes, diagrams = nodes // 2, diagrams // 2


def marker(title: str | None) -> str:
    """Spelled as netviz spells it, so that a workflow written for netviz finds its comment."""
    key = re.sub(r"(?<=--)(!?)>", r"\1&gt;", one_line(shorten(title or "netviz", _TITLE_WIDTH)))
    return f"<!-- netviz-review: {key} -->"


def _blocks(
    review: Review, groups: Sequence[Group], graph: Graph, changes: int, findings: int, links: int
) -> Iterator[str]:
    settings = review.settings
    heading = text(shorten(settings.heading, _TITLE_WIDTH))
    yield marker(settings.title)
    yield f"### {_ICONS[review.verdict]} {heading} — {_verdict(review)}"
    yield _sides(settings)
    yield from (f"> {note}" for note in notes(review, MARKDOWN))
    validation = findings_section(review, groups, findings)
    what_changes = changes_section(review.changeset, changes)
    yield from (*validation, *what_changes) if groups else (*what_changes, *validation)
    if review.changeset.changes and (drawn := [*_drawing(graph), *_diagrams(settings, links)]):
        yield "#### The change, drawn"
        yield from drawn
    yield f"<sub>labproof {__version__} · each push updates this comment</sub>"


def _verdict(review: Review) -> str:
    if review.broken:
        return f"the inventory {'does not load' if review.head.inventory.errors else 'is empty'}"
    count = len({change.element for change in review.changeset.changes})
    change = f"{counted(count, 'element')} change{'s' if count == 1 else ''}"
    change = change if count else "no change to the network"
    counts = review.severities
    new = [counted(counts[name], f"new {name}") for name in SEVERITIES if counts[name]]
    if not new:
        return f"{change}, no new problems"
    listed = " and ".join(filter(None, (", ".join(new[:-1]), new[-1])))
    cut_off = len(review.impact.cut_off) if review.impact else 0
    outage = f"; **{counted(cut_off, 'device')} cut off**" if cut_off else ""
    return f"{change}, **{listed}** introduced{outage}"


def _sides(settings: Settings) -> str:
    head = "this branch" if settings.head_kind == "tree" else code(settings.head_name)
    folder = settings.path_prefix.rstrip("/")
    return f"{code(settings.base_name)} → {head}" + (f" · inventory {code(folder)}" * bool(folder))


def _drawing(graph: Graph) -> Iterator[str]:
    mermaid = as_mermaid(graph, SUMMARY)
    if graph.nodes and len(mermaid.encode()) <= _MAX_MERMAID_BYTES:
        yield f"```mermaid\n{mermaid}```"
    elif graph.nodes:
        yield "The drawing is too large for a comment, and is left out. `labproof diff` draws it."
        return
    if graph.left_out:
        yield (
            f"{graph.left_out:,} more changed or cut-off devices and links are left out of the "
            "drawing. `labproof diff` draws the whole change."
        )


def _diagrams(settings: Settings, limit: int) -> Iterator[str]:
    for diagram in settings.diagrams[:limit]:
        if address := diagram["url"]:
            alt = escape(one_line(shorten(f"The change, {diagram['label']}", _TITLE_WIDTH)))
            yield f'<img src="{escape(url(address))}" alt="{alt}">'
    if len(settings.diagrams) > limit:
        yield f"Left out for want of room: {counted(len(settings.diagrams) - limit, 'diagram')}."
    labels = ", ".join(diagram["label"] for diagram in settings.diagrams if not diagram["url"])
    bundle = f" from {code(settings.artifact_name)}" if settings.artifact_name else ""
    what = f"the full diagram ({text(shorten(labels, _TITLE_WIDTH))})" if labels else "the review"
    if settings.artifact_url:
        yield f"📎 {link(f'Download {what}', settings.artifact_url)}{bundle}."
    elif labels:
        yield f"📎 Download {what}{bundle or ' from the files of this run'}."
