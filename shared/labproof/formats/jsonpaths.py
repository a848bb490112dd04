"""JSONPath as RFC 9535 has it, with a time limit on the regular expressions in its filters."""

from functools import lru_cache
from typing import Any

import jsonpath
from jsonpath.function_extensions import ExpressionType, FilterFunction

from labproof.formats.limits import MATCH_SECONDS
from labproof.formats.patterns import PatternSizeError, compile_pattern


class _TimedMatch(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, *, whole: bool) -> None:
        self._whole = whole

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        try:
            compiled = compile_pattern(pattern, multiline=False)
        except PatternSizeError:
            raise
        except ValueError:
            return False
        find = compiled.fullmatch if self._whole else compiled.search
        return bool(find(value, timeout=MATCH_SECONDS, concurrent=True))


_ENVIRONMENT = jsonpath.JSONPathEnvironment(strict=True)
_ENVIRONMENT.function_extensions.update(
    match=_TimedMatch(whole=True), search=_TimedMatch(whole=False)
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
