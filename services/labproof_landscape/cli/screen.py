"""Reading what a command line printed: its echo, its text, and what it waits for. No I/O."""

import re
from dataclasses import dataclass
from typing import Literal

from labproof.platforms.command_lines import CommandLine, Mode

_TAIL_BYTES = 4096
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07|[78=>])|[\0\x07\x0e\x0f]")
_MORE = r" ?(?:--More--|---\(more(?: \d+%)?\)---) ?"
# A pager takes its line back, with backspaces or with a return.
_ERASED_MORE = re.compile(rf"{_MORE}(?:\x08+ +\x08+|\r +\r|\r(?!\n))?")
_RETURNS = re.compile(r"\r+\n|\n\r+")
# A console prints log messages wherever its cursor is, which is often after the prompt.
_LOG_MESSAGES = re.compile(r"(?:\n+[^\n]*%[A-Z0-9_]+-(?:\w+-)?\d-\w+: [^\n]*)+\n*\Z")

Wait = Mode | Literal["more", "password", "question", "shell"]
_WAITS: dict[Wait, str] = {
    "more": rf".*{_MORE}",
    "password": r"(?i).*(?:password|secret): ?",
    "question": r"(?i).*(?:\[confirm\]|\]\?|\? ?\[[^\]]*\]:?|[\[(]y(?:es)?[/,]no?[\])].{0,12})",
    "shell": r".*(?:\$|@.*[#%]|[~/] ?#)|(?:\w*sh-[\d.]+)?[#%]",
}


@dataclass(frozen=True)
class Prompt:
    wait: Wait
    text: str
    host: str | None = None


def as_text(data: bytes | bytearray) -> str:
    """Without the terminal's controls and the pager's lines. Bytes that are not UTF-8 are kept."""
    text = _ESCAPE.sub("", data.decode(errors="surrogateescape"))
    return _RETURNS.sub("\n", _ERASED_MORE.sub("", text)).replace("\r", "")


def last_prompt(data: bytes | bytearray, command_line: CommandLine) -> Prompt | None:
    """What the last line asks for, if it looks like a prompt of any kind."""
    tail = _ESCAPE.sub("", data[-_TAIL_BYTES:].decode(errors="replace"))
    tail = _LOG_MESSAGES.sub("", _RETURNS.sub("\n", tail))
    line = re.split(r"[\r\n\x08]", tail)[-1].rstrip(" ")
    for mode, pattern in command_line.prompts.items():
        if match := re.fullmatch(pattern, line):
            return Prompt(mode, line, match["host"])
    waits = (wait for wait, pattern in _WAITS.items() if re.fullmatch(pattern, line))
    return next((Prompt(wait, line) for wait in waits), None)


def before_prompt(text: str, prompt: Prompt, command_line: CommandLine) -> str:
    """The output alone."""
    output = text[: max(0, text.rfind(prompt.text))]
    if not command_line.banner:
        return output
    start = max(0, len(output) - _TAIL_BYTES)
    banner = re.compile(rf"^{command_line.banner}\Z", re.MULTILINE).search(output, start)
    return output[: banner.start()] if banner else output


def end_of_echo(line: str, data: bytes | bytearray) -> int | None:
    """Where all of a line has come back. A device adds bytes as it scrolls or completes a word."""
    at = 0
    for key in re.sub(r"[^!-~]", "", line).encode():
        if not (at := data.find(key, at) + 1):
            return None
    return at
