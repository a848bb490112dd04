"""Real targets, sound and otherwise, for the tests."""

import shlex
import sys
from functools import cache
from pathlib import Path

from bench.fuzz_bugs import BUGS
from labproof.events.fuzz import Settings
from labproof_fuzzer.search.explorer import Explorer

_OLD_PYSYNCOBJ = Path(sys.prefix, "pysyncobj-0.3.15")


def old_pysyncobj():
    """The environment in which PySyncObj is the release that forgets its term."""
    assert _OLD_PYSYNCOBJ.is_dir(), f"run: pip install --target {_OLD_PYSYNCOBJ} pysyncobj==0.3.15"
    return {"PYTHONPATH": str(_OLD_PYSYNCOBJ)}


@cache
def buggy_etcd(bug):
    return [str(BUGS[bug].build())]


def unruly(habit):
    """A command for a target with one of the bad habits in unruly.py."""
    return [sys.executable, "-S", str(Path(__file__).with_name("unruly.py")), habit]


def typed(command):
    return shlex.join(command)


def first_failure(target, episodes=2000, **settings):
    explorer = Explorer(target, Settings(target="any", **settings))
    steps = (explorer.step(number) for number in range(episodes))
    return next((step for step in steps if step.outcome.violations), None)
