"""`labproof review` against `netviz review`, cold and as a running service.

With arguments, it measures those repositories instead of generated ones. Each holds `inventory`,
and a tag `base` that HEAD is compared with.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from bench.review_inventory import write_repository
from labproof_reviewer.network.review.warm import REVIEWS_PER_COLLECTION

LABPROOF = Path(sys.prefix) / "bin/labproof"
NETVIZ = Path(sys.prefix) / "peers/bin/netviz"
REPEATS = 3


class Targets(NamedTuple):
    cold: float | None = None
    memory: float | None = None
    warm: float | None = None


TARGETS = {1_000: Targets(cold=5), 10_000: Targets(cold=12, memory=2, warm=25)}


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    answer: tuple[object, ...]


def review(tool: Path, repository: Path, *flags: str, env: Mapping[str, str] = {}) -> Cost:
    """One whole process with its children, and with nothing cached on disk but bytecode."""
    with tempfile.TemporaryDirectory() as scratch:
        summary = Path(scratch) / "summary.json"
        command = [tool, "-q", "-i", "inventory", "review", "--from", "base", *flags]
        command += ["-o", f"{scratch}/comment.md", "--summary-out", summary]
        environment = {**_environment(), "XDG_CACHE_HOME": scratch, **env}
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=repository, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        said = json.loads(summary.read_text())
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    answer = said["verdict"], said["changes"], said["new"]["total"], said["carried"]
    return Cost(usage.ru_utime + usage.ru_stime, wall, megabytes, answer)


class WarmCost(NamedTuple):
    reviewer_cpu: float
    all_cpu: float
    wall: float
    answer: tuple[object, ...]


def warm_review(original: Path) -> WarmCost:
    """The mean over new heads, enough of them to include a run of the garbage collector."""
    with tempfile.TemporaryDirectory() as folder, _services() as (env, pids):
        repository = Path(shutil.copytree(original, Path(folder) / "copy"))
        review(LABPROOF, repository, "--to", "base", "--remote", env=env)
        edited, costs = min(repository.glob("inventory/*.yaml")), []
        before = {name: _cpu_of(pid) for name, pid in pids.items()}
        for _ in range(REVIEWS_PER_COLLECTION):
            edited.write_text(f"{edited.read_text()}# Another push\n")
            costs.append(review(LABPROOF, repository, "--remote", env=env))
        spent = {name: (_cpu_of(pid) - before[name]) / len(costs) for name, pid in pids.items()}
    client, wall = fmean(cost.cpu for cost in costs), fmean(cost.wall for cost in costs)
    return WarmCost(spent["reviewer"], client + sum(spent.values()), wall, costs[-1].answer)


@contextmanager
def _services() -> Iterator[tuple[dict[str, str], dict[str, str]]]:
    with (
        tempfile.TemporaryDirectory() as name,
        subprocess.Popen(
            [LABPROOF, "up", "--dir", name], env=_environment(), stdout=subprocess.DEVNULL
        ) as up,
    ):
        try:
            folder = Path(name)
            while not (folder / "env").exists():
                if up.poll() is not None:
                    raise SystemExit("`labproof up` did not start")
                time.sleep(0.1)
            env = dict(line.split("=", 1) for line in (folder / "env").read_text().splitlines())
            yield env, {pid.stem: pid.read_text().strip() for pid in folder.glob("run/*.pid")}
        finally:
            up.terminate()


def _cpu_of(pid: str) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _environment() -> dict[str, str]:
    dropped = ("LABPROOF_", "NETVIZ_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}


def compare(title: str, repository: Path, targets: Targets) -> None:
    theirs = review(NETVIZ, repository)
    ours = min(review(LABPROOF, repository) for _ in range(REPEATS))
    print(f"{title}: verdict, changes, new and carried findings are {ours.answer}")
    row("cold, CPU", theirs.cpu, ours.cpu, "s", targets.cold)
    row("cold, peak memory", theirs.megabytes, ours.megabytes, "MB", targets.memory)
    answers = {theirs.answer, ours.answer}
    if targets.warm and sys.platform == "linux":
        warm = warm_review(repository)
        row("warm, reviewer's CPU", theirs.cpu, warm.reviewer_cpu, "s", targets.warm)
        row("warm, all processes' CPU", theirs.cpu, warm.all_cpu, "s")
        row("warm, --remote elapsed", theirs.wall, warm.wall, "s")
        answers.add(warm.answer)
    if len(answers) > 1:
        raise SystemExit(f"the answers differ: {answers}")


def row(what: str, theirs: float, ours: float, unit: str, target: float | None = None) -> None:
    ratio = theirs / ours
    verdict = f"target {target}x: {'met' if ratio >= target else 'MISSED'}" if target else ""
    figures = f"netviz {theirs:7.2f} {unit:2}  labproof {ours:6.2f} {unit:2}  {ratio:5.1f}x"
    print(f"  {what:24} {figures}  {verdict}", flush=True)


def main() -> None:
    for name in sys.argv[1:]:
        files = sum(1 for _ in Path(name).glob("inventory/**/*.yaml"))
        compare(name, Path(name), TARGETS[min(TARGETS, key=lambda size: abs(size - files))])
    for devices, targets in () if sys.argv[1:] else TARGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_repository(Path(folder), devices)
            compare(f"{devices:,} devices", Path(folder), targets)


if __name__ == "__main__":
    main()
