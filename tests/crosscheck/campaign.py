"""`make crosscheck`: the model against the twin, on seeded random networks and edits."""

import argparse
import asyncio
import sys
import traceback
from collections import Counter
from pathlib import Path
from textwrap import indent

from tests.crosscheck.cases import case_of
from tests.crosscheck.comparison import Outcome, crosscheck

_SHOWN = 3
_NO_SINGLE_ANSWER = {
    "networks that agree, given FRR's choices": (
        "agree once the model is told which of the OSPFv3 ways that it leaves open FRR took"
    ),
    "networks that never settle": "never settle on the twin, as the model says",
}


async def campaign(seeds, at_once):
    """Prints a line for each seed and the totals, and returns the seeds that failed."""
    waiting, totals, failed = iter(seeds), Counter(), []

    async def work():
        for case in map(case_of, waiting):
            try:
                outcome = await crosscheck(case)
            except Exception:
                outcome = Outcome(problems=[traceback.format_exc()])
            totals.update(outcome.counts)
            failed.extend([case.seed] * bool(outcome.problems))
            print(describe(case, outcome), flush=True)

    await asyncio.gather(*(work() for _ in range(at_once)))
    print("", *_summary(totals, len(seeds)), sep="\n")
    return sorted(failed)


def _summary(totals, edits):
    yield f"{totals['networks that agree']} of {2 * edits} networks agree"
    yield from (f"{totals[kind]} more {words}" for kind, words in _NO_SINGLE_ANSWER.items())
    yield _flows(totals)
    yield (
        f"{totals['verdicts that agree']} of {edits} verdicts agree: "
        f"{totals['edits that lose a flow between hosts']} edits lose a flow between hosts, and "
        f"{totals['edits of a network that never settles']} have a side that never settles"
    )


def describe(case, outcome):
    title = f"seed {case.seed} ({case.edit}): {_flows(outcome.counts)}"
    title += "".join(f"; {n} {_NO_SINGLE_ANSWER[k]}" for k, n in _open(outcome.counts))
    if not outcome.problems:
        return title
    again = f'make crosscheck CROSSCHECK="--only {case.seed} --save DIR"'
    lines = [*outcome.problems[:_SHOWN], f"{len(outcome.problems)} in all. To repeat it: {again}"]
    return f"FAILED {title}\n" + indent("\n\n".join(lines), "    ")


def _open(counts):
    return [(kind, counts[kind]) for kind in _NO_SINGLE_ANSWER if counts[kind]]


def _flows(counts):
    return (
        f"{counts['delivered']} flows delivered in both, {counts['lost']} lost in both, "
        f"{counts['differ']} differ, {counts['not probed']} not probed"
    )


def save(case, folder):
    for side in ("base", "head"):
        (place := folder / str(case.seed) / side).mkdir(parents=True, exist_ok=True)
        (place / "net.yaml").write_text(getattr(case, side))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2000, help="the first seed")
    parser.add_argument("--edits", type=int, default=150, help="each has a seed and two networks")
    parser.add_argument("--only", type=int, nargs="+", metavar="SEED", help="just these seeds")
    parser.add_argument("--at-once", type=int, default=3, help="how many twins run at a time")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write DIR/SEED/base and head")
    options = parser.parse_args()
    if min(options.edits, options.at_once) < 1:
        parser.error("--edits and --at-once must be at least 1")
    seeds = options.only or range(options.seed, options.seed + options.edits)
    for seed in seeds if options.save else ():
        save(case_of(seed), options.save)
    if failed := asyncio.run(campaign(seeds, options.at_once)):
        sys.exit(f"failed seeds: {' '.join(map(str, failed))}")


if __name__ == "__main__":
    main()
