"""The search loop: a function of the seed, the episode's number and what was learnt before."""

from collections import deque
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple, Self

import orjson

from labproof.events.fuzz import Settings
from labproof_fuzzer.episode import Outcome, protocol_errors, run_episode
from labproof_fuzzer.schedule import Op, Option, Schedule
from labproof_fuzzer.search.guides import GUIDES
from labproof_fuzzer.search.mutators import Mutation, mutate
from labproof_fuzzer.search.phases import generate_phases
from labproof_fuzzer.search.steps import generate_steps
from labproof_fuzzer.targets.process import Target

CORPUS_SIZE = 256
MAX_STATES = 2_000_000
"""Beyond this nothing counts as new, which bounds the memory of a worker and of the store."""

_GENERATORS = {"phases": generate_phases, "steps": generate_steps}
_RESEED_SHARE = 0.5
_CALM_EVERY = 32
"""The calm that proves progress costs several episodes, so only some end with one."""


class Step(NamedTuple):
    schedule: Schedule
    outcome: Outcome
    new_states: set[int]
    kept: bytes | None
    """What was added to the corpus."""


class _Parent(NamedTuple):
    config: Mapping[str, Option]
    ops: list[Op]
    focus: int

    def encode(self) -> bytes:
        return orjson.dumps(tuple(self))

    @classmethod
    def decode(cls, entry: bytes) -> Self:
        config, ops, focus = orjson.loads(entry)
        return cls(config, list(map(tuple, ops)), focus)


class Explorer:
    def __init__(self, target: Target, settings: Settings) -> None:
        self._target, self._settings = target, settings
        self._generator, self._guide = _GENERATORS[settings.generator], GUIDES[settings.guide]
        self._random = Random()
        self.coverage: set[int] = set()
        # What other workers found stays JSON, because most of it is forgotten without being read.
        self._corpus: deque[_Parent | bytes] = deque(maxlen=CORPUS_SIZE)

    def learn(self, states: Iterable[int], corpus: Iterable[bytes]) -> None:
        self.coverage.update(states)
        self._corpus.extend(corpus)

    def step(self, number: int) -> Step:
        schedule = self.schedule(number)
        outcome = run_episode(self._target, schedule)
        with protocol_errors(self._target, outcome.events, schedule.nodes, len(outcome.ops)):
            visits = self._guide(outcome.events, schedule.nodes)
        new_states = visits.keys() - self.coverage if len(self.coverage) < MAX_STATES else set()
        self.coverage |= new_states
        kept = None
        # A schedule that fails would only breed the same failure.
        if new_states and self._settings.guide != "none" and not outcome.violations:
            focus = min(max(map(visits.__getitem__, new_states)), len(schedule.ops))
            parent = _Parent(schedule.config, schedule.ops, focus)
            self._corpus.append(parent)
            kept = parent.encode()
        return Step(schedule, outcome, new_states, kept)

    def schedule(self, number: int) -> Schedule:
        random, nodes = self._random, self._settings.nodes
        random.seed(self._settings.seed << 64 | number)
        calm = 2 * nodes if number % _CALM_EVERY == _CALM_EVERY - 1 else 0
        if self._corpus and random.random() > _RESEED_SHARE:
            config, ops, focus = self._choose_parent()
            ops = mutate(Mutation(random, ops.copy(), focus, self._generate))
        else:
            options = self._target.description.options
            config = {name: random.choice(values) for name, values in options.items()}
            ops = self._generate()
        return Schedule(nodes, config, ops, calm)

    def _choose_parent(self) -> _Parent:
        entry = self._random.choice(self._corpus)
        return _Parent.decode(entry) if isinstance(entry, bytes) else entry

    def _generate(self) -> list[Op]:
        return self._generator(self._random, self._settings.nodes, self._target.description)
