"""Small changes to a schedule that reached somewhere new. Each edits a list in place."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from labproof_fuzzer.protocol import (
    ALL,
    BOOLEAN,
    CRASH,
    DELIVER,
    DROP,
    DUPLICATE,
    INTEGER,
    REORDER,
    RESTART,
    TICK,
    Op,
)

MAX_OPS = 1500


@dataclass
class Mutation:
    random: Random
    ops: list[Op]
    focus: int
    """How many operations it took to get somewhere new. Changes cluster there."""
    donor: Callable[[], list[Op]]
    """Gives another schedule for the same cluster."""

    def near_focus(self) -> int:
        spread = len(self.ops) / 8
        return min(max(int(self.random.gauss(self.focus, spread)), 0), len(self.ops))

    def find(self, *kinds: str) -> int | None:
        """The position of an operation of one of these kinds, likely near the focus."""
        ops, start = self.ops, self.near_focus()
        for positions in (range(start, len(ops)), range(start - 1, -1, -1)):
            for at in positions:
                if ops[at][0] in kinds:
                    return at
        return None


def swap_deliveries(m: Mutation) -> None:
    one, other = m.find(DELIVER), m.find(DELIVER)
    if one is not None and other is not None:
        m.ops[one], m.ops[other] = m.ops[other], m.ops[one]


def move_crash(m: Mutation) -> None:
    """Move a crash, with its restart if that comes at once, perhaps to the node that acts there."""
    if (at := m.find(CRASH)) is None:
        return
    node = m.ops.pop(at)[1]
    if m.ops[at : at + 1] == [(RESTART, node)]:
        del m.ops[at]
    if (to := m.find(DELIVER)) is not None:
        node = m.random.choice((node, m.ops[to][2]))
        m.ops[to + 1 : to + 1] = ((CRASH, node), (RESTART, node))


def change_count(m: Mutation) -> None:
    if (at := m.find(DELIVER, DROP, DUPLICATE, REORDER)) is not None:
        m.ops[at] = (*m.ops[at][:-1], m.random.choice((0, 1, 2, ALL)))


def flip_boolean(m: Mutation) -> None:
    if (at := m.find(BOOLEAN)) is not None:
        kind, node, value = m.ops[at]
        m.ops[at] = (kind, node, 1 - value)


def scale_integer(m: Mutation) -> None:
    if (at := m.find(INTEGER, TICK)) is not None:
        kind, node, value = m.ops[at]
        m.ops[at] = (kind, node, min(round((value + 1) * m.random.uniform(0, 2)), ALL))


def splice(m: Mutation) -> None:
    """Keep the way to the new place, and go on from there as another schedule does."""
    donor = m.donor()
    m.ops[m.focus :] = donor[m.random.randrange(len(donor) // 2 + 1) :]


def delay_link(m: Mutation) -> None:
    """Hold a link's messages until the next time that a clock runs long enough for an election."""
    if (start := m.find(DELIVER)) is None:
        return
    held = m.ops[start][:3]
    elections = (at for at in range(start, len(m.ops)) if m.ops[at][0] == TICK and m.ops[at][2] > 1)
    end = next(elections, len(m.ops)) + m.random.randrange(1, 30)
    m.ops[start:end] = [*(op for op in m.ops[start:end] if op[:3] != held), (*held, ALL)]


MUTATORS: dict[Callable[[Mutation], None], int] = {
    swap_deliveries: 2,
    move_crash: 2,
    change_count: 2,
    flip_boolean: 1,
    scale_integer: 1,
    splice: 6,
    delay_link: 2,
}


def mutate(mutation: Mutation) -> list[Op]:
    random = mutation.random
    for mutator in random.choices(list(MUTATORS), list(MUTATORS.values()), k=random.randint(1, 4)):
        mutator(mutation)
    return mutation.ops[:MAX_OPS]
