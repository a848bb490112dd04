"""Whether a target is fit to be fuzzed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from labproof.events.fuzz import Settings
from labproof_fuzzer.episode import Outcome, run_episode
from labproof_fuzzer.protocol import (
    ANSWER,
    APPLIED,
    DISK,
    MEMBERS,
    NARRATION,
    PANIC,
    STATE,
    Description,
    Event,
    Feature,
)
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import Explorer
from labproof_fuzzer.targets.process import Target

_SIGNS: dict[Feature, Callable[[Event, int], object]] = {
    "apply": lambda event, nodes: event[0] == APPLIED and event[4],
    "snapshot": lambda event, nodes: event[0] == STATE and event[9],
    "membership": lambda event, nodes: event[0] == MEMBERS and len(event[3]) < nodes,
    "joint": lambda event, nodes: event[0] == MEMBERS and event[4],
    "learners": lambda event, nodes: event[0] == MEMBERS and event[5],
    "read": lambda event, nodes: event[0] == ANSWER,
    "disk": lambda event, nodes: event[0] == DISK,
}
"""What shows that a feature works. A transfer looks like any other election."""


class Conformance(NamedTuple):
    description: Description
    episodes: int
    identical: int
    with_commits: int
    problems: list[str]
    panics: dict[str, int]
    """How many episodes ended in each. They may be the library's bugs, so they are no problem."""
    unseen: list[Feature]
    """Features that it declares, and that no episode showed."""


def check_target(command: Sequence[str], settings: Settings) -> Conformance:
    """Run each schedule in two processes, in opposite orders, to show any leftover state."""
    with Target(command, settings.timeout) as target:
        explorer = Explorer(target, settings)
        schedules = [explorer.schedule(number) for number in range(settings.episodes or 1)]
        first = _run_all(target, schedules, narrate=True)
    with Target(command, settings.timeout) as target:
        second = _run_all(target, schedules[::-1], narrate=False)[::-1]
    differences = list(_differences(first, second))
    with_commits = sum(map(_commits_a_write, first))
    problems = [*differences[:1], *_losses(first + second)]
    if not with_commits:
        problems.append("no episode committed a write; check election_ticks, requests and the logs")
    identical = len(schedules) - len(differences)
    unseen = _unseen(target.description, first, settings.nodes)
    return Conformance(
        target.description,
        len(schedules),
        identical,
        with_commits,
        problems,
        _panics(first),
        unseen,
    )


def _run_all(target: Target, schedules: list[Schedule], narrate: bool) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for schedule in schedules:
        # Each further hang would cost a whole timeout, and say nothing new.
        if outcomes and "hang" in outcomes[-1].violations:
            outcomes.append(outcomes[-1])
        else:
            outcomes.append(run_episode(target, schedule, narrate=narrate))
    return outcomes


def _differences(first: list[Outcome], second: list[Outcome]) -> Iterator[str]:
    for number, (one, other) in enumerate(zip(first, second, strict=True), 1):
        for a, b in zip_longest(_unnarrated(one.events), _unnarrated(other.events)):
            if a != b:
                yield (
                    f"episode {number} gave {a or 'no more'} once and {b or 'no more'} the next "
                    "time; look for a clock, a random source, an unordered map or a global"
                )
                break


def _unnarrated(events: list[Event]) -> Iterable[Event]:
    return (event for event in events if event[0] not in NARRATION)


def _losses(outcomes: list[Outcome]) -> Iterator[str]:
    for cause in ("hang", "death"):
        lost = (each.violations[cause].summary for each in outcomes if cause in each.violations)
        if summary := next(lost, None):
            yield summary


def _panics(outcomes: list[Outcome]) -> dict[str, int]:
    texts: dict[str, str] = {}
    panics = (v for each in outcomes for v in each.violations.values() if v.invariant == PANIC)
    return Counter(texts.setdefault(panic.cause, panic.summary) for panic in panics)


def _unseen(description: Description, outcomes: list[Outcome], nodes: int) -> list[Feature]:
    events = [event for outcome in outcomes for event in outcome.events]
    declared = sorted(description.features & _SIGNS.keys())
    return [name for name in declared if not any(_SIGNS[name](event, nodes) for event in events)]


def _commits_a_write(outcome: Outcome) -> bool:
    logs: dict[int, list[list[int]]] = {}
    for event in outcome.events:
        if event[0] == STATE:
            _, _, node, _, _, _, commit, log, _, offset = event
            logs[node] = logs.get(node, []) if log is None else log
            if any(write for _, write in logs[node][: max(commit - offset, 0)]):
                return True
    return False
