"""The fuzzer: seeded bugs, a real bug, false alarms, replays, and the cost of the loop.

Time is CPU time, of the fuzzer and its target together, so a second core only shortens the wait.
With no arguments this is a sample of some minutes; `--full` gives the figures in the docs.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

from bench.fuzz_bugs import BUGS, Bug
from labproof.events.fuzz import Settings
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.findings.report import investigate
from labproof_fuzzer.search.explorer import Explorer
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target

OLD_PYSYNCOBJ = Path(sys.prefix, "pysyncobj-0.3.15")
SEEDS = range(1, 11)
CAP = 10_000
DEADLINE_SECONDS = 60


class Size(NamedTuple):
    rival_seeds: int
    unguided_cap: int
    sound_episodes: int
    loop_episodes: int


SAMPLE = Size(rival_seeds=3, unguided_cap=1_000, sound_episodes=2_000, loop_episodes=5_000)
FULL = Size(rival_seeds=10, unguided_cap=5_000, sound_episodes=100_000, loop_episodes=10_000)


class Cpu:
    seconds = 0.0


@contextmanager
def cpu_time() -> Iterator[Cpu]:
    """Of this process, and of the children that end within the block."""

    def now() -> float:
        kinds = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(sum(resource.getrusage(kind)[:2]) for kind in kinds)

    cpu, began = Cpu(), now()
    yield cpu
    cpu.seconds = now() - began


def hunt(
    command: list[str], settings: Settings, cap: int, cause: str = ""
) -> tuple[int, int] | None:
    """The first episode with a finding, and its size once replayed and shrunk."""
    with Target(command, timeout=60) as target:
        explorer = Explorer(target, settings)
        for number in range(cap):
            schedule, outcome, *_ = explorer.step(number)
            if found := next((c for c in outcome.violations if c.startswith(cause)), None):
                report = investigate(target, settings.target, schedule, found)
                assert report, f"{found} did not replay"
                return number + 1, report.operations
    return None


class Median(NamedTuple):
    episodes: float
    at_least: bool

    @classmethod
    def of(cls, found: list[int], runs: int, cap: int) -> "Median":
        """A run that found nothing counts as `cap`, which makes the median a lower bound."""
        return cls(median(found + [cap] * (runs - len(found))), 2 * len(found) <= runs)

    def __str__(self) -> str:
        return f"{'>' * self.at_least}{self.episodes:,.0f}"


def rival(command: list[str], bug: Bug, generator: Any, size: Size) -> Median:
    cap = CAP if generator == "steps" else size.unguided_cap
    found: list[int] = []
    for runs, seed in enumerate(SEEDS[: size.rival_seeds], 1):
        settings = Settings(
            target="etcd", nodes=bug.nodes, seed=seed, generator=generator, guide="none"
        )
        if result := hunt(command, settings, cap):
            found.append(result[0])
        if runs - len(found) > size.rival_seeds // 2:
            break  # The median is over the cap whatever the other seeds do.
    return Median.of(found, size.rival_seeds, cap)


def default(command: list[str], bug: Bug) -> tuple[Median, list[float]]:
    found, seconds = [], []
    for seed in SEEDS:
        with cpu_time() as cpu:
            result = hunt(command, Settings(target="etcd", nodes=bug.nodes, seed=seed), CAP)
        if result:
            found.append(result[0])
            seconds.append(cpu.seconds)
    return Median.of(found, len(SEEDS), CAP), seconds


def bugs(size: Size) -> None:
    print(f"Median episodes to each bug (steps and unguided: {size.rival_seeds} seeds; guided: 10)")
    row = "{:30} {:>5} {:>8} {:>9} {:>8} {:>13} {:>8}".format
    print(row("bug", "nodes", "steps", "unguided", "guided", "within 60 s", "slowest"))
    over_steps, over_unguided = [], []
    for name, bug in BUGS.items():
        command = bug.command()
        guided, seconds = default(command, bug)
        steps, unguided = (rival(command, bug, kind, size) for kind in ("steps", "phases"))
        in_time = f"{sum(s <= DEADLINE_SECONDS for s in seconds)} of {len(SEEDS)}"
        slowest = f"{max(seconds):.1f} s" if seconds else "-"
        print(row(name, bug.nodes, *map(str, (steps, unguided, guided)), in_time, slowest))
        over_steps.append(steps.episodes / guided.episodes)
        over_unguided.append(unguided.episodes / guided.episodes)
    print("target: each within 60 s in 9 of 10 seeds")
    print(f"guided against steps: {geometric_mean(over_steps):.1f}x (target: 10x)")
    print(f"guided against unguided: {geometric_mean(over_unguided):.2f}x")


def election(size: Size) -> None:
    command = ["env", f"PYTHONPATH={OLD_PYSYNCOBJ}", *installed_command("pysyncobj")]
    with Target(command) as target:
        if not target.description.library.endswith("0.3.15"):
            sys.exit(f"run: pip install --target {OLD_PYSYNCOBJ} pysyncobj==0.3.15")
    results = []
    for seed in SEEDS[: size.rival_seeds]:
        with cpu_time() as cpu:
            found = hunt(command, Settings(target="pysyncobj", seed=seed), 5000, "election-safety")
        if found:
            results.append((cpu.seconds, *found))
    seconds, episodes, operations = map(max, zip(*results, strict=True))
    print(
        f"PySyncObj 0.3.15's double election: {len(results)} of {size.rival_seeds} seeds; at worst "
        f"{seconds:.1f} s, {episodes} episodes, {operations} operations "
        "(target: 60 s, 40 operations)"
    )


def campaign(*options: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "labproof_cli", "fuzz", "run", "--json", "--timeout", "60"]
        done = subprocess.run(
            [*command, *map(str, options)],
            env=os.environ | {"LABPROOF_DIR": folder, "LABPROOF_BUS": ""},
            capture_output=True,
        )
    assert done.stdout, done.stderr.decode()
    return dict(json.loads(done.stdout))


def alarms(size: Size) -> None:
    for nodes in (3, 5):
        result = campaign(
            "--target", "etcd", "--nodes", nodes, "--episodes", size.sound_episodes, "--seed", 1
        )
        print(
            f"unmodified etcd, {nodes} nodes: {len(result['violations']) + result['unconfirmed']} "
            f"alarms in {result['episodes']:,} episodes, {result['states']:,} states (target: none)"
        )


def replays(size: Size) -> None:
    for name in ("etcd", "pysyncobj"):
        checked = check_target(
            installed_command(name), Settings(target=name, episodes=1000, timeout=60)
        )
        print(f"{checked.description.library}: {checked.identical:,} of 1,000 replays identical")


def loop(size: Size) -> None:
    """The whole command, against the adapter reading the very same episodes from a file."""
    [adapter] = installed_command("etcd")
    with tempfile.NamedTemporaryFile() as episodes:
        recorder = ["sh", "-c", f"tee {shlex.quote(episodes.name)} | {shlex.quote(adapter)}"]
        hunt(recorder, Settings(target="etcd", seed=1), size.loop_episodes)
        with cpu_time() as alone:
            subprocess.run([adapter], stdin=episodes, stdout=subprocess.DEVNULL, check=True)
    with cpu_time() as whole:
        campaign("--target", "etcd", "--episodes", size.loop_episodes, "--seed", 1)
    print(
        f"{size.loop_episodes:,} episodes of etcd: adapter {alone.seconds:.1f} s, whole command "
        f"{whole.seconds:.1f} s: {whole.seconds / alone.seconds:.2f}x (target: at most 2.5x)"
    )


def main() -> None:
    parts = {part.__name__: part for part in (bugs, election, alarms, replays, loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](FULL if arguments.full else SAMPLE)


if __name__ == "__main__":
    main()
