"""Commands of iproute2, and assertions on the JSON that they print."""

import re
import shlex

from labproof.platforms import quoting
from labproof_gate.checks.renderer import Query

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/@+-]*")
_HAS_JSON = ("ip can print JSON", Query("ip -j addr", ["exit_code EQUALS 0"]))


def checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a name that Linux would use")
    return name


def ip(netns: str | None, *arguments: str) -> str:
    return shlex.join(["ip", *(["-n", checked(netns)] if netns else []), *arguments])


def posix(script: str) -> str:
    """The login shell may be fish or tcsh."""
    return quoting.join(["sh", "-c", script])


def query(command: str, *assertions: str) -> Query:
    return Query(command, assertions, [_HAS_JSON])


def some(command: str, *conditions: str) -> Query:
    """An entry of the list that the command prints meets all the conditions."""
    return query(command, f"stdout $[?{' && '.join(conditions)}] EXISTS")


def none(command: str, *conditions: str) -> Query:
    """No entry does."""
    return whole(command, f"!@[?{' && '.join(conditions)}]")


def whole(command: str, condition: str) -> Query:
    """The list that the command prints, as `@`, meets the condition.

    A JSONPath can only select, so the list is put inside another. A command that fails prints no
    list, and so cannot pass.
    """
    return query(posix(f'printf "[%s]" "$({command})"'), f"stdout $[?{condition}] EXISTS")
