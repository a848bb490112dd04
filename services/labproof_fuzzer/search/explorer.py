"""The search loop: a function of the seed, the episode's number and what was learnt before."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import NamedTuple, Self

import orjson

from labproof.events.fuzz import Option, Settings
from labproof_fuzzer.episode import Outcome, protocol_errors, run_episode
from labproof_fuzzer.protocol import STATE, Event, Op
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.features import FeatureGenerator, generate_phases
from labproof_fuzzer.search.guides import GUIDES
from labproof_fuzzer.search.mutators import MAX_OPS, Mutation, mutate
from labproof_fuzzer.search.steps import generate_steps
from labproof_fuzzer.targets.process import Target

CORPUS_SIZE = 256
MAX_STATES = 2_000_000
"""Beyond this nothing counts as new, which bounds the memory of a worker and of the store."""

_GENERATORS = {"phases": generate_phases, "steps": generate_steps}
_RESEED_SHARE = 0.5
_WARM_UP = 200
"""Until so many episodes have run, a place that is new is not yet rare."""
_CALM_EVERY = 32
"""The calm that proves progress costs several episodes, so only some end with one.

So does the last of a campaign that is shorter than this.
"""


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
    leader: int = 0
    """Who led at the focus, if anyone did."""
    down: Sequence[int] = ()

    def encode(self) -> bytes:
        return orjson.dumps(tuple(self))

    @classmethod
    def decode(cls, entry: "Self | bytes") -> Self:
        if not isinstance(entry, bytes):
            return entry
        config, ops, *rest = orjson.loads(entry)
        return cls(config, list(map(tuple, ops)), *rest)


class Explorer:
    def __init__(
        self, target: Target, settings: Settings, seeds: Sequence[Schedule] | None = None
    ) -> None:
        """With `seeds`, even if there are none, a corpus is kept whatever the guide."""
        self._target, self._settings, self._seeds = target, settings, seeds or ()
        self._keeps = settings.guide != "none" or seeds is not None
        self._generator, self._guide = _GENERATORS[settings.generator], GUIDES[settings.guide]
        self._random = Random()
        self.coverage: set[int] = set()
        # What other workers found stays JSON, because most of it is forgotten without being read.
        self._corpus: deque[_Parent | bytes] = deque(maxlen=CORPUS_SIZE)

    def learn(self, states: Iterable[int], corpus: Iterable[bytes]) -> None:
        self.coverage.update(states)
        self._corpus.extend(corpus)

    def corpus(self) -> list[Schedule]:
        parents = map(_Parent.decode, self._corpus)
        return [Schedule(self._settings.nodes, parent.config, parent.ops) for parent in parents]

    def step(self, number: int) -> Step:
        schedule = self.schedule(number)
        outcome = run_episode(self._target, schedule)
        with protocol_errors(self._target, outcome.events, schedule.nodes, len(outcome.ops)):
            visits = self._guide(outcome.events, schedule.nodes)
        new_states = visits.keys() - self.coverage if len(self.coverage) < MAX_STATES else set()
        self.coverage |= new_states
        kept = None
        # A schedule that fails would only breed the same failure.
        if new_states and self._keeps and not outcome.violations:
            focus = min(max(map(visits.__getitem__, new_states)), len(schedule.ops))
            situation = _situation(outcome.events, focus)
            parent = _Parent(schedule.config, schedule.ops, focus, *situation)
            self._corpus.append(parent)
            kept = parent.encode()
        return Step(schedule, outcome, new_states, kept)

    def schedule(self, number: int) -> Schedule:
        random, nodes = self._random, self._settings.nodes
        random.seed(self._settings.seed << 64 | number)
        period = min(self._settings.episodes or _CALM_EVERY, _CALM_EVERY)
        calm = 2 * nodes if (number + 1) % period == 0 else 0
        # Only every other episode, or a short campaign would try nothing new.
        if number % 2 == 0 and number // 2 < len(self._seeds):
            return self._seeds[number // 2]._replace(calm=calm)
        guide = self._settings.guide
        is_unguided = guide == "none" or (guide == "near-miss" and number < _WARM_UP)
        if is_unguided or not self._corpus or random.random() <= _RESEED_SHARE:
            options = self._target.description.options
            config = {name: random.choice(values) for name, values in options.items()}
            return Schedule(nodes, config, self._generate(), calm)
        if guide == "near-miss":
            # The later a place was first reached, the rarer it is.
            parent = _Parent.decode(self._corpus[int(len(self._corpus) * random.random() ** 0.5)])
            return Schedule(nodes, parent.config, self._go_on_from(parent), calm)
        parent = _Parent.decode(random.choice(self._corpus))
        ops = mutate(Mutation(random, parent.ops.copy(), parent.focus, self._generate))
        return Schedule(nodes, parent.config, ops, calm)

    def _go_on_from(self, parent: _Parent) -> list[Op]:
        """The way to the rare place, and from there new phases that know who leads."""
        phases = FeatureGenerator(self._random, self._settings.nodes, self._target.description)
        return (parent.ops[: parent.focus] + phases.go_on(parent.leader, parent.down))[:MAX_OPS]

    def _generate(self) -> list[Op]:
        return self._generator(self._random, self._settings.nodes, self._target.description)


def _situation(events: list[Event], op: int) -> tuple[int, list[int]]:
    """Who leads after an operation, and who is down."""
    states = {event[2]: event for event in events if event[1] <= op and event[0] == STATE}
    leaders = [(state[4], node) for node, state in states.items() if state[3] == "leader"]
    down = [node for node, state in states.items() if state[3] == "down"]
    return max(leaders, default=(0, 0))[1], down
