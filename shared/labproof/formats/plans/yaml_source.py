"""One YAML file of a plan, the plan's own or an included one, with its variables filled in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from labproof.formats.models import parse_model
from labproof.formats.plans.context import Context
from labproof.formats.plans.yaml_schema.plan import PlanSpec
from labproof.formats.suggest import did_you_mean
from labproof.formats.variables import RUN_VARIABLES, VARIABLE, added_by, fill_in
from labproof.formats.yaml import Document, KeyPath, load_document

_AS_WRITTEN = {"vars", "matrix"}
# What a value costs besides its text, so that many empty ones also meet the limit.
_VALUE_CHARACTERS = 32


@dataclass(frozen=True)
class Source:
    document: Document
    spec: PlanSpec
    variables: dict[str, str]
    unfilled: dict[str, KeyPath]
    """The names that are no variables of the file, each with its first place."""

    def check_names(self, known: Collection[str]) -> None:
        """`known` are the names that get a value while the plan runs."""
        for name, path in self.unfilled.items():
            if name not in known:
                choices = [*self.variables, *RUN_VARIABLES, *known]
                hint = did_you_mean(name, choices) or "; declare it under vars"
                raise self.document.error(path, f"unknown variable {name!r}{hint}")


def load_plan_document(text: str, source: str) -> Document:
    document = load_document(text, source)
    if not isinstance(document.data, dict):
        raise document.error((), "a plan is a mapping with a name and a list of steps")
    version = document.data.get("version", 1)
    if isinstance(version, int) and version > 1:
        raise document.error(["version"], f"version {version} plans need a newer labproof")
    return document


def declared_variables(document: Document, given: Mapping[str, str], how: str) -> dict[str, str]:
    """`how` says, of `{}`, how to give a variable that has no default."""
    declared = document.data.get("vars", {})
    if not isinstance(declared, dict):
        raise document.error(["vars"], "vars is a mapping of names to their default values")
    values = {}
    for name, default in declared.items():
        path = ["vars", name]
        refuse_builtin(document, path)
        if isinstance(default, dict | list):
            raise document.error(path, f"the variable {name} must be text or a number")
        if default is None and name not in given:
            raise document.error(path, f"{name} has no default; give {how.format(name)}")
        values[name] = given.get(name, document.spelling(path) or "")
    return values


def refuse_builtin(document: Document, path: KeyPath) -> None:
    if path[-1] in RUN_VARIABLES:
        raise document.error(path, f"labproof sets {path[-1]} itself; choose another name")


def read_source(document: Document, variables: dict[str, str], context: Context) -> Source:
    unfilled: dict[str, KeyPath] = {}

    def filled(value: Any, path: KeyPath) -> Any:
        size = len(value) + added_by(value, variables) if isinstance(value, str) else 0
        if problem := context.budget.spend_text(_VALUE_CHARACTERS + size):
            raise document.error(path, problem)
        if isinstance(value, dict):
            return {key: filled(item, [*path, key]) for key, item in value.items()}
        if isinstance(value, list):
            return [filled(item, [*path, at]) for at, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        for name in VARIABLE.findall(value):
            if name not in variables and name not in RUN_VARIABLES:
                unfilled.setdefault(name, path)
        return fill_in(value, variables)

    # Each combination of a matrix stores the variables anew, whether it uses them or not.
    if problem := context.budget.spend_text(sum(map(len, variables.values()))):
        raise document.error(["vars"], problem)
    document = document.with_data(
        {k: v if k in _AS_WRITTEN else filled(v, [k]) for k, v in document.data.items()}
    )
    return Source(document, parse_model(PlanSpec, document), variables, unfilled)
