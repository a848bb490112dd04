"""Splitting a text into what is typed at each prompt."""

import re
from collections.abc import Iterator

from labproof.errors import InputError
from labproof.platforms.command_lines import CommandLine

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_END_OF_TEXT = "EOF"


def numbered_lines(text: str, command_line: CommandLine) -> dict[int, str]:
    """By their line numbers. The lines of a banner stay together."""
    lines = re.split(r"\r?\n", text.replace("\t", " ").removesuffix("\n").removesuffix("\r"))
    if not text.strip():
        raise InputError("there is no line to send")
    for number, line in enumerate(lines, 1):
        if key := _CONTROL.search(line):
            raise InputError(f"line {number} has {key[0]!r}, which a command line takes for a key")
    rest, opens = enumerate(lines, 1), command_line.text_block
    return {
        number: _block(number, start, rest) if opens and (start := re.match(opens, line)) else line
        for number, line in rest
    }


def _block(number: int, start: re.Match[str], rest: Iterator[tuple[int, str]]) -> str:
    lines, delimiter = [start.string], start.groupdict().get("delimiter")
    if delimiter and delimiter in start.string[start.end() :]:
        return start.string
    for _, line in rest:
        lines.append(line)
        if delimiter in line if delimiter else line == _END_OF_TEXT:
            return "\n".join(lines)
    raise InputError(f"the banner on line {number} has no closing {delimiter or _END_OF_TEXT}")
