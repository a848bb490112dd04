"""Keeps other people's text from being anything but text in a Markdown comment."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from labproof.formats.plaintext import one_line, shorten

# GitHub and GitLab look for mentions, references and addresses after they have undone every
# Markdown escape, and a workflow finds its comment by a search of the raw text. Only a character
# in between, one of no width, stops them all.
_LIVE = re.compile(r"(?<=[@<])(?=[\w/!?])|(?<=\])(?=\()|(?<=:)(?=//)|(?<=\bwww)(?=\.)", re.I)
_REFERENCE = re.compile(r"(?<=[#!])(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=[\w+-]+:)", re.I)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_CODE = re.compile(
    r"""(?<!\w)'([^']+)'(?!\w)                            # a quoted name
    | ((?<![\w:])[\da-f]*(?::[\da-f]*){2,}(?:/\d+)?    # an IPv6 or MAC address
    | (?<!\S)[^\s']*(?:://|www\.|@)[^\s']*)            # what would become a link or a mention
    """,
    re.VERBOSE,
)
_NO_WIDTH = "\u200b"


def text(words: str) -> str:
    inert = _REFERENCE.sub(_NO_WIDTH, _LIVE.sub(_NO_WIDTH, one_line(words)))
    escaped = _MARKUP.sub(r"\\\g<0>", inert)
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(words: str, width: int = 200) -> str:
    """A code span that is also safe in a table's cell."""
    inert = _LIVE.sub(_NO_WIDTH, one_line(shorten(words, width))).replace("|", "\\|") or " "
    fence = "`" * (max(map(len, re.findall("`+", inert)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{inert}{padding}{fence}"


def message(words: str, width: int) -> str:
    """A finding's message, with its names and addresses as code."""
    words, parts, done = shorten(words, width), [], 0
    for found in _CODE.finditer(words):
        # Two spans that touched would be read as one with a longer fence.
        between = text(words[done : found.start()]) or (_NO_WIDTH if done else "")
        parts += [between, code(found[1] or found[2])]
        done = found.end()
    return "".join([*parts, text(words[done:])])


def url(address: str) -> str:
    """An address that cannot end the link or the attribute that holds it."""
    return quote(address, safe="%/:?#@!$&*+,;=~", errors="replace")


def link(label: str, address: str) -> str:
    return f"[{label}]({url(address)})"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def details(summary: str, body: str, *, expanded: bool = False) -> str:
    opening = "<details open>" if expanded else "<details>"
    return f"{opening}\n<summary>{summary}</summary>\n\n{body}\n\n</details>"
