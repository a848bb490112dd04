"""Readers of single values.

A reader is a function of one value that returns what it means or raises `InvalidError`.
"""

import math
import re
from collections.abc import Callable, Iterable
from typing import (
    Any,
    TypeVar,
)

from .reading import (
    describe,
    expected,
    invalid,
    suggestion,
)

Reader = Callable[[Any], Any]
Shape = dict[str, Any]
"""A JSON Schema. Its `title` says in a few words what to write."""
_R = TypeVar("_R", bound=Callable[..., Any])


def takes(title: str, *types: str, **keywords: Any) -> Callable[[_R], _R]:
    """Says what a reader takes, for editors and the field reference. It may refuse more."""
    json_type = {"type": types[0] if len(types) == 1 else list(types)} if types else {}

    def shaped(read: _R) -> _R:
        vars(read)["shape"] = {"title": title, **json_type, **keywords}
        return read

    return shaped


def shape_of(read: Reader) -> Shape:
    shape: Shape = read.__dict__["shape"]
    return shape


def _bounds(**bounds: float) -> dict[str, float]:
    return {keyword: bound for keyword, bound in bounds.items() if math.isfinite(bound)}


def text(least: int = 0, most: float = math.inf, alias: str | None = None) -> Reader:
    @takes("text", "string", **_bounds(minLength=least or math.inf, maxLength=most))
    def read(value: Any) -> str:
        if type(value) is not str:
            hint = "; put it in quotes" if isinstance(value, int | float) else ""
            raise expected("text", value, alias, hint)
        if len(value) < least:
            raise invalid("this may not be empty", alias=alias)
        if len(value) > most:
            raise invalid(f"{len(value)} characters are over the limit of {most}", alias=alias)
        return value

    return read


def matching(pattern: str, what: str, most: float = math.inf, alias: str | None = None) -> Reader:
    """Text of a given form, in which a letter of any script may stand for an ASCII one."""
    as_text, matches = text(1, most, alias), re.compile(pattern, re.ASCII).fullmatch
    lenient = rf"^(?:{pattern})$|[^\x00-\x7f]"

    @takes(what.partition(" (")[0], "string", pattern=lenient, **_bounds(maxLength=most))
    def read(value: Any) -> Any:
        if type(value) is str and len(value) <= most and matches(value):
            return value
        if not matches(_transliterated(as_text(value))):
            raise expected(what, value, alias)
        return value

    return read


def _transliterated(word: str) -> str:
    from unicodedata import category

    # No pattern takes "z" as a digit or as hexadecimal.
    return "".join(c if c.isascii() or category(c)[0] not in "LMN" else "z" for c in word)


def whole(least: int, most: float = math.inf, alias: str | None = None) -> Reader:
    span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"

    @takes(f"a whole number {span}", "integer", **_bounds(minimum=least, maximum=most))
    def read(value: Any) -> int:
        if type(value) is int and least <= value <= most:
            return value
        looks_whole = isinstance(value, str) and value.isdigit()
        hint = "; write it without quotes or leading zeros" if looks_whole else ""
        raise expected(f"a whole number {span}", value, alias, hint)

    return read


def maybe_quoted(read: Reader) -> Reader:
    """Lets a whole number stand in quotes too."""

    @takes(
        shape_of(read)["title"], anyOf=[shape_of(read), {"type": "string", "pattern": "^[0-9]+$"}]
    )
    def read_either(value: Any) -> Any:
        is_quoted = type(value) is str and re.fullmatch("[0-9]{1,20}", value)
        return read(int(value) if is_quoted else value)

    return read_either


def number(
    least: float = -math.inf,
    most: float = math.inf,
    *,
    positive: bool = False,
    alias: str | None = None,
) -> Reader:
    bounds = ["above 0"] if positive else [f"at least {least:g}"] * (least > -math.inf)
    bounds += [f"at most {most:.0f}"] * (most < math.inf)
    what = f"a number {' and '.join(bounds)}".strip()

    @takes(what, "number", "string", **_bounds(minimum=0 if positive else least, maximum=most))
    def read(value: Any) -> float:
        try:
            result = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            result = math.nan
        if not (math.isfinite(result) and least <= result <= most) or (positive and result <= 0):
            raise expected(what, value, alias)
        return result

    return read


def one_of(choices: Iterable[Any], alias: str | None = None) -> Reader:
    known = {choice: choice for choice in choices}

    @takes(", ".join(f"`{choice}`" for choice in known), enum=list(known))
    def read(value: Any) -> Any:
        if isinstance(value, str | int) and value in known:
            return known[value]
        hint = suggestion(value, known) or f"; write one of {', '.join(map(str, known))}"
        raise invalid(f"{describe(value)} is not allowed here{hint}", alias=alias)

    return read


@takes("true or false", "boolean")
def boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise expected("true or false", value)
    return value
