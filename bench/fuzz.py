"""The fuzzer: seeded bugs, real bugs, guidance, false alarms, replays, and the cost of the loop.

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
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

from bench.fuzz_bugs import BUGS, UNREACHED, Bug, copy_fixed_etcd_raft
from bench.fuzz_releases import REAL_BUGS, RealBug
from labproof.events.fuzz import Settings
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.episode import run_episode
from labproof_fuzzer.findings.report import investigate
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.replay import replay
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import Explorer, Step
from labproof_fuzzer.targets.catalog import installed, installed_command
from labproof_fuzzer.targets.process import Target

DEFAULT_GUIDE = Settings.model_fields["guide"].default


class Size(NamedTuple):
    seeds: int
    real_seeds: int
    seconds: float
    """A hunt gives up after so long."""
    sound_episodes: int
    loop_episodes: int


SAMPLE = Size(seeds=3, real_seeds=1, seconds=20, sound_episodes=2_000, loop_episodes=3_000)
FULL = Size(seeds=10, real_seeds=5, seconds=60, sound_episodes=100_000, loop_episodes=3_000)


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


class Hunt(NamedTuple):
    episodes: int
    seconds: float
    schedule: Schedule | None
    """None if it gave up."""


def _cpu_of_targets() -> float:
    """Of the children that still run, which getrusage leaves out."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in children)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def hunt(
    command: list[str], settings: Settings, is_it: Callable[[Step], bool], seconds: float
) -> Hunt:
    """From the target's start to the first episode that shows a bug. Shrinking is not counted."""
    with cpu_time() as cpu, Target.of_campaign(command, settings) as target:
        explorer, began = Explorer(target, settings), time.process_time() + _cpu_of_targets()
        for number in count():
            found = is_it(step := explorer.step(number))
            if found or (
                number % 50 == 0 and time.process_time() + _cpu_of_targets() > began + seconds
            ):
                break
    return Hunt(number + 1, cpu.seconds, step.schedule if found else None)


@cache
def hunt_seeded(bug: Bug, guide: str, seeds: int, seconds: float) -> list[Hunt]:
    """A violation counts only if the unmodified library gets through the same schedule."""
    command = bug.command()
    with Target(installed_command(bug.target), timeout=60) as unmodified:

        def is_it(step: Step) -> bool:
            return (
                bool(step.outcome.violations)
                and not run_episode(unmodified, step.schedule).violations
            )

        return [
            hunt(command, _settings(seed, guide, nodes=bug.nodes), is_it, seconds)
            for seed in range(1, seeds + 1)
        ]


@cache
def hunt_real(bug: RealBug, guide: str, seeds: int, seconds: float) -> list[Hunt]:
    def is_it(step: Step) -> bool:
        return bug.cause in list(step.outcome.violations)[: 1 if bug.comes_first else None]

    command, limits = (
        bug.command(bug.release),
        {"without": bug.without.split(), "options": dict(bug.options)},
    )
    return [
        hunt(command, _settings(seed, guide, nodes=bug.nodes, **limits), is_it, seconds)
        for seed in range(1, seeds + 1)
    ]


def _settings(seed: int, guide: str, **more: Any) -> Settings:
    return Settings(target="any", seed=seed, guide=guide, timeout=60, **more)


def _row(name: str, hunts: list[Hunt], note: str = "") -> None:
    found = sum(hunt.schedule is not None for hunt in hunts)
    episodes, seconds = (median(values) for values in list(zip(*hunts, strict=True))[:2])
    slowest = max(hunt.seconds for hunt in hunts)
    print(
        f"{name:42} {found:2} of {len(hunts):<2} median {episodes:6,.0f} episodes "
        f"{seconds:6.2f} s, slowest {slowest:5.1f} s  {note}",
        flush=True,
    )


def seeded(size: Size) -> None:
    print("Seeded bugs (target: each within 60 s in 9 of 10 seeds)")
    for name, bug in BUGS.items():
        _row(name, hunt_seeded(bug, DEFAULT_GUIDE, size.seeds, size.seconds))
    for name, bug in UNREACHED.items():
        _row(name, hunt_seeded(bug, DEFAULT_GUIDE, 1, size.seconds), "thought unreachable")


def real(size: Size) -> None:
    print("Real bugs (target: at least 10)")
    for name, bug in REAL_BUGS.items():
        hunts = hunt_real(bug, DEFAULT_GUIDE, size.real_seeds, size.seconds)
        schedule = next((hunt.schedule for hunt in hunts if hunt.schedule), None)
        _row(name, hunts, _on_fixed_release(bug, schedule) if schedule and bug.fixed_in else "")


def _on_fixed_release(bug: RealBug, schedule: Schedule) -> str:
    with Target(bug.command(bug.release), timeout=60) as target:
        report = investigate(target, bug.target, schedule, bug.cause)
    assert report, f"{bug.cause} did not replay"
    with Target(bug.command(bug.fixed_in), timeout=60) as target:
        causes = replay(target, Trace.model_validate_json(report.trace)).outcome.violations
    return f"{'STILL THERE' if bug.cause in causes else 'gone'} in {bug.fixed_in}"


def guidance(size: Size) -> None:
    """The guides were chosen on every other bug from the first, and are judged on the rest."""
    held_out = [(hunt_seeded, bug, size.seeds) for bug in list(BUGS.values())[1::2]]
    held_out += [(hunt_real, bug, size.real_seeds) for bug in list(REAL_BUGS.values())[1::2]]

    def cost(guide: str) -> float:
        hunts = (find(bug, guide, seeds, size.seconds) for find, bug, seeds in held_out)
        return geometric_mean(median(hunt.seconds for hunt in each) for each in hunts)

    for guide in ("near-miss", "state"):
        print(
            f"--guide {guide} on {len(held_out)} held-out bugs: {cost('none') / cost(guide):.2f}x "
            "as fast as unguided, in CPU seconds (target: 3x)",
            flush=True,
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
    """With its open bugs fixed and nothing declared known, any alarm is false or a new bug."""
    with tempfile.TemporaryDirectory() as checkout:
        copy_fixed_etcd_raft(Path(checkout))
        limits = ("--episodes", size.sound_episodes, "--seed", 1)
        result = campaign("--target", "etcd-raft", "--source", checkout, *limits)
    print(
        f"etcd raft with its open bugs fixed: {len(result['violations']) + result['unconfirmed']} "
        f"alarms in {result['episodes']:,} episodes (target: none)"
    )


def replays(size: Size) -> None:
    for name in installed():
        checked = check_target(
            installed_command(name), Settings(target=name, episodes=200, timeout=60)
        )
        print(f"{checked.description.library}: {checked.identical} of 200 replays identical")


def loop(size: Size) -> None:
    """The whole command, against the adapter reading the very same episodes from a file."""
    [adapter] = installed_command("etcd")
    settings = _settings(1, DEFAULT_GUIDE, without=["joint", "read"])
    sound = ("--without", "joint", "--without", "read")
    with tempfile.NamedTemporaryFile() as episodes:
        recorder = ["sh", "-c", f"tee {shlex.quote(episodes.name)} | {shlex.quote(adapter)}"]
        with Target.of_campaign(recorder, settings) as target:
            deque(map(Explorer(target, settings).step, range(size.loop_episodes)), maxlen=0)
        with cpu_time() as alone:
            subprocess.run([adapter], stdin=episodes, stdout=subprocess.DEVNULL, check=True)
    with cpu_time() as whole:
        campaign("--target", "etcd", "--episodes", size.loop_episodes, "--seed", 1, *sound)
    print(
        f"{size.loop_episodes:,} episodes of etcd: adapter {alone.seconds:.1f} s, whole command "
        f"{whole.seconds:.1f} s: {whole.seconds / alone.seconds:.2f}x (target: at most 2.5x)"
    )


def main() -> None:
    parts = {part.__name__: part for part in (seeded, real, guidance, alarms, replays, loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    for name in arguments.only or parts:
        parts[name](FULL if arguments.full else SAMPLE)


if __name__ == "__main__":
    main()
