"""The commands of a file, as Oxidized, RANCID or a terminal left it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from labproof.formats.text import decode

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|[=>])")
_MORE = r" ?<?-{2,3} ?More ?-{2,3}>? ?"
_ERASED_PAGER = re.compile(rf"{_MORE}\x08+ +\x08+")
_PAGER = re.compile(rf"\s*{_MORE}[\s\x08]*")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\u200b]")
_PROMPT = re.compile(r"(?:[\w.-]+(\(conf[^)]*\))?[#>]|[\w.-]+@[\w.-]+:\S*[$#])\s*(.*)")
_SHOWS_CONFIGURATION = re.compile(r"\bsh\w* (?:run|start|conf)|\bwr\w* t|^(?:sudo )?(?:more|cat) ")
# What follows one of these is not its output: someone has added it to the file.
_WITHOUT_OUTPUT = ("", "exit", "quit", "logout")
_BANNER = re.compile(r"\s*banner (?!motd (?:default|file|line)\b)[\w-]+(?:\s+(\^C|\S)(.*))?\s*")
_HEADING = re.compile(
    r"Building configuration.*|Current configuration ?:.*|Using \d+ out of \d+ bytes.*"
    r"|Enter configuration commands.*|Load for five secs.*|Time source is .*|\^Z"
    r"|Connection to \S+ closed.*|=~=~.*"
)


class Line(NamedTuple):
    """`indent` is None where a pager or a prompt has hidden it."""

    number: int
    indent: int | None
    text: str


def decode_configuration(data: bytes, file: str) -> str:
    """A terminal's log ends its lines with two carriage returns, which are still one line end."""
    return decode(data.replace(b"\r\r\n", b"\n"), file)


def command_lines(text: str) -> list[Line]:
    """Without comments, banners, prompts, and the output of other commands."""
    lines = list(_without_free_text([_ESCAPE.sub("", raw) for raw in text.split("\n")]))
    prompts = [None if line.indent else _PROMPT.fullmatch(line.text) for line in lines]
    is_session = any(prompt and _SHOWS_CONFIGURATION.search(prompt[2]) for prompt in prompts)
    is_configuration, kept = not is_session, []
    for line, prompt in zip(lines, prompts, strict=True):
        if prompt and prompt[1]:
            kept.append(Line(line.number, None, prompt[2]))
        elif prompt:
            shows = prompt[2] in _WITHOUT_OUTPUT or _SHOWS_CONFIGURATION.search(prompt[2])
            is_configuration = not is_session or bool(shows)
        elif is_configuration and not _HEADING.fullmatch(line.text):
            kept.append(line)
    return [line for line in kept if line.text and line.text[0] not in "!#"]


def _without_free_text(raws: list[str]) -> Iterator[Line]:
    resume, unclosed = 0, set[str]()
    for index, raw in enumerate(raws):
        if index < resume:
            continue
        raw = _ERASED_PAGER.sub("", raw, count=1)
        pager = _PAGER.match(raw)
        raw = raw[pager.end() :] if pager else raw
        if (closing := _closing(raw)) is not None and closing not in unclosed:
            later = (n for n in range(index + 1, len(raws)) if closing in raws[n])
            if (end := next(later, None) if closing else index) is not None:
                resume = end + 1
                continue
            unclosed.add(closing)  # Then it hides nothing, and its lines are listed.
        raw = _CONTROL.sub("", raw)
        if words := raw.split():
            yield Line(index + 1, None if pager else len(raw) - len(raw.lstrip()), " ".join(words))


def _closing(raw: str) -> str | None:
    """What ends the free text that this line opens. Empty if it ends on the line itself."""
    if raw.lstrip().startswith("-----BEGIN"):
        return "-----END"
    if not (banner := _BANNER.fullmatch(raw)):
        return None
    if banner[1] is None:
        return "EOF"
    return "" if banner[1] in banner[2] else banner[1]
