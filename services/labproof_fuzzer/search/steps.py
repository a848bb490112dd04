"""The step loop of "Model-guided Fuzzing of Distributed Systems", kept as the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from labproof_fuzzer.protocol import (
    ALL,
    BOOLEAN,
    CRASH,
    DELIVER,
    INTEGER,
    LEADER,
    REQUEST,
    RESTART,
    TICK,
    Description,
    Op,
)
from labproof_fuzzer.schedule import links

_STEPS = 100
_CRASHES = 5
_REQUESTS = 5
_MAX_MESSAGES = 5


@dataclass
class StepChoices:
    """The six kinds of choice. The maps are by step, and the lists are taken in order."""

    deliveries: list[tuple[int, int, int]] = field(default_factory=list)
    stops: dict[int, int] = field(default_factory=dict)
    starts: dict[int, int] = field(default_factory=dict)
    requests: set[int] = field(default_factory=set)
    booleans: list[int] = field(default_factory=list)
    integers: list[int] = field(default_factory=list)

    def ops(self, nodes: int) -> Iterator[Op]:
        """Each step: crash, restart, deliver, request, then a tick of every node."""
        ticks = [(TICK, node, 1) for node in range(1, nodes + 1)]
        last = max([len(self.deliveries) - 1, *self.stops, *self.starts, *self.requests])
        for step in range(last + 1):
            yield from self._draws(step, nodes)
            if step in self.stops:
                yield (CRASH, self.stops[step])
            if step in self.starts:
                yield (RESTART, self.starts[step])
            if step < len(self.deliveries):
                sender, receiver, count = self.deliveries[step]
                if sender != receiver and count:
                    yield (DELIVER, sender, receiver, count)
            if step in self.requests:
                yield (REQUEST, LEADER)
            yield from ticks

    def _draws(self, step: int, nodes: int) -> Iterator[Op]:
        """Every node draws at the start, and then one a step, in turn."""
        for number in range(nodes + step - 1 if step else 0, nodes + step):
            if number < len(self.booleans):
                yield (BOOLEAN, number % nodes + 1, self.booleans[number])
            if number < len(self.integers):
                yield (INTEGER, number % nodes + 1, self.integers[number])


def generate_steps(random: Random, nodes: int, description: Description) -> list[Op]:
    choices = StepChoices(
        deliveries=[
            (*link, random.randint(1, _MAX_MESSAGES))
            for link in random.choices(links(nodes) or [(1, 1)], k=_STEPS)
        ],
        requests=set(random.sample(range(_STEPS), _REQUESTS)),
        booleans=random.choices((0, 1), k=nodes),
        integers=random.choices(range(ALL + 1), k=_STEPS),
    )
    if CRASH in description.faults:
        for step in random.sample(range(_STEPS), _CRASHES):
            node = choices.stops[step] = random.randint(1, nodes)
            choices.starts[random.randrange(step, _STEPS)] = node
    return list(choices.ops(nodes))
