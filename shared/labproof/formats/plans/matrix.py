"""A plan's `matrix`: it is run once for each combination of these variables' values."""

import itertools
import math
from collections.abc import Mapping

from labproof.formats.limits import MAX_COMBINATIONS
from labproof.formats.plans.yaml_source import refuse_builtin
from labproof.formats.yaml import Document


def combinations(document: Document, given: Mapping[str, str]) -> list[dict[str, str]]:
    """A variable that is `given` has only that value. No matrix is one empty combination."""
    matrix = document.data.get("matrix", {})
    if not isinstance(matrix, dict):
        raise document.error(["matrix"], "matrix is a mapping of names to lists of values")
    axes = {name: _values(document, name) for name in matrix}
    axes |= {name: [given[name]] for name in axes if name in given}
    if math.prod(map(len, axes.values())) > MAX_COMBINATIONS:
        problem = f"the matrix is over the limit of {MAX_COMBINATIONS} combinations"
        raise document.error(["matrix"], problem)
    return [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]


def label(combination: Mapping[str, str]) -> str:
    values = ", ".join(f"{name}={value}" for name, value in combination.items())
    return f"[{values}]" if values else ""


def _values(document: Document, name: str) -> list[str]:
    path, values = ["matrix", name], document.data["matrix"][name]
    refuse_builtin(document, path)
    if isinstance(declared := document.data.get("vars"), dict) and name in declared:
        raise document.error(path, f"{name} is also under vars; keep one of the two")
    if not isinstance(values, list) or not values:
        raise document.error(path, f"{name} needs a list of at least one value, such as [1, 2]")
    if any(isinstance(value, dict | list | None) for value in values):
        raise document.error(path, f"each value of {name} must be text or a number")
    return list(dict.fromkeys(document.spelling([*path, at]) or "" for at in range(len(values))))
