"""Finds things in the installed product by their shape, wherever they are defined."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

import labproof
import labproof_cli

_ROOTS = [str(Path(package.__file__).parents[1]) for package in (labproof, labproof_cli)]


@cache
def modules():
    packages = [m.name for m in pkgutil.iter_modules(_ROOTS) if m.name.startswith("labproof")]
    names = [*packages]
    for package in map(import_module, packages):
        names += [m.name for m in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    return [import_module(name) for name in names if not name.endswith("__main__")]


def values(wanted):
    """The module-level values that `wanted` accepts, each once."""
    found = {id(v): v for module in modules() for v in vars(module).values() if wanted(v)}
    return list(found.values())


def subclasses(base):
    return values(lambda v: isinstance(v, type) and base in getattr(v, "__mro__", ())[1:])


def named(name):
    found = {id(vars(m)[name]): vars(m)[name] for m in modules() if name in vars(m)}
    assert len(found) == 1, f"{len(found)} things are named {name}; give its new name here"
    return found.popitem()[1]


def is_ours(value):
    return getattr(value, "__module__", "").startswith("labproof")
