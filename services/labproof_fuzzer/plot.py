"""The coverage curve."""

from collections.abc import Iterator, Sequence

from labproof.campaigns import CampaignDetail
from labproof.events.fuzz import Progress
from labproof_fuzzer import svg

_WIDTH, _HEIGHT = 760, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 90, 720, 50, 340
_GRID = 4
_BARS = "▁▂▃▄▅▆▇█"


def plot_coverage(campaign: CampaignDetail) -> str:
    """States against episodes, with a mark where each finding first showed."""
    title = f"Coverage of {campaign.library}, {campaign.settings.nodes} nodes"
    episodes, states = max(campaign.progress.episodes, 1), max(campaign.progress.states, 1)

    def x(episode: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * min(episode / episodes, 1), 1)

    points = (
        f"{x(point.episodes)},{_BOTTOM - (_BOTTOM - _TOP) * point.states / states:.1f}"
        for point in (Progress(), *campaign.curve)
    )
    shapes = [svg.text(16, 26, title, font_weight="bold", font_size=13), *_axes(episodes, states)]
    for place, finding in enumerate(campaign.findings):
        at = x(finding.episode)
        anchor, nudge = ("start", 4) if at < _WIDTH / 2 else ("end", -4)
        y = _BOTTOM - 8 - 14 * (place % 16)
        shapes.append(svg.line(at, _TOP, at, _BOTTOM, stroke="#c62828", stroke_dasharray="3 3"))
        shapes.append(svg.text(at + nudge, y, finding.id, fill="#c62828", text_anchor=anchor))
    shapes.append(
        svg.element(
            "polyline", points=" ".join(points), fill="none", stroke=svg.BLUE, stroke_width=2
        )
    )
    return svg.document(_WIDTH, _HEIGHT, title, shapes)


def sparkline(states: Sequence[int], width: int = 20) -> str:
    """The curve in one line of a terminal."""
    if not states:
        return ""
    count, top = min(width, len(states)), max(*states, 1)
    samples = (states[(at + 1) * len(states) // count - 1] for at in range(count))
    return "".join(_BARS[sample * (len(_BARS) - 1) // top] for sample in samples)


def _axes(episodes: int, states: int) -> Iterator[str]:
    for step in range(_GRID + 1):
        x, y = _LEFT + (_RIGHT - _LEFT) * step / _GRID, _BOTTOM - (_BOTTOM - _TOP) * step / _GRID
        yield svg.line(_LEFT, y, _RIGHT, y, stroke="#e0e0e0")
        yield svg.text(_LEFT - 8, y + 4, f"{states * step // _GRID:,}", text_anchor="end")
        yield svg.text(x, _BOTTOM + 20, f"{episodes * step // _GRID:,}", text_anchor="middle")
    yield svg.text((_LEFT + _RIGHT) / 2, _BOTTOM + 44, "episodes", text_anchor="middle")
    yield svg.text(
        -(_TOP + _BOTTOM) / 2, 20, "states", text_anchor="middle", transform="rotate(-90)"
    )
