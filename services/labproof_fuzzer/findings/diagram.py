"""A finding as a sequence diagram: lifelines on the left, and each moment's words beside them."""

import textwrap
from collections.abc import Iterator
from itertools import accumulate

from labproof_fuzzer import svg
from labproof_fuzzer.findings.timeline import Moment, Timeline

_LANE, _LEFT, _TOP = 70, 45, 104
_LINE, _GAP = 16, 10
_COLUMNS, _TEXT_WIDTH = 104, 800
_RED = "#c62828"
_LIFELINES = {
    "follower": ("#90a4ae", 2),
    "pre-candidate": ("#ffcc80", 5),
    "candidate": ("#ef8f00", 5),
    "leader": ("#2e7d32", 7),
    "down": ("#e8e8e8", 12),
}
_ARROWHEAD = (
    '<defs><marker id="head" viewBox="0 0 10 10" refX="14" refY="5" markerWidth="7" '
    f'markerHeight="7" orient="auto"><path d="M0 0L10 5L0 10z" fill="{svg.BLUE}"/></marker></defs>'
)


def draw_diagram(timeline: Timeline, title: str) -> str:
    words = [list(_words(number, moment)) for number, moment in enumerate(timeline.moments, 1)]
    rows = list(accumulate((len(lines) * _LINE + _GAP for lines in words), initial=_TOP))
    row_of = {id(moment): y for moment, y in zip(timeline.moments, rows, strict=False)}
    margin = _x(len(timeline.ending)) + _LEFT
    width = margin + _TEXT_WIDTH
    shapes = [_ARROWHEAD, *_heading(timeline, title)]
    for moment, y, below in zip(timeline.moments, rows, rows[1:], strict=False):
        shapes += _band(moment, y, below, width)
    for moment, y, below in zip(timeline.moments, rows, rows[1:], strict=False):
        shapes += _lifelines(moment, y, below)
    for moment, lines, y in zip(timeline.moments, words, rows, strict=False):
        shapes += _marks(moment, y, row_of)
        for line, (indent, text, colour) in enumerate(lines):
            shapes.append(svg.text(margin + indent, y + 4 + line * _LINE, text, fill=colour))
    return svg.document(width, rows[-1] + _GAP, title, shapes)


def _heading(timeline: Timeline, title: str) -> Iterator[str]:
    yield svg.text(16, 26, textwrap.shorten(title, 120), font_weight="bold", font_size=13)
    for place, (role, (colour, width)) in enumerate(_LIFELINES.items()):
        x = 16 + place * 140
        yield svg.line(x, 48, x + 22, 48, stroke=colour, stroke_width=width)
        yield svg.text(x + 28, 52, role, fill=svg.GREY)
    for node in timeline.ending:
        yield svg.text(_x(node), _TOP - 20, f"n{node}", text_anchor="middle", font_weight="bold")


def _words(number: int, moment: Moment) -> Iterator[tuple[int, str, str]]:
    for line in textwrap.wrap(f"{number}. {moment.text}", _COLUMNS):
        yield 0, line, svg.INK
    for effect in moment.effects:
        yield from ((28, line, svg.GREY) for line in textwrap.wrap(effect, _COLUMNS - 4))
    yield from ((28, f"Violation: {name}", _RED) for name in moment.violations)


def _band(moment: Moment, y: int, below: int, width: int) -> Iterator[str]:
    if moment.violations:
        yield svg.element("rect", x=0, y=y - 12, width=width, height=below - y, fill="#fdecea")


def _lifelines(moment: Moment, y: int, below: int) -> Iterator[str]:
    for node, role in moment.roles.items():
        colour, width = _LIFELINES[role]
        yield svg.line(_x(node), y, _x(node), below, stroke=colour, stroke_width=width)


def _marks(moment: Moment, y: int, row_of: dict[int, int]) -> Iterator[str]:
    if not moment.node:
        return
    if (origin := moment.sent_in) and origin.node and id(origin) in row_of:
        start = (_x(origin.node), row_of[id(origin)])
        yield svg.line(*start, _x(moment.node), y, stroke=svg.BLUE, marker_end="url(#head)")
    fill = _RED if moment.violations else svg.INK
    yield svg.element("circle", cx=_x(moment.node), cy=y, r=3.5, fill=fill)


def _x(node: int) -> int:
    return _LEFT + (node - 1) * _LANE
