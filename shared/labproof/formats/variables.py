"""`${{ name }}` in a plan's text."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from labproof.formats.limits import MAX_FILLED_CHARACTERS

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
VARIABLE = re.compile(rf"\$\{{\{{\s*({NAME})\s*\}}\}}")
RUN_VARIABLES = ("device", "run_id")
"""Set by labproof while a plan runs."""


def fill_in(text: str, values: Mapping[str, str]) -> str:
    """Replace each `${{ name }}` that has a value."""
    return VARIABLE.sub(lambda match: values.get(match[1], match[0]), text)


def added_by(text: str, values: Mapping[str, str]) -> int:
    """How many characters `fill_in` would put into the text."""
    return sum(len(values.get(name, "")) for name in VARIABLE.findall(text))


def check_growth(added: int) -> None:
    """For values that come while a plan runs."""
    if added > MAX_FILLED_CHARACTERS:
        raise ValueError(
            f"its values come to over the limit of {MAX_FILLED_CHARACTERS:,} characters"
        )


def texts_in(data: Any) -> Iterator[str]:
    """Each text among the values of plain data."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from texts_in(value)


def names_in(data: Any) -> list[str]:
    return list({name: None for text in texts_in(data) for name in VARIABLE.findall(text)})


def map_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: map_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [map_texts(value, change) for value in data]
    return change(data) if isinstance(data, str) else data
