"""A campaign in the terminal. Progress goes to standard error, results to standard output."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from labproof.campaigns import Campaign, CampaignDetail
from labproof.events import Envelope
from labproof.events.fuzz import FuzzProgressed, FuzzViolated, Progress
from labproof.formats.plaintext import counted
from labproof_fuzzer.plot import sparkline
from labproof_fuzzer.search.explorer import MAX_STATES

_LOG_EVERY_SECONDS = 10
_ERASE_LINE = "\r\033[K"


class LiveProgress:
    """One line that redraws itself on a terminal; elsewhere a line now and then."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty()
        self._states: list[int] = []
        self._logged = 0.0

    def show(self, event: Envelope) -> None:
        if event.holds(FuzzViolated):
            finding = event.read(FuzzViolated)
            self.clear()
            click.echo(f"found {finding.id} in episode {finding.episode:,}", err=True)
        elif event.holds(FuzzProgressed):
            progress = event.read(FuzzProgressed)
            self._states.append(progress.states)
            shrinking = f"; shrinking {progress.shrinking[0]}" if progress.shrinking else ""
            if self._redraws:
                line = _totals(progress) + (shrinking or f" {sparkline(self._states, 12)}")
                click.echo(_ERASE_LINE + line, err=True, nl=False)
            elif progress.seconds >= self._logged + _LOG_EVERY_SECONDS:
                self._logged = progress.seconds
                click.echo(_totals(progress) + shrinking, err=True)

    def clear(self) -> None:
        if self._redraws:
            click.echo(_ERASE_LINE, err=True, nl=False)


def summary(
    campaign: CampaignDetail, result: dict[str, Any], flags: Sequence[str]
) -> Iterator[str]:
    """`flags` make a replay run the code that the campaign ran."""
    settings, progress = campaign.settings, campaign.progress
    yield f"{campaign.library}, {settings.nodes} nodes, seed {settings.seed}: {campaign.status}"
    yield _totals(progress)
    if progress.states >= MAX_STATES:
        yield f"states are not counted beyond {MAX_STATES:,}"
    if progress.known:
        yield f"{counted(progress.known, 'episode')} showed a known finding"
    yield f"coverage {sparkline([point.states for point in campaign.curve])} {result['plot']}"
    for found in result["violations"]:
        yield f"\n{click.style(found['id'], fg='red', bold=True)}: {found['summary']}"
        after = f", after {found['follows']}" if found["follows"] else ""
        episodes, size = (
            counted(found["count"], "episode"),
            counted(found["operations"], "operation"),
        )
        shrunk = "shrunk to" if found["shrunk"] else "not fully shrunk (see replay --shrink):"
        yield f"  in {episodes}; {shrunk} {size}{after}"
        yield f"  read:   {found['account']} (and diagram.svg)"
        yield f"  replay: {command('replay', found['trace'], *flags)}"


def command(*arguments: str) -> str:
    return shlex.join(("labproof", "fuzz", *arguments))


def table(campaigns: list[Campaign]) -> Iterator[str]:
    rows = [("ID", "LIBRARY", "STATUS", "PROGRESS")]
    rows += [(c.campaign_id, c.library, c.status, _totals(c.progress)) for c in campaigns]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _totals(progress: Progress) -> str:
    return (
        f"{counted(progress.episodes, 'episode')} in {progress.seconds:.1f} s, "
        f"{counted(progress.states, 'state')}, {counted(progress.findings, 'finding')}"
    )
