"""JSONPath as RFC 9535 has it, with a time limit on the regular expressions in its filters."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonpath
import regex
from jsonpath.function_extensions import ExpressionType, FilterFunction

from labproof.formats.limits import MATCH_SECONDS


class _TimedMatch(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, find: Callable[..., object]) -> None:
        self._find = find

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        try:
            return bool(self._find(pattern, value, timeout=MATCH_SECONDS, concurrent=True))
        except regex.error:
            return False


_ENVIRONMENT = jsonpath.JSONPathEnvironment(strict=True)
_ENVIRONMENT.function_extensions.update(
    match=_TimedMatch(regex.fullmatch), search=_TimedMatch(regex.search)
)


@lru_cache(maxsize=256)
def compile_path(path: str) -> jsonpath.JSONPath:
    try:
        compiled = _ENVIRONMENT.compile(path)
    except (jsonpath.JSONPathError, RecursionError) as error:
        hint = "; write a key that has a hyphen as ['a-b']" if "-" in path else ""
        raise ValueError(f"{path} is not a JSONPath: {error.args[0]}{hint}") from None
    assert isinstance(compiled, jsonpath.JSONPath)
    return compiled


def select(path: str, document: Any) -> list[object]:
    """The values at a path. Raises `ValueError` or `TimeoutError` if they cannot be found out."""
    if isinstance(document, str):  # the library would parse it a second time
        return [document] if path == "$" else []
    try:
        return compile_path(path).findall(document)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{path} cannot be evaluated: {error.args[0]}") from None
