"""Real targets, sound and otherwise, for the tests."""

import json
import shlex
import sys
from functools import cache
from pathlib import Path

from click.testing import CliRunner

from bench.fuzz_bugs import BUGS
from labproof.events.fuzz import Settings
from labproof_cli.main import main
from labproof_fuzzer.episode import run_episode
from labproof_fuzzer.protocol import ALL
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.search.explorer import Explorer

_OLD_PYSYNCOBJ = Path(sys.prefix, "pysyncobj-0.3.15")


def old_pysyncobj():
    """The environment in which PySyncObj is the release that forgets its term."""
    assert _OLD_PYSYNCOBJ.is_dir(), f"run: pip install --target {_OLD_PYSYNCOBJ} pysyncobj==0.3.15"
    return {"PYTHONPATH": str(_OLD_PYSYNCOBJ)}


@cache
def buggy_etcd(bug):
    return BUGS[bug].command()


def unruly(habit):
    """A command for a target with one of the bad habits in unruly.py."""
    return [sys.executable, "-S", str(Path(__file__).with_name("unruly.py")), habit]


def typed(command):
    return shlex.join(command)


def fuzz(*args, env=None):
    return CliRunner().invoke(main, ["fuzz", *map(str, args)], env=env, catch_exceptions=False)


def run_json(*args, env=None):
    done = fuzz("run", "--json", "--timeout", 60, *args, env=env)
    return done.exit_code, json.loads(done.stdout)


def first_failure(target, invariant, episodes=2000, **settings):
    """The first schedule that breaks an invariant, and the cause."""
    explorer = Explorer(target, Settings(target="any", **settings))
    for step in map(explorer.step, range(episodes)):
        for cause, violation in step.outcome.violations.items():
            if invariant in (cause, violation.invariant):
                return step.schedule, cause
    raise AssertionError(f"no {invariant} in {episodes} episodes")


def round_trips(hub, *peers, times=1):
    return [("deliver", *link, ALL) for p in peers for link in ((hub, p), (p, hub))] * times


def elect(target, *voters):
    ticks = target.description.election_ticks
    return [("tick", 1, ticks), *round_trips(1, *(voters or (2,)), times=2)]


def run(target, ops, calm=0, **options):
    schedule = Schedule(3, target.description.defaults() | options, ops, calm)
    return run_episode(target, schedule, narrate=True)
