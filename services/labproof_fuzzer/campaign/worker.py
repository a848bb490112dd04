"""A worker process, one for each core: it runs the batches that come on its standard input."""

import gc
import math
import signal
import sys
import time
from collections import Counter, deque
from contextlib import ExitStack, suppress
from pathlib import Path

from labproof.errors import LabproofError
from labproof.events.fuzz import Settings
from labproof.messages import Message
from labproof_fuzzer.campaign.corpus import load_corpus, save_corpus
from labproof_fuzzer.campaign.feedback import Schedules, States
from labproof_fuzzer.campaign.state import MAX_FINDINGS
from labproof_fuzzer.findings.known import unknown_violations
from labproof_fuzzer.findings.report import Report, confirm, investigate
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import CORPUS_SIZE, Explorer
from labproof_fuzzer.targets.process import Target

BATCH_SECONDS = 0.5
TERMINATED = 128 + signal.SIGTERM

_SHRINKING_SHARE = 1 / 3
"""Of a campaign's seconds, and of what is left of those for each finding."""


class Batch(Message):
    settings: Settings
    command: list[str]
    corpus_folder: Path | None
    start: int
    stop: int
    found_causes: frozenset[str]
    states: list[States]
    corpus: list[Schedules]


class BatchResult(Message):
    episodes: int
    seconds: float
    states: States
    corpus: Schedules
    sightings: dict[str, int]
    reports: list[Report]
    """Of the last episode, since a batch ends at a new cause."""
    unconfirmed: list[str]
    """Each alarm that did not come back, in words."""
    known: int
    idle: int


class Reply(Message):
    """A batch ends with a result or an error. Before that it may tell what it is shrinking."""

    shrinking: str | None = None
    drafts: tuple[Report, ...] = ()
    """What to report if the campaign ends before they are shrunk."""
    episodes: int = 0
    """How many of the batch had run when the drafts were found."""
    result: BatchResult | None = None
    error: str | None = None


class _Worker:
    def __init__(self, first: Batch, stack: ExitStack) -> None:
        self._settings = settings = first.settings
        self._target = stack.enter_context(Target.of_campaign(first.command, settings))
        if folder := first.corpus_folder:
            seeds = load_corpus(folder, settings.nodes, self._target.description)
            self._explorer = Explorer(self._target, settings, seeds)
            stack.callback(lambda: save_corpus(folder, settings, seeds + self._explorer.corpus()))
        else:
            self._explorer = Explorer(self._target, settings)
        self._shrinking_seconds = (settings.seconds or math.inf) * _SHRINKING_SHARE

    def run(self, batch: Batch) -> BatchResult:
        """Run at least the first episode. Where it stops changes nothing about the campaign."""
        self._explorer.learn(
            (state for states in batch.states for state in states.unpack()),
            (entry for schedules in batch.corpus for entry in schedules.unpack()),
        )
        states: set[int] = set()
        kept: deque[bytes] = deque(maxlen=CORPUS_SIZE)
        sightings: Counter[str] = Counter()
        room, known, idle = MAX_FINDINGS - len(batch.found_causes), 0, 0
        began = time.monotonic()
        for number in range(batch.start, batch.stop):
            schedule, outcome, new_states, parent = self._explorer.step(number)
            states |= new_states
            if parent:
                kept.append(parent)
            causes = list(unknown_violations(self._target, schedule, outcome, self._settings.known))
            known += len(causes) < len(outcome.violations)
            idle += not outcome.violations and not outcome.has_committed
            sightings.update(causes)
            new = [cause for cause in causes if cause not in batch.found_causes][:room]
            if (seconds := time.monotonic() - began) > 2 * BATCH_SECONDS or new:
                break
        episodes = number + 1 - batch.start
        reports = self._investigate(schedule, new, episodes)
        reported = {report.cause for report in reports}
        vanished = [outcome.violations[cause] for cause in new if cause not in reported]
        return BatchResult(
            episodes=episodes,
            seconds=seconds,
            states=States.of(states),
            corpus=Schedules.of(kept),
            sightings=sightings,
            reports=reports,
            unconfirmed=[f"{alarm.cause}: {alarm.headline}" for alarm in vanished],
            known=known,
            idle=idle,
        )

    def _investigate(self, schedule: Schedule, causes: list[str], episodes: int) -> list[Report]:
        target, name, known = self._target, self._settings.target, self._settings.known
        confirmed = filter(None, (confirm(target, name, schedule, cause) for cause in causes))
        drafts = [report.model_copy(update={"shrunk": False}) for report in confirmed]
        reports: list[Report | None] = []
        for draft in drafts:
            untold = () if reports else tuple(drafts)
            _send(Reply(shrinking=draft.cause, drafts=untold, episodes=episodes))
            began, seconds = time.monotonic(), self._shrinking_seconds * _SHRINKING_SHARE
            reports.append(investigate(target, name, schedule, draft.cause, known, seconds))
            self._shrinking_seconds -= time.monotonic() - began
        return list(filter(None, reports))


def main() -> None:
    # Unwinding stops the target too, which may be hung and would never notice our end.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # An episode makes thousands of lists and no cycles; collecting would only rescan the coverage.
    gc.set_threshold(100_000)
    with ExitStack() as stack, suppress(BrokenPipeError):
        worker = None
        for batch in map(Batch.model_validate_json, sys.stdin.buffer):
            try:
                worker = worker or _Worker(batch, stack)
                reply = Reply(result=worker.run(batch))
            except LabproofError as error:
                reply = Reply(error=str(error))
            _send(reply)


def _send(reply: Reply) -> None:
    with open(sys.stdout.fileno(), "wb", closefd=False) as replies:
        replies.write(reply.encode() + b"\n")


if __name__ == "__main__":
    main()
