"""Fills in what only a run knows. A device printed the captured values, so none may become code."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import quote

from labproof.formats.actions import Action, Http
from labproof.formats.variables import (
    VARIABLE,
    added_by,
    check_growth,
    fill_in,
    map_texts,
    texts_in,
)
from labproof.platforms.commands import PLAIN_WORD, fill_command
from labproof.runs.targets import Dialect

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def bind(
    action: Action, builtins: Mapping[str, str], values: Mapping[str, str], dialect: Dialect
) -> Action:
    """`builtins` are pasted as they are. Raises `ValueError` if a value cannot be put in safely."""
    fields = map_texts(vars(action), partial(fill_in, values=builtins))
    if values:
        check_growth(sum(added_by(text, values) for text in texts_in(fields)))
        for name, data in fields.items():
            fields[name] = map_texts(data, partial(_filler(action, name, dialect), values=values))
    return action.model_copy(update=fields)


def _filler(action: Action, name: str, dialect: Dialect) -> Callable[..., str]:
    if isinstance(action, Http) and name == "url":
        return _into_url
    if isinstance(action, Http) and name == "body" and action.sends_json:
        return _into_json
    if name in action.text_fields:
        return fill_in
    if name in action.shell_fields and dialect != "other":
        on_console = dialect == "console" or action.access == "serial"
        return _into_typed_command if on_console else fill_command
    return _as_plain_words


def _into_url(text: str, values: Mapping[str, str]) -> str:
    return fill_in(text, {name: quote(value, safe="/:") for name, value in values.items()})


def _into_json(text: str, values: Mapping[str, str]) -> str:
    return fill_in(text, {name: json.dumps(value)[1:-1] for name, value in values.items()})


def _into_typed_command(text: str, values: Mapping[str, str]) -> str:
    """A terminal acts on a control character before the shell sees any quotes."""
    for name in VARIABLE.findall(text):
        if _CONTROL.search(values.get(name, "")):
            raise ValueError(f"{name} has a line break or control character, so it cannot be typed")
    return fill_command(text, values)


def _as_plain_words(text: str, values: Mapping[str, str]) -> str:
    for name in VARIABLE.findall(text):
        if name in values and not PLAIN_WORD.fullmatch(values[name]):
            raise ValueError(
                f"{name} cannot be quoted here, so it must be one word of letters, digits and "
                "_@+=:,./-; narrow it with a path or MATCHES"
            )
    return fill_in(text, values)
