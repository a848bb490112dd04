"""From a YAML document to a pydantic model, with errors that name the line."""

import copy
from collections.abc import Container
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from labproof.errors import InputError
from labproof.formats.suggest import did_you_mean
from labproof.formats.yaml import Document, KeyPath

M = TypeVar("M", bound=BaseModel)

_MAX_PROBLEMS = 10


def parse_model(model: type[M], document: Document, at: KeyPath = ()) -> M:
    """Validate the value at `at`. A text field takes `1.10` or `true` as it was typed."""
    data = copy.deepcopy(_descend(document.data, at))
    try:
        return model.model_validate(data)
    except ValidationError as error:
        for detail in error.errors():
            _restore_spelling(data, detail, document, at)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = (
            str(document.error([*at, *detail["loc"]], _describe(detail, model)))
            for detail in error.errors()[:_MAX_PROBLEMS]
        )
        raise InputError("\n".join(problems)) from None


def explain(error: ValidationError) -> str:
    """One line for a value that came from no file, such as a request."""
    return "; ".join(_describe(detail) for detail in error.errors()[:_MAX_PROBLEMS])


def _describe(detail: ErrorDetails, model: type[BaseModel] | None = None) -> str:
    name = ".".join(map(str, detail["loc"]))
    if detail["type"] == "missing":
        return f"{name} is missing"
    if detail["type"] == "extra_forbidden":
        return _describe_key(detail["loc"], model.model_json_schema() if model else {})
    message = detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "model_type":
        message = "Input should be a mapping of keys to values"
    return f"{name}: {message}" if name else message


def _describe_key(location: KeyPath, schema: dict[str, Any]) -> str:
    """Only a key that may stand in that very place is suggested."""
    key, places = str(location[-1]), _keys_by_place(schema)
    here = tuple(step for step in location[:-1] if isinstance(step, str))
    homes = [place for place, keys in places.items() if key in keys and place != here]
    if not homes:
        return f"unknown key {key!r}{did_you_mean(key, places.get(here, ()))}"
    nearest = [place for place in homes if place == here[: len(place)]][-1:]
    nearest = nearest or [place for place in homes if place[:-1] == here] or homes
    names = ", ".join(".".join(place) for place in nearest[:3] if place)
    where = f"under {names}" if all(nearest) else "at the top level"
    return f"{key!r} does not belong here; it goes {where}, so check its indentation"


def _keys_by_place(schema: dict[str, Any]) -> dict[tuple[str, ...], list[str]]:
    """A place is the keys that lead to a mapping. The shallowest come first."""
    places: dict[tuple[str, ...], list[str]] = {}
    queue: list[tuple[Any, tuple[str, ...], tuple[str, ...]]] = [(schema, (), ())]
    for part, place, seen in queue:
        if (name := part.get("$ref", "").rpartition("/")[2]) and name not in seen:
            queue.append((schema["$defs"][name], place, (*seen, name)))
        inner = [*part.get("anyOf", ()), *part.get("oneOf", ()), part.get("items")]
        queue += [(each, place, seen) for each in inner if each]
        for key, value in part.get("properties", {}).items():
            places.setdefault(place, []).append(key)
            queue.append((value, (*place, key), seen))
    return dict(sorted(places.items(), key=lambda item: len(item[0])))


def _descend(data: Any, path: KeyPath) -> Any:
    for step in path:
        data = data[step]
    return data


def _restore_spelling(data: Any, detail: ErrorDetails, document: Document, at: KeyPath) -> None:
    if detail["type"] != "string_type" or not isinstance(detail["input"], int | float):
        return
    # A location also names union members, which are no part of the data.
    parent: Any = None
    path = list(at)
    for step in detail["loc"]:
        if step in _steps_into(data):
            parent, data = data, data[step]
            path.append(step)
    if parent is not None and data is detail["input"]:
        parent[path[-1]] = document.spelling(path)


def _steps_into(data: Any) -> Container[str | int]:
    if isinstance(data, list):
        return range(len(data))
    return data if isinstance(data, dict) else ()
