"""A line on standard error for each event of a gate, as it happens."""

import time
from contextlib import suppress

import click

from labproof.events import Envelope
from labproof.events.fuzz import FuzzProgressed, FuzzViolated
from labproof.events.gate import GateDecided, GateProgressed
from labproof.events.review import ReviewCompleted
from labproof.events.testrun import RunStep, RunWaiting
from labproof.formats.plaintext import counted, one_line, shorten
from labproof_cli.global_options import GlobalOptions
from labproof_cli.runs.display import styled

_FUZZ_PAUSE_SECONDS = 5


class GateProgress:
    """With --verbose it also names the events that it has nothing to say about."""

    def __init__(self, options: GlobalOptions) -> None:
        self._options, self._start = options, time.monotonic()
        self._names: dict[str, str] = {}
        self._next_fuzz_line = 0.0

    def show(self, event: Envelope) -> None:
        words = self._of_gate(event) or _clean(self._of_others(event))
        if words or self._options.verbose:
            kind = event.event_type.removeprefix("wicked.")
            stamp = click.style(f"{time.monotonic() - self._start:5.1f}s {kind:<17}", dim=True)
            self.say(f"{stamp} {words}".rstrip())

    def say(self, line: str) -> None:
        with suppress(OSError):  # A closed terminal or pipe must not keep the restore from running.
            self._options.comment(line)

    def _of_gate(self, event: Envelope) -> str:
        if event.holds(GateDecided):
            decided = event.read(GateDecided)
            is_dry = decided.stop and decided.stop.cause == "dry-run"
            return "dry run" if is_dry else styled(decided.verdict)
        if not event.holds(GateProgressed):
            return ""
        news = event.read(GateProgressed)
        if not (task := news.task):
            return _clean(news.note and f"{news.phase}: {news.note}")
        name = self._names[task.id] = _clean(f"{task.kind} {task.name}")
        if task.verdict:
            return f"{name}: {styled(task.verdict)}"
        return f"{name} starts" + (f": {_clean(task.why)}" if task.why else "")

    def _of_others(self, event: Envelope) -> str:
        if event.holds(ReviewCompleted):
            summary = event.read(ReviewCompleted).summary
            found = counted(summary.new.total, "new finding")
            return f"{summary.verdict}: {counted(summary.changes, 'change')}, {found}"
        if event.holds(RunStep):
            step = event.read(RunStep)
            what = f" ({step.description})" if step.description else ""
            return f"  {self._names.get(step.run_id, step.run_id)}: {step.step} {step.status}{what}"
        if event.holds(RunWaiting):
            return f"  waiting for devices in use by {', '.join(event.read(RunWaiting).behind)}"
        if event.holds(FuzzViolated):
            finding = event.read(FuzzViolated)
            return f"  {finding.invariant}: {finding.summary}"
        if event.holds(FuzzProgressed) and time.monotonic() >= self._next_fuzz_line:
            return self._of_campaign(event.read(FuzzProgressed))
        return ""

    def _of_campaign(self, progress: FuzzProgressed) -> str:
        if not progress.episodes:
            return ""
        self._next_fuzz_line = time.monotonic() + _FUZZ_PAUSE_SECONDS
        return f"  {counted(progress.episodes, 'episode')}, {counted(progress.states, 'state')}"


def _clean(words: str) -> str:
    return one_line(shorten(words, 300))
