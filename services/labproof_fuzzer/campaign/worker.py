"""A worker process, one for each core: it runs the batches that come on its standard input."""

import gc
import signal
import sys
import time
from collections import Counter, deque
from contextlib import ExitStack, suppress

from labproof.errors import LabproofError
from labproof.events.fuzz import Settings
from labproof.messages import Message
from labproof_fuzzer.campaign.feedback import Schedules, States
from labproof_fuzzer.campaign.state import MAX_FINDINGS
from labproof_fuzzer.findings.report import Report, investigate
from labproof_fuzzer.search.explorer import CORPUS_SIZE, Explorer
from labproof_fuzzer.targets.process import Target

BATCH_SECONDS = 0.5
TERMINATED = 128 + signal.SIGTERM


class Batch(Message):
    settings: Settings
    command: list[str]
    start: int
    stop: int
    known_causes: frozenset[str]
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
    unconfirmed: int


class Reply(Message):
    """A batch ends with a result or an error. Before that it may tell what it is shrinking."""

    shrinking: str | None = None
    result: BatchResult | None = None
    error: str | None = None


def run_batch(target: Target, explorer: Explorer, batch: Batch) -> BatchResult:
    """Run at least the first episode. Where it stops changes nothing about the campaign."""
    explorer.learn(
        (state for states in batch.states for state in states.unpack()),
        (entry for schedules in batch.corpus for entry in schedules.unpack()),
    )
    states: set[int] = set()
    kept: deque[bytes] = deque(maxlen=CORPUS_SIZE)
    sightings: Counter[str] = Counter()
    room = MAX_FINDINGS - len(batch.known_causes)
    began = time.monotonic()
    for number in range(batch.start, batch.stop):
        step = explorer.step(number)
        states |= step.new_states
        if step.kept:
            kept.append(step.kept)
        causes = list(step.outcome.violations)
        sightings.update(causes)
        new = [cause for cause in causes if cause not in batch.known_causes][:room]
        if (seconds := time.monotonic() - began) > 2 * BATCH_SECONDS or new:
            break
    reports = []
    for cause in new:
        _send(Reply(shrinking=cause))
        reports.append(investigate(target, batch.settings.target, step.schedule, cause))
    return BatchResult(
        episodes=number + 1 - batch.start,
        seconds=seconds,
        states=States.of(states),
        corpus=Schedules.of(kept),
        sightings=sightings,
        reports=[report for report in reports if report],
        unconfirmed=reports.count(None),
    )


def main() -> None:
    # Unwinding stops the target too, which may be hung and would never notice our end.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # An episode makes thousands of lists and no cycles; collecting would only rescan the coverage.
    gc.set_threshold(100_000)
    with ExitStack() as stack, suppress(BrokenPipeError):
        explorer = None
        for batch in map(Batch.model_validate_json, sys.stdin.buffer):
            try:
                if explorer is None:
                    target = stack.enter_context(Target(batch.command, batch.settings.timeout))
                    explorer = Explorer(target, batch.settings)
                reply = Reply(result=run_batch(target, explorer, batch))
            except LabproofError as error:
                reply = Reply(error=str(error))
            _send(reply)


def _send(reply: Reply) -> None:
    with open(sys.stdout.fileno(), "wb", closefd=False) as replies:
        replies.write(reply.encode() + b"\n")


if __name__ == "__main__":
    main()
