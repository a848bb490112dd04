"""The smallest schedule that still shows a cause."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from labproof.events.fuzz import KnownFinding
from labproof_fuzzer.episode import Outcome, run_episode, run_once
from labproof_fuzzer.findings.known import unknown_violations
from labproof_fuzzer.protocol import (
    ALL,
    DELIVER,
    OPERATIONS,
    TICK,
    Op,
)
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target

# Effort is counted in operations run, not in seconds, so that the result varies only
# in a campaign that is itself limited in seconds.
_BUDGET = 200_000
_COST_OF_A_RUN = 20
_COST_OF_LOSING_THE_TARGET = {"hang": 25_000, "death": 2_500}


class Goal(NamedTuple):
    cause: str
    known: Sequence[KnownFinding] = ()
    """What the schedule must not turn into."""
    deadline: float = math.inf
    """By `time.monotonic`."""


def shrink(target: Target, schedule: Schedule, goal: Goal) -> Schedule | None:
    """None if the schedule does not show the cause when it is run again."""
    patient = _Shrinker(target, schedule, goal, run_episode)
    if not patient.adopt(schedule):
        return None
    if goal.cause.startswith("progress"):
        # Patience costs many times as much, and as a rule is needed only for the result.
        hasty = _Shrinker(target, schedule, goal, run_once).shrink()
        if patient.adopt(hasty):
            return hasty
    return patient.shrink()


class _Shrinker:
    def __init__(
        self,
        target: Target,
        schedule: Schedule,
        goal: Goal,
        run: Callable[[Target, Schedule], Outcome],
    ) -> None:
        self._run, self._goal = run, goal
        self._target, self._best, self._cause = target, schedule, goal.cause
        self._budget = _BUDGET

    def shrink(self) -> Schedule:
        self._remove_idle_deliveries()
        self._remove_ingredients()
        before = None
        while self._best != before:
            before = self._best
            self._remove_runs()
            self._prefer_defaults()
            self._merge_repeats()
            if self._best == before:
                self._remove_pairs()
        self._lower_counts()
        return self._best

    def adopt(self, candidate: Schedule) -> bool:
        """Make it the best so far if it shows the cause, less what comes after that."""
        if self._budget <= 0:
            return False
        outcome = self._run(self._target, candidate)
        self._budget -= _COST_OF_A_RUN + len(outcome.ops)
        self._budget -= sum(_COST_OF_LOSING_THE_TARGET.get(c, 0) for c in outcome.violations)
        if time.monotonic() > self._goal.deadline:
            self._budget = 0
        if self._cause not in outcome.violations:
            return False
        unknown = unknown_violations(self._target, candidate, outcome, self._goal.known)
        if (violation := unknown.get(self._cause)) is None:
            return False
        if violation.invariant != "progress":
            candidate = candidate._replace(ops=outcome.ops[: violation.op], calm=0)
        self._best = candidate
        return True

    def _try(self, ops: list[Op]) -> bool:
        return self.adopt(self._best._replace(ops=ops))

    def _prefer_defaults(self) -> None:
        for name, default in self._target.description.defaults().items():
            if self._best.config[name] != default:
                self.adopt(self._best._replace(config={**self._best.config, name: default}))

    def _remove_idle_deliveries(self) -> None:
        """Half of a generated schedule delivers from links that are empty."""
        if self._cause not in _COST_OF_LOSING_THE_TARGET:
            outcome = run_episode(self._target, self._best._replace(calm=0), narrate=True)
            busy = {event[1] for event in outcome.events}
            self._try(
                [op for at, op in enumerate(outcome.ops, 1) if op[0] != DELIVER or at in busy]
            )

    def _remove_ingredients(self) -> None:
        """A whole fault or feature at a time, so that what is left is what the bug needs."""
        for name in sorted(self._best.needs()):
            self._try([op for op in self._best.ops if OPERATIONS[op[0]].needs != name])

    def _remove_runs(self) -> None:
        for power in reversed(range(len(self._best.ops).bit_length())):
            end = len(self._best.ops)
            while end > 0 and self._budget > 0:
                ops, start = self._best.ops, max(end - 2**power, 0)
                self._try(ops[:start] + ops[end:])
                end = min(start, len(self._best.ops))

    def _remove_pairs(self) -> None:
        """Some operations can only go together, as a crash with its restart."""
        at = 0
        while at < len(ops := self._best.ops) and self._budget > 0:
            partners = range(at + 1, min(at + 5, len(ops)))
            if not any(self._try(ops[:at] + ops[at + 1 : to] + ops[to + 1 :]) for to in partners):
                at += 1

    def _merge_repeats(self) -> None:
        """Fold an operation into the next that differs only in its count."""
        at = 0
        while at < len(ops := self._best.ops) and self._budget > 0:
            stem, count = ops[at][:-1], ops[at][-1]
            to = next((to for to in range(at + 1, len(ops)) if ops[to][:-1] == stem), None)
            if to is not None and _has_count(ops[at]):
                merged = (*stem, min(count + ops[to][-1], ALL))
                if self._try([*ops[:at], *ops[at + 1 : to], merged, *ops[to + 1 :]]):
                    continue
            at += 1

    def _lower_counts(self) -> None:
        at = 0
        while at < len(ops := self._best.ops):
            if _has_count(op := ops[at]):
                lower = (self._target.description.election_ticks,) if op[0] == TICK else (1, 2, 3)
                for count in lower:
                    if count >= op[-1] or self._try([*ops[:at], (*op[:-1], count), *ops[at + 1 :]]):
                        break
            at += 1


def _has_count(op: Op) -> bool:
    return OPERATIONS[op[0]].arguments[-1] == "count"
