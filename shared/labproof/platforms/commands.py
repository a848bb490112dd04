"""Puts values into a Unix command so that its shell reads each as text, whatever is in it."""

import re
from collections.abc import Mapping

from labproof.formats.variables import VARIABLE
from labproof.platforms.quoting import quote

PLAIN_WORD = re.compile(r"[A-Za-z0-9_@+=:,./-]+")
"""No shell or command line acts on any of these characters."""

# Within each kind of quotes, what ends them, and what is not followed here: after a here-document,
# a comment or a nested expansion, quotes may be plain characters. sh, fish and tcsh also differ on
# a backslash within quotes.
_TOKENS = {
    "": re.compile(
        r"""\\.|\$\{\w+\}|(?P<quote>['"])|(?P<lost>`|<<|\(\(|\$[{\['"]|(?<![\w$])#|[\\$]\Z)""",
        re.DOTALL,
    ),
    "'": re.compile(r"(?P<quote>')|(?P<lost>\\(?:'|\Z))"),
    '"': re.compile(r'\$\{\w+\}|(?P<quote>")|(?P<lost>`|\\"|\$[({\[]|[\\$]\Z)'),
}


def fill_command(command: str, values: Mapping[str, str]) -> str:
    """Each `${{ name }}` may stand bare, or within either kind of quotes.

    Raises `ValueError` if a value needs quoting in a place where quoting would not hold.
    """
    pieces: list[str] = []
    at = 0
    within: str | None = ""
    for match in VARIABLE.finditer(command):
        if (value := values.get(match[1])) is None:
            continue
        before, at = command[at : match.start()], match.end()
        within = _quotes_after(before, within)
        if not PLAIN_WORD.fullmatch(value):
            if within is None:
                raise ValueError(
                    f"{match[1]} needs quoting, which is not safe after a here-document, a "
                    f"comment, backticks or a nested expansion; start the command with "
                    f'v={match[0]}; and use "$v", or pass it as stdin'
                )
            value = f"{within}{quote(value)}{within}"
        pieces += before, value
    return "".join([*pieces, command[at:]])


def _quotes_after(text: str, within: str | None) -> str | None:
    """The quote that is open at the end of the text, or None if that is not known."""
    at = 0
    while within is not None and (token := _TOKENS[within].search(text, at)):
        at = token.end()
        if token["lost"]:
            return None
        if token["quote"]:
            within = "" if within else token["quote"]
    return within
